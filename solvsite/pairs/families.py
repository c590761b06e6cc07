"""Which sequences are one protein, and which are one family."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from Bio.Align import PairwiseAligner, substitution_matrices
from numba import njit
from scipy import sparse
from scipy.cluster.hierarchy import DisjointSet

from solvsite.pairs.align import from_blocks

WORD = 5  # residues
SAME_PROTEIN_WORDS = 0.5  # share of words in common; 90% identity leaves at least half

MIN_IDENTITY = 0.25  # within the local alignment
MIN_COVERAGE = 0.5  # of the shorter sequence
MAX_EXPECTED = 1e-5  # alignments this good between two unrelated sequences
GAP_OPEN, GAP_EXTEND = 12, 1
LAMBDA, K = 0.267, 0.041  # Karlin-Altschul constants for BLOSUM62 with these gap costs
LANES = 128  # sequences aligned side by side
MAX_LENGTH = 2900  # 11 points a residue must fit in 16 bits

_BLOSUM = substitution_matrices.load("BLOSUM62")
_CODE = np.zeros(256, np.uint8)
_CODE[list(_BLOSUM.alphabet.encode())] = range(len(_BLOSUM.alphabet))


def similar_sequences(sequences: Sequence[str]) -> list[np.ndarray]:
    """For each sequence, the rows of those that may be the same protein, itself included."""
    words = [np.unique(_words(sequence)) for sequence in sequences]
    sizes = np.array([len(row) for row in words])
    distinct, column = np.unique(np.concatenate([np.empty(0, np.int64), *words]), return_inverse=True)
    entries = np.ones(len(column), np.int32), column, np.cumsum([0, *sizes])
    has_word = sparse.csr_array(entries, shape=(len(words), len(distinct)))
    by_word, similar = has_word.T.tocsr(), []
    for begin in range(0, len(words), 1000):
        shared = has_word[begin : begin + 1000] @ by_word
        for row, (start, end) in enumerate(zip(shared.indptr[:-1], shared.indptr[1:], strict=True), begin):
            others = shared.indices[start:end]
            enough = shared.data[start:end] >= SAME_PROTEIN_WORDS * np.minimum(sizes[row], sizes[others])
            similar.append(np.sort(others[enough]))
    return similar


def group_families(members: Sequence[Sequence[str]], threads: int | None = None) -> np.ndarray:
    """A family number for each member, given its sequences. Any related sequence joins two members."""
    sequences = sorted({sequence for member in members for sequence in member}, key=lambda text: (-len(text), text))
    families = DisjointSet(sequences)
    # A near copy of a longer sequence has the same relatives, so only the longest are aligned.
    leaders: dict[int, str] = {}
    for row, similar in enumerate(similar_sequences(sequences)):
        for other in similar:
            families.merge(sequences[row], sequences[other])
        if not any(other in leaders and len(leaders[other]) < 1.25 * len(sequences[row]) for other in similar):
            leaders[row] = sequences[row]

    aligner = PairwiseAligner(
        mode="local", substitution_matrix=_BLOSUM, open_gap_score=-GAP_OPEN, extend_gap_score=-GAP_EXTEND
    )
    for first, second in _significant_pairs(list(leaders.values()), threads):
        if not families.connected(first, second):
            alignment = from_blocks(first, second, aligner.align(first, second)[0].aligned)
            coverage = len(alignment.first) / min(len(first), len(second))
            if coverage >= MIN_COVERAGE and alignment.identity >= MIN_IDENTITY * coverage:
                families.merge(first, second)

    for member in members:
        for sequence in member[1:]:
            families.merge(member[0], sequence)
    numbers: dict[str | int, int] = {}
    roots = (families[member[0]] if member else row for row, member in enumerate(members))
    return np.array([numbers.setdefault(root, len(numbers)) for root in roots], np.int64)


def local_scores(queries: Sequence[str], targets: Sequence[str]) -> np.ndarray:
    """(queries, targets) Smith-Waterman scores, as Biopython gives them one at a time."""
    codes = [_encode(target)[:MAX_LENGTH] for target in targets]
    profile = np.full((len(_BLOSUM.alphabet), max(map(len, codes)), LANES), -100, np.int16)
    for lane, target in enumerate(codes):
        profile[:, : len(target), lane] = np.asarray(_BLOSUM)[:, target]
    return np.array([_best_local_scores(_encode(query), profile)[: len(targets)] for query in queries])


def _significant_pairs(sequences: list[str], threads: int | None) -> Iterator[tuple[str, str]]:
    """Pairs that align better than chance. `sequences` fall in length, so that lanes waste little."""
    lengths = np.array([len(sequence) for sequence in sequences])

    def scan(begin: int) -> np.ndarray:
        scores = local_scores(sequences[begin:], sequences[begin : begin + LANES])
        expected = K * np.outer(lengths[begin:], lengths[begin : begin + LANES]) * np.exp(-LAMBDA * scores)
        return np.argwhere(np.tril(expected <= MAX_EXPECTED, -1)) + begin

    with ThreadPoolExecutor(threads) as pool:
        for hits in pool.map(scan, range(0, len(sequences), LANES)):
            yield from ((sequences[first], sequences[second]) for first, second in hits)


def _encode(sequence: str) -> np.ndarray:
    return _CODE[np.frombuffer(sequence.encode(), np.uint8)]


def _words(sequence: str) -> np.ndarray:
    """A number for each run of WORD residues. Unknown residues say nothing about kinship."""
    if len(sequence) < WORD:
        return np.empty(0, np.int64)
    runs = np.lib.stride_tricks.sliding_window_view(_encode(sequence), WORD)
    return runs[(runs != _CODE[ord("X")]).all(axis=1)] @ 32 ** np.arange(WORD)


@njit(cache=True, nogil=True)
def _best_local_scores(query: np.ndarray, profile: np.ndarray) -> np.ndarray:
    """Gotoh's recurrence for one query against LANES targets, one per SIMD lane; the casts keep it in 16 bits."""
    length = profile.shape[1]
    score, gap_down = np.zeros(length * LANES, np.int16), np.zeros(length * LANES, np.int16)
    best, diagonal, gap_across = np.zeros(LANES, np.int16), np.zeros(LANES, np.int16), np.zeros(LANES, np.int16)
    for residue in query:
        match = profile[residue].ravel()
        diagonal[:] = 0
        gap_across[:] = 0
        for position in range(length):
            for lane in range(LANES):
                cell = np.uint64(position * LANES + lane)
                here = max(np.int16(diagonal[lane] + match[cell]), gap_down[cell], gap_across[lane], np.int16(0))
                diagonal[lane], score[cell] = score[cell], here
                opened = np.int16(here - GAP_OPEN)
                gap_down[cell] = max(np.int16(gap_down[cell] - GAP_EXTEND), opened)
                gap_across[lane] = max(np.int16(gap_across[lane] - GAP_EXTEND), opened)
                best[lane] = max(best[lane], here)
    return best
