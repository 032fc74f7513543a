"""What analyses share that give each subject and region one value and its chance level."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from rsa_core.base import InputError, counted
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


def above_chance(group: pd.DataFrame, what: str, column: str) -> list[str]:
    top = group.loc[group[column].idxmax()]
    return [
        f"{what} is significantly above chance in {(group['p_corrected'] < ALPHA).sum()} of "
        f"{counted(len(group), 'region')}. It is highest in {top['roi']}: {top[column]:.3f}, "
        f"where chance is {top.get('chance', 0):.3f}."
    ]
