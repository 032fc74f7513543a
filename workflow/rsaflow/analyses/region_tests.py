"""What analyses share that give each subject and region one value and its chance level."""

from typing import TYPE_CHECKING

from rsa_core.base import InputError, counted
from rsa_core.base.options import ALPHA, has_repeats
from rsaflow.analyses.declaration import Context

if TYPE_CHECKING:
    import pandas as pd

ACROSS_SUBJECTS = (
    "Means were tested across subjects by one-sided t tests (for one subject, by the "
    "permutations), with Holm's correction over regions."
)


def require_repeats(context: Context) -> None:
    study = context.study
    if study.rdms or not any(has_repeats(runs.values()) for runs in study.shown.values()):
        raise InputError("It needs patterns that repeat across runs. Remove it.")


def group_means(table: "pd.DataFrame", columns: list[str], effect: "pd.Series") -> "pd.DataFrame":
    """Each region's means, with a t test across subjects; for one subject, that subject's test."""
    from rsa_core.inference.significance import correct, p_greater

    effects = effect.groupby(table["roi"], sort=False)
    group, n = table.groupby("roi", sort=False)[[*columns, "p"]].mean(), effects.size()
    group = group.assign(n=n, se=effects.sem())
    p = p_greater(effects.mean().to_numpy(), group["se"].to_numpy(), (n - 1).to_numpy())
    group["p"] = group.pop("p").where(n == 1, p)
    return group.assign(p_corrected=correct(group["p"].to_numpy(), "holm")).reset_index()


def above_chance(group: "pd.DataFrame", what: str, column: str) -> list[str]:
    top = group.loc[group[column].idxmax()]
    return [
        f"{what} is significantly above chance in {(group['p_corrected'] < ALPHA).sum()} of "
        f"{counted(len(group), 'region')}. It is highest in {top['roi']}: {top[column]:.3f}, "
        f"where chance is {top.get('chance', 0):.3f}."
    ]
