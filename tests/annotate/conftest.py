import gemmi
import pytest

from solvsite.structure import read_structure


@pytest.fixture(scope="session")
def structure(example):
    return read_structure(example)


@pytest.fixture(scope="session")
def maps(structure, tmp_path_factory):
    """A folder with the example's calculated map at 2.2 Å, as `a.ccp4` and as Refmac-style `a.mtz`."""
    folder, parsed = tmp_path_factory.mktemp("maps"), structure.parsed
    calculator = gemmi.DensityCalculatorX()
    calculator.d_min = 2.2
    calculator.set_grid_cell_and_spacegroup(parsed)
    calculator.put_model_density_on_grid(parsed[0])
    coefficients = gemmi.transform_map_to_f_phi(calculator.grid, half_l=True).prepare_asu_data(dmin=2.2)
    mtz = gemmi.Mtz(with_base=True)
    mtz.spacegroup = parsed.find_spacegroup()
    mtz.set_cell_for_all(parsed.cell)
    mtz.add_column("FWT", "F")
    mtz.add_column("PHWT", "P")
    mtz.set_data(coefficients)
    mtz.write_to_file(str(folder / "a.mtz"))
    ccp4 = gemmi.Ccp4Map()
    ccp4.grid = mtz.transform_f_phi_to_map("FWT", "PHWT", sample_rate=3)
    ccp4.update_ccp4_header()
    ccp4.write_ccp4_map(str(folder / "a.ccp4"))
    return folder
