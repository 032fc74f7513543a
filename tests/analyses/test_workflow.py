from contextlib import chdir

import numpy as np
import pandas as pd
import pytest
import yaml

import rsa_core as rsa
from rsaflow import cli
from rsaflow.plan import models as planned_models
from rsaflow.store.pattern_store import StoredPatterns
from tests.workflow.running import run, run_here, table
from tests.workflow.studies import CONFIG, MODEL, write_study


@pytest.mark.slow
def test_every_analysis_gives_tables_figures_and_words(rng, tmp_path, monkeypatch):
    write_study(tmp_path, 6, 4)
    people = {
        "participant_id": [f"sub-0{i}" for i in range(6, 0, -1)],
        "age": [60, 50, 41, "n/a", 22, 10],
    }
    pd.DataFrame(people).to_csv(tmp_path / "bids/participants.tsv", sep="\t", index=False)
    items = {"condition": MODEL.conditions, "kind": [*"xxxyyy"], "rating": range(6)}
    pd.DataFrame(items).to_csv(tmp_path / "items.csv", index=False)
    np.save(tmp_path / "wide.npy", rng.normal(size=(6, 5000)))
    monkeypatch.setattr(planned_models, "LARGE_BYTES", 1000)
    analysis = {
        "n_bootstrap": 20,
        "n_permutations": 99,
        "searchlight": {"radius_mm": 3},
        "models": ["a", "wide"],
    }
    analysis |= {"split_half": {}, "between_regions": {"across": "runs", "n_permutations": 50}}
    analysis |= {"decoding": {"categories": "items.csv", "column": "kind", "rating": "items.csv"}}
    analysis |= {
        "identification": {"steps": 2},
        "covariates": "age",
        "power": {"studies": 1, "noise": 2},
    }
    rois = CONFIG["rois"] | {"brain": str(next(tmp_path.glob("bids/**/*brain_mask.nii.gz")))}
    models = CONFIG["models"] | {"wide": {"features": "wide.npy", "order": MODEL.conditions}}
    config = CONFIG | {"rois": rois, "models": models, "analyses": {"main": analysis}}
    run_here(tmp_path, config, figures=True)
    assert len(rsa.read_rdms(tmp_path / "results/models/model-wide_rdm.npz")) == 1

    assert table(tmp_path, "splithalfgroup").set_index("roi")["p_corrected"]["ball"] < 0.01
    decoded = table(tmp_path, "decoding")
    assert len(decoded) == 12 and decoded[["accuracy", "rating_rho_axis"]].notna().all(axis=None)
    assert set(table(tmp_path, "covariates")["n"]) == {5}
    assert list(
        tmp_path.glob("results/group/searchlight/measure-accuracy_covariate-age_*_peaks.tsv")
    )
    report, methods = (
        (tmp_path / "results" / n).read_text() for n in ("report.html", "methods.md")
    )
    for words in (
        "Decoding is",
        "split-half difference",
        "pair of regions",
        "reveals its region",
        "simulated designs",
        "leave out 1 subject",
    ):
        assert words in report
    for words in (
        "Haxby et al.",
        "linear discriminant",
        "odd and even runs",
        "geodesic",
        '"age"',
        "power",
    ):
        assert words in methods
    jobs = run(tmp_path, config | {"output": "other"}, "--dry-run")
    rules = ("decoding_subject", "decoding_searchlight", "covariates", "draw_power")
    assert all(f"rule {name}:" in jobs for name in rules)


def test_haxby_is_decoded_and_shuffled_labels_are_not(rng, real_data, tmp_path):
    analysis = {"split_half": {}, "decoding": {}}
    run_here(tmp_path, {"data": {"bids": real_data / "haxby"}, "analyses": {"main": analysis}})
    halves, decoded = (table(tmp_path, name).iloc[0] for name in ("splithalf", "decoding"))
    assert (
        halves["difference"] > 0.1 and decoded["accuracy"] > 0.3 and max(halves.p, decoded.p) < 0.01
    )
    assert decoded["chance"] == pytest.approx(1 / 8, abs=0.01)
    patterns = StoredPatterns(sorted(tmp_path.glob("results/cache/glm/*/*.npy"))).select(
        slice(None)
    )
    found = []
    for _ in range(20):
        patterns.conditions = (
            rng.permuted(np.reshape(patterns.conditions, (12, 8)), axis=1).ravel().tolist()
        )
        found.append(
            [rsa.split_half(patterns, 1)["difference"], rsa.decode(patterns, None, 1).accuracy]
        )
    assert np.mean(found, axis=0) == pytest.approx([0, 1 / 8], abs=0.04)


def test_power_needs_no_data(tmp_path, capsys):
    rsa.write_rdms(MODEL, tmp_path / "a.tsv")
    config = {"models": {"a": {"rdm": "a.tsv"}}, "analyses": {"main": {"power": {"studies": 2}}}}
    (tmp_path / "plan.yaml").write_text(yaml.safe_dump(config))
    with chdir(tmp_path):
        assert cli.main(["power", "plan.yaml"]) == 0
    assert "recovered" in capsys.readouterr().out
    assert (tmp_path / "results/power/desc-main_curves.png").exists()


@pytest.mark.networks
def test_a_resnet_against_human_it(rng, real_data, tmp_path):
    example = (
        (cli.bundle.ROOT / "docs/networks.md").read_text().split("```yaml\n")[1].split("```")[0]
    )
    (tmp_path / "objects92").symlink_to(real_data / "objects92")
    run(tmp_path, yaml.safe_load(example))
    scores = table(tmp_path).set_index("model")
    print(
        scores[
            ["score", "se", "p_chance_corrected", "ceiling_lower", "ceiling_upper", "p_ceiling"]
        ],
        table(tmp_path, "weights"),
    )
    assert len(scores) == 5 and scores["score"]["resnet"] > scores["score"].max() - 0.05 > 0.15

    layers = rsa.read_rdms(tmp_path / "results/models/model-resnet_rdm.npz")
    for layer in layers.names:
        found = rsa.power(
            rsa.RDMs.concatenate([layers[layer], layers[[n != layer for n in layers.names]]]),
            [8],
            [92],
            [2],
            1,
        )
        assert found["recovered"][0] == 1
