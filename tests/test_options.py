import pytest

from rsa_core import InputError
from rsa_core.geometry.comparators import default_comparator
from rsa_core.geometry.estimators import default_estimator


@pytest.mark.parametrize(
    ("estimator", "expected"),
    [
        ("crossnobis", ["whitened_cosine", "whitened_pearson", "rho_a"]),
        ("mahalanobis", ["whitened_pearson", "whitened_pearson", "rho_a"]),
        (None, ["whitened_pearson", "whitened_pearson", "rho_a"]),
    ],
)
def test_only_unbiased_distances_get_a_cosine(estimator, expected):
    scales = "ratio", "interval", "ordinal"
    assert [default_comparator(estimator, scale) for scale in scales] == expected


def test_the_default_estimator_is_a_sound_one():
    assert default_estimator(True, False, False, False) == "crossnobis"
    assert default_estimator(False, True, True, True) == "mahalanobis"
    assert default_estimator(False, True, False, True) == "euclidean"
    assert default_estimator(False, False, True, True) == "correlation"
    with pytest.raises(InputError, match="iid_errors"):
        default_estimator(False, False, True, False)
