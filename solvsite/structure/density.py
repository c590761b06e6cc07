"""Density maps: reading one for a model, its height at points, and its peaks."""

import itertools
import os
from dataclasses import dataclass
from pathlib import Path

import gemmi
import numpy as np

from solvsite.errors import SolvsiteError, blaming
from solvsite.structure.read import Structure
from solvsite.structure.symmetry import Crystal, find_crystal, transform

# 2mFo-DFc coefficients as Refmac, Servalcat, BUSTER and Phenix label them.
COEFFICIENTS = [("FWT", "PHWT"), ("2FOFCWT", "PH2FOFCWT"), ("2FOFCWT_no_fill", "PH2FOFCWT_no_fill")]
SAMPLE_RATE = 3.0  # grid points per resolution length
MAX_GRID_POINTS = 2**30
MIN_FIT = 1.0  # mean rmsd at the model's atoms: about 3 for its own map, and 0 for any other
MAX_CRYSTAL_VOLUME = 200.0  # Å³ per atom; a cell with more is mostly padding, as a cryo-EM box is
MRC_ORIGIN_WORDS = (50, 51, 52)
STENCIL = np.array(list(itertools.product((0, -1, 1), repeat=3)))
SHELL = 1.2 * STENCIL[1:] / np.linalg.norm(STENCIL[1:], axis=1)[:, None]


@dataclass(frozen=True)
class DensityMap:
    """A whole unit cell in units of the map's rmsd, with NaN where the file has no values."""

    grid: gemmi.FloatGrid
    to_fractional: np.ndarray  # 4 × 4

    def at(self, xyz: np.ndarray) -> np.ndarray:
        """Heights at (n, 3) points, by cubic interpolation."""
        fractional = np.ascontiguousarray(transform(self.to_fractional, xyz))
        return np.array(self.grid.interpolate_position_array(fractional, 3, gemmi.Transform()), np.float64)

    def prominence(self, xyz: np.ndarray) -> np.ndarray:
        """Heights above the mean of the shell 1.2 Å around each point. Past the map's edge, the shell counts as 0."""
        shell = self.at((xyz[:, None] + SHELL).reshape(-1, 3)).reshape(len(xyz), len(SHELL))
        return self.at(xyz) - np.nan_to_num(shell).mean(axis=1)

    def crystal(self, structure: Structure) -> Crystal | None:
        """The crystal that the map's own cell and space group make of the model, if they fit it."""
        header = gemmi.Structure()
        header.cell, header.spacegroup_hm = self.grid.unit_cell, (self.grid.spacegroup or gemmi.SpaceGroup(1)).xhm()
        return find_crystal(header, structure.atoms)[0]

    def box_around(self, xyz: np.ndarray, margin: float) -> tuple[np.ndarray, np.ndarray]:
        """The grid values of a box that reaches `margin` Å past the points, and its first corner's indices."""
        fractional, shape = transform(self.to_fractional, xyz), np.array(self.grid.shape)
        reach = margin * np.linalg.norm(self.to_fractional[:3, :3], axis=1)
        first = np.floor((fractional.min(axis=0) - reach) * shape).astype(int)
        size = np.ceil((fractional.max(axis=0) + reach) * shape).astype(int) - first + 1
        _check_size(size.tolist())
        return self.grid.get_subarray(first.tolist(), size.tolist()), first

    def peaks_around(self, xyz: np.ndarray, margin: float, least: float) -> np.ndarray:
        """The grid's local maxima of at least `least` rmsd in the box around the points, as (n, 3) positions."""
        values, first = self.box_around(xyz, margin)
        high = np.argwhere(values[1:-1, 1:-1, 1:-1] >= least) + 1
        for step in STENCIL[1:]:
            high = high[values[*high.T] >= values[*(high + step).T]]
        return transform(np.linalg.inv(self.to_fractional), (high + first) / self.grid.shape)

    def climb(self, xyz: np.ndarray) -> np.ndarray:
        """Move points from the grid to the top of their peaks, to within 0.03 Å."""
        for step in (0.2, 0.1, 0.05):
            trials = xyz[:, None] + step * STENCIL
            heights = np.nan_to_num(self.at(trials.reshape(-1, 3)), nan=-np.inf).reshape(trials.shape[:2])
            xyz = trials[np.arange(len(xyz)), heights.argmax(axis=1)]
        return xyz


def read_map(path: str | os.PathLike[str], structure: Structure, labels: str | None = None) -> DensityMap:
    """Read a CCP4 or MRC map, or an MTZ file's coefficients, and check that it shows `structure`.

    `labels`, such as "FWT,PHWT", names the amplitude and phase columns where they are not the usual ones.
    """
    path = Path(path)
    with blaming(path):
        if not path.is_file():
            raise SolvsiteError("there is no such map file. Check the path.")
        try:
            is_mtz = ".mtz" in map(str.lower, path.suffixes[-2:]) or _starts_with(path, b"MTZ ")
            grid, origin = (_from_coefficients(path, labels), np.zeros(3)) if is_mtz else _from_ccp4(path)
        except (RuntimeError, OSError, UnicodeDecodeError, MemoryError) as error:
            cause = " ".join(str(error).replace(str(path), "").split()).strip(": ")[:200]
            raise SolvsiteError(f"it is truncated, damaged or not a CCP4 map or MTZ file ({cause}).") from None
        density = DensityMap(grid, _to_fractional(grid.unit_cell, origin, structure))
        _normalise(density, structure)
        _check_fit(density, structure)
    return density


def _starts_with(path: Path, signature: bytes) -> bool:
    with path.open("rb") as file:
        return file.read(len(signature)) == signature


def _from_coefficients(path: Path, labels: str | None) -> gemmi.FloatGrid:
    mtz = gemmi.read_mtz_file(str(path))
    type_of = {column.label: column.type for column in mtz.columns}
    wanted = [tuple(labels.replace(",", " ").split())] if labels else COEFFICIENTS
    for pair in wanted:
        if [type_of.get(label) for label in pair] == ["F", "P"]:
            _check_size(mtz.get_size_for_hkl(sample_rate=SAMPLE_RATE))
            return mtz.transform_f_phi_to_map(pair[0], pair[1], sample_rate=SAMPLE_RATE)
    raise SolvsiteError(
        f"it has no amplitude and phase columns {' or '.join(map(','.join, wanted[:2]))}; it has "
        f"{' '.join(list(type_of)[3:])}. Pass the MTZ that refinement wrote, or name two with --map-labels F,PHI."
    )


def _from_ccp4(path: Path) -> tuple[gemmi.FloatGrid, np.ndarray]:
    ccp4 = gemmi.read_ccp4_map(str(path))
    sampling = [ccp4.header_i32(word) for word in (8, 9, 10)]
    if min(sampling) < 1 or not ccp4.grid.unit_cell.is_crystal():
        raise SolvsiteError("its header has no cell or no grid spacing. Write the map again.")
    _check_size(sampling)
    # A map is placed by its first grid indices or, in the MRC format, by an origin in Å.
    has_start = any(ccp4.header_i32(word) for word in (5, 6, 7))
    origin = np.array([0.0 if has_start else ccp4.header_float(word) for word in MRC_ORIGIN_WORDS])
    ccp4.setup(np.nan)
    return ccp4.grid, np.nan_to_num(origin)


def _check_size(shape: list[int]) -> None:
    if np.prod(shape, dtype=float) > MAX_GRID_POINTS:
        raise SolvsiteError(f"the map needs over {MAX_GRID_POINTS:,} grid points. Cut it to a box around the model.")


def _to_fractional(cell: gemmi.UnitCell, origin: np.ndarray, structure: Structure) -> np.ndarray:
    # The model's own matrix, where the cells agree, honours a SCALE record in an unusual setting.
    frac = (structure.parsed.cell if cell.approx(structure.parsed.cell, 0.02) else cell).frac
    matrix = np.eye(4)
    matrix[:3, :3] = frac.mat.tolist()
    matrix[:3, 3] = frac.vec.tolist() - matrix[:3, :3] @ origin
    return matrix


def _normalise(density: DensityMap, structure: Structure) -> None:
    grid = density.grid
    copies = len(grid.spacegroup.operations()) if grid.spacegroup else 1
    is_padded = grid.unit_cell.volume / copies > MAX_CRYSTAL_VOLUME * len(structure.atoms)
    values = density.box_around(structure.atoms.xyz, 0.0)[0] if is_padded else grid.array
    known = values[np.isfinite(values)]
    if not len(known) or not (rmsd := known.std(dtype=np.float64)) > 0:
        raise SolvsiteError("the map is flat or empty where the model is. Pass this model's 2mFo-DFc map.")
    grid.array[:] = (grid.array - np.float32(known.mean(dtype=np.float64))) / np.float32(rmsd)


def _check_fit(density: DensityMap, structure: Structure) -> None:
    solute = ~structure.atoms.is_water
    heights = density.at(structure.atoms.xyz[solute] if solute.any() else structure.atoms.xyz)
    covered = heights[np.isfinite(heights)]
    if len(covered) < len(heights) / 2:
        raise SolvsiteError(f"the map covers under half of {structure.name}. Pass a map of the whole model or cell.")
    if covered.mean() < MIN_FIT:
        raise SolvsiteError(
            f"the map does not fit {structure.name}: its mean height at the atoms is {covered.mean():.1f} rmsd. "
            "Pass the 2mFo-DFc map of this model in this frame, not a difference map."
        )
