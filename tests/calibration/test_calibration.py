"""A quick, seeded part of the table. The bounds allow for its few studies."""

import numpy as np
import pytest
from scipy.stats import binom

from tests.calibration import encoding, recovery
from tests.calibration.chance import p_chance
from tests.calibration.designs import NULLS, p_value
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
    found = rates(fixed_models, case, 200, n_bootstrap=200)
    assert max(found["equal"], found["unrelated"], found["ceiling"]) <= bound(200)
    assert found["power_chance"] > 0.6 and found["coverage"] > 0.9


@pytest.mark.parametrize("case", CASES, ids=str)
@pytest.mark.slow
def test_thirty_random_components_stay_at_chance(case):
    assert rates(weighted_model, case, 100, n_bootstrap=50)["weighted"] <= bound(100)


def test_a_cosine_map_holds_its_family_wise_error_under_unrelated_signal():
    assert error_rate(("volume, coverage differs", "whitened_cosine", "signal", 8, 8), 40) <= bound(
        40
    )


@pytest.mark.parametrize("where", ["volume", "time"])
def test_a_shared_geometry_gives_no_finding_and_a_planted_one_does(where):
    assert error_rate((where, "whitened_pearson", "shared", 6, 12), 30) <= bound(30)
    assert error_rate((where, "whitened_pearson", "planted", 6, 12), 3) == 1
    assert error_rate((where, "whitened_pearson", "planted", 1, 12), 3) == 1


@pytest.mark.parametrize("kind", ["shared", "varying", "controlled", "own models"])
def test_the_test_against_chance_holds_its_level(kind):
    p = np.array([p_chance(kind, 6, 12, "whitened_pearson", number) for number in range(150)])
    assert np.mean(p <= 0.05) <= bound(150) and np.mean(p <= 0.2) > 0.1


def test_six_subjects_and_twelve_conditions_find_an_effect():
    p = np.array([p_chance("effect", 6, 12, "whitened_pearson", number) for number in range(100)])
    assert np.mean(p <= 0.01) > 0.85


@pytest.mark.parametrize("comparator", ["whitened_pearson", "spearman"])
def test_noise_in_a_fixed_order_gives_no_finding(comparator):
    p = [p_chance("fixed order", 4, 24, comparator, number) for number in range(25)]
    assert np.mean(np.less_equal(p, 0.05)) <= bound(25)


def test_ranks_leave_no_bend_of_a_control_to_find():
    p = np.array([p_chance("controlled", 6, 12, "spearman", number) for number in range(150)])
    assert np.mean(p <= 0.05) <= bound(150)


@pytest.mark.parametrize("study", NULLS, ids=lambda study: study.__name__)
def test_designs_hold_their_level_and_find_an_effect(study):
    p = np.array([p_value(study, 6, 12, 0, number) for number in range(20)])
    assert np.mean(p <= 0.05) <= bound(20)
    assert np.median([p_value(study, 12, 12, 1, number) for number in range(3)]) < 0.05


@pytest.mark.slow
@pytest.mark.parametrize("study", encoding.NULLS, ids=lambda study: study.__name__)
def test_encoding_and_pcm_hold_their_level_and_find_an_effect(study):
    n = 12 if study.__name__.startswith(("remixed", "pcm")) else 60  # those are slow
    p = np.array([encoding.p_value(study, 4, 16, 0, number) for number in range(n)])
    assert np.mean(p <= 0.05) <= bound(n)
    assert encoding.p_value(study, 6, 32, 2, 0) < 0.05


def test_each_method_picks_the_true_model():
    assert (recovery.shares(recovery.CASES["as modelled"], 0.5, 3) == 1).all()
