import re

import pytest

from rsa_core import InputError
from rsaflow import bundle
from rsaflow.config.sections import Section
from rsaflow.config_files import parse_settings
from rsaflow.yaml_files import read_config

DATA = {"data": {"rdms": "rdms.tsv"}}


@pytest.mark.parametrize(
    ("config", "message"),
    [
        (DATA | {"analyses": {"a": {"estimater": 1}}}, 'analyses.a: .*Did you mean "estimator"'),
        (DATA | {"analyses": {"a": {"power": {"nois": 1}}}}, 'a.power: .*Did you mean "noise"'),
        ({"data": {"patterns": "a", "times": {"step": 1}}}, 'times: .*Did you mean "step_s"'),
        (DATA | {"glm": {"hrf": "gamma"}}, "glm.hrf: .*'spm' or 'glover'"),
        (DATA | {"models": {"m": "m.tsv"}}, "models.m: It must hold settings"),
        (DATA | {"rois": {"vt": "a.nii", "VT": "b.nii"}}, "differ beyond case"),
        ({"data": {"rdms": "a", "bids": "b"}}, "exactly one"),
        ({"data": {"rdms": "a", "task": "b"}}, 'only together with "bids"'),
        ({"data": {"rdms": "a", "exclude_subjects": [8]}}, "in quotes"),
        (None, "data: This setting is required"),
    ],
)
def test_mistakes_are_named(config, message):
    with pytest.raises(InputError, match=message):
        parse_settings(config)


def test_short_forms_are_understood():
    analyses = {"a": None, "b": {"noise": "None", "searchlight": {}}, 3: {"searchlight": False}}
    parsed = parse_settings(DATA | {"analyses": analyses, "glm": {"confounds": "csf"}})
    assert parsed.analyses["b"].noise == "none" and parsed.analyses["b"].searchlight.radius_mm == 6
    assert parsed.analyses["3"] == parsed.analyses["a"]
    assert parsed.glm.confounds == ["csf"]
    assert parse_settings(parsed.model_dump(mode="json")) == parsed


def test_a_key_that_stands_twice_is_refused(tmp_path):
    (tmp_path / "c.yaml").write_text("models:\n  a: {rdm: x}\n  a: {rdm: y}\n")
    with pytest.raises(InputError, match='line 3: "a" stands twice'):
        read_config(tmp_path / "c.yaml")


def sections(kind=Section):
    return [found for each in kind.__subclasses__() for found in (each, *sections(each))]


def test_every_setting_is_documented():
    manual = (bundle.ROOT / "config" / "README.md").read_text()
    assert len(sections()) > 15
    for section in sections():
        for key in section.model_fields:
            assert re.search(rf"[`{{ .]{key}[`:]", manual), key


def test_every_setting_is_used():
    """Other than where it is declared."""
    files = (bundle.ROOT / "workflow/rsaflow").rglob("*.py")
    source = "".join(path.read_text() for path in files)
    for section in sections():
        for key in set(section.model_fields) - {"exclude_subjects"}:  # its name is put together
            assert re.search(rf"[.\"]{key}\b", source), key
