import numpy as np
import pytest
from rdkit import Chem
from small_files import pdb, save
from twins import apo, protease

import solvsite
from solvsite import SolvsiteError
from solvsite.structure import Kind, read_structure
from solvsite.structure.pose import read_pose


@pytest.fixture(scope="module")
def pose(example):
    return example.with_name("amprenavir.sdf")


def inhibitor():
    return [atom for atom in protease() if atom.resname == "478"]


def mol2(atoms):
    rows = [
        f"{n} {atom.name} {' '.join(map(str, atom.xyz))} {atom.element}.3 1 LIG 0.0" for n, atom in enumerate(atoms, 1)
    ]
    head = f"# a docking score\n@<TRIPOS>MOLECULE\npose\n{len(atoms)} 1 1\nSMALL\nUSER_CHARGES\n\n@<TRIPOS>ATOM\n"
    return head + "\n".join(rows) + "\n@<TRIPOS>BOND\n1 1 2 1"


def waters(source, **options):
    return solvsite.predict(source, sites=False, **options).to_dataframe().set_index("resnum")


@pytest.mark.parametrize(
    ("selection", "chosen"),
    [
        ("478", lambda atoms: atoms.resname == "478"),
        ("A:50", lambda atoms: (atoms.chain == "A") & (atoms.resnum == 50)),
        (":29", lambda atoms: atoms.resnum == 29),
        ("A:27-30, B:8", lambda atoms: np.where(atoms.chain == "A", abs(atoms.resnum - 28.5) < 2, atoms.resnum == 8)),
    ],
)
def test_a_pocket_holds_the_waters_near_its_atoms(example, selection, chosen):
    structure = read_structure(example)
    distance = np.linalg.norm(structure.waters.xyz[:, None] - structure.atoms.xyz[chosen(structure.atoms)], axis=2)
    expected = structure.waters.resnum[distance.min(axis=1) <= 4.5].tolist()
    assert expected and waters(example, pocket=selection).index.tolist() == expected


def test_a_sphere_is_a_pocket_and_calls_there_follow_p_pocket(example):
    assert waters(example, pocket="8.0,13.8,8.7,1").index.tolist() == [201]
    overall, pocket = waters(example), waters(example, pocket="10,15,8,100")
    assert pocket[["p_conserved", "p_pocket"]].equals(overall[["p_conserved", "p_pocket"]])
    assert (
        pocket.call.tolist()
        == np.select([pocket.p_pocket >= 0.5, pocket.p_pocket <= 0.25], ["conserved", "displaced"], "unsure").tolist()
    )
    assert (pocket.call == "displaced").sum() > (overall.call == "displaced").sum()


@pytest.mark.parametrize("selection", ["ATP", "C:25", "A:25,A:500", "900,0,0,5", "1,2,3,-4", ""])
def test_a_pocket_that_is_not_there_is_an_error(example, selection):
    with pytest.raises(SolvsiteError, match=r"1hpv\.pdb: --pocket"):
        waters(example, pocket=selection)


@pytest.mark.parametrize("element", ["C", "O"])
@pytest.mark.parametrize("model", ["default", "thesis"])
def test_the_flap_water_bridges_until_the_ligand_covers_it(tmp_path, pose, model, element):
    receptor = save(tmp_path / "apo.pdb", pdb(apo()))
    assert waters(receptor, ligand=pose, model=model).ligand_effect[201] == "bridges"
    mimic = inhibitor()[0]._replace(name=f"{element}99", element=element, xyz=(8.2, 14, 8.7))
    grown = save(tmp_path / "grown.pdb", pdb([*inhibitor(), mimic]))
    flap_water = waters(receptor, ligand=grown, model=model).loc[201]
    assert (flap_water.ligand_effect, flap_water.call) == ("displaced", "displaced")
    assert flap_water.p_pocket < 0.2 and flap_water.ligand_distance == pytest.approx(0.27, abs=0.01)


def test_every_format_of_a_pose_reads_alike(tmp_path, pose):
    molecule = Chem.AddHs(Chem.MolFromMolFile(str(pose)), addCoords=True)
    texts = {
        "hydrogens.sdf": Chem.MolToMolBlock(molecule),
        "v3000.mol": Chem.MolToV3KMolBlock(molecule),
        "windows.sdf": "\ufeff" + pose.read_text().replace("\n", "\r\n"),
        "two.sdf": pose.read_text() * 2,
        "pose.mol2": mol2(inhibitor()),
        "two.mol2": mol2(inhibitor()) + "\n" + mol2(inhibitor()[:5]),
        "pose.pdb": pdb([*inhibitor(), protease()[-1]], header=""),
    }
    expected = read_pose(pose)
    for name, text in texts.items():
        (tmp_path / name).write_bytes(text.encode())
        found = read_pose(tmp_path / name)
        assert found.xyz == pytest.approx(expected.xyz), name
        assert found.element.tolist() == expected.element.tolist(), name
        assert bool(found.notes) == name.startswith("two"), name


def test_a_bad_pose_names_its_fault(example, tmp_path, pose):
    cases = {
        "cut.sdf": (pose.read_text()[:900], "truncated"),
        "empty.mol2": ("", "empty"),
        "drawing.sdf": (Chem.MolToMolBlock(Chem.MolFromSmiles("c1ccccc1O")), "flat drawing"),
        "elsewhere.pdb": (pdb([atom.moved(200, 0, 0) for atom in inhibitor()]), "same coordinate frame"),
        "complex.pdb": (example.read_text(), "ligand by itself"),
    }
    for name, (text, message) in cases.items():
        with pytest.raises(SolvsiteError, match=f"{name}: .*{message}"):
            waters(example, ligand=save(tmp_path / name, text))


@pytest.mark.parametrize("suffix", [".pdb", ".cif"])
def test_a_receptor_keeps_all_but_the_waters_not_worth_keeping(cli, example, tmp_path, suffix):
    path = tmp_path / f"receptor{suffix}"
    assert cli("predict", example, "--receptor", path).status == 0
    original, receptor, table = read_structure(example), read_structure(path), waters(example)
    assert 0 < len(receptor.waters) < 80
    assert receptor.waters.resnum.tolist() == table.index[table.call == "conserved"].tolist()
    assert np.array_equal(receptor.without_waters().atoms.xyz, original.without_waters().atoms.xyz)
    assert (receptor.atoms.kind == Kind.OTHER).sum() == 35


def test_a_dry_receptor_gains_its_conserved_sites(example, tmp_path):
    result = solvsite.predict(example, ignore_waters=True, pocket="478")
    solvsite.write_receptor(result, tmp_path / "receptor.pdb")
    kept = result.xyz[result.columns["call"] == "conserved"]
    assert len(kept) and read_structure(tmp_path / "receptor.pdb").waters.xyz == pytest.approx(kept)


def test_a_receptor_never_replaces_its_input(cli, tmp_path):
    path = save(tmp_path / "apo.pdb", pdb(apo()))
    run = cli("predict", path, "--receptor", path)
    assert run.status == 1 and "overwrite an input" in run.err
    assert path.read_text() == pdb(apo())
