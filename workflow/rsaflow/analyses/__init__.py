"""The analyses around RSA. Each module here declares one, as its `ANALYSIS`."""

from importlib import import_module

from rsaflow.analyses.declaration import Analysis

MODULES = [
    "contrasts",
    "regression",
    "split_half",
    "decoding",
    "encoding",
    "remixing",
    "pcm",
    "temporal_generalization",
    "granger",
    "fusion",
    "distance_learning",
    "between_regions",
    "identification",
    "covariates",
    "intersubject",
    "power",
]
ANALYSES: list[Analysis] = [import_module(f"{__name__}.{name}").ANALYSIS for name in MODULES]
