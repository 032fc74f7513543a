"""One model in every form that people save it in."""

import numpy as np
import pandas as pd
import pytest
import rsatoolbox
from numpy.testing import assert_allclose
from scipy.io import savemat
from scipy.spatial.distance import pdist, squareform

import rsa_core as rsa
from rsaflow.config.models import Model
from rsaflow.study.model_files import read_model

ORDER = ["b", "117", "faces/a b.jpg", "NA"]
FEATURES = np.array([[0, 1.5], [2, 0], [1, 4], [5, 2]])
PAIRS = pdist(FEATURES, "sqeuclidean")
SQUARE = squareform(PAIRS)
FRAME = pd.DataFrame(SQUARE, ORDER, ORDER)
BELOW = FRAME.where(np.tri(4, k=-1, dtype=bool))
LONG = BELOW.stack().dropna().rename("value").rename_axis(["a", "b"])


def workbook(path):
    with pd.ExcelWriter(path) as writer:
        (2 * FRAME).to_excel(writer, sheet_name="old")
        FRAME.rename({"117": 117}).to_excel(writer, sheet_name="final", startrow=2, startcol=1)


def ragged(path):
    path.write_text("\n".join("\t".join(map(str, SQUARE[i, :i])) for i in range(1, 4)))


def struct(path):
    rdms = np.array([(SQUARE**2, "other"), (SQUARE, "this one")], [("RDM", "O"), ("name", "O")])
    savemat(path, {"Models": rdms})


FORMS = {
    "zeros above.csv": (FRAME.where(np.tri(4, dtype=bool), 0).to_csv, {}),
    "upper.csv": (BELOW.T.to_csv, {}),
    "no diagonal.csv": (BELOW.iloc[1:, :-1].to_csv, {}),
    "no diagonal, upper.csv": (BELOW.iloc[1:, :-1].T.to_csv, {}),
    "header only.csv": (lambda p: FRAME.to_csv(p, index=False), {}),
    "pairs.csv": (LONG.to_csv, {}),
    "book.xlsx": (workbook, {"key": "Final"}),
    "similar.csv": ((30 - FRAME).to_csv, {"kind": "similarity"}),
    "bare.txt": (lambda p: np.savetxt(p, SQUARE), {"order": ORDER}),
    "bare.csv": (lambda p: np.savetxt(p, PAIRS, header="pairs"), {"order": ORDER}),
    "ragged.tsv": (ragged, {"order": ORDER}),
    "square.npy": (lambda p: np.save(p, SQUARE), {"order": ORDER}),
    "triangle.npy": (lambda p: np.save(p, np.triu(SQUARE)), {"order": ORDER}),
    "condensed.npy": (lambda p: np.save(p, PAIRS), {"order": ORDER}),
    "condensed.mat": (lambda p: savemat(p, {"d": PAIRS, "note": "x"}), {"order": ORDER}),
    "struct.mat": (struct, {"order": ORDER, "key": "this one"}),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_model(tmp_path, name):
    write, options = FORMS[name]
    write(tmp_path / name)
    model = read_model("m", Model(rdm=tmp_path / name, **options))
    assert_allclose(model.reindex(ORDER).values, [PAIRS])


@pytest.mark.parametrize(
    "text", ["{}\n{}\n{}\n{}", "{},{},{},{}", "n,Condition\n1,{}\n2,{}\n3,{}\n4,{}"]
)
def test_features_take_their_order_from_a_file(tmp_path, text):
    (tmp_path / "order.txt").write_text(text.format(*ORDER))
    np.save(tmp_path / "f.npy", FEATURES)
    model = read_model("m", Model(features=tmp_path / "f.npy", order=tmp_path / "order.txt"))
    assert model.conditions == ORDER
    assert_allclose(model.values, [PAIRS])


def test_confusions_become_symmetric_distances(tmp_path):
    pd.DataFrame([[8, 2, 0], [5, 10, 5], [0, 0, 4]], [*"abc"], [*"abc"]).to_csv(tmp_path / "c.csv")
    assert_allclose(rsa.read_rdms(tmp_path / "c.csv", kind="confusion").values, [[0.775, 1, 0.875]])


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("square.npy", {}, "has no labels"),
        ("bare.txt", {}, "order"),
        ("square.npy", {"order": [*"abcde"]}, "lists 5 conditions"),
        ("upper.csv", {"order": [*"wxyz"]}, "labels of its own"),
        ("book.xlsx", {}, 'Set "key" to one of "old", "final"'),
        ("struct.mat", {"order": ORDER}, 'Set "key" to one of "other", "this one"'),
        ("similar.csv", {}, "holds similarities"),
    ],
)
def test_nothing_is_guessed(tmp_path, name, options, message):
    FORMS[name][0](tmp_path / name)
    with pytest.raises(rsa.InputError, match=f"{name}.*{message}"):
        read_model("m", Model(rdm=tmp_path / name, **options))


@pytest.mark.parametrize("name", ["x.mat", "x.npy", "x.xlsx", "x.h5"])
@pytest.mark.parametrize("content", [b"", b"not what it says" * 20])
def test_a_damaged_file_is_named(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(rsa.InputError, match=f"{name} cannot be read"):
        rsa.read_rdms(tmp_path / name, ORDER)


def test_the_original_matlab_files_equal_their_tables(real_data):
    folder = real_data / "objects92"
    table = rsa.read_rdms(folder / "models/HMAX.tsv")
    ours = rsa.read_rdms(folder / "matlab/92_modelRDMs.mat", table.conditions, "HMAX")
    assert_allclose(ours.values, table.values, rtol=1e-4)
    assert len(rsa.read_rdms(folder / "matlab/92_brainRDMs.mat", table.conditions)) == 8


def test_rdms_go_to_rsatoolbox_and_back(tmp_path):
    ours = rsa.RDMs([PAIRS, PAIRS**2], [*ORDER[:3], "é"], ["01", "02"], {"estimator": "crossnobis"})
    rsa.write_rdms(ours, tmp_path / "ours.h5")
    theirs = rsatoolbox.rdm.load_rdm(str(tmp_path / "ours.h5"))
    assert_allclose(theirs.dissimilarities, ours.values)
    assert list(theirs.pattern_descriptors["conds"]) == ours.conditions
    assert theirs.dissimilarity_measure == "crossnobis"
    again = rsa.read_rdms(tmp_path / "ours.h5")
    assert (again.conditions, again.names) == (ours.conditions, ours.names)

    patterns = {"image": ORDER, "animate": np.array([0, 0, 1, 1])}
    theirs = rsatoolbox.rdm.RDMs(SQUARE[None], None, {}, {"subj": [7]}, patterns)
    theirs.save(str(tmp_path / "theirs.hdf5"))
    again = rsa.read_rdms(tmp_path / "theirs.hdf5")
    assert (again.conditions, again.names, again.values.tolist()) == (ORDER, ["7"], [list(PAIRS)])
