"""Removing and adding waters in the categories of an mmCIF file."""

import string
from collections.abc import Iterable

import numpy as np
from gemmi import cif

from solvsite.errors import SolvsiteError
from solvsite.structure.atoms import Atoms
from solvsite.structure.edit.waters import NewWater, Record, records_to_remove, unused_ids, vanished_names
from solvsite.structure.residues import WATER_NAMES

# Categories whose rows name waters, with each mention's tags: chain, number, insertion code, altloc.
MENTIONS = {
    "_struct_conn.": [
        f"ptnr{n}_auth_asym_id ptnr{n}_auth_seq_id pdbx_ptnr{n}_pdb_ins_code pdbx_ptnr{n}_label_alt_id" for n in "12"
    ],
    "_pdbx_struct_conn_angle.": [
        f"ptnr{n}_auth_asym_id ptnr{n}_auth_seq_id ptnr{n}_pdb_ins_code ptnr{n}_label_alt_id" for n in "123"
    ],
    "_pdbx_nonpoly_scheme.": ["pdb_strand_id pdb_seq_num pdb_ins_code label_alt_id"],
}


class Category:
    """A category's columns as written, quotes included. Tags are looked up in lower case."""

    def __init__(self, block: cif.Block, name: str) -> None:
        self._block, self._name = block, name
        try:
            self._columns: dict[str, list[str]] = block.get_mmcif_category(name, raw=True)
        except RuntimeError as error:
            raise SolvsiteError(f"its {name[:-1]} table is damaged ({error}). Repair or remove it.") from None
        self._tags = {tag.lower(): tag for tag in self._columns}

    def __len__(self) -> int:
        return len(next(iter(self._columns.values()), ()))

    def text(self, *tags: str) -> list[str]:
        """The first of these columns that exists, unquoted; `?` and `.` and a missing column are empty."""
        for tag in tags:
            if tag in self._tags:
                return [cif.as_string(value) for value in self._columns[self._tags[tag]]]
        return [""] * len(self)

    def change(self, *, drop: Iterable[int] = (), add: Iterable[dict[str, str]] = (), at: int | None = None) -> None:
        """Drop rows, and insert others before row `at` or at the end. A category that the file lacks stays absent."""
        dropped, new_rows = set(drop), list(add)
        if not self._columns or not (dropped or new_rows):
            return
        rows, at = range(len(self)), len(self) if at is None else at
        before, after = ([row for row in part if row not in dropped] for part in (rows[:at], rows[at:]))
        for lower, tag in self._tags.items():
            old, new = self._columns[tag], [row.get(lower, "?") for row in new_rows]
            self._columns[tag] = [old[row] for row in before] + new + [old[row] for row in after]
        self._block.set_mmcif_category(self._name, self._columns, raw=True)


def edit_cif(text: str, model_number: int, waters: Atoms, removed: np.ndarray, added: list[NewWater]) -> str:
    """`text` without the `removed` of the model's `waters`, and with `added` after its last atom."""
    document = cif.read_string(text)
    block = document[0]
    sites = Category(block, "_atom_site.")
    model_of, ids = sites.text("pdbx_pdb_model_num"), sites.text("id")
    model = list(dict.fromkeys(model_of))[model_number - 1]
    records = _water_records(sites)
    gone = records_to_remove([record for record in records if model_of[record.place] == model], waters, removed)

    anisotropic, gone_ids = Category(block, "_atom_site_anisotrop."), {ids[record.place] for record in gone}
    anisotropic.change(drop=(row for row, atom in enumerate(anisotropic.text("id")) if atom in gone_ids))
    vanished = vanished_names(records, gone)
    for name, mentions in MENTIONS.items():
        category = Category(block, name)
        named = (zip(*map(category.text, tags.split()), strict=True) for tags in mentions)
        category.change(drop=[row for ids in named for row, key in enumerate(ids) if (key[:3], key[3]) in vanished])

    first_id = 1 + max((int(atom) for atom in ids if atom.isdecimal()), default=len(ids))
    new_rows = [
        row | {"id": str(atom), "pdbx_pdb_model_num": model}
        for atom, row in enumerate(_declare(block, sites, added), first_id)
    ]
    end_of_model = len(model_of) - model_of[::-1].index(model)
    sites.change(drop=(record.place for record in gone), add=new_rows, at=end_of_model)
    style = cif.WriteOptions()
    style.prefer_pairs, style.misuse_hash, style.align_pairs, style.align_loops = True, True, 33, 30
    return document.as_string(style)


def _water_records(sites: Category) -> list[Record]:
    chain, number = sites.text("auth_asym_id", "label_asym_id"), sites.text("auth_seq_id", "label_seq_id")
    icode, altloc = sites.text("pdbx_pdb_ins_code"), sites.text("label_alt_id")
    name, axes = sites.text("auth_atom_id", "label_atom_id"), [sites.text(f"cartn_{axis}") for axis in "xyz"]
    return [
        Record(row, (chain[row], number[row], icode[row]), altloc[row], name[row], xyz)
        for row, resname in enumerate(sites.text("auth_comp_id", "label_comp_id"))
        if resname in WATER_NAMES and (xyz := tuple(cif.as_number(axis[row]) for axis in axes))
    ]


def _declare(block: cif.Block, sites: Category, added: list[NewWater]) -> list[dict[str, str]]:
    """The `_atom_site` rows of new waters, after adding what they need to the categories that describe atoms."""
    if not added:
        return []
    tags = ("label_comp_id", "auth_asym_id", "label_asym_id", "label_entity_id")
    resnames, chains, asyms, entities = map(sites.text, tags)
    old = [row for row, resname in enumerate(resnames) if resname == "HOH"]
    entity = entities[old[-1]] if old else _declare_water_entity(block, entities)
    asym_of = {chains[row]: asyms[row] for row in old}
    new_chains = list(dict.fromkeys(water.chain for water in added if water.chain not in asym_of))
    asym_of |= zip(new_chains, unused_ids(set(asyms), string.ascii_uppercase), strict=False)
    Category(block, "_struct_asym.").change(add=({"id": asym_of[chain], "entity_id": entity} for chain in new_chains))

    rows, scheme = [], []
    for water in added:
        chain, asym, number = cif.quote(water.chain), cif.quote(asym_of[water.chain]), str(water.resnum)
        rows.append(
            {"group_pdb": "HETATM", "type_symbol": "O", "label_alt_id": ".", "label_seq_id": "."}
            | {"label_atom_id": "O", "label_comp_id": "HOH", "label_asym_id": asym, "label_entity_id": entity or "?"}
            | {"auth_atom_id": "O", "auth_comp_id": "HOH", "auth_asym_id": chain, "auth_seq_id": number}
            | {f"cartn_{axis}": f"{value:.3f}" for axis, value in zip("xyz", water.xyz, strict=True)}
            | {"occupancy": f"{water.occ:.2f}", "b_iso_or_equiv": f"{water.b:.2f}"}
        )
        scheme.append(
            {"asym_id": asym, "entity_id": entity or "?", "mon_id": "HOH", "pdb_mon_id": "HOH", "pdb_ins_code": "."}
            | {"ndb_seq_num": number, "pdb_seq_num": number, "pdb_strand_id": chain}
        )
    Category(block, "_pdbx_nonpoly_scheme.").change(add=scheme)
    return rows


def _declare_water_entity(block: cif.Block, used: list[str]) -> str:
    entities, components = Category(block, "_entity."), Category(block, "_chem_comp.")
    for entity, kind in zip(entities.text("id"), entities.text("type"), strict=True):
        if kind == "water":
            return entity
    entity = str(1 + max((int(name) for name in {*used, *entities.text("id")} if name.isdecimal()), default=0))
    entities.change(add=[{"id": entity, "type": "water", "pdbx_description": "water"}])
    Category(block, "_pdbx_entity_nonpoly.").change(add=[{"entity_id": entity, "name": "water", "comp_id": "HOH"}])
    if "HOH" not in components.text("id"):
        components.change(add=[{"id": "HOH", "type": "non-polymer", "name": "WATER", "formula": "'H2 O'"}])
    return entity
