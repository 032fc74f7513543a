import numpy as np
import pytest

import rsa_core as rsa
from rsa_core.io.events import read_events
from rsaflow.config.models import Model
from rsaflow.study.model_files import read_model
from rsaflow.study.sheets import read_patterns_sheet

CLEAN = "condition\tNA\t01\ta b\nNA\t0\t1.5\t2\n01\t1.5\t0\t0.25\na b\t2\t0.25\t0\n"
FORMS = {
    "clean": CLEAN,
    "commas": CLEAN.replace("\t", ", "),
    "semicolons and decimal commas": CLEAN.replace("\t", ";").replace(".", ","),
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "title": "Ratings, second try\n\n" + CLEAN,
    "padded title": "Ratings\t\t\t\n" + CLEAN,
    "empty rows and columns": CLEAN.replace("\n", "\t\t\n\t\t\t\n\n"),
    "blank corner": CLEAN.removeprefix("condition"),
    "no corner": CLEAN.removeprefix("condition\t"),
    "case and spaces": CLEAN.replace("\ta b", "\t A B "),
    "shuffled": "a b\tcondition\tNA\t01\n2\tNA\t0\t1.5\n0.25\t01\t1.5\t0\n0\ta b\t2\t0.25\n",
    "triangle": "condition\tNA\t01\ta b\nNA\t0\n01\t1.5\t0\na b\t2\t0.25\t0\n",
}


def saved(tmp_path, text):
    path = tmp_path / "table.tsv"
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    return path


@pytest.mark.parametrize("form", FORMS)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, form):
    rdms = rsa.read_rdms(saved(tmp_path, FORMS[form]))
    assert (rdms.conditions, rdms.values.tolist()) == (["NA", "01", "a b"], [[1.5, 2, 0.25]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("1.5", "1,500").replace("0.25", "3"), "thousands"),
        (CLEAN.replace("0.25", "high"), 'line 3, column "a b": "high" is not a number'),
        (CLEAN.replace("1.5", "1.7", 1), "not symmetric"),
        (CLEAN.replace("01", "NA"), "stands twice"),
        (CLEAN.replace("\t0\t", "\t3\t").replace("\t0\n", "\t3\n"), "similarities"),
        (b"\x81\x8d\xff" + CLEAN.encode(), "not UTF-8"),
        ("0\t1\n1\t0\n", "must be square"),
        ("\n", "is empty"),
    ],
)
def test_a_doubtful_table_is_refused_by_name(tmp_path, text, message):
    with pytest.raises(rsa.InputError, match=f"table.tsv.*{message}"):
        rsa.read_rdms(saved(tmp_path, text))


@pytest.mark.parametrize("name", ["rdm.tsv", "rdm.npz"])
def test_rdms_survive_a_round_trip(rng, tmp_path, name):
    rdms = rsa.RDMs([*rng.random(5), np.nan], ['say "a"', "b;c,d", "é", "1.10"])
    rsa.write_rdms(rdms, tmp_path / name)
    again = rsa.read_rdms(tmp_path / name)
    assert again.conditions == rdms.conditions
    np.testing.assert_equal(again.values, rdms.values)


def test_pickles_are_never_opened(tmp_path):
    np.savez(tmp_path / "rdm.npz", format_version=np.array(1, object))
    with pytest.raises(rsa.InputError, match="cannot be read"):
        rsa.read_rdms(tmp_path / "rdm.npz")


def test_models_from_features_and_categories(tmp_path):
    path = saved(tmp_path, ",x,Condition,y\n0,0,a,0\n1,3,b,4\n2,0,c,4\n")
    assert read_model("m", Model(features=path)).values.tolist() == [[25, 16, 9]]
    assert read_model("m", Model(features=path, metric="cityblock")).values.tolist() == [[7, 4, 3]]
    assert read_model("m", Model(categories=path, column="y")).values.tolist() == [[1, 1, 0]]


def test_events_keep_their_labels_and_count_what_they_lose(tmp_path):
    text = "onset\tduration\ttrial_type\n1\t1\tNA\n2\tn/a\t01\n3\t1\tn/a\nn/a\t1\tx\n-4\t1\tNone\n"
    events = read_events(saved(tmp_path, text))
    assert events.conditions == ["NA", "01", "None"] and events.durations.tolist() == [1, 0, 1]
    assert "Left out 2 events" in events.notes[0]


def test_a_sheet_has_one_spelling_for_a_subject_and_a_run(tmp_path):
    (tmp_path / "a.npy").touch()
    text = "Subject;Run;Condition;Path;Index\nsub-01;1;a;a.npy;0\n1;run-01;b;a.npy;1\n"
    ((key, rows),) = read_patterns_sheet(saved(tmp_path, text)).items()
    assert key == ("01", "all") and {row.run for row in rows} == {"01"}
    with pytest.raises(rsa.InputError, match="lines 2 and 4 give the same pattern"):
        read_patterns_sheet(saved(tmp_path, text + "01;2;a;a.npy;0\n"))
