"""Superposing a bound structure on an unbound one, chain by chain."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from solvsite.errors import SolvsiteError, blaming
from solvsite.pairs.align import align
from solvsite.pairs.chains import MIN_RESIDUES, Chain, Superposition, choose_chains, protein_chains, superpose
from solvsite.pairs.ligands import CHAIN_PREFIX, find_ligands, ligand_name, named_ligands
from solvsite.structure import Atoms, Grid, Structure
from solvsite.structure.symmetry import transform

MIN_IDENTITY = 0.5
SAME_PROTEIN = 0.9  # sequence identity; leaves room for point mutants
IDENTITY_SLACK = 0.05  # chains this close to the best match are copies of it
CHAIN_REACH = 6.0  # Å; farther points belong to no chain
WATER_REACH = 7.5  # so that a point at the edge of a chain's reach can still be conserved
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
        fixed_chains = choose_chains(own_chains, unbound_chain)
    with blaming(bound.path or bound.name):
        moving_chains = choose_chains(other_chains, bound_chain)
        named = None if ligands is None else named_ligands(bound.atoms, ligands)
    molecules = ligands_of(bound.atoms, other_chains, own_chains) if named is None else named
    occupied = Grid(_coordinates(ligands_of(unbound.atoms, own_chains, other_chains)))

    fits = []
    for fixed in fixed_chains:
        if not (options := matching_chains(fixed, moving_chains, MIN_IDENTITY)):
            continue
        own = Grid(unbound.atoms.xyz[unbound.atoms.is_protein & (unbound.atoms.chain == fixed.id)])
        # Under any copy's fit, or a neighbouring copy's cofactor would pass for a ligand where the packing differs.
        new = [one for one in molecules if not any(_overlaps(one, fit.matrix, occupied) for _, fit in options)]
        # A ligand that the user named counts even where it replaces another.
        held = [
            _touching(new, moving, fit.matrix, own) or _touching(named or [], moving, fit.matrix, own)
            for moving, fit in options
        ]
        best = min(range(len(options)), key=lambda option: (not held[option], options[option][1].rmsd))
        moving, fit = options[best]
        fits.append(
            ChainFit(
                unbound_chain=fixed.id,
                bound_chain=moving.id,
                sequence=fixed.sequence,
                rmsd=fit.rmsd,
                residues=len(fit.alignment.first),
                identity=fit.alignment.identity,
                matrix=fit.matrix,
                ligand_names=tuple(sorted(set(map(ligand_name, held[best])))),
                ligand=sum(held[best], bound.atoms[:0]),
                waters=moved_waters(bound, fit.matrix, own.xyz, WATER_REACH)[1],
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


def moved_waters(
    structure: Structure, matrix: np.ndarray, near: np.ndarray, reach: float
) -> tuple[np.ndarray, np.ndarray]:
    """Occupied waters and their symmetry copies that `matrix` brings within `reach` of the points `near`.

    Returns their rows in `structure.waters`, and where they land.
    """
    rows = np.flatnonzero(structure.waters.occ > 0)
    xyz = structure.waters.xyz[rows]
    target = Grid(transform(np.linalg.inv(matrix), near), reach)
    source = np.flatnonzero(target.any_within(xyz, reach))
    found = xyz[source]
    if structure.crystal is not None:
        copied, copies = structure.crystal.images(xyz, target, reach)
        source, found = np.concatenate([source, copied]), np.concatenate([found, copies])
    return rows[source], transform(matrix, found)


def _overlaps(ligand: Atoms, matrix: np.ndarray, occupied: Grid) -> bool:
    return len(occupied.xyz) > 0 and occupied.any_within(transform(matrix, ligand.xyz), OVERLAP).mean() > MAX_OVERLAP


def _touching(ligands: list[Atoms], partner: Chain, matrix: np.ndarray, chain: Grid) -> list[Atoms]:
    """The ligands that the partner's `matrix` brings into contact with the unbound chain, where they land."""
    moved = ((one, transform(matrix, one.xyz)) for one in ligands if ligand_name(one) != CHAIN_PREFIX + partner.id)
    return [
        replace(ligand, xyz=xyz)
        for ligand, xyz in moved
        if chain.any_within(xyz, LIGAND_CONTACT).sum() >= min(MIN_CONTACT_ATOMS, len(xyz))
    ]


def _coordinates(molecules: list[Atoms]) -> np.ndarray:
    return np.concatenate([np.empty((0, 3)), *(molecule.xyz for molecule in molecules)])
