"""The checks on a model's waters. Thresholds were chosen on training structures; docs/annotate.md lists them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from solvsite.features.b_factors import protein_b_problem
from solvsite.structure import Structure
from solvsite.structure.contacts import (
    FULL_OCCUPANCY,
    LONGEST_BOND,
    SHORTEST_BOND,
    Contacts,
    find_contacts,
)
from solvsite.structure.elements import CARBON, IS_POLAR, NITROGEN, OXYGEN, SULFUR

# A water gets the first of these that any of its flags asks for. An ion explains a clash, so it is never deleted.
PRECEDENCE = ("possible ion", "delete", "possible alternate", "check")

# Distances in Å.
SAME_WATER = 1.0
POLAR_OVERLAP, OTHER_OVERLAP, OTHER_CLASH = 1.8, 2.4, 2.7
METAL_CLASH = 1.6
SHORTEST_ION_BOND, ION_SULFUR_BOND = 1.7, 2.7
# An ion-like shell: within this distance, at least this many ligands, of which at least this many are not water.
ION_SHELLS = ((2.4, 2, 1), (2.5, 3, 0), (2.6, 4, 0), (3.0, 5, 3))

HIGH_B, HIGH_B_RATIO = 80.0, 2.0  # and over the model's median
LOW_B_RATIO, MOBILE_B_RATIO = 0.4, 1.7  # over the B of the atoms around
# Of p_site. Real waters that only other waters hold are far less predictable.
UNLIKELY_IN_FIRST_SHELL, UNLIKELY_FARTHER_OUT = 0.05, 0.015
# Map heights in rmsd.
NO_DENSITY, WEAK_DENSITY, CLEAR_DENSITY = 0.5, 1.0, 1.5


class Flag(NamedTuple):
    water: int  # a row of `structure.waters`
    text: str
    action: str


def check_waters(structure: Structure, p_site: np.ndarray, density: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each water's flags, joined by semicolons, and its action. `density` is NaN where there is no map."""
    contacts = find_contacts(structure, structure.waters.xyz, structure.water_rows)
    flags = [
        *_ions(contacts),
        *_solute_clashes(structure, contacts),
        *_duplicates(structure, contacts),
        *_poor_density(structure, density),
    ]
    # A sound water is not blamed for touching an ion, or a water that must go.
    at_fault = structure.water_rows[[flag.water for flag in flags if flag.action in ("possible ion", "delete")]]
    own_row = structure.water_rows[contacts.pairs.point]
    flags += _water_clashes(contacts.where(~np.isin(own_row, at_fault) & ~np.isin(contacts.pairs.index, at_fault)))
    relative_b = _relative_b(structure, contacts)
    flags += [
        *_isolated(structure, contacts, density),
        *_extreme_b(structure, relative_b),
        *_wrong_occupancy(structure),
    ]
    # Less is expected of a partial water's site, and clear density outweighs any prediction.
    support = np.where(density >= CLEAR_DENSITY, np.inf, p_site / structure.waters.occ.clip(0.1, 1) ** 2)
    flags += _unlikely(contacts, support, relative_b)

    found: list[list[Flag]] = [[] for _ in structure.water_rows]
    for flag in flags:
        found[flag.water].append(flag)
    actions = [min((flag.action for flag in own), key=PRECEDENCE.index, default="keep") for own in found]
    return np.array(["; ".join(flag.text for flag in own) for own in found], str), np.array(actions, str)


def is_clash(contacts: Contacts) -> np.ndarray:
    """Mask of the contacts that are too short for a water."""
    classes = [contacts.atoms.is_metal, IS_POLAR[contacts.atoms.element]]
    return contacts.pairs.distance < np.select(classes, [METAL_CLASH, SHORTEST_BOND], OTHER_CLASH)


def _flag(mask: np.ndarray, text: str, action: str) -> list[Flag]:
    return [Flag(water, text, action) for water in np.flatnonzero(mask).tolist()]


def _first_pairs(contacts: Contacts, mask: np.ndarray) -> Iterator[tuple[int, int]]:
    """Each water that has a pair in `mask`, with its nearest such pair."""
    pairs = np.flatnonzero(mask)
    waters, first = np.unique(contacts.pairs.point[pairs], return_index=True)
    return zip(waters.tolist(), pairs[first].tolist(), strict=True)


def _ions(contacts: Contacts) -> Iterator[Flag]:
    pairs, atoms, distance = contacts.pairs, contacts.atoms, contacts.pairs.distance
    is_imidazole = (atoms.element == NITROGEN) & np.isin(atoms.name, ["ND1", "NE2"]) & (atoms.resname != "GLN")
    is_ligand = ((atoms.element == OXYGEN) | is_imidazole) & (distance > SHORTEST_ION_BOND)
    weight = is_ligand * np.minimum(atoms.occ, 1)  # so that two conformers of one atom count once
    is_ion = pairs.sum((atoms.element == SULFUR) & (distance > 2.0) & (distance < ION_SULFUR_BOND)) >= 2
    for radius, least, least_solute in ION_SHELLS:
        inside = weight * (distance < radius)
        is_ion |= (pairs.sum(inside) > least - 0.6) & (pairs.sum(inside * ~atoms.is_water) > least_solute - 0.6)
    # A metal's own ligands are crowded too, and so is a water dropped inside a residue. Cations avoid donors.
    is_ion &= pairs.sum(atoms.is_metal & (distance < 2.7)) == 0
    is_ion &= pairs.sum(~atoms.is_water & (distance < np.where(atoms.element == CARBON, 2.2, SHORTEST_ION_BOND))) == 0
    is_ion &= pairs.sum((atoms.element == NITROGEN) & ~is_imidazole & (distance < 3.2)) <= 1
    ligands = pairs.sum((is_ligand | (atoms.element == SULFUR)) & (distance < 3.0))
    for water in np.flatnonzero(is_ion).tolist():
        yield Flag(water, f"ion-like coordination ({ligands[water]:.0f} ligands within 3 Å)", "possible ion")


def _solute_clashes(structure: Structure, contacts: Contacts) -> Iterator[Flag]:
    atoms, distance = contacts.atoms, contacts.pairs.distance
    clash = is_clash(contacts) & ~atoms.is_water
    overlap = clash & (distance < np.where(IS_POLAR[atoms.element], POLAR_OVERLAP, OTHER_OVERLAP))
    # Where either is only there part of the time, the two may take turns.
    both_full = (atoms.occ > 0.95) & (structure.waters.occ[contacts.pairs.point] > 0.95)
    must_go, must_move = (contacts.pairs.sum(mask & both_full) > 0 for mask in (overlap, clash))
    for water, pair in _first_pairs(contacts, clash):
        action = "delete" if must_go[water] else "check" if must_move[water] else "possible alternate"
        yield Flag(water, f"clash with {contacts.describe(pair)}", action)


def _duplicates(structure: Structure, contacts: Contacts) -> Iterator[Flag]:
    """Of two whole waters in one place, the one with the higher B goes."""
    pairs, other = contacts.pairs, contacts.atoms
    row = structure.water_rows[pairs.point]
    b, occ = structure.atoms.b[row], structure.atoms.occ[row]
    is_worse = (b > other.b) | ((b == other.b) & (row > pairs.index))
    repeats = other.is_water & (pairs.distance < SAME_WATER) & (other.occ > 0.95) & (occ > 0.95) & is_worse
    for water, pair in _first_pairs(contacts, repeats):
        yield Flag(water, f"duplicate of {contacts.describe(pair)}", "delete")


def _water_clashes(contacts: Contacts) -> Iterator[Flag]:
    for water, pair in _first_pairs(contacts, is_clash(contacts) & contacts.atoms.is_water):
        yield Flag(water, f"clash with {contacts.describe(pair)}", "possible alternate")


def _isolated(structure: Structure, contacts: Contacts, density: np.ndarray) -> list[Flag]:
    pairs = contacts.pairs
    unbonded = pairs.sum((contacts.atoms.element != CARBON) & (pairs.distance <= LONGEST_BOND)) == 0
    adrift = (np.diff(pairs.start) == 0) & ~(density >= WEAK_DENSITY)
    # In a crystal whose symmetry is not used, an unseen mate may hold the water.
    mates_unseen = structure.crystal is None and structure.parsed.cell.is_crystal()
    return [
        *_flag(adrift, "isolated (no atom within 4 Å)", "check" if mates_unseen else "delete"),
        *_flag(unbonded & ~adrift, f"isolated (no hydrogen bond within {LONGEST_BOND} Å)", "check"),
    ]


def _relative_b(structure: Structure, contacts: Contacts) -> np.ndarray:
    """Each water's B over the mean of the atoms around it, or NaN where the two cannot be compared."""
    b, pairs = structure.waters.b, contacts.pairs
    around = pairs.sum(contacts.atoms.b) / np.maximum(np.diff(pairs.start), 1)
    if protein_b_problem(structure) or (len(b) > 1 and np.ptp(b) == 0):
        return np.full(len(b), np.nan)
    return b / np.where(around > 0, around, np.nan)


def _extreme_b(structure: Structure, relative_b: np.ndarray) -> Iterator[Flag]:
    b, typical = structure.waters.b, np.median(structure.atoms.b)
    for water in np.flatnonzero(b > max(HIGH_B, HIGH_B_RATIO * typical)).tolist():
        yield Flag(water, f"high B ({b[water]:.0f})", "check")
    for water in np.flatnonzero((relative_b < LOW_B_RATIO) & (b < typical)).tolist():
        yield Flag(water, f"low B ({b[water]:.0f}, {relative_b[water]:.0%} of its neighbours')", "check")


def _unlikely(contacts: Contacts, support: np.ndarray, relative_b: np.ndarray) -> list[Flag]:
    """A water as still as its neighbours claims a well-defined site, so it needs more support than a mobile one."""
    in_first_shell = contacts.pairs.sum(contacts.is_bond & ~contacts.atoms.is_water) > 0
    unlikely = support < np.where(in_first_shell, UNLIKELY_IN_FIRST_SHELL, UNLIKELY_FARTHER_OUT)
    needed = UNLIKELY_IN_FIRST_SHELL * (relative_b / MOBILE_B_RATIO).clip(0.425) ** -2.5
    too_still = in_first_shell & (support < needed)
    return [*_flag(unlikely, "unlikely site", "check"), *_flag(too_still & ~unlikely, "weak site for its B", "check")]


def _wrong_occupancy(structure: Structure) -> Iterator[Flag]:
    waters = structure.waters
    yield from _flag(waters.occ <= 0, "zero occupancy", "check")
    if structure.crystal is not None:
        copies = structure.crystal.multiplicity(waters.xyz)
        for water in np.flatnonzero((copies > 1) & (waters.occ * copies > FULL_OCCUPANCY)).tolist():
            text = f"occupancy {waters.occ[water]:.2f} on a special position ({1 / copies[water]:.2f} is full)"
            yield Flag(water, text, "check")


def _poor_density(structure: Structure, density: np.ndarray) -> Iterator[Flag]:
    share = structure.waters.occ.clip(0.5, 1)  # a half water has half the height
    for water in np.flatnonzero(density < WEAK_DENSITY * share).tolist():
        word, action = ("no", "delete") if density[water] < NO_DENSITY * share[water] else ("weak", "check")
        yield Flag(water, f"{word} density ({density[water]:.2f} rmsd)", action)
