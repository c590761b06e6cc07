"""Files in, one columnar table out; symmetry and neighbours."""

from solvsite.structure.atoms import Atoms, Kind
from solvsite.structure.neighbours import Grid, Neighbours, thin
from solvsite.structure.read import Source, Structure, read_structure
from solvsite.structure.surroundings import Surroundings
from solvsite.structure.symmetry import Crystal

__all__ = [
    "Atoms",
    "Crystal",
    "Grid",
    "Kind",
    "Neighbours",
    "Source",
    "Structure",
    "Surroundings",
    "read_structure",
    "thin",
]
