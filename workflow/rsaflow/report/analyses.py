"""The findings and methods of the analyses around RSA, each from its main table and settings."""

from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd

from rsa_core.base.errors import counted, listing
from rsa_core.base.options import ALPHA, ENOUGH_POWER

ACROSS_SUBJECTS = (
    "Means were tested across subjects by one-sided t tests (for one subject, by the "
    "permutations), with Holm's correction over regions."
)


def method(name: str, used: Mapping[str, Any], cite: Callable[[str], str]) -> str:
    if name == "splithalfgroup":
        return (
            "We correlated the conditions' patterns between odd and even runs, after removing each "
            "half's mean pattern, and took the mean within conditions less that between them"
            f"{cite('Haxby2001')}. {ACROSS_SUBJECTS}"
        )
    if name == "decodinggroup":
        return (
            f"We decoded {used['decoded']} by linear discriminant analysis with a shrunk covariance"
            f"{cite('Schaefer2005')}, leaving out one run at a time. Accuracy is the mean over "
            f"classes, and chance its mean over {used['n_permutations']:,} permutations. "
            + ACROSS_SUBJECTS
        )
    if name == "betweenregions":
        return (
            f"We compared the regions' RDMs between odd and even {used['across']}, and tested each "
            f"pair by {used['n_permutations']:,} permutations of the conditions, controlling the "
            "false discovery rate."
        )
    if name == "identification":
        return (
            "We assigned each subject's RDMs to the region whose mean over the other subjects was "
            f"nearest, for geo-topological and geodesic matrices{cite('Lin2024')} with thresholds "
            f"in {used['steps']} steps. Each subject was scored under the thresholds that were "
            f"best without them, and compared with the plain RDM by {used['n_bootstrap']:,} "
            "bootstrap samples."
        )
    if name == "covariates":
        return (
            f"We regressed each subject's results on {listing(used['terms'], 30)} together, and "
            f"tested each term by {used['n_permutations']:,} permutations of the other terms' "
            "residuals, with heteroscedasticity-consistent t values and family-wise correction by "
            "their maximum."
        )
    return (
        f"To estimate power, we simulated {used['studies']:,} studies for each number of subjects "
        f"and conditions and each level of noise, with {used['channels']} channels and "
        f"{used['runs']} runs."
    )


def findings(name: str, table: pd.DataFrame) -> list[str]:
    if name == "power":
        enough = table[table["significant"] >= ENOUGH_POWER]
        return [
            f"{len(enough)} of {len(table)} simulated designs single out the true model in "
            f"{ENOUGH_POWER:.0%} of studies or more."
        ]
    clear = table[table["p_corrected"] < ALPHA]
    if name in ("splithalfgroup", "decodinggroup"):
        what, column = (
            ("Decoding", "accuracy")
            if "accuracy" in table
            else ("The split-half difference", "difference")
        )
        top = table.loc[table[column].idxmax()]
        return [
            f"{what} is significantly above chance in {len(clear)} of "
            f"{counted(len(table), 'region')}. It is highest in {top['roi']}: {top[column]:.3f}, "
            f"where chance is {top.get('chance', 0):.3f}."
        ]
    if name == "betweenregions":
        pairs = table[
            (table["roi_a"] != table["roi_b"]) & ~table["roi_b"].str.startswith("Model: ")
        ]
        text = (
            f"{(pairs['p_corrected'] < ALPHA).sum()} of {counted(len(pairs), 'pair')} of regions "
            "have significantly alike RDMs."
        )
        best = pairs.dropna(subset="similarity").nlargest(1, "similarity").itertuples()
        return [
            text
            + "".join(
                f" Most alike are {p.roi_a} and {p.roi_b} ({p.similarity:.3f})." for p in best
            )
        ]
    if name == "identification":
        plain = table.iloc[0]
        better = listing(clear["transform"][clear["difference"] > 0]) or "Neither transform"
        return [
            f"A held-out subject's plain RDM reveals its region in {plain['accuracy']:.0%} of "
            f"cases (chance {plain['chance']:.0%}, p = {plain['p_chance']:.2g}). {better} does "
            "significantly better."
        ]
    effects = [
        f'"{r.measure}" in {r.roi} depends on {r.term} ({r.estimate:+.3g}).'
        for r in clear.itertuples()
    ]
    return effects[:8] + [f"So do {len(effects) - 8} more."] * (len(effects) > 8) or [
        "No covariate has a significant effect in any region."
    ]
