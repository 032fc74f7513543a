"""What analyses share that give each subject and region one value and its chance level."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from rsa_core.base import InputError, counted, listing
from rsa_core.base.options import ALPHA, has_repeats
from rsaflow.analyses.declaration import Context
from rsaflow.config.analysis import Combined

if TYPE_CHECKING:
    import pandas as pd


def across_subjects(correction: str, over: str = "regions") -> str:
    method = "Bonferroni" if correction == "bonferroni" else "Holm"
    return (
        "Means were tested across subjects by one-sided t tests (for one subject, by the "
        f"permutations), with {method}'s correction over {over}."
    )


def require_repeats(context: Context) -> None:
    study, folds = context.study, context.settings.folds
    if study.rdms or not any(has_repeats(study.folds(s, folds)) for s in study.subjects):
        raise InputError(f"It needs patterns that repeat across {folds}. Remove it.")


def not_controlled(context: Context, what: str) -> list[str]:
    """The note for an analysis of patterns, where that of the RDMs partials out some models."""
    controls = context.settings.control_for
    return [f"{what} do not partial out {listing(controls)}."] if controls else []


def with_means(table: pd.DataFrame, combine: Combined, keys: Sequence[str] = ()) -> pd.DataFrame:
    """With each subject's mean over the parts of each combined region. Those have no own `p`."""
    import pandas as pd

    tables = [table]
    for name, parts in combine.items():
        theirs = table[table["roi"].isin(parts)].drop(columns=["roi", "p"], errors="ignore")
        tables.append(
            theirs.groupby(["subject", *keys], sort=False, as_index=False).mean().assign(roi=name)
        )
    return pd.concat(tables, ignore_index=True)


def group_means(
    table: pd.DataFrame,
    columns: list[str],
    effect: pd.Series,
    correction: str,
    keys: Sequence[str] = (),
) -> pd.DataFrame:
    """Each region's means, with a t test across subjects; for one subject, that subject's test."""
    from rsa_core.inference.results import with_corrections
    from rsa_core.inference.significance import p_greater

    groups = [table[key] for key in ("roi", *keys)]
    effects = effect.groupby(groups, sort=False)
    group, n = table[[*columns, "p"]].groupby(groups, sort=False).mean(), effects.count()
    group = group.assign(n=n, se=effects.sem())
    p = p_greater(effects.mean().to_numpy(), group["se"].to_numpy(), (n - 1).to_numpy())
    group["p"] = group.pop("p").where(n == 1, p)
    return with_corrections(group.reset_index(), correction, "holm")


def at_most(sentences: list[str], n: int = 8) -> list[str]:
    rest = len(sentences) - n
    return [*sentences[:n], f"The table has {rest} more."] if rest > 1 else sentences


def estimate_panels(
    columns: list[tuple[pd.DataFrame, str, str, str]], worth: pd.Series, why: str
) -> tuple[Any, dict[str, list[Any]], str]:
    """Bars for each region, in a panel for each of `columns`: a table, the column of the bars'
    lengths, that of their names, and the axis's label.

    Returns the figure, each shown region's Axes, and what the caption must say of the others.
    """
    from rsa_core.figures.designs import plot_estimates
    from rsa_core.figures.layout import panels
    from rsa_core.figures.style import wrapped
    from rsaflow.store.figure_files import shown

    regions, rest = shown(worth.index.tolist(), worth, "regions", why)
    n, n_bars = len(columns), max(table.groupby("roi").size().max() for table, *_ in columns)
    across = max(2, n)
    figure, axes = panels(n * len(regions), across, 3.2, min(8, 1.1 + 0.22 * n_bars))
    for i, (table, length, by, label) in enumerate(columns):
        for roi, ax in zip(regions, axes[i::n], strict=True):
            if len(rows := table[table["roi"] == roi]):
                plot_estimates(rows, length, ax, by=by)
            ax.set(xlabel=label, title=wrapped(roi))
    return figure, {roi: axes[n * i : n * (i + 1)] for i, roi in enumerate(regions)}, rest


def share_scales(by_region: dict[str, list[Any]]) -> None:
    from rsa_core.figures.layout import share_scale

    for column in zip(*by_region.values(), strict=True):
        share_scale(column, "x")


def best_models(group: pd.DataFrame, pairs: pd.DataFrame, column: str, what: str) -> list[str]:
    """For each region with a significant model, the best one and those that it beats."""
    sentences = []
    for roi, rows in group[group["p_corrected"] < ALPHA].groupby("roi", sort=False):
        top = rows.loc[rows[column].idxmax()]
        clear = pairs[(pairs["roi"] == roi) & (pairs["p_corrected"] < ALPHA)]
        beaten = [*clear["model_b"][clear["model_a"] == top["model"]]]
        beaten += [*clear["model_a"][clear["model_b"] == top["model"]]]
        sentences.append(
            f'In {roi}, {what} "{top["model"]}": {top[column]:#.3g} ± {top["se"]:#.2g} (s.e.), '
            f"corrected p = {top['p_corrected']:.2g}."
            + (f" It is significantly better than {listing(beaten)}." if beaten else "")
        )
    return at_most(sentences)


def above_chance(group: pd.DataFrame, what: str, column: str) -> list[str]:
    top = group.loc[group[column].idxmax()]
    return [
        f"{what} is significantly above chance in {(group['p_corrected'] < ALPHA).sum()} of "
        f"{counted(len(group), 'region')}. It is highest in {top['roi']}: {top[column]:.3f}, "
        f"where chance is {top.get('chance', 0):.3f}."
    ]
