"""The compiled neighbour vote. Each of sixteen lanes holds one query.

Votes need the k-th distance but no sorted neighbours, so a block of queries goes through these steps:

1. Measure every squared distance in float32, noting the minimum of each group of rows.
2. The k-th smallest group minimum bounds the k-th distance: keep only rows that some lane has within it.
3. Find the k-th distance by counting, with interpolated guesses.
4. If float32 rounding could change who is in (a tie or a near tie), measure again in float64.

Distances are held as the int32 bits of non-negative floats ("keys"), which sort like the floats and are close to
their logarithms.
"""

from typing import Any

import numpy as np
from numba import float32, float64, int32, intp, njit

from solvsite.evolve.lanes import (
    WIDTH,
    add_square,
    any_lane,
    convert,
    greater,
    lesser,
    load,
    reinterpret,
    root,
    splat,
    store,
    where,
)

TILE = 8  # Rows measured together, one accumulator each.
TIE_TOLERANCE = 1e-9  # Squared distances this close, relatively, differ only by the rounding of scaled values.
FAR = 0x7F800000  # The key of infinity.

# Wrappers and reference counts would double the compile time, and nothing here allocates.
_LEAN: dict[str, Any] = {"no_cfunc_wrapper": True, "_nrt": False, "error_model": "numpy"}
_INNER: dict[str, Any] = {**_LEAN, "no_cpython_wrapper": True}
_inner: Any = njit(**_INNER)


@_inner
def _measure(
    points: np.ndarray, block: np.ndarray, n_on: int, keys: np.ndarray, minima: np.ndarray, n_groups: int
) -> None:
    group = 0
    for tile in range(len(points)):
        a = b = c = d = e = f = g = h = splat(0, float32)
        for feature in range(n_on):
            query = load(block, feature)
            a = add_square(a, query - splat(points[tile, feature, 0], float32))
            b = add_square(b, query - splat(points[tile, feature, 1], float32))
            c = add_square(c, query - splat(points[tile, feature, 2], float32))
            d = add_square(d, query - splat(points[tile, feature, 3], float32))
            e = add_square(e, query - splat(points[tile, feature, 4], float32))
            f = add_square(f, query - splat(points[tile, feature, 5], float32))
            g = add_square(g, query - splat(points[tile, feature, 6], float32))
            h = add_square(h, query - splat(points[tile, feature, 7], float32))
        least = splat(FAR, int32) if tile < n_groups else load(minima, group)
        row = tile * TILE
        for total in (a, b, c, d, e, f, g, h):
            store(keys, row, reinterpret(total))
            least = lesser(least, reinterpret(total))
            row += 1
        store(minima, group, least)
        group = group + 1 if group + 1 < n_groups else 0


@_inner
def _kth_key(keys: np.ndarray, n_rows: int, k: int, slack: int, scratch: np.ndarray, ceiling: Any) -> Any:
    """Per lane, the k-th smallest key, or with `slack` a key of rank k to k + slack. It is at most `ceiling`."""
    zero, one, far, wanted = splat(0, int32), splat(1, int32), splat(FAR, int32), splat(k, int32)
    # The answer lies in [low, high]; n_under keys are below low, and n_upto are at most high.
    low, high, n_under, n_upto = far, zero, zero, zero
    for row in range(n_rows):
        key = load(keys, row)
        inside = key <= ceiling
        low = lesser(low, key)
        high = where(inside, greater(high, key), high)
        n_upto = where(inside, n_upto + one, n_upto)
    source, least = keys, splat(-(2**31), int32)
    passes = 0
    while True:
        high = where(wanted <= n_under + one, low, high)
        searching = (low < high) & (wanted + splat(slack, int32) < n_upto)
        if not any_lane(searching):
            return high
        # Counts grow as a power of distance, so interpolate between logarithms. Halving bounds the worst case.
        under, upto = reinterpret(convert(n_under + one, float32)), reinterpret(convert(n_upto, float32))
        aim = reinterpret(splat(k + 0.5 * slack + 0.25, float32))
        share = convert(aim - under, float32) / convert(upto - under, float32)
        passes += 1
        if passes > 4 and passes % 2:
            share = splat(0.5, float32)
        step = convert(where(searching, share, splat(0, float32)) * convert(high - low, float32), int32)
        guess = lesser(low + step, high - one)
        # Adding these wraps round, and puts `low`, or the key after `guess`, at the least int32. One comparison
        # then tests a range, and the extremes are the keys on either side of the guess.
        from_low, from_guess = least - low, least - guess - one
        last_counted, end = guess + from_low, where(searching, high + from_low + one, least)
        count, below, above, n_kept = n_under, least, least - one, 0
        for row in range(n_rows):
            key = load(source, row)
            count = where(key + from_low <= last_counted, count + one, count)
            below, above = greater(below, key + from_guess), lesser(above, key + from_guess)
            store(scratch, n_kept, key)
            n_kept += any_lane(key + from_low < end)
        source, n_rows = scratch, n_kept
        enough, short = searching & (wanted <= count), searching & (count < wanted)
        high, n_upto = where(enough, below - from_guess, high), where(enough, count, n_upto)
        low, n_under = where(short, above - from_guess, low), where(short, count, n_under)


@_inner
def _widen(key: Any, relative: float, absolute: Any) -> Any:
    """Move a squared distance by a relative and an absolute error of the distance, stopping at zero."""
    distance = root(reinterpret(key)) * splat(1 + relative, float32) + absolute
    distance = reinterpret(greater(reinterpret(distance), splat(0, int32)))
    return reinterpret(distance * distance)


@_inner
def _count(keys: np.ndarray, ends: np.ndarray, limit: Any, counts: np.ndarray) -> Any:
    """Count each class's keys up to `limit` into `counts`, and return the total."""
    total, start = splat(0, int32), 0
    for label in range(len(ends)):
        count = splat(0, int32)
        for row in range(start, ends[label]):
            count = where(load(keys, row) <= limit, count + splat(1, int32), count)
        store(counts, label, count)
        total, start = total + count, ends[label]
    return total


@_inner
def _exact_distance(
    columns: np.ndarray, row: int, weights: np.ndarray, on: np.ndarray, n_on: int, exact: np.ndarray
) -> Any:
    total = splat(0, float64)
    for place in range(n_on):
        total = add_square(total, load(exact, place) - splat(columns[on[place], row] * weights[on[place]], float64))
    return total


@_inner
def _nearest_by_class(
    columns: np.ndarray,
    weights: np.ndarray,
    on: np.ndarray,
    n_on: int,
    exact: np.ndarray,
    keys: np.ndarray,
    kept: np.ndarray,
    ends: np.ndarray,
    limit: Any,
    nearest: np.ndarray,
) -> None:
    start = 0
    for label in range(len(ends)):
        least = splat(np.inf, float64)
        for row in range(start, ends[label]):
            voter = load(keys, row) <= limit
            if any_lane(voter):
                distance = _exact_distance(columns, kept[row], weights, on, n_on, exact)
                least = where(voter & (distance < least), distance, least)
        store(nearest, label, least)
        start = ends[label]


@njit(cache=True, nogil=True, **_LEAN)
def vote(
    columns: np.ndarray,
    class_ends: np.ndarray,
    queries: np.ndarray,
    own_rows: np.ndarray,
    weights: np.ndarray,
    k: int,
    workspace: tuple,
    votes: np.ndarray,
    decisions: np.ndarray,
) -> None:
    """Fill `votes` (queries, classes) and `decisions` (queries,).

    `columns` is (features, rows) with rows sorted by class, and `queries` is (queries, features); both are
    multiplied by `weights` here. `own_rows` is empty, or gives for each query a row that may not vote.
    """
    points, block, exact, keys, minima, scratch, sure, reached, nearest, on, kept, ends = workspace
    n_rows, n_queries, n_classes = columns.shape[1], len(queries), len(class_ends)
    n_on = 0
    for feature in range(len(weights)):
        weight = weights[feature]
        if weight != 0:
            for tile in range(n_rows // TILE):
                for place in range(TILE):
                    points[tile, n_on, place] = columns[feature, tile * TILE + place] * weight
            for place in range(n_rows % TILE):
                points[-1, n_on, place] = columns[feature, n_rows // TILE * TILE + place] * weight
            on[n_on] = feature
            n_on += 1
    rank = k + (len(own_rows) > 0)
    n_groups = len(points) if len(points) < 3 * rank + 64 else 3 * rank + 64
    relative = (n_on + 8) * 2.0**-23
    far, zero = splat(FAR, int32), splat(0, int32)
    exactly = intp(0)  # A literal 0 would compile _kth_key a second time.

    for first in range(0, n_queries, WIDTH):
        n_lanes = WIDTH if first + WIDTH < n_queries else n_queries - first
        norm = splat(0, float32)
        for place in range(n_on):
            for lane in range(WIDTH):
                exact[place, lane] = queries[first + (lane if lane < n_lanes else 0), on[place]] * weights[on[place]]
            store(block, place, convert(load(exact, place), float32))
            norm = add_square(norm, load(block, place))
        # Rounding to float32 moves a distance by at most 2**-23 of the query's length, and two are compared.
        error = root(norm) * splat(3 * 2.0**-23, float32) + splat(1e-18, float32)

        _measure(points, block, n_on, keys, minima, n_groups)
        if len(own_rows):
            for lane in range(WIDTH):
                keys[own_rows[first + (lane if lane < n_lanes else 0)], lane] = FAR
        bound = far - splat(1, int32)
        if 2 * n_groups > 3 * rank and n_on:
            bound = _kth_key(minima, n_groups, rank, rank >> 3, scratch, far)
        reach = lesser(_widen(bound, relative, error), far - splat(1, int32))
        n_kept = start = 0
        for label in range(n_classes):
            for row in range(start, class_ends[label]):
                key = load(keys, row)
                store(keys, n_kept, key)
                kept[n_kept] = row
                n_kept += any_lane(key <= reach)
            ends[label], start = n_kept, class_ends[label]

        kth = _kth_key(keys, n_kept, k, exactly, scratch, bound)
        limit = _widen(kth, relative, error)
        clear = not any_lane(splat(k, int32) < _count(keys, ends, limit, reached))
        if not clear:
            # Re-key the doubtful rows by their float64 excess over `floor`, which float32 holds finely enough.
            floor = _widen(kth, -relative, splat(0, float32) - error)
            base = convert(reinterpret(floor), float64)
            for row in range(n_kept):
                key = load(keys, row)
                rekeyed = where(key < floor, zero, far)
                doubtful = (floor <= key) & (key <= limit)
                if any_lane(doubtful):
                    excess = _exact_distance(columns, kept[row], weights, on, n_on, exact) - base
                    rekeyed = where(doubtful, greater(reinterpret(convert(excess, float32)), zero), rekeyed)
                store(keys, row, rekeyed)
            edge = reinterpret(_kth_key(keys, n_kept, k, exactly, scratch, far - splat(1, int32)))
            tolerance = (reinterpret(floor) + edge) * splat(TIE_TOLERANCE, float32)
            limit = reinterpret(edge + tolerance)
            _count(keys, ends, limit, reached)
            _count(keys, ends, reinterpret(edge - tolerance) - splat(1, int32), sure)
        certain = reached if clear else sure

        have_nearest = False
        for lane in range(n_lanes):
            n_sure = n_tied = 0
            if not clear:
                for label in range(n_classes):
                    n_sure += sure[label, lane]
                    n_tied += reached[label, lane] - sure[label, lane]
            best, most, drawn = 0, -1.0, False
            for label in range(n_classes):
                share = float64(certain[label, lane])
                if n_tied:  # One division of whole numbers, so equal shares are equal floats.
                    share = (share * n_tied + (k - n_sure) * (reached[label, lane] - share)) / n_tied
                votes[first + lane, label] = share
                drawn = (share == most) | (drawn & (share < most))
                best = label if share > most else best
                most = share if share > most else most
            if drawn:
                if not have_nearest:
                    _nearest_by_class(columns, weights, on, n_on, exact, keys, kept, ends, limit, nearest)
                    have_nearest = True
                for label in range(best + 1, n_classes):
                    closer = nearest[label, lane] < nearest[best, lane] * (1 - TIE_TOLERANCE)
                    if closer and votes[first + lane, label] == most:
                        best = label
            decisions[first + lane] = best
