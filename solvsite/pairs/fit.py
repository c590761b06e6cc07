"""Superposing a bound structure on an unbound one, chain by chain."""

from collections.abc import Collection
from dataclasses import dataclass, fields, replace

import numpy as np

from solvsite.errors import SolvsiteError, blaming
from solvsite.pairs.align import align
from solvsite.pairs.chains import MIN_RESIDUES, Chain, Superposition, main_chains, protein_chains, superpose
from solvsite.pairs.ligands import find_ligands, ligand_name, named_ligands
from solvsite.structure import Atoms, Grid, Structure
from solvsite.structure.symmetry import transform

MIN_IDENTITY = 0.5
SAME_PROTEIN = 0.9  # sequence identity; leaves room for point mutants
IDENTITY_SLACK = 0.05  # chains this close to the best match are copies of it
CHAIN_REACH = 6.0  # Å; farther points belong to no chain
LIGAND_CONTACT = 4.5
MIN_CONTACT_ATOMS = 3
OVERLAP = 2.0
MAX_OVERLAP = 0.3  # share of a ligand's atoms that may lie on a ligand of the unbound structure


@dataclass(frozen=True)
class ChainFit:
    """One unbound chain with its partner. All coordinates are in the unbound structure's frame."""

    unbound_chain: str
    bound_chain: str
    sequence: str  # of the unbound chain
    rmsd: float  # Å, main chain
    residues: int  # aligned
    identity: float
    matrix: np.ndarray  # 4 × 4, from the bound frame
    ligand_names: tuple[str, ...]  # residue codes, or chain:X
    ligand: Atoms  # empty where the partner binds none
    waters: np.ndarray  # (n, 3): the bound structure's waters near the chain, symmetry copies included


@dataclass(frozen=True)
class PairFit:
    unbound: Structure
    bound: Structure
    chains: tuple[ChainFit, ...]

    @property
    def rmsd(self) -> float:
        """Of the best-fitting pair of chains."""
        return min(chain.rmsd for chain in self.chains)

    @property
    def ligand_names(self) -> tuple[str, ...]:
        return tuple(sorted({name for chain in self.chains for name in chain.ligand_names}))


def fit_pair(
    unbound: Structure,
    bound: Structure,
    unbound_chain: str | None = None,
    bound_chain: str | None = None,
    ligands: Collection[str] | None = None,
) -> PairFit:
    """Fit each unbound chain to one partner: of the copies that bear a ligand, the one with the lowest RMSD.

    `ligands` are residue codes or `chain:X` of the bound structure. By default they are the molecules and chains
    that lie where the unbound structure has none; an empty list means that there are none.
    """
    own_chains, other_chains = protein_chains(unbound.atoms), protein_chains(bound.atoms)
    with blaming(unbound.path or unbound.name):
        fixed_chains = _choose(own_chains, unbound_chain)
    with blaming(bound.path or bound.name):
        moving_chains = _choose(other_chains, bound_chain)
        named = None if ligands is None else named_ligands(bound.atoms, ligands)
    molecules = ligands_of(bound.atoms, other_chains, own_chains) if named is None else named
    occupied = _coordinates(ligands_of(unbound.atoms, own_chains, other_chains))

    fits = []
    for fixed in fixed_chains:
        own = unbound.atoms.xyz[unbound.atoms.is_protein & (unbound.atoms.chain == fixed.id)]
        site = Site(Grid(own), Grid(occupied))
        options = []
        for moving, fit in matching_chains(fixed, moving_chains, MIN_IDENTITY):
            held = site.touching([one for one in molecules if ligand_name(one) != f"chain:{moving.id}"], fit.matrix)
            # A ligand that the user named counts even where it replaces another.
            options.append((moving, fit, site.new(held) or (held if named else [])))
        if options:
            moving, fit, held = min(options, key=lambda option: (not option[2], option[1].rmsd))
            fits.append(
                ChainFit(
                    unbound_chain=fixed.id,
                    bound_chain=moving.id,
                    sequence=fixed.sequence,
                    rmsd=fit.rmsd,
                    residues=len(fit.alignment.first),
                    identity=fit.alignment.identity,
                    matrix=fit.matrix,
                    ligand_names=tuple(sorted(set(map(ligand_name, held)))),
                    ligand=_join([bound.atoms[:0], *held]),
                    waters=moved_waters(bound, fit.matrix, own)[1],
                )
            )
    if not fits:
        raise SolvsiteError(
            f"{unbound.path or unbound.name} and {bound.path or bound.name} have no chain in common "
            f"({MIN_IDENTITY:.0%} sequence identity or more). Give two structures of one protein."
        )
    return PairFit(unbound, bound, tuple(fits))


def matching_chains(fixed: Chain, chains: list[Chain], min_identity: float) -> list[tuple[Chain, Superposition]]:
    """The copies, among `chains`, of the protein that is most like `fixed`, each with its fit."""
    fits = [(chain, fit) for chain in chains if (fit := superpose(fixed, chain, min_identity))]
    # By count, so that a short fragment does not beat a whole chain with one mutation.
    matches = [fit.alignment.identity * min(len(fixed), len(chain)) for chain, fit in fits]
    whole = [option for option, count in zip(fits, matches, strict=True) if count >= 0.7 * max(matches)]
    best = max((fit.alignment.identity for _, fit in whole), default=0.0)
    return [(chain, fit) for chain, fit in whole if fit.alignment.identity >= best - IDENTITY_SLACK]


def ligands_of(atoms: Atoms, chains: list[Chain], other_chains: list[Chain]) -> list[Atoms]:
    """A structure's ligands: its small molecules, and the chains that the other structure lacks."""
    shared = {
        chain.id
        for chain in chains
        for other in other_chains
        if min(len(chain), len(other)) >= MIN_RESIDUES
        and align(other.sequence, chain.sequence).identity >= MIN_IDENTITY
    }
    polymers = dict.fromkeys(atoms.chain[atoms.is_polymer].tolist())
    return find_ligands(atoms, [chain for chain in polymers if chain not in shared])


def moved_waters(structure: Structure, matrix: np.ndarray, near: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Occupied waters and their symmetry copies that `matrix` brings close to the points `near`.

    Returns their rows in `structure.waters`, and where they land.
    """
    rows = np.flatnonzero(structure.waters.occ > 0)
    xyz = structure.waters.xyz[rows]
    target = Grid(transform(np.linalg.inv(matrix), near), CHAIN_REACH)
    reach = CHAIN_REACH + 1.5  # a water can conserve a point that is at the edge of the chain's reach
    source = np.flatnonzero(target.any_within(xyz, reach))
    found = xyz[source]
    if structure.crystal is not None:
        copied, copies = structure.crystal.images(xyz, target, reach)
        source, found = np.concatenate([source, copied]), np.concatenate([found, copies])
    return rows[source], transform(matrix, found)


@dataclass(frozen=True)
class Site:
    """An unbound chain as a place for ligands."""

    chain: Grid
    occupied: Grid  # the atoms of the ligands that it has already

    def touching(self, ligands: list[Atoms], matrix: np.ndarray) -> list[Atoms]:
        """The ligands that `matrix` brings into contact with the chain, where they land."""
        moved = ((ligand, transform(matrix, ligand.xyz)) for ligand in ligands)
        return [
            replace(ligand, xyz=xyz)
            for ligand, xyz in moved
            if self.chain.any_within(xyz, LIGAND_CONTACT).sum() >= min(MIN_CONTACT_ATOMS, len(xyz))
        ]

    def new(self, ligands: list[Atoms]) -> list[Atoms]:
        """The ligands that lie in an empty site."""
        return [ligand for ligand in ligands if self.occupied.any_within(ligand.xyz, OVERLAP).mean() <= MAX_OVERLAP]


def _choose(chains: list[Chain], wanted: str | None) -> list[Chain]:
    usable = [chain for chain in chains if len(chain) >= MIN_RESIDUES]
    if not usable:
        raise SolvsiteError(f"it has no protein chain of {MIN_RESIDUES} or more residues to superpose.")
    chosen = main_chains(usable) if wanted is None else [chain for chain in usable if chain.id == wanted]
    if not chosen:
        ids = ", ".join(repr(chain.id) for chain in usable)
        raise SolvsiteError(f"it has no protein chain {wanted!r}. Choose from {ids}.")
    return chosen


def _coordinates(molecules: list[Atoms]) -> np.ndarray:
    return np.concatenate([np.empty((0, 3)), *(molecule.xyz for molecule in molecules)])


def _join(parts: list[Atoms]) -> Atoms:
    return Atoms(*(np.concatenate([getattr(part, column.name) for part in parts]) for column in fields(Atoms)))
