"""Place, check and classify the water in protein structures."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Public name -> its module, imported on first use so that each task loads only what it needs.
_EXPORTS = {
    "Result": "solvsite.results",
    "SolvsiteError": "solvsite.errors",
    "annotate": "solvsite.workflows.annotate",
    "build_database": "solvsite.workflows.database",
    "compare": "solvsite.workflows.compare",
    "consensus": "solvsite.workflows.consensus",
    "find_pairs": "solvsite.workflows.find_pairs",
    "measure_features": "solvsite.workflows.features",
    "fetch": "solvsite.structure.download",
    "evaluate": "solvsite.workflows.evaluate",
    "train": "solvsite.workflows.train",
    "train_placement": "solvsite.workflows.train_placement",
    "write_receptor": "solvsite.workflows.receptor",
    "predict": "solvsite.workflows.predict",
    "predict_batch": "solvsite.workflows.batch",
    "annotate_batch": "solvsite.workflows.batch",
    "motif": "solvsite.workflows.motif",
    "select": "solvsite.workflows.select",
    "read_structure": "solvsite.structure",
}
__all__ = list(_EXPORTS)


def __getattr__(name: str) -> Any:
    if name not in _EXPORTS:
        raise AttributeError(f"module 'solvsite' has no attribute {name!r}")
    import_module("solvsite.compiling").ensure_cache()  # before any kernel is defined
    return getattr(import_module(_EXPORTS[name]), name)
