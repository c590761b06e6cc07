"""`features`: the environment of each crystal water, as numbers."""

from solvsite.errors import SolvsiteError
from solvsite.features.thesis import thesis_features
from solvsite.structure import Source, read_structure
from solvsite.workflows.inputs import resolve_input
from solvsite.workflows.table_result import TableResult, water_columns

FEATURE_SETS = ("thesis", "all")


def measure_features(
    source: Source, feature_set: str = "thesis", *, symmetry: bool = True, model_number: int | None = None
) -> TableResult:
    """A row per water of a file, PDB id or gemmi structure: the `thesis`'s eight features, or `all` of solvsite's."""
    if feature_set not in FEATURE_SETS:
        raise SolvsiteError(f"there is no feature set {feature_set!r}. Pass --set {' or --set '.join(FEATURE_SETS)}.")
    structure = read_structure(resolve_input(source), symmetry=symmetry, model_number=model_number)
    waters, notes = structure.waters, structure.notes
    if feature_set == "thesis":
        features = thesis_features(structure, waters.xyz, structure.water_rows)
    else:
        from solvsite.features import all_features

        features = all_features(structure)
    if len(waters) > 1 and waters.b.min() == waters.b.max():
        notes += ("Every water has the same B-factor, so BVAL and MOB say nothing.",)
    details = {"set": feature_set, "features": list(features)}
    inputs = (structure.path,) if structure.path else ()
    return TableResult(structure.name, water_columns(waters) | features, details, notes, inputs)
