"""Labels that a file or a pandas table has are used, whatever order is given beside them."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st
from numpy.testing import assert_allclose
from scipy.io import savemat
from scipy.spatial.distance import pdist, squareform

import rsa_core as rsa

LABELS = ["ant", "bee", "cat", "dog", "elk"]
FEATURES = pd.DataFrame(np.random.default_rng(0).normal(size=(5, 2)), LABELS)
RDM = pdist(FEATURES, "sqeuclidean")
SQUARE = pd.DataFrame(squareform(RDM), LABELS, LABELS)


def check(rdms):
    assert sorted(rdms.conditions) == LABELS
    assert_allclose(rdms.reindex(LABELS).values, [RDM] * len(rdms))


@pytest.mark.parametrize("name", ["a.h5", "a.npz", "a.tsv"])
def test_a_files_labels_hold_against_an_order(tmp_path, name):
    rsa.write_rdms(rsa.RDMs(RDM, LABELS), tmp_path / name)
    check(rsa.read_rdms(tmp_path / name, LABELS[::-1]))
    with pytest.raises(rsa.InputError, match="labels of its own"):
        rsa.read_rdms(tmp_path / name, list("vwxyz"))


def test_a_header_alone_holds_against_an_order(tmp_path):
    SQUARE.to_csv(tmp_path / "a.csv", index=False)
    check(rsa.read_rdms(tmp_path / "a.csv", LABELS[::-1]))


def test_an_order_names_conditions_that_a_file_only_numbers(tmp_path):
    rsa.write_rdms(rsa.RDMs(RDM, range(5)), tmp_path / "a.h5")
    check(rsa.read_rdms(tmp_path / "a.h5", LABELS))


@pytest.mark.parametrize("order", [None, LABELS[::-1]])
def test_meadows_and_other_matlab_files_bring_their_labels(tmp_path, order):
    files, backwards = [f"{name}.png" for name in LABELS], squareform(SQUARE.iloc[::-1, ::-1])
    two = {"rdmutv_a": RDM, "stimuli_a": files, "rdmutv_b": backwards, "stimuli_b": files[::-1]}
    cells = {"rdm": SQUARE.to_numpy(), "labels": np.array(LABELS, object), "note": "Text"}
    for content in ({"rdmutv": RDM[None], "stimuli": files}, two, cells):
        savemat(tmp_path / "a.mat", content)
        check(rsa.read_rdms(tmp_path / "a.mat", order))


@given(st.permutations(LABELS), st.permutations(LABELS))
def test_pandas_tables_are_matched_by_their_labels(rows, columns):
    check(rsa.feature_model(FEATURES.loc[rows], columns))
    check(rsa.RDMs(SQUARE.loc[rows, columns], LABELS))
    check(rsa.RDMs(SQUARE.loc[rows, rows].reset_index(drop=True), columns))
    parts = rsa.single_features(FEATURES.loc[rows], LABELS)
    assert_allclose(parts.values.sum(axis=0), RDM)
    legs = pd.Series([6, 6, 4, 4, 4], LABELS)
    right = rsa.category_model(list(legs), LABELS).values
    for given_as in (legs[rows], legs[rows].to_dict()):
        assert (rsa.category_model(given_as, LABELS).values == right).all()


def test_an_index_of_row_numbers_is_no_label_and_a_foreign_one_is_refused():
    table = FEATURES.reset_index(names="name").iloc[[3, 0, 4, 1, 2]]
    check(rsa.feature_model(table[[0, 1]], table["name"]))
    check(rsa.feature_model(table[[0, 1]], list(table["name"])))
    with pytest.raises(rsa.InputError, match='index of the features lacks the conditions "elk"'):
        rsa.feature_model(FEATURES.rename({"elk": "emu"}), LABELS)


def test_a_square_of_three_is_one_rdm_unless_it_has_three_names():
    square = squareform([1.0, 2, 3])
    assert rsa.RDMs(square, LABELS[:3]).values.tolist() == [[1, 2, 3]]
    assert rsa.RDMs(square, LABELS[:3], "x").values.size == 3
    assert (rsa.RDMs(square, LABELS[:3], ["x", "y", "z"]).values == square).all()
    assert len(rsa.RDMs(square + 1, LABELS[:3])) == 3
