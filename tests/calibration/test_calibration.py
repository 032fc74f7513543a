"""A quick, seeded part of the table. The bounds allow for its few studies."""

import pytest
from scipy.stats import binom

from tests.calibration.maps import error_rate
from tests.calibration.studies import Case, fixed_models, rates, weighted_model

CASES = [
    Case(6, 12, "both", "whitened_cosine"),
    Case(6, 8, "subjects", "whitened_pearson"),
    Case(1, 16, "conditions", "rho_a"),
]


def bound(n_studies):
    """A rate that a test at .05 exceeds in one of 200 such samples."""
    return binom.ppf(0.995, n_studies, 0.05) / n_studies


@pytest.mark.parametrize("case", CASES, ids=str)
def test_false_positives_are_rare_and_effects_are_found(case):
    found = rates(fixed_models, case, 300, n_bootstrap=200)
    assert max(found["equal"], found["unrelated"], found["ceiling"]) <= bound(300)
    assert found["power_chance"] > 0.6 and found["coverage"] > 0.9


@pytest.mark.parametrize("case", CASES, ids=str)
def test_thirty_random_components_stay_at_chance(case):
    assert rates(weighted_model, case, 100, n_bootstrap=50)["weighted"] <= bound(100)


def test_a_cosine_map_holds_its_family_wise_error_under_unrelated_signal():
    assert error_rate(("volume, coverage differs", "whitened_cosine", "signal"), 100) <= bound(100)
