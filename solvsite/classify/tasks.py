"""The rows and features behind each classifier of the two tasks."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from solvsite.classify.database import read_points
from solvsite.classify.fitting import Table
from solvsite.features.b_factors import B_TAGS
from solvsite.features.points import SITE_TAGS, WATER_TAGS
from solvsite.features.thesis import PROBE_TAGS, THESIS_TAGS

FEATURE_SETS = ("all", "thesis")
# Absolute B-factors say which crystal a water is from, which does not carry over to other proteins.
ABSOLUTE_B = ("BVAL", "ABVAL", "NBVAL")


class Question(NamedTuple):
    table: Table
    tags: tuple[str, ...]


def read_questions(database: Path, task: str, feature_set: str) -> dict[str, Question]:
    """The labelled rows of each of the task's classifiers, whatever their split."""
    if task == "site":
        waters, probes = (read_points(database, kind, PROBE_TAGS) for kind in ("water", "probe"))
        both = {name: np.concatenate([waters[name], probes[name]]) for name in waters}
        both["site"] = np.arange(len(both["pair"])) < len(waters["pair"])
        surface, dry_tags = _table(read_points(database, "surface"), "site"), _without(PROBE_TAGS, "HBDW")
        return {
            "non-site": Question(_table(both, "site"), PROBE_TAGS),
            "surface": Question(surface, dry_tags),
            "surface-no-B": Question(surface, _without(dry_tags, *B_TAGS)),
        }
    water, site = (_table(read_points(database, kind), "conserved") for kind in ("water", "site"))
    ours = feature_set == "all"
    tags = _without(WATER_TAGS, *ABSOLUTE_B) if ours else THESIS_TAGS
    return {
        "water": Question(water[water.columns["has_b"]], tags),
        "no-B": Question(water, _without(tags, *B_TAGS)),
        "site": Question(site, _without(SITE_TAGS if ours else PROBE_TAGS, "HBDW", *B_TAGS)),
    }


def _table(points: dict[str, np.ndarray], label: str) -> Table:
    return Table(points, points[label], points["family"])


def _without(tags: tuple[str, ...], *unwanted: str) -> tuple[str, ...]:
    return tuple(tag for tag in tags if tag not in unwanted)
