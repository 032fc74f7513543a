"""Settings that would have no effect in a study. They are refused, so that none misleads."""

from rsa_core.base import InputError, listing
from rsaflow.analyses.declaration import Analysis
from rsaflow.config.sections import Section
from rsaflow.plan.plan import Plan, Scope

OF_TABLES = ("comparator", "transform", "sigma_k", "generalize", "tests", "correction")
OF_MAPS = ("comparator", "transform", "sigma_k", "generalize")  # and of time courses


def check_data_settings(plan: Plan) -> None:
    settings = plan.settings
    if not settings.data.bids and (named := _named(settings.glm)):
        raise InputError(
            f"glm sets {listing(named)}, but only data.bids is fitted by a GLM here. Remove it."
        )
    if settings.data.surfaces and (not plan.study.has_images or plan.anatomy.kind == "nifti"):
        raise InputError("data.surfaces is for data on surfaces, and these are not. Remove it.")


def check_analysis_settings(scope: Scope, asked: list[Analysis]) -> None:
    settings, study = scope.settings, scope.study
    used = {key for analysis in asked for key in analysis.follows}
    if (settings.rdms and not study.rdms) or settings.noise == "none":
        used.add("noise")
    if settings.rdms and not study.rdms and scope.unbiased:
        used.add("folds")
    scored = scope.contents.models
    if scored:
        used.update(["cells", "combine"])
    if settings.cells and "identification" in (analysis.key for analysis in asked):
        raise InputError(
            "identification takes whole RDMs, not cells. Give it an analysis of its own."
        )
    if scored and scope.n_regions and not study.has_time:
        used.update(OF_TABLES)
    if scored and (settings.searchlight or study.has_time):
        used.update(OF_MAPS)
    if settings.generalize == "subjects":  # as every other test over subjects does
        used.add("generalize")
    if settings.correction == "holm_fdr":  # which only tables could tell from the default
        used.add("correction")
    if settings.rdms or "remixing" in (analysis.key for analysis in asked):
        used.update(["estimator", "control_for"])
    needs = {
        "estimator": "RDMs",
        "control_for": "RDMs",
        "noise": "RDMs that are estimated here",
        "folds": "cross-validated distances that are estimated here, decoding or split halves",
        "transform": "models to compare",
        "sigma_k": "models to compare",
        "generalize": "models to compare",
        "cells": "models to compare, or contrasts",
        "combine": "scores to average",
        "tests": "models to compare in regions, without a time axis",
        "correction": "tests in regions; maps and time courses are corrected by their maximum",
    }
    for key in (key for key in _named(settings) if key in needs and key not in used):
        raise InputError(f'"{key}" would have no effect: it needs {needs[key]}. Remove it.')


def _named(section: Section) -> list[str]:
    """The settings that differ from their defaults."""
    return [key for key, value in section if value != section.default(key)]
