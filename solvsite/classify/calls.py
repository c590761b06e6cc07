"""A conservation classifier's answers for a set of points."""

import numpy as np

from solvsite.classify.classifier import Classifier, Columns

CALLS = np.array(["displaced", "conserved", "unsure"])  # by decision: 0, 1 and -1
# Only a quarter of pocket waters stay, so the two thresholds are not mirror images.
POCKET_DISPLACED, POCKET_STAYS = 0.25, 0.5


def call_points(
    classifier: Classifier, features: Columns, min_votes: int | None = None, pocket_curve: str | None = None
) -> dict[str, np.ndarray]:
    """The columns `votes` to `call`. With a `pocket_curve`, pocket or ligand, the call follows `p_pocket`."""
    votes = classifier.votes(features)
    p_pocket = classifier.probability(pocket_curve or "pocket", votes, features)
    if pocket_curve is None:
        decision = classifier.decide(votes, min_votes)
    else:
        stays = POCKET_STAYS if min_votes is None else max(min_votes / classifier.k, 0.5)
        goes = POCKET_DISPLACED if min_votes is None else 1 - stays
        decision = np.select([p_pocket >= stays, p_pocket <= goes], [1, 0], -1)
    return {
        "votes": votes,
        "k": np.full(len(votes), classifier.k),
        "p_conserved": classifier.probability("overall", votes, features),
        "p_pocket": p_pocket,
        "call": CALLS[decision],
    }
