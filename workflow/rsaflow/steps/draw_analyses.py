"""The tables of one of the analyses around RSA, to its figure."""

from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from rsa_core.figures import analyses as plots
from rsa_core.figures.layout import panels
from rsa_core.figures.style import styled, wrapped
from rsaflow.store.figure_files import FigureFiles
from rsa_core.io.files import read_json, sidecar_of
from rsaflow.store.results import read_result

Tables = dict[str, pd.DataFrame]


@styled()
def run(tables: dict[str, Path], files: FigureFiles) -> None:
    (name,), info = files.paths, read_json(sidecar_of(next(iter(tables.values()))))["Settings"]
    files.write(name, *FIGURES[name]({k: read_result(path) for k, path in tables.items()}, info))


def _splithalf(tables: Tables, info: Any) -> tuple[Figure, str]:
    figure, (ax,) = panels(1, 1, 6.5, min(10, 1.2 + 0.25 * len(tables["splithalfgroup"])))
    plots.plot_by_region(tables["splithalf"], "difference", ax)
    return figure, "Pattern correlations between odd and even runs: within less between conditions."


def _decoding(tables: Tables, info: Any) -> tuple[Figure, str]:
    group = tables["decodinggroup"]
    best = group["roi"][group["accuracy"].idxmax()]
    figure, axes = panels(2, 2, 5.8, min(10, max(4.2, 0.2 * len(group))))
    plots.plot_by_region(tables["decoding"], "accuracy", axes[0])
    own = tables["confusion"][tables["confusion"]["roi"] == best]
    shares = own.pivot(index="true", columns="predicted", values="share")
    plots.plot_matrix(
        shares.loc[own["true"].unique(), own["true"].unique()], axes[1], label="Share"
    )
    axes[1].set_title(wrapped(best))
    return figure, "Decoding accuracy, and the confusions in the region where it is highest."


def _betweenregions(tables: Tables, info: Any) -> tuple[Figure, str]:
    figure, axes = panels(2, 2, 5.8, 5)
    plots.plot_matrix(plots.similarities(tables["betweenregions"]), axes[0], label="Similarity")
    plots.plot_region_space(tables["betweenregions"], axes[1])
    caption = (
        f"How alike the RDMs are between odd and even {info['across']}, as a matrix and in a plane."
    )
    return figure, f"{caption} The diagonal is each region's reliability."


def _identification(tables: Tables, info: Any) -> tuple[Figure, str]:
    figure, axes = panels(2, 2, 4.4, 3.8)
    for (name, own), ax in zip(
        tables["thresholds"].groupby("transform", sort=False), axes, strict=True
    ):
        grid = own.round({"lower": 3, "upper": 3}).pivot(
            index="upper", columns="lower", values="accuracy"
        )
        plots.plot_matrix(grid[::-1], ax, label="Accuracy").set_title(name)
    caption = (
        "How often a held-out subject's RDM reveals its region, by the quantiles of the thresholds."
    )
    return figure, f"{caption} The plain RDM is at the top left of the first panel."


def _covariates(tables: Tables, info: Any) -> tuple[Figure, str]:
    tests, terms = tables["covariates"].dropna(subset="t"), info["terms"]
    best = tests.loc[tests["t"].abs().groupby(tests["term"], sort=False).idxmax()][:12]
    figure, axes = panels(max(len(best), 1), 3, 3.6, 3.2)
    design = pd.DataFrame(info["design"], info["subjects"], terms)
    for row, ax in zip(best.itertuples(), axes, strict=False):
        own = (
            tables["measures"]
            .set_index(["roi", "measure"])
            .sort_index()
            .loc[[(row.roi, row.measure)]]
        )
        values = own.set_index("subject")["value"].rename(row.measure)
        plots.plot_covariate(values, design[row.term], ax).set_title(wrapped(row.roi))
    return (
        figure,
        "For each term, the region and measure with the largest t. Scores are less chance.",
    )


def _power(tables: Tables, info: Any) -> tuple[Figure, str]:
    levels = tables["power"]["noise"].unique()
    figure, axes = panels(len(levels), 3, 4.4, 3)
    for noise, ax in zip(levels, axes, strict=True):
        plots.plot_power(tables["power"], ax, noise=noise)
    return figure, (
        "Simulated studies in which the true model scores highest (dotted), and is also "
        "significantly above chance and all other models (solid)."
    )


FIGURES = {
    "splithalf": _splithalf,
    "decoding": _decoding,
    "betweenregions": _betweenregions,
    "identification": _identification,
    "covariates": _covariates,
    "power": _power,
}
