"""Why one water or site got its call."""

import re
from typing import Any

import numpy as np

from solvsite.classify.classifier import Classifier
from solvsite.errors import SolvsiteError
from solvsite.features import MEANINGS
from solvsite.results import Result

# A:301, 301, A:301B (insertion code), A:301:B (conformer), and a label as printed: A/HOH 301.
WATER = re.compile(r"(?:(?P<chain>[^:/ ]*)[:/])??(?:HOH ?)?(?P<resnum>-?\d+)(?P<icode>[A-Za-z]?)(?::(?P<altloc>\w))?")
SITE = re.compile(r"site[: ]?(\d+)")


def find_row(result: Result, name: str) -> int:
    if site := SITE.fullmatch(name.strip()):
        rows = np.flatnonzero(result.labels == f"site {int(site[1])}")
    elif water := WATER.fullmatch(name.strip()):
        asked = {column: value for column, value in water.groupdict().items() if value is not None}
        rows = np.flatnonzero(np.all([result.columns[column] == value for column, value in asked.items()], axis=0))
    else:
        rows = np.empty(0, int)
    if not len(rows):
        examples = " or ".join(map(repr, result.labels[[0, -1]].tolist())) if len(result) else "none here"
        raise SolvsiteError(
            f"--explain: no listed water or site is {name!r}. Name one as A:301, 301 or site:3 ({examples})."
        )
    if len(set(result.labels[rows])) > 1:
        raise SolvsiteError(f"--explain {name} fits {', '.join(result.labels[rows])}. Name one of them.")
    return int(rows[0])


def explain_row(result: Result, row: int, classifier: Classifier, values: list[float]) -> dict[str, Any]:
    """`values` are the row's features, in the order of the classifier's tags."""
    numbers = np.column_stack([values, classifier.weights, classifier.typical(1), classifier.typical(0)]).round(4)
    keys = ("value", "weight", "typical_conserved", "typical_displaced")
    bonds = result.bonds.where(result.bonds.pairs.point == row)
    return {
        "water": str(result.labels[row]),
        **{name: result.columns[name][row].item() for name in ("model", "votes", "k", "call")},
        **{name: round(float(result.columns[name][row]), 4) for name in ("p_conserved", "p_pocket")},
        "features": [
            {"tag": tag, "meaning": MEANINGS[tag], **dict(zip(keys, own, strict=True))}
            for tag, own in zip(classifier.tags, numbers.tolist(), strict=True)
        ],
        "partners": [
            {
                "atom": bonds.atoms.label(pair).removeprefix("/") + " (mate)" * bool(is_mate),
                "distance": round(distance, 2),
            }
            for pair, (distance, is_mate) in enumerate(zip(bonds.pairs.distance.tolist(), bonds.is_mate, strict=True))
        ],
    }
