"""The mathematics of representational similarity analysis."""

from rsa_core import lazy

__version__ = "0.1.0"

_HOMES = {
    "Evaluation": "inference.results",
    "InputError": "errors",
    "Patterns": "patterns",
    "RDMs": "rdms",
    "Transform": "geometry.transforms",
    "between_regions": "analyses.between_regions",
    "decode": "analyses.decoding",
    "decoding_searchlight": "api.searchlights",
    "identify": "analyses.identification",
    "network_model": "api.networks",
    "power": "analyses.power",
    "regress": "analyses.covariates",
    "split_half": "analyses.split_half",
    "category_model": "inference.models",
    "compare": "inference.comparison",
    "estimate_movie": "api.searchlights",
    "estimate_rdms": "geometry.estimation",
    "evaluate": "inference.evaluation",
    "evaluate_movies": "api.searchlights",
    "feature_model": "inference.models",
    "figures": "figures",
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
__getattr__, __dir__ = lazy.attributes(__name__, _HOMES)
