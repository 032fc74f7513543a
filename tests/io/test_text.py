"""Text reaches the mathematics as it was typed."""

import csv

import numpy as np
import pandas as pd
import pytest
import yaml
from hypothesis import given, strategies as st
from numpy.testing import assert_allclose
from PIL import Image
from scipy.spatial.distance import pdist

import rsa_core as rsa
from rsa_core.io.stimuli import read_picture
from rsa_core.io.tables import read_table
from rsaflow.config.models import Model
from rsaflow.config_files import parse_settings
from rsaflow.study.model_files import read_model
from rsaflow.yaml_files import as_typed, read_config

LABELS = list("abcde")
FEATURES = pd.DataFrame(np.random.default_rng(0).normal(size=(5, 2)), LABELS, ["x", "y"])
RDM = pdist(FEATURES, "sqeuclidean")[None]


@pytest.mark.parametrize("separator", "\t,;")
@pytest.mark.parametrize("column", range(3))
@pytest.mark.parametrize("words", [('"Well', 'then"'), ('"Well', "then"), ('"', '"'), ('5"', '"a')])
def test_a_quote_mark_swallows_no_row(tmp_path, separator, column, words):
    rows = [["a", "b", "c"], *([f"{i}{j}" for j in range(3)] for i in range(6))]
    rows[2][column], rows[5][column] = words
    (tmp_path / "t.txt").write_text("".join(separator.join(row) + "\n" for row in rows))
    table = read_table(tmp_path / "t.txt")
    assert table.rows == rows[1:] and table.lines == list(range(2, 8))


@given(
    st.lists(st.lists(st.text('ab"\n,', min_size=1), min_size=3, max_size=3), min_size=1),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_cells_that_a_spreadsheet_quoted_come_back_whole(tmp_path_factory, cells, quoting):
    rows = [[f"<{cell}>" for cell in row] for row in cells[:3]] + [["1", "2", "3"]] * 40
    with (path := tmp_path_factory.mktemp("text") / "t.tsv").open("w", newline="") as file:
        csv.writer(file, delimiter="\t", quoting=quoting).writerows([["a", "b", "c"], *rows])
    assert read_table(path, ["a"]).rows == rows


def test_a_quoted_cell_may_hold_the_separator(tmp_path):
    (tmp_path / "t.csv").write_text('"A title, too"\nname,note\n"a, b","one,\ntwo"\nc,d\n')
    assert read_table(tmp_path / "t.csv", ["name"]).rows[0][0] == "a, b"


@pytest.mark.parametrize("corner", ["", "Unnamed: 0", "...1"])
@pytest.mark.parametrize("start", [0, 1])
def test_saved_row_numbers_are_no_feature(tmp_path, corner, start):
    path, numbers = tmp_path / "m.csv", range(start, 5 + start)
    FEATURES.reset_index(names="condition").set_axis(numbers).to_csv(path, index_label=corner)
    assert_allclose(read_model("m", Model(features=path)).values, RDM)
    for table in (FEATURES, pd.DataFrame(FEATURES.to_numpy()))[: 1 if corner else 2]:
        table.set_axis(numbers).to_csv(path, index_label=corner)
        assert_allclose(read_model("m", Model(features=path, order=LABELS)).values, RDM)


@pytest.mark.parametrize(
    ("text", "order"),
    [
        ("index,condition,x\n0,a,1.5\n4,b,2\n2,c,7\n", None),
        ("X,condition,x\n1,a,1.5\n2,b,2\n3,c,7\n", None),
        (",item,x\n1,3,1.5\n2,1,2\n3,2,7\n", None),
        ("condition,x\n3,1.5\n1,2\n2,7\n", ["1", "2", "3"]),
        (",x\n2,1.5\n0,2\n1,7\n", ["a", "b", "c"]),
    ],
)
def test_what_may_be_row_numbers_or_labels_is_refused(tmp_path, text, order):
    (tmp_path / "m.csv").write_text(text)
    with pytest.raises(rsa.InputError, match=r"m\.csv.*(row numbers|labels of its own)"):
        read_model("m", Model(features=tmp_path / "m.csv", order=order))


def test_a_whole_number_is_one_condition_with_or_without_decimals(rng):
    spellings = ["4", "5_x", "6"], ["4.0", "5.0_x", "6.00"], ["4.0", "5.0_x", "6"]
    runs = [rsa.Patterns(rng.normal(size=(3, 9)), labels) for labels in spellings]
    joined = rsa.Patterns.concatenate(runs)
    assert joined.conditions == spellings[0] * 3 and '"4.0" as "4"' in joined.notes[0]
    model = rsa.RDMs([1, 2, 3], spellings[1][::-1])
    assert model.reindex(spellings[0]).values.tolist() == [[3, 2, 1]]
    assert rsa.RDMs([1, 2, 3], ["4", "4.0", "5"]).reindex(["4.0", "5"]).values == 3


def test_categories_that_differ_in_case_need_a_decision(tmp_path):
    (path := tmp_path / "c.tsv").write_text("condition\tx\ty\n1\tA\t1\n2\ta\t1.0\n3\tb\t2\n")
    with pytest.raises(rsa.InputError, match=r"c\.tsv.*letter_case"):
        read_model("m", Model(categories=path, column="x"))
    for column, case, first in (("x", "counts", 1), ("x", "ignored", 0), ("y", None, 0)):
        model = Model(categories=path, column=column, letter_case=case)
        assert read_model("m", model).values.tolist() == [[first, 1, 1]]


CONFIG = """
seed: 1_000
data: {bids: b, ignore: [010, 1.10, 1_1, 8], nuisance: 0, subjects: 07}
models: {010: {rdm: a, order: [01, 02]}, 8: {rdm: b}, no: {rdm: c}}
analyses:
  bare:
    searchlight:
    decoding:
    estimator:
  null_one: {searchlight: null, window_s: 0.50}
  off_one: {searchlight: off}
"""


@pytest.mark.parametrize("through_snakemake", [False, True])
def test_a_config_is_read_as_it_was_typed(tmp_path, through_snakemake):
    (path := tmp_path / "c.yaml").write_text(CONFIG)
    config = as_typed(yaml.safe_load(CONFIG), [path]) if through_snakemake else read_config(path)
    settings = parse_settings(config)
    assert settings.data.ignore == {"": ["010", "1.10", "1_1", "8"]} and settings.seed == 1000
    assert settings.data.nuisance == {"": ["0"]} and settings.data.subjects == ["07"]
    assert list(settings.models) == ["010", "8", "no"]
    assert settings.models["010"].order == ["01", "02"]
    bare, null, off = settings.analyses.values()
    assert bare.searchlight and bare.decoding and bare.estimator is None
    assert null.searchlight is off.searchlight is None and null.window_s == 0.5
    assert parse_settings(settings.model_dump(mode="json")) == settings


def test_a_module_gets_its_part_of_a_config_as_typed_and_overridden(tmp_path):
    (path := tmp_path / "c.yaml").write_text("rsa: {data: {bids: a, ignore: [010]}}")
    config = as_typed({"data": {"bids": "other", "ignore": [8]}}, [path])
    data = parse_settings(config).data
    assert (str(data.bids), data.ignore) == ("other", {"": ["010"]})


def test_yes_and_no_need_quotes_as_labels():
    with pytest.raises(rsa.InputError, match="in quotes"):
        parse_settings(yaml.safe_load("data: {bids: b, ignore: no}"))


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_a_picture_of_16_bits_keeps_its_greys(tmp_path, name):
    greys = np.arange(256).reshape(16, 16)
    Image.fromarray(np.uint16(257 * greys)).save(tmp_path / name)
    assert (np.asarray(read_picture(tmp_path / name))[..., 0] == greys).all()
    Image.fromarray(np.float32(greys)).save(tmp_path / "b.tif")
    with pytest.raises(rsa.InputError, match="32 bits"):
        read_picture(tmp_path / "b.tif")
