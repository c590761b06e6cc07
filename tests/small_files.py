"""Small structure files: a clean piece of the example, and ways to write it as other programs do."""

import gzip
from functools import cache
from pathlib import Path
from typing import NamedTuple

import gemmi
import numpy as np

EXAMPLE = Path(__file__).parent.parent / "examples" / "1hpv.pdb"


class Atom(NamedTuple):
    name: str
    resname: str
    resnum: int | str
    xyz: tuple[float, float, float]
    element: str
    chain: str = "A"
    record: str = "ATOM"
    altloc: str = ""
    icode: str = ""
    occ: float = 1.0
    b: float = 20.0

    @property
    def is_water(self):
        return self.resname == "HOH"

    def moved(self, *shift, **changes):
        return self._replace(xyz=tuple(np.add(self.xyz, shift)), **changes)

    def line(self, serial):
        name = self.name if len(self.name) == 4 or len(self.element) == 2 else f" {self.name}"
        residue = f"{self.altloc:1}{self.resname:>3}".ljust(5) + f"{self.chain:1}{self.resnum:>4}{self.icode:1}"
        numbers = "{:8.3f}{:8.3f}{:8.3f}{:6.2f}{:6.2f}".format(*self.xyz, self.occ, self.b)
        return f"{self.record:6}{serial:5} {name:4}{residue}   {numbers}{self.element:>12}  \n"


def water(resnum, *xyz, **changes):
    return Atom("O", "HOH", resnum, xyz, "O", "W", "HETATM")._replace(**changes)


def cell(*parameters, group="P 1"):
    return "CRYST1{:9.3f}{:9.3f}{:9.3f}{:7.2f}{:7.2f}{:7.2f} {:11}\n".format(*parameters, group)


CELL = cell(63.4, 63.4, 83.8, 90, 90, 120, group="P 61")


@cache
def fragment():
    """Residues 20-70 of chain A, the inhibitor, a calcium ion, and the waters beside them."""
    atoms = [
        Atom(
            line[12:16].strip(),
            line[17:20].strip(),
            int(line[22:26]),
            tuple(float(line[start : start + 8]) for start in (30, 38, 46)),
            line[13],
            chain=line[21].strip() or ("W" if "HOH" in line else "L"),
            record=line[:6].strip(),
            b=float(line[60:66]),
        )
        for line in EXAMPLE.read_text().splitlines()
        if line.startswith(("ATOM", "HETATM"))
    ]
    solute = [atom for atom in atoms if (atom.chain == "A" and 20 <= atom.resnum <= 70) or atom.chain == "L"]
    xyz = np.array([atom.xyz for atom in solute])
    *waters, last = (atom for atom in atoms if atom.is_water and np.linalg.norm(xyz - atom.xyz, axis=1).min() < 4)
    return (*solute, last._replace(name="CA", resname="CA", resnum=401, element="CA", chain="L"), *waters)


def pdb(atoms=None, header=CELL):
    return header + "".join(atom.line(serial) for serial, atom in enumerate(atoms or fragment(), 1)) + "END\n"


def cif(text=None, change=None):
    structure = gemmi.read_pdb_string(text or pdb())
    structure.setup_entities()
    if change:
        change(structure)
    return structure.make_mmcif_document().as_string()


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def change_atom_lines(change, text=None):
    lines = (text or pdb()).splitlines()
    return "".join((change(line) if line.startswith(("ATOM", "HETATM")) else line) + "\n" for line in lines)


def models(*versions):
    bodies = (
        pdb(atoms, f"MODEL     {number:4}\n").replace("END", "ENDMDL") for number, atoms in enumerate(versions, 1)
    )
    return CELL + "".join(bodies) + "END\n"


def _waters_named(resname, oxygen, *others, record="ATOM"):
    atoms = []
    for atom in fragment():
        if atom.is_water:
            atom = atom._replace(resname=resname, name=oxygen, record=record)
            atoms += [atom, *(atom.moved(0.3 * n, 0.6, 0, name=name, element="") for n, name in enumerate(others))]
        else:
            atoms.append(atom)
    return pdb(atoms)


def _with_hydrogens(symbol, element):
    atoms = []
    for atom in fragment():
        # HG and HG11 could be read as mercury, and HO as holmium.
        name = {"CB": "G", "CG1": "G11", "O": "O", "C1": "G21"}.get(atom.name)
        atoms += [atom, *([atom.moved(0.6, 0.6, 0.5, name=symbol + name, element=element)] if name else [])]
    return pdb(atoms)


def _renamed(**names):
    return pdb([atom._replace(resname=names.get(atom.resname, atom.resname)) for atom in fragment()])


def _with_minor_conformer_first():
    atoms = []
    for atom in fragment():
        if atom.resnum == 41 and atom.name in ("CZ", "NH1", "NH2"):
            atoms += [atom.moved(1, 1, 0, altloc="A", occ=0.0), atom._replace(altloc="B")]
        else:
            atoms.append(atom)
    return pdb(atoms)


# File name -> content that must give the same result as `pdb()`.
SAME_AS_CLEAN = {
    "wat.pdb": lambda: _waters_named("WAT", "O", "H1", "H2"),
    "dod.pdb": lambda: _waters_named("DOD", "O", "D1", "D2", record="HETATM"),
    "sol.pdb": lambda: _waters_named("SOL", "OW", "HW1", "HW2", "MW"),
    "tip3.pdb": lambda: _waters_named("TIP3", "OH2", "H1", "H2"),
    "spc.pdb": lambda: _waters_named("SPC", "OW"),
    "minor_conformer_first.pdb": _with_minor_conformer_first,
    "no_elements.pdb": lambda: change_atom_lines(lambda line: line[:66]),
    "left_aligned.pdb": lambda: change_atom_lines(lambda line: line[:12] + line[12:16].strip().ljust(4) + line[16:66]),
    "ids_in_columns_73_80.pdb": lambda: change_atom_lines(lambda line: f"{line[:72]}1ABC{line[7:11]}"),
    "hydrogens.pdb": lambda: _with_hydrogens("H", "H"),
    "hydrogens_no_elements.pdb": lambda: change_atom_lines(lambda line: line[:66], _with_hydrogens("H", "H")),
    "deuterium.pdb": lambda: _with_hydrogens("D", "D"),
    "amber_names.pdb": lambda: _renamed(HIS="HID", CYS="CYX"),
    "charmm_names.pdb": lambda: _renamed(HIS="HSD"),
    "all_occupancies_zero.pdb": lambda: pdb([atom._replace(occ=0) for atom in fragment()]),
    "several_models.pdb": lambda: models(fragment(), [atom.moved(1, 0, 0) for atom in fragment()]),
    "frames.pdb": lambda: pdb() + pdb([atom.moved(1, 0, 0) for atom in fragment()]),
    "commented_out.pdb": lambda: pdb(header=CELL + "REMARK " + fragment()[0].line(1)),
    "mark.pdb": lambda: "\ufeff" + pdb(),
    "mark.cif": lambda: "\ufeff" + cif(),
    "cr.pdb": lambda: pdb().replace("\n", "\r"),
    "crlf.pdb": lambda: pdb().replace("\n", "\r\n"),
    "crlf.cif": lambda: cif().replace("\n", "\r\n"),
    "latin1.pdb": lambda: ("REMARK   2 RESOLUTION 1.9 Å\n" + pdb()).encode("latin-1"),
    "no_last_newline.pdb": lambda: pdb().removesuffix("END\n").rstrip(),
    "converted.cif": cif,
    "packed.pdb.gz": lambda: gzip.compress(pdb().encode()),
    "packed_without_saying.pdb": lambda: gzip.compress(pdb().encode()),
    "unpacked_by_a_browser.cif.gz": cif,
    "mmcif_named.pdb": cif,
    "odd_extension.txt": pdb,
    "no_extension": pdb,
}


def _with_x(field):
    return pdb().replace(f"{fragment()[5].xyz[0]:8.3f}", field, 1)


# File name -> content that must be refused, and the cause that the message must name.
REFUSED = {
    "empty.pdb": (lambda: "", "empty"),
    "page.pdb": (lambda: "<!DOCTYPE html>\n<html><body>404</body></html>\n", "HTML"),
    "prose.pdb": (lambda: "Dear colleague,\nthe model is attached.\n", "no atoms"),
    "header_only.pdb": (lambda: CELL, "no atoms"),
    "reflections.cif": (lambda: "data_r1abcsf\nloop_\n_refln.index_h\n_refln.index_k\n1 2\n", "no atoms"),
    "binary.pdb": (lambda: bytes(range(256)) * 9, "binary"),
    "utf16.pdb": (lambda: pdb().encode("utf-16"), "UTF-16"),
    "nan.pdb": (lambda: _with_x("     nan"), "line 7: the x coordinate"),
    "stars.pdb": (lambda: _with_x("********"), "line 7: the x coordinate"),
    "blank.pdb": (lambda: _with_x("        "), "line 7: the x coordinate"),
    "comma.pdb": (lambda: _with_x("  12,345"), "line 7: the x coordinate"),
    "shifted.pdb": (lambda: _with_x("   12.345"), "line 7: the y coordinate"),
    "indented.pdb": (lambda: pdb().replace("HETATM", " HETATM", 1), "column 1"),
    "lost_newline.pdb": (lambda: pdb().replace("\nHETATM", "HETATM", 1), "column 1"),
    "stray_model.pdb": (lambda: "MODEL        2\n" + models(fragment(), fragment()), "MODEL record"),
    "far_away.pdb": (lambda: _with_x("9.99e+30"), "coordinates beyond"),
    "unknown_coordinate.cif": (lambda: cif().replace(f" {fragment()[5].xyz[0]:g} ", " ? ", 1), "not numbers"),
    "junk_coordinate.cif": (lambda: cif().replace(f" {fragment()[5].xyz[0]:g} ", " 1x.3 ", 1), "not numbers"),
    "damaged_column.cif": (lambda: cif().replace("_atom_site.occ", "_atom_sxte.occ"), "column name"),
    "cut.pdb": (lambda: pdb()[: len(CELL) + 81 * 100 + 62], "truncated"),
    "cut.cif": (lambda: cif()[:-30], "truncated"),
    "cut.pdb.gz": (lambda: gzip.compress(pdb().encode())[:-2000], "truncated"),
    "joined.pdb": (lambda: pdb(fragment()[:-5]) + pdb(fragment()[-5:], header=""), "after the END"),
    "all_at_origin.pdb": (lambda: pdb([atom._replace(xyz=(0, 0, 0)) for atom in fragment()]), "on top of each other"),
}
