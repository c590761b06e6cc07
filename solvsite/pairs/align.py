"""Sequence alignment of two chains."""

from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Alignment:
    first: np.ndarray  # positions of the aligned residues in each sequence
    second: np.ndarray
    identity: float  # identical residues, as a share of the shorter sequence


@lru_cache(maxsize=4096)
def align(first: str, second: str) -> Alignment:
    """Align two modelled sequences of what may be one protein."""
    if second in first or first in second:
        run = np.arange(min(len(first), len(second)))
        return Alignment(run + max(first.find(second), 0), run + max(second.find(first), 0), 1.0)
    return from_blocks(first, second, _aligner().align(first, second)[0].aligned)


def from_blocks(first: str, second: str, blocks: np.ndarray) -> Alignment:
    """From Biopython's (2, blocks, 2) starts and ends."""
    rows = [np.concatenate([np.arange(0), *(np.arange(*block) for block in side)]) for side in blocks]
    same = np.frombuffer(first.encode(), np.uint8)[rows[0]] == np.frombuffer(second.encode(), np.uint8)[rows[1]]
    return Alignment(rows[0], rows[1], float(same.sum() / min(len(first), len(second))))


@cache
def _aligner() -> Any:
    from Bio.Align import PairwiseAligner, substitution_matrices

    # Gaps are loops and ends that one model lacks, so a long one costs little more than a short one.
    matrix = substitution_matrices.load("BLOSUM62")
    return PairwiseAligner(substitution_matrix=matrix, open_gap_score=-10, extend_gap_score=-0.2, end_gap_score=0)
