"""The mathematics of representational similarity analysis.

Names load on first use, so that a workflow step imports only what it needs.
"""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

_HOMES = {
    "Evaluation": "inference.results",
    "InputError": "errors",
    "Patterns": "patterns",
    "RDMs": "rdms",
    "Transform": "geometry.transforms",
    "category_model": "inference.models",
    "compare": "inference.comparison",
    "estimate_movie": "api.searchlights",
    "estimate_rdms": "geometry.estimation",
    "evaluate": "inference.evaluation",
    "evaluate_movies": "api.searchlights",
    "feature_model": "inference.models",
    "fit_glm": "api.first_level",
    "group_map": "api.searchlights",
    "information_test": "inference.information",
    "manifold_model": "inference.models",
    "read_rdms": "io.rdm_files",
    "run_searchlight": "api.searchlights",
    "select_model": "inference.models",
    "single_features": "inference.models",
    "subject_model": "inference.models",
    "transform_rdms": "geometry.transforms",
    "weighted_model": "inference.models",
    "write_rdms": "io.rdm_files",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
