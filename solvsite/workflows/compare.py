"""`compare`: which waters of an unbound structure are still there in a bound one."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from solvsite.pairs import PairFit, fit_pair, label_points
from solvsite.pairs.labels import FAR, POCKET
from solvsite.structure import Source, read_structure
from solvsite.workflows.inputs import resolve_input
from solvsite.workflows.table_result import TableResult, water_columns

GOOD_RMSD = 2.0  # Å


@dataclass(frozen=True)
class Comparison(TableResult):
    """A row per first-shell water of the unbound structure."""

    fit: PairFit

    @property
    def rmsd(self) -> float:
        """Main-chain RMSD of the best-fitting pair of chains, in Å."""
        return self.fit.rmsd


def compare(
    unbound: Source,
    bound: Source,
    *,
    unbound_chain: str | None = None,
    bound_chain: str | None = None,
    ligands: str | Collection[str] | None = None,
    symmetry: bool = True,
    model_number: int | None = None,
) -> Comparison:
    """Superpose `bound` on `unbound` chain by chain, and label the first-shell waters conserved or displaced.

    `ligands` are residue codes or `chain:X`; by default, whatever lies where the unbound structure has nothing.
    """
    first, second = (
        read_structure(resolve_input(source), symmetry=symmetry, model_number=model_number)
        for source in (unbound, bound)
    )
    fit = fit_pair(first, second, unbound_chain, bound_chain, ligands.split() if isinstance(ligands, str) else ligands)
    labels = label_points(fit, first.waters.xyz)
    rows = np.flatnonzero(labels.labelled & labels.first_shell)
    waters, chain = first.waters[rows], labels.chain[rows]
    # A partner that was modelled without waters is no evidence that they left.
    known = np.array([len(one.waters) > 0 for one in fit.chains])[chain]
    label = np.select([~known, labels.conserved[rows]], ["unknown", "conserved"], "displaced")
    columns = water_columns(waters) | {
        "b": waters.b,
        "occ": waters.occ,
        "protein_chain": np.array([one.unbound_chain for one in fit.chains])[chain],
        "label": label,
        "shift": np.where(labels.water_distance < POCKET, labels.water_distance, np.nan)[rows],
        "pocket": labels.pocket[rows].astype(np.int64),
        "ligand_distance": np.where(labels.ligand_distance < FAR, labels.ligand_distance, np.nan)[rows],
    }
    details = {
        "unbound": first.name,
        "bound": second.name,
        "rmsd": round(fit.rmsd, 4),
        "ligands": list(fit.ligand_names),
        "waters": len(first.waters),
        "first_shell": len(rows),
        **{name: int((label == name).sum()) for name in ("conserved", "displaced")},
        "chains": [
            {
                "unbound_chain": one.unbound_chain,
                "bound_chain": one.bound_chain,
                "rmsd": round(one.rmsd, 4),
                "residues": one.residues,
                "identity": round(one.identity, 4),
                "ligands": list(one.ligand_names),
                "matrix": one.matrix.round(6).tolist(),
            }
            for one in fit.chains
        ],
    }
    inputs = tuple(structure.path for structure in (first, second) if structure.path)
    return Comparison(f"{first.name}_{second.name}", columns, details, _notes(fit, ligands), inputs, fit)


def _notes(fit: PairFit, ligands: str | Collection[str] | None) -> tuple[str, ...]:
    notes = [f"{structure.name}: {note}" for structure in (fit.unbound, fit.bound) for note in structure.notes]
    for one in fit.chains:
        if one.rmsd > GOOD_RMSD:
            notes.append(f"Chain {one.unbound_chain} differs by {one.rmsd:.1f} Å, so its labels are doubtful.")
        if not len(one.waters):
            notes.append(f"{fit.bound.name} has no waters on chain {one.bound_chain}, so the labels are unknown.")
    if ligands and not fit.ligand_names:
        notes.append("The ligand named touches none of the fitted chains, so there is no pocket.")
    return tuple(notes)
