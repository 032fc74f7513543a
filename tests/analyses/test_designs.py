"""Cells, contrasts, cross-decoding, connectivity and inter-subject RSA, from Python."""

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import pdist, squareform
from scipy.stats import spearmanr, ttest_rel

import rsa_core as rsa
from tests.samples import changed, labels, make_group, make_patterns

QUICK = {"n_bootstrap": 20, "n_permutations": 99}


def pearson(data, model, kept=slice(None)):
    return [np.corrcoef(rdm[kept], model[kept])[0, 1] for rdm in data]


def test_the_cosine_distance_is_scipys(rng):
    patterns = make_patterns(rng)
    means = patterns.values.reshape(4, 6, -1).mean(axis=0)
    assert_allclose(rsa.estimate_rdms(patterns, "cosine").values[0], pdist(means, "cosine"))


def test_only_the_chosen_cells_count(rng):
    data, models = make_group(rng)
    levels = dict(zip(labels(10), "xy" * 5, strict=True))
    differ, some = pdist(np.arange(10)[:, None] % 2) > 0, rng.random(45) < 0.6
    mask = rsa.RDMs(some, labels(10)).reindex(labels(10)[::-1])
    choices = [({"between": levels}, differ), ({"within": levels}, ~differ), ({"mask": mask}, some)]
    for choice, kept in [*choices, ({"between": levels, "mask": mask}, differ & some)]:
        result = rsa.evaluate(data, models[0], "pearson", cells=rsa.Cells(**choice), **QUICK)
        assert_allclose(result.subjects["score"], pearson(data.values, models.values[0], kept))


def test_a_models_missing_cells_change_no_other_model(rng):
    data, models = make_group(rng, n_conditions=12)
    alone = rsa.evaluate(data, models[0], **QUICK).models
    models.values[1, :20] = np.nan
    together = rsa.evaluate(data, models, **QUICK)
    assert '20 of 66 pairs of conditions for "other"' in together.notes[0]
    assert '"c000 – c001", "c000 – c002"' in together.notes[0]
    columns = ["score", "se", "p_chance", "ceiling_lower"]
    assert_allclose(together.models[columns][:1], alone[columns], rtol=1e-6)
    shared = rsa.evaluate(data, models[:2], "pearson", **QUICK).pairs["difference"][0]
    a, b = (np.mean(pearson(data.values, model, slice(20, None))) for model in models.values[:2])
    assert_allclose(shared, a - b)


def test_a_rectangular_model_is_scored_on_its_block(rng, tmp_path):
    data, _ = make_group(rng)
    block = pd.DataFrame(rng.random((4, 6)), labels(10)[:4], labels(10)[4:])
    block.to_csv(tmp_path / "block.csv")
    scores = rsa.compare(data, rsa.read_rdms(tmp_path / "block.csv"), "pearson")[:, 0]
    assert_allclose(scores, pearson(data.square()[:, :4, 4:].reshape(6, -1), block.values.ravel()))


def test_reinstatement_is_the_same_item_against_the_others(rng):
    codes = np.tile(rng.normal(size=(8, 30)), (2, 1)) + 2 * rng.normal(size=(16, 30))
    phases = {"phase": ["seen"] * 8 + ["recalled"] * 8}
    patterns = rsa.Patterns(codes, labels(8) * 2, np.arange(16) // 8, factors=phases).crossed(
        "phase"
    )
    cells = rsa.Cells(between=patterns.levels("phase"), items=patterns.levels("item"))
    rdms, model = rsa.estimate_rdms(patterns, "correlation"), rng.random(28)
    block, same = 1 - np.corrcoef(codes)[:8, 8:], np.eye(8, dtype=bool)
    scores = rsa.compare(
        rdms, [cells.reinstatement(), rsa.RDMs(model, labels(8))], "pearson", cells=cells
    )
    expected = pearson([block.ravel()], ~same.ravel()) + pearson(
        [block[~same]], squareform(model)[~same]
    )
    assert_allclose(scores[0], expected)


def test_between_runs_leaves_out_the_pairs_of_one_run(rng):
    values, runs = rng.normal(size=(9, 20)), np.arange(9) // 3
    rdms = rsa.estimate_rdms(
        rsa.Patterns(values, labels(9), runs), "correlation", between_runs=True
    )
    assert_allclose(
        rdms.values[0], np.where(pdist(runs[:, None]), pdist(values, "correlation"), np.nan)
    )


def test_a_contrast_over_subjects_is_a_paired_t_test_by_name(rng):
    (a, models), (b, _) = make_group(rng, 12), make_group(rng, 12)
    b.values += 0.5 * a.values
    options = {"n_bootstrap": 20_000, "pairs": [("true", "other")]}
    table = rsa.contrast(a, b[:0:-1], models[:2], "pearson", "subjects", **options)
    first, second = (
        rsa.compare(side[1:], models[:2], "pearson") @ [[1, 0, 1], [0, 1, -1]] for side in (a, b)
    )
    expected = ttest_rel(first, second)
    assert table["model"].tolist() == ["true", "other", "true - other"]
    assert_allclose(table["difference"], (first - second).mean(axis=0))
    assert_allclose(table["difference"] / table["se"], expected.statistic, rtol=0.03)
    assert f'without both sides: "{a.names[0]}"' in table.attrs["notes"][0]


def test_a_contrast_over_time_finds_when_the_levels_differ(rng):
    model, sides = rsa.RDMs(rng.random(28), labels(8)), []
    for weights in ([0, 0, 3, 3, 0], [0] * 5):
        values = np.outer(weights, model.values) + 0.3 * rng.normal(size=(10, 5, 28))
        sides.append({str(s): rsa.RDMs(v, labels(8), range(5)) for s, v in enumerate(values)})
    courses = rsa.contrast_movies(*sides, model).timecourses
    assert (courses["p_fwe"] < 0.05).tolist() == [False, False, True, True, False]


def test_cross_decoding_transfers_only_a_shared_code(rng):
    shared = 2 * rng.normal(size=(4, 30))
    values = np.tile(np.vstack([shared, shared + 3, -shared]), (4, 1))
    factors = {"place": np.tile(np.repeat(list("abc"), 4), 4)}
    patterns = rsa.Patterns(
        values + rng.normal(size=(48, 30)), labels(4) * 12, np.arange(48) // 12, factors=factors
    )
    square = rsa.cross_decode(patterns, "place").pivot(
        index="train", columns="test", values="accuracy"
    )
    assert_allclose(square, [[1, 1, 0], [1, 1, 0], [0, 0, 1]])


def test_noise_that_levels_share_in_a_run_does_not_transfer(rng):
    values = np.repeat(rng.normal(size=(24, 60)), 2, axis=0) + 0.1 * rng.normal(size=(48, 60))
    conditions, factors = np.repeat(labels(4) * 6, 2), {"place": list("ab") * 24}
    patterns = rsa.Patterns(values, conditions, np.arange(48) // 8, factors=factors)
    assert rsa.cross_decode(patterns, "place")["accuracy"].max() < 0.5


def test_categories_are_decoded_on_new_items_by_default(rng):
    patterns = make_patterns(rng, 24, n_channels=100, signal=3)
    arbitrary = dict(zip(labels(24), "uv" * 12, strict=True))
    new, seen = (rsa.decode(patterns, arbitrary, 20, hold_out=how) for how in (None, "runs"))
    assert new.chance == 0.5 and new.accuracy < 0.75 and min(seen.accuracy, seen.chance) > 0.9


def test_connectivity_scores_each_half_against_the_other(rng):
    targets, seeds = ([make_patterns(rng, 8) for _ in range(3)] for _ in range(2))
    result = rsa.connectivity(targets, seeds, comparator="pearson", n_bootstrap=20)
    for score, target, seed in zip(result.subjects["score"], targets, seeds, strict=True):
        pairs = ((target.half(half), seed.half(1 - half)) for half in (0, 1))
        each = [np.corrcoef([rsa.estimate_rdms(p).values[0] for p in pair])[0, 1] for pair in pairs]
        assert_allclose(score, np.mean(each))


@pytest.mark.parametrize("likeness", ["difference", "mean"])
def test_intersubject_rho_is_spearmans_over_pairs_of_subjects(rng, likeness):
    data, _ = make_group(rng, 9)
    trait = pd.DataFrame({"empathy": [*rng.normal(size=8), np.nan]}, data.names)
    table = rsa.intersubject({"V1": data, "few": data[:3]}, trait[::-1], likeness, "pearson", 99)
    first, second = trait["empathy"].to_numpy()[np.array(np.triu_indices(8, 1))]
    alike = first + second if likeness == "mean" else -abs(first - second)
    assert_allclose(table["rho"], spearmanr(alike, 1 - pdist(data.values[:8], "correlation"))[0])
    assert table["n"][0] == 8 and data.names[8] in table.attrs["notes"][1]
    assert table.attrs["notes"][0].startswith("few: No inter-subject RSA")


@pytest.mark.parametrize("comparator", ["whitened_pearson", "spearman", "cosine"])
def test_a_sphere_gives_the_intersubject_rho_of_its_region(rng, comparator):
    subjects = {name: make_patterns(rng, n_channels=8) for name in "abcdefg"}
    subjects["b"] = changed(subjects["b"], slice(None, None, -1))
    trait, mask = (
        pd.Series(rng.normal(size=6), list("fedcba")),
        nib.Nifti1Image(np.ones((2, 2, 2)), np.eye(4)),
    )
    found = rsa.intersubject_searchlight(
        subjects, mask, trait, comparator=comparator, n_permutations=19
    )
    region = {name: rsa.estimate_rdms(patterns) for name, patterns in subjects.items()}
    expected = rsa.intersubject({"all": region}, trait.to_frame(), comparator=comparator)
    assert_allclose(found.maps["effect"].get_fdata(), expected["rho"][0], atol=1e-5)
    assert found.peaks["n"][0] == 6 and '"g"' in found.notes[-1]


def test_a_trait_that_does_not_vary_costs_the_others_nothing(rng):
    data, _ = make_group(rng)
    traits = pd.DataFrame({"flat": 1, "age": rng.normal(size=6)}, data.names)
    table = rsa.intersubject({"V1": data}, traits, n_permutations=19)
    assert table["column"].tolist() == ["age"] and '"flat" needs to vary' in table.attrs["notes"][0]
