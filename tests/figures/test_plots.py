"""What figures show equals the tables, and no text is covered or cut."""

from itertools import combinations, product

import matplotlib
import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex
from matplotlib.text import Text
from numpy.testing import assert_allclose
from scipy.spatial.distance import pdist, squareform

import rsa_core as rsa
from rsa_core import figures
from rsa_core.figures.arrangements import mds
from rsa_core.figures.layout import fit, panels
from rsa_core.figures.model_map import arrange
from rsa_core.io.tables import write_table
from rsaflow.store.figure_files import FigureFiles
from tests.samples import labels
from tests.surfaces import ball, gifti, mesh_image
from tests.workflow.running import run_here, table

matplotlib.use("agg")
ODD = ["<b>", "a$b$", "50%_&"]


@pytest.fixture(scope="module")
def evaluated():
    rng = np.random.default_rng(1)
    a, b, c = rng.normal(size=(3, 24, 3))
    features = {"near": a + 0.5 * c, "other": b, "true": a, "twin": b + 0.2 * c}
    models = [rsa.feature_model(f, labels(24), name) for name, f in features.items()]
    data = rsa.RDMs(models[2].values + 4 * rng.normal(size=(12, 276)), labels(24))
    return rsa.evaluate(data, models, n_bootstrap=200), models


def drawn(ax, label):
    (artist,) = [a for a in ax.get_children() if a.get_label() == label]
    return np.array(artist.get_xydata() if hasattr(artist, "get_xydata") else artist.get_offsets())


def test_marks_follow_the_tables(evaluated):
    result, _ = evaluated
    ax, table = figures.plot_comparison(result), result.models.set_index("model")
    names = [tick.get_text().split()[0] for tick in ax.get_yticklabels()]
    assert_allclose([bar.get_width() for bar in ax.containers[0]], table["score"][names])
    for label, column in (("Above chance", "p_chance"), ("Below the ceiling", "p_ceiling")):
        marked = {names[int(row)] for row in drawn(ax, label)[:, 1]}
        assert marked == set(table.index[table[f"{column}_corrected"] < 0.05]) != set(names)
        assert marked
    squares = drawn(figures.plot_pairs(result), "Row beats column").astype(int)
    clear = result.pairs.query("p_corrected < 0.05")
    wins = {(p.model_a, p.model_b)[:: int(np.sign(p.difference))] for p in clear.itertuples()}
    assert {(names[row], names[column]) for column, row in squares} == wins and 0 < len(wins) < 6


def test_the_model_map_has_exact_radii_and_the_best_on_top(evaluated):
    result, models = evaluated
    ax, table = figures.plot_model_map(result, models), result.models.sort_values("score")[::-1]
    places = dict(zip(table["model"], drawn(ax, "Models"), strict=True))
    assert_allclose([1 - p @ p / 2 for p in places.values()], table["score"])
    assert places["true"][0] == 0 < places["true"][1]
    assert np.argmin(pdist(list(places.values()))) == 5  # the two last are alike
    ring = ax.patches[0]
    assert_allclose(
        1 - np.array([ring.r, ring.r - ring.width]) ** 2 / 2,
        table.iloc[0][["ceiling_lower", "ceiling_upper"]].astype(float),
    )


def test_what_lies_in_a_plane_is_drawn_true(rng):
    points = np.vstack([[0, 0.5], rng.normal(size=(5, 2))])
    distances = squareform(pdist(points))
    assert_allclose(pdist(mds(distances)), pdist(points), atol=1e-6)
    assert_allclose(pdist(arrange(np.hypot(*points.T), distances)), pdist(points), atol=0.06)


def test_the_heat_map_and_the_rdm_show_their_values(evaluated):
    result, models = evaluated
    both = rsa.Evaluation.combine({"x": result, "y": result})
    ax = figures.plot_regions(both)
    assert_allclose(ax.images[0].get_array().ravel(), both.models["score"])
    assert len(drawn(ax, "Above chance")) == (both.models["p_chance_corrected"] < 0.05).sum()
    categories = {label: "ab"[i % 2] for i, label in enumerate(labels(24))}
    image = figures.plot_rdm(models[0], categories=categories).images[0].get_array()
    assert_allclose(image[0, 1:12], models[0].square()[0, 0, 2::2])
    ranks = figures.plot_rdm(models[0], ranked=True).images[0].get_array()
    assert_allclose(np.sort(squareform(ranks.filled(0))), 100 * (np.arange(276) + 0.5) / 276)


def test_bars_span_the_significant_times(rng, evaluated):
    model = evaluated[1][2]
    signal = np.outer(np.isin(range(12), [3, 4, 5]), model.values)
    movies = [
        rsa.RDMs(signal + rng.normal(size=signal.shape), labels(24), range(12)) for _ in range(8)
    ]
    ax = figures.plot_timecourses(rsa.evaluate_movies(movies, model))
    (bar,) = [c for c in ax.collections if c.get_gid()]
    assert [segment[:, 0].tolist() for segment in bar.get_segments()] == [[2.5, 5.5]]


@pytest.mark.parametrize("flip", [1, -1])
def test_the_right_is_on_the_right(flip):
    values = np.zeros((9, 9, 9))
    values[7, 4, 4] = 1
    image = nib.Nifti1Image(values, nib.affines.from_matvec(2 * np.eye(3), [-8, -8, -8]))
    ax = figures.plot_map(image.as_reoriented([[0, flip], [1, 1], [2, 1]]))
    assert [tick.get_text() for tick in ax.get_xticklabels()] == ["x = 6", "y = 0", "z = 0"]
    red = np.ptp(ax.images[0].get_array(), axis=2) > 50
    assert np.flatnonzero(red.any(axis=0))[-1] > ax.get_xticks()[2] + 80


def test_a_surface_shows_the_side_that_it_names():
    mesh = ball()
    outer = mesh.points[:, 0] < mesh.points[:, 0].mean() - 0.3 * mesh.points[:, 0].std()
    ax = figures.plot_atlas({1: 1.0}, gifti(outer, "L"), surfaces=mesh_image(mesh, "L"))
    assert [tick.get_text() for tick in ax.get_xticklabels()] == ["L lateral", "L medial"]
    lateral, medial = np.array_split(np.ptp(ax.images[0].get_array(), axis=2) > 50, 2, axis=1)
    assert lateral.mean() > 0.4 and medial.mean() < 0.02


def faults(figure):
    """Texts that leave the figure, cover each other, or are under 6 points."""
    texts, draw = [], Text.draw
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Text, "draw", lambda text, r: (texts.append(text), draw(text, r)))
        figure.draw_without_rendering()
    boxes = [
        (t.get_text(), t.get_window_extent().padded(-1.2))
        for t in dict.fromkeys(texts)
        if t.get_visible() and t.get_text()
    ]
    cut = [text for text, box in boxes if figure.bbox.count_contains(box.corners()) < 4]
    cut += [t.get_text() for t in texts if t.get_text() and t.get_fontsize() < 6]
    return cut + [(a, b) for (a, one), (b, two) in combinations(boxes, 2) if one.overlaps(two)]


def test_a_covered_text_would_be_noticed():
    figure, (ax,) = panels(1, 1, 3, 3)
    ax.set_title("title")
    assert "title" in faults(figure)
    fit(figure)
    assert not faults(figure)
    ax.text(0.5, 0.5, "one"), ax.text(0.52, 0.5, "two")
    assert faults(figure) == [("one", "two")]


@pytest.mark.parametrize(
    ("n_models", "k", "n_parcels"), [(2, 4, 400), (30, 500, 1), (5, 30, 2), (9, 90, 18)]
)
@pytest.mark.slow
def test_no_text_is_covered_or_cut(rng, tmp_path, monkeypatch, n_models, k, n_parcels):
    names = [*ODD, *(f"A rather long name of a model, layer {i}" for i in range(30))][:n_models]
    conditions = [*ODD, *(f"stimuli/a very long condition label {i}.jpg" for i in range(k - 3))]
    features = rng.normal(size=(n_models, k, 3))
    for i, own in enumerate(features):
        pd.DataFrame(own + features[0], conditions).add_prefix("f").to_csv(tmp_path / f"{i}.csv")
    groups = {"condition": conditions, "group": [f"a long category {i % 20}" for i in range(k)]}
    pd.DataFrame(groups).to_csv(tmp_path / "groups.csv", index=False)
    parcels = {
        "index": range(1, 401),
        "name": [f"7Networks_LH_DorsAttn_PrecentralVentral_{i}" for i in range(400)],
    }
    pd.DataFrame(parcels)[:n_parcels].to_csv(tmp_path / "atlas.csv", index=False)
    shape, rows = (n_parcels, 3, 2), []
    nib.Nifti1Image(1.0 + np.indices(shape)[0], np.eye(4)).to_filename(tmp_path / "atlas.nii")
    for subject in range(2):
        values = np.tile(rng.normal(size=(*shape, 3)) @ features[0].T, 2) + rng.normal(
            size=(*shape, 2 * k)
        )
        nib.Nifti1Image(values, np.eye(4)).to_filename(tmp_path / f"{subject}.nii")
        rows += [(subject, i // k, conditions[i % k], f"{subject}.nii", i) for i in range(2 * k)]
    pd.DataFrame(rows, columns=["subject", "run", "condition", "path", "index"]).to_csv(
        tmp_path / "p.csv", index=False
    )
    models = {name: {"features": f"{i}.csv"} for i, name in enumerate(names)}
    config = {"data": {"patterns": "p.csv"}, "figures": {"categories": "groups.csv"}}
    config["models"] = models | ({"mix": {"weighted": names}} if k == 30 else {})
    config |= {"rois": {"atlas": {"atlas": "atlas.nii", "labels": "atlas.csv"}}}
    found, write = {}, FigureFiles.write

    def checked(files, name, figure, caption):
        write(files, name, figure, caption)
        found[name] = faults(figure)
        assert figure.get_figwidth() * 25.4 < 180.1

    monkeypatch.setattr(FigureFiles, "write", checked)
    run_here(tmp_path, config | {"analyses": {"main": {"n_bootstrap": 5}}}, figures=True)
    assert len(found) >= 9 and not any(found.values()), found
    svg = (tmp_path / "results/figures/desc-main_models.svg").read_text()
    assert ">&lt;b&gt; (" in svg and ">a$b$ (" in svg


def kept_figures(monkeypatch):
    """Gets each figure that a run writes, by name."""
    found, write = {}, FigureFiles.write

    def kept(files, name, figure, caption):
        write(files, name, figure, caption)
        found[name] = figure

    monkeypatch.setattr(FigureFiles, "write", kept)
    return found


@pytest.mark.slow
def test_the_chosen_order_colours_names_and_width_hold_everywhere(rng, tmp_path, monkeypatch):
    features = dict(zip("abc", rng.normal(size=(3, 8, 3)), strict=True))
    for name, x in features.items():
        pd.DataFrame(x, labels(8)).add_prefix("f").to_csv(tmp_path / f"{name}.csv")
    rows = list(product(range(4), ("V1", "IT")))
    for subject, roi in rows:
        np.save(tmp_path / f"{subject}{roi}.npy", pdist(features["b"]) + rng.random(28))
    sheet = [(subject, roi, f"{subject}{roi}.npy") for subject, roi in rows]
    write_table(tmp_path / "rdms.tsv", ["subject", "roi", "path"], sheet)
    chosen = {"order": ["c", "a", "V1"], "colours": {"a": "Teal"}, "width_mm": 85}
    chosen["names"] = {"c": "Colour", "IT": "Inferior temporal"}
    config = {"data": {"rdms": "rdms.tsv", "order": labels(8)}, "figures": chosen}
    config["models"] = {name: {"features": f"{name}.csv"} for name in features}
    config["analyses"] = {"main": {"n_bootstrap": 20, "n_permutations": 20, "regression": {}}}
    found = kept_figures(monkeypatch)
    run_here(tmp_path, config, figures=True)
    assert all(
        figure.get_figwidth() * 25.4 < 85.1 and not faults(figure) for figure in found.values()
    )
    first, second = found["models"].axes[::2]
    assert [first.get_title(), second.get_title()] == ["V1", "Inferior temporal"]
    assert first.get_xlim() == second.get_xlim()
    assert first.get_xlabel() == "Whitened Pearson correlation"
    for ax in (first, second, found["regression"].axes[0]):
        assert [tick.get_text().split()[0] for tick in ax.get_yticklabels()] == ["Colour", "a", "b"]
        colours = [to_hex(bar.get_facecolor()) for bar in ax.containers[0]]
        assert colours == ["#009e73", "#008080", "#d55e00"]
    for wrong, cause in (
        ({"order": ["V2"]}, 'no model or region "V2"'),
        ({"colours": {"a": "bleu"}}, '"bleu" is no colour'),
        ({"names": {"d": "D"}}, '"d"'),
    ):
        with pytest.raises(rsa.InputError, match=cause):
            run_here(tmp_path, config | {"figures": wrong})


@pytest.mark.slow
def test_a_pair_that_was_asked_for_is_drawn_over_time(rng, tmp_path, monkeypatch):
    models = dict(zip("ab", rng.normal(size=(2, 8, 3)), strict=True))
    for name, x in models.items():
        pd.DataFrame(x, labels(8)).add_prefix("f").to_csv(tmp_path / f"{name}.csv")
    for subject in range(4):
        np.save(tmp_path / f"{subject}.npy", pdist(models["a"]) + rng.random((5, 28)))
    write_table(tmp_path / "rdms.tsv", ["subject", "path"], [(s, f"{s}.npy") for s in range(4)])
    config = {"data": {"rdms": "rdms.tsv", "order": labels(8), "times": {"step_s": 0.1}}}
    config["models"] = {name: {"features": f"{name}.csv"} for name in models}
    config["analyses"] = {"main": {"pairs": [["a", "b"]], "n_bootstrap": 20, "n_permutations": 20}}
    found = kept_figures(monkeypatch)
    run_here(tmp_path, config, figures=True)
    scores = table(tmp_path, "timecourses").pivot(index="time", columns="model", values="score")
    assert_allclose(drawn(found["pairs"].axes[0], " a − b")[:, 1], scores["a"] - scores["b"])
