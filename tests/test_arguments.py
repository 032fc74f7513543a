"""Public functions take what Python users pass, or raise InputError."""

import inspect
from contextlib import chdir

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose, assert_array_equal

import rsa_core as rsa
from tests.epochs import make_epochs
from tests.warps import write_composite

RNG, K = np.random.default_rng(0), list("abcdef")
RUNS, FEATURES = np.repeat([1, 2], 6), RNG.normal(size=(6, 2))
MODEL, MASK = rsa.feature_model(FEATURES, K), nib.Nifti1Image(np.ones((2, 2, 2)), np.eye(4) * 3)
SUBJECTS = [rsa.Patterns(RNG.normal(size=(12, 8)), K * 2, RUNS) for _ in range(5)]
PATTERNS, EACH = SUBJECTS[0], [rsa.estimate_rdms(patterns) for patterns in SUBJECTS]
RDMS, TIMED = rsa.RDMs.concatenate(EACH), rsa.Patterns(RNG.normal(size=(12, 8, 3)), K * 2, RUNS)
TWO = rsa.RDMs(RNG.random((2, 15)), K, ["x", "y"])
GROUPS, REGIONS = dict(zip(K, "uuuvvv", strict=True)), {"V1": RDMS, "IT": RDMS[::-1]}
EVENTS = pd.DataFrame({"onset": 10.0 * np.arange(6), "duration": 2, "trial_type": K})
BOLD = nib.Nifti1Image(RNG.normal(size=(2, 2, 2, 40)), np.eye(4) * 3)
FRAME = pd.DataFrame(RNG.normal(size=(5, 2)), RDMS.names, ["p", "q"])

WRONG = [None, True, -1, 0, 2.5, 1e30, np.nan, np.inf, 1j, "", "x", b"x", object(), len, {1, 2}]
WRONG += [[], [[]], [None], ["a"], ["a", "a"], [1, [2, 3]], [[1, 2], [3]], [np.nan] * 6, (1, 2)]
WRONG += [{}, {"a": 1}, {"a": None}, {"a": MODEL}, {1: [2]}, range(6), np.array(1.0), K, [K, K]]
WRONG += [pd.Series([], dtype=float), pd.Series(K), pd.Series(range(6), K), pd.DataFrame()]
WRONG += [pd.DataFrame({"a": K, "b": K}), FRAME, EVENTS, MODEL, MODEL[:0], [MODEL, 1], RDMS, EACH]
WRONG += [rsa.RDMs([1.0], ["a", "b"]), rsa.RDMs(np.full(15, np.nan), K), rsa.weighted_model(TWO)]
WRONG += [PATTERNS, [PATTERNS], TIMED, rsa.Patterns(np.zeros((0, 8)), []), MASK, [MASK] * 2, BOLD]
WRONG += [rsa.Patterns(np.zeros((12, 0)), K * 2, RUNS), rsa.Patterns(np.ones((1, 8)), ["a"])]


def wrong_arrays(rng):
    for ndim in (1, 1, 2, 2, 2, 3, 4):
        shape = rng.choice([0, 1, 2, 5, 6, 8, 12, 15], ndim)
        yield rng.normal(size=shape).astype(rng.choice([float, int, bool, str, complex, object]))


def sound_calls():
    """For each public name, arguments that work."""
    few, maps = {"n_permutations": 5}, [rsa.run_searchlight(p, MASK, MODEL) for p in SUBJECTS[:5]]
    result = rsa.evaluate(RDMS, [MODEL, rsa.weighted_model(TWO)], n_bootstrap=2)
    movies, run = [rsa.estimate_movie(TIMED)] * 2, rsa.fit_glm(BOLD, EVENTS, 2)
    table = pd.DataFrame({"subject": ["1", "2"], "roi": "V1", "x": [0.5, 0.7]})
    rsa.write_rdms(MODEL, "model.tsv")
    write_composite("warp.h5", np.eye(4), np.zeros((2, 2, 2, 3)), MASK.affine)
    levels, named = {"hand": list("lr" * 3) + list("rl" * 3)}, dict(zip("ab", movies, strict=True))
    by_hand = rsa.Patterns(
        RNG.normal(size=(24, 8)), K * 4, np.arange(24) // 6, factors={"hand": levels["hand"] * 2}
    )
    drawn = few | {"n_bootstrap": 2}
    twelve = pd.DataFrame(RNG.normal(size=(12, 2)), list("abcdefghijkl"))
    many = [rsa.Patterns(RNG.normal(size=(12, 4)), twelve.index, np.arange(12) // 3)]
    longer = [
        rsa.Patterns(own, K * 4, np.arange(24) // 6) for own in RNG.normal(size=(2, 24, 3, 4))
    ]
    encoded = rsa.encode(PATTERNS, {"m": MODEL}, 2)
    return {
        "encode": ([PATTERNS, {"m": pd.DataFrame(FEATURES, K)}, 2], {}),
        "evaluate_encoding": ([[encoded] * 2], few),
        "remix": ([many, {"m": twelve}], drawn),
        "plot_remixing": ([rsa.remix(many, {"m": twelve}, **drawn).models], {}),
        "fit_pcm": ([SUBJECTS[:2], MODEL, ["individual"]], {}),
        "pcm_correlation": ([[by_hand], "hand"], {}),
        "pcm_searchlight": ([PATTERNS, MASK, MODEL], {}),
        "text_model": (["no/such-model", {"a": "cat", "b": "dog"}], {}),
        "decode_over_time": ([TIMED], few),
        "temporal_generalization": ([TIMED], {}),
        "granger": ([{"a": longer[:1], "b": longer[1:]}, [1, 1]], few),
        "fuse": ([movies, MODEL, TWO], few),
        "step_model": ([TWO, [0, 1]], {}),
        "read_epochs": ([make_epochs(TIMED.values.reshape(12, 8, 3), K * 2)], {}),
        "plot_generalization": ([rsa.temporal_generalization(TIMED)], {}),
        "plot_latencies": ([rsa.evaluate_movies(movies, MODEL, **few).latencies], {}),
        "small_network": ([], {}),
        "learn_distances": ([None, {"a": "a.png"}, {"layer1": MODEL}], {}),
        "rdm_loss": ([None, MODEL.values[0]], {}),
        "Cells": ([GROUPS], {}),
        "connectivity": ([[by_hand], [by_hand]], {"n_bootstrap": 2}),
        "contrast": ([RDMS, RDMS[::-1], TWO], {"n_bootstrap": 2}),
        "contrast_movies": ([named, named, MODEL], few),
        "cross_decode": ([by_hand, "hand"], few),
        "intersubject": ([REGIONS, FRAME], few),
        "intersubject_searchlight": (
            [dict(zip(RDMS.names, SUBJECTS, strict=True)), MASK, FRAME["p"]],
            few,
        ),
        "partition_variance": ([RDMS, TWO], drawn),
        "warp_map": ([maps[0], "warp.h5", MASK], {}),
        "plot_contrast": ([rsa.contrast(RDMS, RDMS, TWO, n_bootstrap=2)], {}),
        "plot_estimates": ([rsa.partition_variance(RDMS, TWO, **drawn).models], {}),
        "Patterns": ([PATTERNS.values, K * 2, RUNS, RNG.normal(size=(9, 8))], {}),
        "Patterns.concatenate": ([SUBJECTS[:2]], {}),
        "RDMs": ([MODEL.values, K], {}),
        "RDMs.concatenate": ([EACH], {}),
        "Evaluation.combine": ([{"V1": result}], {}),
        "Transform": (["geodesic"], {}),
        "between_regions": ([REGIONS], few),
        "category_model": ([list("uuuvvv"), K], {}),
        "compare": ([RDMS, MODEL], {}),
        "decode": ([PATTERNS], few),
        "decoding_searchlight": ([PATTERNS, MASK], {}),
        "estimate_movie": ([TIMED], {}),
        "estimate_rdms": ([PATTERNS], {}),
        "evaluate": ([RDMS, MODEL], few | {"n_bootstrap": 2}),
        "evaluate_movies": ([movies, MODEL], few),
        "feature_model": ([FEATURES, K], {}),
        "fit_glm": ([BOLD, EVENTS, 2], {}),
        "group_map": ([maps], few),
        "identify": ([REGIONS, 1, 2], {}),
        "information_test": ([RDMS], {"n_bootstrap": 2}),
        "manifold_model": ([TWO], {}),
        "network_model": (["none", {"a": "a.png"}, ["fc"], "no metric"], {}),
        "power": ([TWO, [2], [6], [1], 1], {}),
        "read_rdms": (["model.tsv"], {}),
        "regress": ([FRAME, FRAME[["p"]] ** 2], few),
        "run_searchlight": ([PATTERNS, MASK, MODEL], {}),
        "select_model": ([TWO], {}),
        "single_features": ([FEATURES, K], {}),
        "split_half": ([PATTERNS], few),
        "subject_model": ([RDMS], {}),
        "transform_rdms": ([RDMS, "rank"], {}),
        "weighted_model": ([TWO], {}),
        "write_rdms": ([MODEL, "out.tsv"], {}),
        "plot_atlas": ([{1: 0.5}, MASK], {}),
        "plot_by_region": ([table, "x"], {}),
        "plot_comparison": ([result], {}),
        "plot_covariate": ([FRAME["p"], FRAME["q"]], {}),
        "plot_dendrogram": ([RDMS], {}),
        "plot_design": ([run], {}),
        "plot_inflation": ([[run]], {}),
        "plot_map": ([maps[0]], {}),
        "plot_matrix": ([FRAME], {}),
        "plot_mds": ([RDMS], {}),
        "plot_model_map": ([result, [MODEL, rsa.weighted_model(TWO)]], {}),
        "plot_motion": ([[run]], {}),
        "plot_pairs": ([result], {}),
        "plot_power": ([rsa.power(TWO, [2], [6], [1], 1)], {}),
        "plot_rdm": ([RDMS], {}),
        "plot_region_space": ([rsa.between_regions(REGIONS, **few)], {}),
        "plot_regions": ([rsa.Evaluation.combine({"V1": result})], {}),
        "plot_subjects": ([table, "x"], {}),
        "plot_timecourses": ([rsa.evaluate_movies(movies, MODEL, **few)], {}),
        "plot_weights": ([result], {}),
    }


NEED_PYTORCH = ("network_model", "text_model", "small_network", "learn_distances", "rdm_loss")
PUBLIC = {*rsa.__all__, *rsa.figures.__all__} - {"figures", "styled", "InputError", "Evaluation"}
PUBLIC |= {"Patterns.concatenate", "RDMs.concatenate", "Evaluation.combine"}


@pytest.fixture(scope="module")
def calls(tmp_path_factory):
    with chdir(tmp_path_factory.mktemp("arguments")):
        yield sound_calls()


@pytest.mark.parametrize("name", sorted(PUBLIC))
def test_wrong_shapes_and_types_raise_only_input_errors(calls, name):
    function = rsa.figures if name.startswith("plot_") else rsa
    for part in name.split("."):
        function = getattr(function, part)
    signature, (arguments, named) = inspect.signature(function), calls[name]
    sound, rng, faults = signature.bind(*arguments, **named).arguments, np.random.default_rng(1), []
    if "ax" in signature.parameters:
        sound["ax"] = pyplot.figure().add_subplot()
    if name not in NEED_PYTORCH:
        function(**sound)
    for parameter in signature.parameters:
        for value in [*WRONG, *wrong_arrays(rng)]:
            try:
                function(**sound | {parameter: value})
            except rsa.InputError:
                pass
            except Exception as error:
                faults.append(f"{parameter}={value!r:.50}: {error!r:.90}".replace("\n", " "))
    pyplot.close("all")
    assert not faults, "\n".join(faults)


def test_lists_and_dicts_of_rdms_are_stacks():
    expected = rsa.evaluate(RDMS, MODEL, n_bootstrap=100).models
    squares = [pd.DataFrame(rdm.square()[0], K, K).iloc[::-1] for rdm in EACH]
    for given in (EACH, tuple(EACH), dict(zip("vwxyz", EACH, strict=True)), squares):
        result = rsa.evaluate(given, MODEL, n_bootstrap=1e2, seed=np.int64(0))
        pd.testing.assert_frame_equal(result.models, expected)
    assert_array_equal(rsa.compare(EACH, {"m": MODEL}), rsa.compare(RDMS, MODEL))
    with pytest.raises(rsa.InputError, match='named "rdm"'):
        rsa.evaluate([rsa.RDMs(rdm.values, K, "rdm") for rdm in EACH], MODEL)
    with pytest.raises(rsa.InputError, match="Noise alone"):
        rsa.information_test([rsa.estimate_rdms(patterns, "correlation") for patterns in SUBJECTS])


def test_series_and_data_frames_go_by_their_index():
    expected = rsa.decode(PATTERNS, GROUPS, 10)
    for categories in (pd.Series(GROUPS)[::-1], pd.Series(GROUPS).to_frame()):
        assert rsa.decode(PATTERNS, categories, 1e1).items == expected.items
    frame, about = pd.DataFrame(PATTERNS.values), pd.DataFrame({"label": K * 2, "run": RUNS})[::-1]
    patterns = rsa.Patterns(frame, about["label"], about["run"])
    assert_allclose(rsa.estimate_rdms(patterns).values, EACH[0].values)
    by_series = rsa.regress(FRAME["p"], FRAME["q"][::-1], 1e2)
    assert_allclose(by_series["estimate"], np.polyfit(FRAME["q"], FRAME["p"], 1)[0])
    with pytest.raises(rsa.InputError, match="hold nan"):
        rsa.Patterns(frame, about["label"].where(about["label"] != "a"))


def test_text_is_a_path_where_a_list_could_stand_too(tmp_path):
    np.save(tmp_path / "bare.npy", MODEL.values[0])
    (tmp_path / "order.txt").write_text("\n".join(K))
    assert rsa.read_rdms(str(tmp_path / "bare.npy"), str(tmp_path / "order.txt")).conditions == K
