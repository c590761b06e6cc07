"""The plain result that `predict` and `annotate` return, and that every export reads."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from solvsite.structure import Structure
from solvsite.structure.contacts import Contacts, find_contacts
from solvsite.structure.edit import Edit

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Result:
    """One row per water or predicted site, in the input's coordinate frame."""

    structure: Structure
    # kind chain resnum icode altloc x y z p_site votes k p_conserved p_pocket call model, then any that options add.
    # All are string or number arrays; `resnum` is a string, so that it can be empty for a site.
    columns: dict[str, np.ndarray]
    atom_rows: np.ndarray  # each row's water in `structure.atoms`, or -1 for a site
    notes: tuple[str, ...] = ()
    details: dict[str, Any] = field(default_factory=dict)  # models, thresholds, an explanation: all JSON-ready
    edit: Edit | None = None  # what the pdb and cif formats change in the model; None adds every site

    def __len__(self) -> int:
        return len(self.atom_rows)

    @property
    def xyz(self) -> np.ndarray:
        return np.column_stack([self.columns[axis] for axis in "xyz"])

    @property
    def is_water(self) -> np.ndarray:
        return self.atom_rows >= 0

    @property
    def is_annotation(self) -> bool:
        return "action" in self.columns

    @property
    def is_for_pocket(self) -> bool:
        """Whether `call` follows `p_pocket` and not `p_conserved`."""
        return bool(self.details.get("pocket") or self.details.get("ligand"))

    @cached_property
    def bonds(self) -> Contacts:
        """Each row's hydrogen bonds and bonds to metals, those to symmetry mates included."""
        structure = self.structure.without_waters() if self.details.get("ignore_waters") else self.structure
        contacts = find_contacts(structure, self.xyz, self.atom_rows)
        return contacts.where(contacts.is_bond)

    @cached_property
    def labels(self) -> np.ndarray:
        """Each row's name for people: `A/HOH 301`, or `site 1` for the first site."""
        ids = zip(*(self.columns[name].tolist() for name in ("chain", "resnum", "icode", "altloc")), strict=True)
        site_number = np.cumsum(~self.is_water).tolist()
        labels = [
            f"{chain}/HOH {resnum}{icode}{altloc and ':'}{altloc}".removeprefix("/") if resnum else f"site {number}"
            for (chain, resnum, icode, altloc), number in zip(ids, site_number, strict=True)
        ]
        return np.array(labels, str)

    def to_dataframe(self) -> "pd.DataFrame":
        import pandas as pd

        table = pd.DataFrame(self.columns)
        table["resnum"] = pd.array([int(number) if number else None for number in table["resnum"]], dtype="Int64")
        return table
