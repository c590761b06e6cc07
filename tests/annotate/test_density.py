import gzip
from dataclasses import replace

import gemmi
import numpy as np
import pytest

from solvsite.errors import SolvsiteError
from solvsite.structure import Grid
from solvsite.structure.density import read_map


def relabelled(maps, path, *labels):
    mtz = gemmi.read_mtz_file(str(maps / "a.mtz"))
    mtz.columns[3].label, mtz.columns[4].label = labels
    mtz.write_to_file(str(path))
    return path


def moved(structure, shift):
    return replace(structure, atoms=replace(structure.atoms, xyz=structure.atoms.xyz + shift))


def test_every_form_of_a_map_gives_the_same_heights(maps, structure, tmp_path):
    expected = read_map(maps / "a.mtz", structure).at(structure.waters.xyz)
    assert np.median(expected) > 1
    (tmp_path / "a.map.gz").write_bytes(gzip.compress((maps / "a.ccp4").read_bytes(), 1))
    box = gemmi.read_ccp4_map(str(maps / "a.ccp4"), setup=True)
    box.set_extent(structure.parsed.calculate_fractional_box(margin=5))
    box.write_ccp4_map(str(tmp_path / "box.map"))
    for path, labels in [
        (maps / "a.ccp4", None),
        (tmp_path / "a.map.gz", None),
        (tmp_path / "box.map", None),
        (relabelled(maps, tmp_path / "phenix.dat", "2FOFCWT", "PH2FOFCWT"), None),
        (relabelled(maps, tmp_path / "own.mtz", "F2", "P2"), "F2,P2"),
    ]:
        np.testing.assert_allclose(read_map(path, structure, labels).at(structure.waters.xyz), expected, atol=0.02)


def test_an_mrc_origin_moves_the_map(maps, structure, tmp_path):
    ccp4 = gemmi.read_ccp4_map(str(maps / "a.ccp4"))
    ccp4.set_header_float(50, 7.0)
    ccp4.write_ccp4_map(str(tmp_path / "a.mrc"))
    shifted = moved(structure, [7, 0, 0])
    expected = read_map(maps / "a.ccp4", structure).at(structure.waters.xyz)
    np.testing.assert_allclose(read_map(tmp_path / "a.mrc", shifted).at(shifted.waters.xyz), expected, atol=1e-3)


def test_peaks_lie_on_the_waters(maps, structure):
    density, waters = read_map(maps / "a.mtz", structure), structure.waters.xyz
    peaks = density.climb(density.peaks_around(waters, 2.0, 1.0))
    assert Grid(peaks).any_within(waters[density.at(waters) > 1.2], 0.3).mean() > 0.9


def test_a_map_of_something_else_is_an_error(maps, structure):
    read_map(maps / "a.mtz", moved(structure, 0.2))
    with pytest.raises(SolvsiteError, match=r"a\.mtz: the map does not fit 1hpv"):
        read_map(maps / "a.mtz", moved(structure, 5.0))


def test_a_map_of_a_corner_is_an_error(maps, structure, tmp_path):
    corner, box = gemmi.read_ccp4_map(str(maps / "a.ccp4"), setup=True), gemmi.FractionalBox()
    box.extend(gemmi.Fractional(0, 0, 0))
    box.extend(gemmi.Fractional(0.3, 0.3, 0.2))
    corner.set_extent(box)
    corner.write_ccp4_map(str(tmp_path / "corner.map"))
    with pytest.raises(SolvsiteError, match="covers under half"):
        read_map(tmp_path / "corner.map", structure)


def test_an_mtz_without_coefficients_lists_its_columns(maps, structure, tmp_path):
    with pytest.raises(SolvsiteError, match=r"it has FC PHIC.*--map-labels"):
        read_map(relabelled(maps, tmp_path / "a.mtz", "FC", "PHIC"), structure)


@pytest.mark.parametrize("name", ["a.mtz", "a.ccp4"])
@pytest.mark.parametrize("size", [0, 100, 5000])
def test_a_truncated_file_is_an_error(maps, structure, tmp_path, name, size):
    (tmp_path / name).write_bytes((maps / name).read_bytes()[:size])
    with pytest.raises(SolvsiteError, match="truncated"):
        read_map(tmp_path / name, structure)


def test_a_model_or_a_missing_file_is_not_a_map(structure, example, tmp_path):
    with pytest.raises(SolvsiteError, match="not a CCP4 map or MTZ file"):
        read_map(example, structure)
    with pytest.raises(SolvsiteError, match="no such map file"):
        read_map(tmp_path / "absent.map", structure)
