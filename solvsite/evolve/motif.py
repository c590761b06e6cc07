"""A sequence family's pattern: its most conserved letters, and the spacings that interval selection finds for them.

Sohn et al. (2006) give the selection. The encoding is ours: a sequence is the spacings between its anchors, and
the other class is the same sequences shuffled.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement, pairwise

import numpy as np
from Bio.Align import PairwiseAligner, substitution_matrices

from solvsite.evolve.base import draw_seed
from solvsite.evolve.intervals import CUTTINGS, IntervalSVM
from solvsite.evolve.settings import check_choice, check_number

_BLOSUM = substitution_matrices.load("BLOSUM62")
ALPHABET, SCORES = _BLOSUM.alphabet, np.asarray(_BLOSUM)
N_REFERENCES, N_ALIGNED = 8, 80  # Profiles grow from a few members, each on a sample of the family.
MOST_SEQUENCES = 500
LONGEST_GAP = 40  # Anchors further apart than this belong to different motifs.
SHUFFLES = 10
OUTNUMBERED = 8  # A cell is the controls' if they are this many times as common in it as the family.
WIDENING = 0.007  # Each further spacing in a range must win this share of the family.
SLACK = 0.05  # The whole pattern may match this much less of the family than each anchor must.
SPECIFIC = 0.01  # The share of controls that a pattern may match after losing an anchor.


@dataclass(frozen=True)
class Motif:
    anchors: str
    gaps: tuple[tuple[int, int], ...]  # least and most letters between neighbouring anchors

    @property
    def prosite(self) -> str:
        """For example C-x(2,4)-C-x(12)-H-x(3,5)-H."""
        parts = [self.anchors[0]]
        for (least, most), anchor in zip(self.gaps, self.anchors[1:], strict=True):
            if most:
                parts.append(f"x({least},{most})" if least < most else f"x({most})" if most > 1 else "x")
            parts.append(anchor)
        return "-".join(parts)

    @property
    def regex(self) -> str:
        steps = zip(self.gaps, self.anchors[1:], strict=True)
        return self.anchors[0] + "".join(f".{{{least},{most}}}{anchor}" for (least, most), anchor in steps)

    def count_matches(self, sequences: Sequence[str]) -> int:
        return sum(re.search(self.regex, sequence) is not None for sequence in sequences)


def shuffled(sequences: Sequence[str], rng: np.random.Generator) -> list[str]:
    """`SHUFFLES` controls per sequence, each with its length and composition."""
    letters = [np.frombuffer(sequence.encode(), np.uint8) for sequence in sequences]
    return [rng.permutation(one).tobytes().decode() for _ in range(SHUFFLES) for one in letters]


def find_motif(
    sequences: Sequence[str],
    cutting: str = "width",
    min_conservation: float = 0.9,
    max_anchors: int = 8,
    seed: int | np.random.Generator | None = 0,
) -> Motif:
    """Learn a pattern from unaligned upper-case protein sequences.

    Anchors are the positions where at least `min_conservation` of the sequences have the same letter.
    """
    check_choice("cutting", cutting, CUTTINGS)
    check_number("min_conservation", min_conservation, 0.05, 1)
    check_number("max_anchors", max_anchors, 2, whole=True)
    if len(sequences) < 2 or not all(re.fullmatch("[A-Z]+", sequence) for sequence in sequences):
        raise ValueError("a motif needs at least two sequences, written in the letters A to Z")
    rng = np.random.default_rng(seed)
    sequences = [sequences[place] for place in rng.permutation(len(sequences))[:MOST_SEQUENCES]]
    anchors, offsets, shares = find_anchors(sequences, min_conservation, max_anchors)
    controls = shuffled(sequences, rng)
    motif = _space_anchors(sequences, controls, anchors, offsets, cutting, rng)
    # Misses add up over anchors, so give up the least conserved while the pattern stays specific without it.
    while len(anchors) > 2 and motif.count_matches(sequences) < (min_conservation - SLACK) * len(sequences):
        weakest = int(shares.argmin())
        anchors, offsets, shares = (
            anchors[:weakest] + anchors[weakest + 1 :],
            np.delete(offsets, weakest),
            np.delete(shares, weakest),
        )
        looser = _space_anchors(sequences, controls, anchors, offsets, cutting, rng)
        if looser.count_matches(controls) > SPECIFIC * len(controls):
            break
        motif = looser
    return motif


def _space_anchors(
    sequences: Sequence[str],
    shuffles: Sequence[str],
    anchors: str,
    offsets: np.ndarray,
    cutting: str,
    rng: np.random.Generator,
) -> Motif:
    usual = np.diff(offsets) - 1
    family = encode_spacings(sequences, anchors, usual)
    controls = encode_spacings(shuffles, anchors, usual, most=len(family))
    typical = np.ones(family.shape, bool)
    if min(len(family), len(controls)) >= 3:  # Otherwise the order of the anchors already excludes the controls.
        in_family = np.arange(len(family) + len(controls)) < len(family)
        spacings = np.vstack([family, controls])
        model = IntervalSVM(cutting, multiple=10, remove_ties=True, random_state=draw_seed(rng)).fit(
            spacings, in_family
        )
        # A gap's removed intervals form one cell. The range covers the family outside the controls' cells.
        for gap, cells in enumerate(model.cells(spacings).T + 1):
            ours, theirs = (
                np.bincount(cells[side], minlength=cells.max() + 1) / side.sum() for side in (in_family, ~in_family)
            )
            typical[:, gap] = (OUTNUMBERED * ours > theirs)[cells[in_family]]
    ranges = (_usual_range(values[kept]) for values, kept in zip(family.T, typical.T, strict=True))
    return Motif(anchors, tuple(ranges))


def find_anchors(
    sequences: Sequence[str], min_conservation: float, max_anchors: int
) -> tuple[str, np.ndarray, np.ndarray]:
    """The conserved letters in order, their usual offsets from the first, and the share of sequences with each."""
    codes = [
        np.array([ALPHABET.index(letter if letter in ALPHABET else "X") for letter in one], np.int32)
        for one in sequences
    ]
    by_length = sorted(codes, key=len)
    # Fragments and the longest outliers make poor references.
    starts = np.unique((np.linspace(0.3, 0.9, N_REFERENCES) * len(codes)).astype(int))
    profiles = [np.eye(len(ALPHABET))[by_length[start]] for start in starts]
    for _ in range(2):
        profiles = [_align(profile, codes[:N_ALIGNED])[0] for profile in profiles]
    profile, places = _align(max(profiles, key=lambda profile: (profile**4 @ SCORES.diagonal()).sum()), codes)
    profile[:, ALPHABET.index("X")] = 0
    letters, shares = profile.argmax(axis=1), profile.max(axis=1)
    # Less one standard error: a position that passes by luck would fail on new sequences.
    conserved = np.flatnonzero(shares - np.sqrt(shares * (1 - shares) / len(codes)) >= min_conservation)
    windows = [
        run[start : start + max_anchors]
        for run in np.split(conserved, np.flatnonzero(np.diff(conserved) > LONGEST_GAP) + 1)
        for start in range(len(run) - 1)
    ]
    # A rare letter, such as C or W, says more than a common one.
    for window in sorted(windows, key=lambda window: -SCORES.diagonal()[letters[window]] @ shares[window]):
        whole = places[(letters[window] == _letters_at(codes, places[:, window])).all(axis=1)][:, window]
        if len(whole):
            offsets = np.cumsum([0, *np.median(np.diff(whole), axis=0)])
            return "".join(ALPHABET[letter] for letter in letters[window]), offsets, shares[window]
    raise ValueError(
        f"no two nearby positions have the same letter in clearly over {min_conservation:.0%} of the sequences "
        f"(the best two reach {np.sort(shares)[-2:][0]:.0%}); give one family, or lower min_conservation"
    )


def _align(profile: np.ndarray, codes: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Align to a (positions, letters) profile: the new profile, and (sequences, positions) places or -1."""
    # Each position is a symbol of its own, scored by the letters seen there.
    n_letters, symbols = len(ALPHABET), np.arange(len(profile), dtype=np.int32) + np.int32(len(ALPHABET))
    matrix = np.zeros((n_letters + len(profile),) * 2)
    matrix[n_letters:, :n_letters] = profile @ SCORES
    aligner = PairwiseAligner(mode="global", substitution_matrix=matrix, open_gap_score=-4, extend_gap_score=-0.4)
    aligner.end_gap_score = -0.1
    places = np.full((len(codes), len(profile)), -1)
    for row, code in enumerate(codes):
        for (start, end), (first, last) in zip(*aligner.align(symbols, code)[0].aligned, strict=True):
            places[row, start:end] = np.arange(first, last)
    counts = [np.bincount(column, minlength=n_letters) for column in _letters_at(codes, places).T]
    return np.array(counts) / len(codes), places


def _letters_at(codes: list[np.ndarray], places: np.ndarray) -> np.ndarray:
    return np.array([np.append(code, ALPHABET.index("X"))[row] for code, row in zip(codes, places, strict=True)])


def encode_spacings(sequences: Sequence[str], anchors: str, usual: np.ndarray, most: int | None = None) -> np.ndarray:
    """(sequences, gaps) spacings of the placing of the anchors that is nearest the usual one.

    Sequences that lack the anchors in order are left out. It stops after `most` rows.
    """
    rows = []
    for sequence in sequences:
        letters = np.frombuffer(sequence.encode(), np.uint8)
        places = [np.flatnonzero(letters == ord(anchor)) for anchor in anchors]
        if not all(map(len, places)):
            continue
        costs, previous = np.zeros(len(places[0])), []
        for (before, after), spacing in zip(pairwise(places), usual, strict=True):
            gaps = after[:, None] - before - 1
            # The root prefers one long insertion to several short ones.
            totals = np.where(
                (gaps >= 0) & (gaps <= spacing + LONGEST_GAP), costs + np.sqrt(abs(gaps - spacing)), np.inf
            )
            costs = totals.min(axis=1)
            previous.append(totals.argmin(axis=1))
        if np.isfinite(costs.min()):
            path = [costs.argmin()]
            for choices in reversed(previous):
                path.insert(0, choices[path[0]])
            rows.append(np.diff([options[choice] for options, choice in zip(places, path, strict=True)]) - 1)
        if len(rows) == most:
            break
    return np.array(rows, np.int64).reshape(-1, len(anchors) - 1)


def _usual_range(spacings: np.ndarray) -> tuple[int, int]:
    """The range that holds most of the spacings for its width."""
    return max(
        combinations_with_replacement(np.unique(spacings).tolist(), 2),
        key=lambda ends: np.mean((ends[0] <= spacings) & (spacings <= ends[1])) - WIDENING * (ends[1] - ends[0]),
    )
