import numpy as np
import pytest
from scipy.spatial.distance import squareform

import rsa_core as rsa


def test_squares_are_condensed_in_scipys_order(rng):
    values = rng.random((2, 10))
    rdms = rsa.RDMs([squareform(v) + np.eye(5) for v in values], "abcde")
    assert (rdms.values == values).all()
    assert (rdms.square()[1] == squareform(values[1])).all()


def test_stacks_are_joined_by_label():
    joined = rsa.RDMs.concatenate([rsa.RDMs([1, 2, 3], "abc"), rsa.RDMs([4, 5, 6], "cad")])
    assert joined.conditions == list("abcd") and joined.names == ["1", "2"]
    np.testing.assert_equal(joined.values[1], [np.nan, 4, 6, np.nan, np.nan, 5])


@pytest.mark.parametrize(
    ("values", "conditions", "message"),
    [
        ([[[0, 1], [2, 0]]], "ab", "not symmetric"),
        ([1, 2, 3], "aab", "stands twice"),
        ([1, 2], "abc", "need the shape"),
        ([1, 2, np.inf], "abc", "infinite"),
    ],
)
def test_malformed_rdms_are_refused(values, conditions, message):
    with pytest.raises(rsa.InputError, match=message):
        rsa.RDMs(values, conditions)
