import pytest

from rsa_core import InputError, options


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
    assert [options.default_comparator(estimator, scale) for scale in scales] == expected


def test_the_default_estimator_is_a_sound_one():
    assert options.default_estimator(True, False, False) == "crossnobis"
    assert options.default_estimator(False, True, True) == "mahalanobis"
    assert options.default_estimator(False, True, False) == "euclidean"
    with pytest.raises(InputError, match="iid_errors"):
        options.default_estimator(False, False, True)
