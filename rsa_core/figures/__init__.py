"""Plots, and the report that holds them. Each plot takes an optional Axes, and returns its Axes."""

from rsa_core import lazy

_HOMES = {
    "plot_atlas": "maps",
    "plot_by_region": "analyses",
    "plot_covariate": "analyses",
    "plot_matrix": "analyses",
    "plot_power": "analyses",
    "plot_region_space": "analyses",
    "plot_comparison": "comparison",
    "plot_dendrogram": "arrangements",
    "plot_design": "quality",
    "plot_inflation": "quality",
    "plot_map": "maps",
    "plot_mds": "arrangements",
    "plot_model_map": "model_map",
    "plot_motion": "quality",
    "plot_pairs": "comparison",
    "plot_rdm": "rdms",
    "plot_regions": "comparison",
    "plot_subjects": "quality",
    "plot_timecourses": "timecourses",
    "plot_weights": "comparison",
    "styled": "style",
}
__all__ = list(_HOMES)
__getattr__, __dir__ = lazy.attributes(__name__, _HOMES)
