"""Messages among sites: each site sums its neighbours' channels, weighted by a learned function of distance."""

from typing import NamedTuple

import numpy as np
from numba import njit

from solvsite.probes.placement.field import ALONG_X, ALONG_Y, ALONG_Z, CHANNELS, PER_POINT, WIDTH
from solvsite.structure import Crystal
from solvsite.structure.symmetry import find_neighbours

LINK_REACH = 5.6  # Å: two waters on either side of a third
FILTER_NODES = 29


class Links(NamedTuple):
    """The links into site `i` are `start[i]:start[i + 1]`."""

    start: np.ndarray
    sender: np.ndarray
    geometry: np.ndarray  # (n, 4): the distance in filter nodes, and the unit vector from sender to site

    def into(self, sites: slice) -> "Links":
        return self._replace(start=self.start[sites.start : sites.stop + 1])


def find_links(sites: np.ndarray, crystal: Crystal | None) -> Links:
    """Links between sites, across crystal contacts too."""
    pairs, sender_xyz = find_neighbours(sites, sites, LINK_REACH, crystal)
    geometry = np.empty((len(pairs.index), 4), np.float32)
    geometry[:, 0] = pairs.distance * ((FILTER_NODES - 1.001) / LINK_REACH)
    sender_xyz -= np.repeat(sites, np.diff(pairs.start), axis=0)
    np.multiply(sender_xyz, (-1 / np.maximum(pairs.distance, 0.5))[:, None], out=geometry[:, 1:], casting="same_kind")
    return Links(pairs.start, pairs.index.astype(np.int32), geometry)


def pass_messages(values: np.ndarray, filters: np.ndarray, links: Links) -> np.ndarray:
    """(4, sites, CHANNELS), laid out as `read_field` does."""
    sums = np.zeros((len(links.start) - 1, 4, CHANNELS), np.float32)
    _receive(values.reshape(-1), filters.reshape(-1), *links, sums.reshape(-1))
    return sums.transpose(1, 0, 2)


def message_gradients(
    sums_gradient: np.ndarray, values: np.ndarray, filters: np.ndarray, links: Links
) -> tuple[np.ndarray, np.ndarray]:
    """The gradients of `pass_messages` with respect to `values` and `filters`."""
    by_value, by_filter = np.zeros(values.size, np.float32), np.zeros(filters.size, np.float32)
    sums = np.ascontiguousarray(sums_gradient.transpose(1, 0, 2)).reshape(-1)
    _send_back(values.reshape(-1), filters.reshape(-1), *links, sums, by_value, by_filter)
    return by_value.reshape(values.shape), by_filter.reshape(filters.shape)


@njit(cache=True, nogil=True, fastmath=True)
def _receive(
    values: np.ndarray,
    filters: np.ndarray,
    start: np.ndarray,
    sender: np.ndarray,
    geometry: np.ndarray,
    sums: np.ndarray,
) -> None:
    for p in range(len(start) - 1):
        out = np.uint64(p) * PER_POINT
        for n in range(np.uint64(start[p]), np.uint64(start[p + 1])):
            node, x, y, z = np.floor(geometry[n, 0]), geometry[n, 1], geometry[n, 2], geometry[n, 3]
            fraction, at, sent = geometry[n, 0] - node, np.uint64(node) * WIDTH, np.uint64(sender[n]) * WIDTH
            for c in range(WIDTH):
                value = values[sent + c] * (filters[at + c] + fraction * (filters[at + WIDTH + c] - filters[at + c]))
                sums[out + c] += value
                sums[out + ALONG_X + c] += value * x
                sums[out + ALONG_Y + c] += value * y
                sums[out + ALONG_Z + c] += value * z


@njit(cache=True, nogil=True, fastmath=True)
def _send_back(
    values: np.ndarray,
    filters: np.ndarray,
    start: np.ndarray,
    sender: np.ndarray,
    geometry: np.ndarray,
    sums: np.ndarray,
    by_value: np.ndarray,
    by_filter: np.ndarray,
) -> None:
    for p in range(len(start) - 1):
        out = np.uint64(p) * PER_POINT
        for n in range(np.uint64(start[p]), np.uint64(start[p + 1])):
            node, x, y, z = np.floor(geometry[n, 0]), geometry[n, 1], geometry[n, 2], geometry[n, 3]
            fraction, at, sent = geometry[n, 0] - node, np.uint64(node) * WIDTH, np.uint64(sender[n]) * WIDTH
            for c in range(WIDTH):
                slope = sums[out + c] + x * sums[out + ALONG_X + c] + y * sums[out + ALONG_Y + c]
                slope += z * sums[out + ALONG_Z + c]
                weight = filters[at + c] + fraction * (filters[at + WIDTH + c] - filters[at + c])
                share = slope * values[sent + c]
                by_value[sent + c] += slope * weight
                by_filter[at + c] += share - share * fraction
                by_filter[at + WIDTH + c] += share * fraction
