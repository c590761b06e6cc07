"""Consensus water sites of many structures of one protein, after WatCH (Sanschagrin and Kuhn, 1998)."""

from dataclasses import dataclass

import numpy as np

from solvsite.errors import SolvsiteError
from solvsite.pairs.chains import Chain, protein_chains
from solvsite.pairs.clusters import cluster_points, join_pieces
from solvsite.pairs.fit import MIN_IDENTITY, matching_chains, moved_waters
from solvsite.structure import Atoms, Grid, Structure

DIAMETER = 2.4  # Å; two waters of one model are seldom closer, so a cluster is one site


@dataclass(frozen=True)
class Reference:
    """The chains that set the frame."""

    chains: list[Chain]
    protein: Atoms  # of all chains, since a point belongs to the nearest
    reach: float  # Å from the protein within which waters are collected

    def nearest(self, xyz: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each point's nearest protein atom, or -1 if none is within reach, and the distance to it."""
        pairs = Grid(self.protein.xyz).neighbours(xyz, self.reach)
        return pairs.nearest(), pairs.min(pairs.distance, np.inf)

    def chain_of(self, rows: np.ndarray) -> np.ndarray:
        """The index in `chains` for these rows of `protein`, or -1."""
        number = np.full(len(rows), -1)
        for index, chain in enumerate(self.chains):
            number[(rows >= 0) & (self.protein.chain[rows] == chain.id)] = index
        return number


@dataclass(frozen=True)
class Member:
    """What one structure adds."""

    partners: dict[int, tuple[str, float]]  # index of a reference chain -> its own chain and the RMSD
    rows: np.ndarray  # in its `waters`
    xyz: np.ndarray  # in the reference's frame
    b_score: np.ndarray  # B-factor as a z-score among its waters


def collect_waters(reference: Reference, structure: Structure, max_rmsd: float) -> Member:
    """Fit one chain to each of the reference's, and bring the waters along. The error says why none fits."""
    if not (structure.waters.occ > 0).any():
        raise SolvsiteError("it has no waters")
    chains, rmsds = protein_chains(structure.atoms), []
    partners: dict[int, tuple[str, float]] = {}
    rows, xyz = [], []
    for number, fixed in enumerate(reference.chains):
        options = matching_chains(fixed, chains, MIN_IDENTITY)
        rmsds += [fit.rmsd for _, fit in options]
        taken = {chain for chain, _ in partners.values()}
        if options := [(moving, fit) for moving, fit in options if fit.rmsd <= max_rmsd]:
            moving, fit = min(options, key=lambda option: (option[0].id in taken, option[1].rmsd))
            near = reference.protein.xyz[reference.protein.chain == fixed.id]
            found, moved = moved_waters(structure, fit.matrix, near, reference.reach)
            own = reference.chain_of(reference.nearest(moved)[0]) == number
            partners[number] = moving.id, fit.rmsd
            rows.append(found[own])
            xyz.append(moved[own])
    if not rmsds:
        raise SolvsiteError(f"none of its chains has {MIN_IDENTITY:.0%} sequence identity to the reference")
    if not partners:
        raise SolvsiteError(f"its main-chain RMSD is {min(rmsds):.2f} Å, over the --max-rmsd of {max_rmsd:g}")
    b = structure.waters.b
    b_score = (b - b.mean()) / b.std() if np.ptp(b) else np.full(len(b), np.nan)
    return Member(partners, np.concatenate(rows), np.concatenate(xyz), b_score[np.concatenate(rows)])


def find_sites(
    reference: Reference, members: list[Member], shell: float, diameter: float
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Columns for the sites within `shell` of the protein, most conserved first.

    With them comes a (sites, members) table: the row of each structure's water at the site, or -1.
    """
    xyz = np.concatenate([member.xyz for member in members])
    owner = np.repeat(np.arange(len(members)), [len(member.xyz) for member in members])
    site = join_pieces(xyz, cluster_points(xyz, diameter), diameter / 2)
    count = site.max(initial=-1) + 1

    def mean(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
        rows = rows[np.isfinite(values[rows])]
        sizes = np.bincount(site[rows], minlength=count)
        return np.bincount(site[rows], values[rows], count) / np.where(sizes, sizes, np.nan)

    def offsets_from_centres(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        centres = np.column_stack([mean(axis, rows) for axis in xyz.T])
        return centres, np.square(xyz - centres[site]).sum(axis=1)

    # A structure with two positions in a site counts once, by the more central.
    inward = np.argsort(offsets_from_centres(np.arange(len(xyz)))[1], kind="stable")
    counted = inward[np.unique((site * len(members) + owner)[inward], return_index=True)[1]]
    centres, squared = offsets_from_centres(counted)
    waters = np.full((count, len(members)), -1, np.int32)
    waters[site[counted], owner[counted]] = np.concatenate([member.rows for member in members])[counted]

    atom, distance = reference.nearest(centres)
    chain = reference.chain_of(atom)
    has_chain = np.array([[index in member.partners for member in members] for index in range(len(reference.chains))])
    seen = (waters >= 0).sum(axis=1)
    possible = (has_chain[chain] | (waters >= 0)).sum(axis=1)
    spread = np.sqrt(mean(squared, counted))
    kept = np.flatnonzero((distance <= shell) & (chain >= 0) & (possible > 1))
    kept = kept[np.lexsort((spread[kept].round(4), -seen[kept] / possible[kept]))]
    columns = {
        "site": np.arange(1, len(kept) + 1),
        **dict(zip("xyz", centres[kept].T, strict=True)),
        "conservation": seen[kept] / possible[kept],
        "seen": seen[kept],
        "structures": possible[kept],
        "spread": spread[kept],
        "b_score": mean(np.concatenate([member.b_score for member in members]), counted)[kept],
        "nearest_atom": np.array([reference.protein.label(row) for row in atom[kept]], np.str_),
        "distance": distance[kept],
    }
    return columns, waters[kept]
