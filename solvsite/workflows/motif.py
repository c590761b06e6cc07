"""`solvsite motif`: a protein family's pattern, tested on sequences that it was not learnt from."""

import io
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from Bio.SeqIO.FastaIO import SimpleFastaParser

from solvsite.errors import SolvsiteError
from solvsite.evolve.motif import Motif, find_motif, shuffled
from solvsite.evolve.settings import check_number
from solvsite.workflows.engine_errors import options_named
from solvsite.workflows.tables import read_text

FEWEST_SEQUENCES = 6


@dataclass(frozen=True)
class Matches:
    matched: int
    total: int

    @property
    def share(self) -> float:
        return self.matched / self.total

    def __str__(self) -> str:
        return f"{self.matched} of {self.total} ({self.share:.1%})"


@dataclass(frozen=True)
class MotifResult:
    motif: Motif
    training: Matches
    held_out: Matches
    shuffled: Matches  # shuffles of the held-out sequences

    def to_dict(self) -> dict:
        counts = {"training": self.training, "held_out": self.held_out, "shuffled": self.shuffled}
        return {
            "pattern": self.motif.prosite,
            "regex": self.motif.regex,
            **{name: vars(matches) | {"share": matches.share} for name, matches in counts.items()},
        }

    def summary(self) -> str:
        return (
            f"{self.motif.prosite}\n"
            f"Matches, among distinct sequences:\n"
            f"  used to learn it   {self.training}\n"
            f"  held out           {self.held_out}\n"
            f"  shuffled controls  {self.shuffled}"
        )


def read_family(path: Path) -> list[str]:
    """The distinct protein sequences of a FASTA file, sorted, without gaps or position numbers."""
    lines = (line.strip() for line in read_text(path, "plain FASTA text in UTF-8").splitlines())
    records = SimpleFastaParser(io.StringIO("\n".join(line for line in lines if not line.startswith((";", "#")))))
    sequences = set()
    for title, text in records:
        sequence = re.sub(r"[-.~\s\d]", "", text).rstrip("*").upper()
        if stray := re.search("[^A-Z]", sequence):
            raise SolvsiteError(
                f"{path}: sequence {title[:40]!r} holds {stray[0]!r}, which is no amino acid. Remove it."
            )
        sequences.add(sequence)
    sequences.discard("")
    if not sequences:
        raise SolvsiteError(f"{path}: there are no sequences. Give a FASTA file, where a line with '>' starts each.")
    if set("".join(sequences)) <= set("ACGTUN"):
        raise SolvsiteError(f"{path}: these are nucleotide sequences. Translate them to protein first.")
    if len(sequences) < FEWEST_SEQUENCES:
        raise SolvsiteError(
            f"{path}: learning and testing a motif takes {FEWEST_SEQUENCES} different sequences, "
            f"and there are {len(sequences)}. Add more of the family."
        )
    return sorted(sequences)


def motif(
    path: Path | str,
    *,
    cutting: str = "width",
    min_conservation: float = 0.9,
    max_anchors: int = 8,
    test_fraction: float = 0.3,
    seed: int = 0,
) -> MotifResult:
    """Learn the pattern of the family in a FASTA file from some of its sequences, and test it on the rest."""
    sequences = read_family(Path(path))
    options = ("min_conservation", "max_anchors", "test_fraction", "cutting", "seed")
    with options_named(Path(path), {name: name for name in options}):
        check_number("test_fraction", test_fraction, 0.01, 0.9)
        check_number("seed", seed, 0, whole=True)
        rng = np.random.default_rng(seed)
        sequences = [sequences[place] for place in rng.permutation(len(sequences))]
        n_held = max(1, round(test_fraction * len(sequences)))
        training, held_out = sequences[n_held:], sequences[:n_held]
        found = find_motif(training, cutting, min_conservation, max_anchors, rng)
    sets = (training, held_out, shuffled(held_out, rng))
    return MotifResult(found, *(Matches(found.count_matches(one), len(one)) for one in sets))
