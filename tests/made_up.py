"""Tiny models and results with invented scores, for tests that should not depend on the trained models."""

import gemmi
import numpy as np

from solvsite.results import Result
from solvsite.structure.edit import Edit

AWKWARD_NAME = """=1+1;"a'b" <i>&"""
AWKWARD_TITLE = """=SUM(A1); "it's" </script><b id="injected">{{7*7}}"""
AWKWARD_CHAIN = """=A;"<'>"""


def atom(name, resname, resnum, xyz, *, altloc="", occ=1.0, b=20.0, chain="A", element=None, serial=1):
    record = "HETATM" if resname in ("HOH", "ZN") else "ATOM  "
    x, y, z = xyz
    return (
        f"{record}{serial:5d} {name.center(4) if len(name) < 3 else name:>4}{altloc:1}{resname:>3} {chain}{resnum:4d}"
        f"    {x:8.3f}{y:8.3f}{z:8.3f}{occ:6.2f}{b:6.2f}          {element or name[0]:>2}  "
    )


def water(resnum, xyz, **fields):
    return atom("O", "HOH", resnum, xyz, **fields)


def write_lines(path, lines):
    path.write_text("".join(f"{line}\n" for line in lines))
    return path


def with_awkward_text(example, folder):
    """The example as mmCIF, with text that a script, page or spreadsheet could mistake for code."""
    parsed = gemmi.read_pdb(str(example), max_line_length=72)
    parsed.setup_entities()
    parsed.info["_struct.title"] = AWKWARD_TITLE
    for chain in parsed[0]:
        chain.name = AWKWARD_CHAIN if chain.name in ("", "B") else chain.name
    path = folder / f"{AWKWARD_NAME}.cif"
    parsed.make_mmcif_document().write_file(str(path))
    return path


def made_up_result(structure, *, annotated=False, sites=3):
    waters, rng = structure.waters, np.random.default_rng(0)
    count = len(waters) + sites
    xyz = np.concatenate([waters.xyz, structure.atoms.xyz[: 40 * sites : 40] + 1.7])
    p_conserved = rng.random(count)
    ids = {"chain": waters.chain, "resnum": waters.resnum.astype(str), "icode": waters.icode, "altloc": waters.altloc}
    columns = {
        "kind": np.array(["water"] * len(waters) + ["site"] * sites, str),
        **{name: np.concatenate([values, np.full(sites, "")]) for name, values in ids.items()},
        **dict(zip("xyz", xyz.T, strict=True)),
        "p_site": rng.random(count),
        "votes": np.rint(9 * p_conserved).astype(int),
        "k": np.full(count, 9),
        "p_conserved": p_conserved,
        "p_pocket": p_conserved**3,
        "call": np.select([p_conserved > 0.7, p_conserved < 0.3], ["conserved", "displaced"], "unsure"),
        "model": np.full(count, "default"),
    }
    rows = np.concatenate([structure.water_rows, np.full(sites, -1)])
    if annotated:
        action = np.array([*["delete", "possible ion", "check"][: len(waters)], *["keep"] * (len(waters) - 3)], str)
        columns["action"] = np.concatenate([action, np.full(sites, "candidate")])
        flagged = ~np.isin(columns["action"], ["keep", "candidate"])
        columns["flags"] = np.where(
            flagged, np.array([f"clash with {chain}; high B" for chain in columns["chain"]]), ""
        )
        columns["b"] = np.concatenate([waters.b, np.full(sites, np.nan)])
    return Result(structure, columns, rows, ("A note.",), edit=Edit() if annotated else None)
