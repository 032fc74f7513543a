"""The methods section, from the sidecars of what ran."""

import re
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from rsa_core.base.errors import listing
from rsa_core.base.options import POPULATIONS

ESTIMATORS = {
    "crossnobis": "crossnobis (cross-validated squared Mahalanobis) distances",
    "mahalanobis": "squared Mahalanobis distances between condition means",
    "euclidean": "squared Euclidean distances between condition means",
    "correlation": "correlation distances (1 − Pearson's r) between condition means",
    "ldt": "linear discriminant t values",
    "poisson": "symmetrised Poisson divergences between mean rates",
    "crosspoisson": "cross-validated symmetrised Poisson divergences",
}
NOISES = {
    "diagonal": ("each channel's noise variance", None),
    "shrinkage": ("the noise covariance, shrunk towards its diagonal", "Schaefer2005"),
    "ledoit_wolf": (
        "the noise covariance, shrunk towards a multiple of the identity",
        "Ledoit2004",
    ),
}
COMPARATORS = {
    "whitened_pearson": "the whitened Pearson correlation",
    "whitened_cosine": "the whitened cosine similarity",
    "pearson": "Pearson's correlation",
    "cosine": "the cosine similarity",
    "rho_a": "Spearman's ρ under random tie-breaking (ρ_a)",
    "spearman": "Spearman's ρ",
    "tau_a": "Kendall's τ_a",
    "tau_b": "Kendall's τ_b",
    "bures": "the Bures similarity",
}
TRIALS = {
    "pooled": "a regressor for each condition",
    "lsa": "a regressor for each trial (least squares all)",
    "lss": "a model for each trial (least squares separate)",
}


class Used:
    """The settings of some sidecars. Where they differ, a setting has several values."""

    def __init__(self, sidecars: Iterable[Mapping[str, Any]]) -> None:
        self.settings = list(sidecars)

    def __getitem__(self, key: str) -> list[Any]:
        found = {repr(own[key]): own[key] for own in self.settings if own.get(key) is not None}
        return list(found.values())

    def text(self, key: str, words: Mapping[Any, str] | None = None) -> str:
        own = (
            words[v] if words else f"{v:,g}" if isinstance(v, int | float) else v for v in self[key]
        )
        return " or ".join(sorted(map(str, own)))


class Methods:
    """Paragraphs, and the works that they cite."""

    def __init__(self) -> None:
        self.paragraphs: list[str] = []
        self.cited: set[str] = set()

    def cite(self, key: str | None) -> str:
        if key is None:
            return ""
        self.cited.add(key)
        names = re.findall(r"(?:author = \{| and )([^\s,}]+)", _entries()[key].split("\n")[1])
        authors = (
            " and ".join(names)
            if len(names) < 3 and "others" not in names
            else f"{names[0]} et al."
        )
        return f" ({authors}, {key[-4:]})"

    def add(self, *sentences: str) -> None:
        self.paragraphs.append(" ".join(filter(None, sentences)))

    def software(self, study: str, versions: Used) -> None:
        names = [name for name in versions.settings[0] if name not in ("rsaflow", "snakemake")]
        self.add(
            f"We used representational similarity analysis{self.cite('Kriegeskorte2008')}, run by "
            f"rsaflow {versions.text('rsaflow')} under Snakemake {versions.text('snakemake')}"
            f"{self.cite('Moelder2021')}, with "
            f"{', '.join(f'{name} {versions.text(name)}' for name in names)}.",
            study,
        )

    def glm(self, used: Used) -> None:
        (trials,), (confounds,) = used["trials"], used["confounds"]
        drift = [f"discrete cosines for periods above {used.text('high_pass_s')} s"]
        others = drift * bool(used["high_pass_s"]) + ["fMRIPrep's cosines"] * any(used["own_drift"])
        others += [f"the confounds {listing(confounds, 30)}"] * bool(confounds)
        noise = {
            "ar1": "generalised least squares under AR(1) noise",
            "ols": "ordinary least squares",
        }
        self.add(
            f"Each run was fitted by {used.text('noise', noise)}, with {TRIALS[trials]}"
            f"{self.cite(None if trials == 'pooled' else 'Mumford2012')}, convolved with the "
            f"{used.text('hrf', {'spm': 'SPM', 'glover': 'Glover'})} haemodynamic response.",
            f"The other regressors were {', '.join(others)}{' and ' * bool(others)}a constant.",
            f"The repetition time was {used.text('t_r')} s." * bool(used["t_r"]),
            f"The first volume was taken to be at {used.text('start_time')} s.",
            "Volumes marked as non-steady-state were left out." * any(used["non_steady"]),
            f"Volumes with a framewise displacement above {used.text('censor_fd_mm')} mm were left "
            "out." * bool(used["censor_fd_mm"]),
        )

    def analysis(self, name: str, used: Used, models: list[str]) -> None:
        regions = Used(own for each in used["regions"] for own in each.values())
        self.add(
            f'In the analysis "{name}", {self._distances(used)}', self._comparison(used, models)
        )
        if regions["generalize"]:
            self._bootstrap(used, regions)
        if used["radius_mm"] or used["window_s"]:
            self._maps(used, bool(used["sign_flips"]) or max(regions["subjects"], default=0) > 1)

    def markdown(self) -> str:
        body = [
            re.sub(r"[\\`*_<>\[\]$&|~#@]", r"\\\g<0>", " ".join(p.split())) for p in self.paragraphs
        ]
        return "\n\n".join(
            ["# Methods", *body, "## References", f"```bibtex\n{self.bibtex()}```\n"]
        )

    def bibtex(self) -> str:
        return "\n\n".join(_entries()[key] for key in sorted(self.cited)) + "\n"

    def _distances(self, used: Used) -> str:
        if not used["estimator"] and used["classes"]:
            return "patterns were classified."
        if not used["estimator"]:
            averaged = max(used["sessions"], default=1) > 1
            return f"the RDMs were given{', and averaged over sessions' * averaged}."
        (estimator,) = used["estimator"]
        source = {"crossnobis": "Walther2016", "ldt": "Nili2014"}.get(estimator)
        text = f"RDMs held {ESTIMATORS[estimator]}{self.cite(source)}"
        text += f", cross-validated across {used.text('folds')}." if used["folds"] else "."
        for noise in set(used["noise"]) - {"none"}:
            text += (
                f" Patterns were normalised by {NOISES[noise][0]}{self.cite(NOISES[noise][1])}, "
                f"estimated from the {used.text('noise_from')}."
            )
        if "none" in used["noise"]:
            some = " of some subjects" * (len(used["noise"]) > 1)
            text += f" Patterns{some} were not normalised by their noise."
        return text

    def _comparison(self, used: Used, models: list[str]) -> str:
        if not used["comparator"]:
            return ""
        (comparator,) = used["comparator"]
        source = "Diedrichsen2021" if comparator.startswith("whitened") else None
        text = (
            f"They were compared with the models {listing(models, 30)} by {COMPARATORS[comparator]}"
        )
        text += self.cite(source) + ", under a given covariance of conditions" * bool(
            used["sigma_k"]
        )
        text += "."
        for transform in used["transform"]:
            if isinstance(transform, dict):
                transform = "{name} (quantiles {lower:g} and {upper:g})".format(**transform)
                transform += self.cite("Lin2024")
            text += f" Data and models first got the transform {transform}."
        for controls in used["control_for"]:
            text += f" {listing(controls)} was partialled out of both."
        return text

    def _bootstrap(self, used: Used, regions: Used) -> None:
        factors = {
            "both": "subjects and conditions",
            "subjects": "subjects",
            "conditions": "conditions",
        }
        correction = {
            "holm_fdr": "by Holm's method over models and by the false discovery rate over pairs",
            "bonferroni": "by Bonferroni's method",
        }
        tests = {
            "permutation": (
                f"a test with up to {used.text('n_permutations')} permutations of the conditions"
            ),
            "signed_rank": "Wilcoxon's signed-rank test over subjects",
        }
        further = " and ".join(tests[name] for names in used["tests"] for name in names)
        self.add(
            "Models with parameters were fitted and scored on separate data, in "
            f"{regions.text('condition_folds')} folds of conditions and "
            f"{regions.text('subject_folds')} of subjects; the other models were scored in the "
            "same folds." * bool(regions["condition_folds"]),
            f"Standard errors came from {used.text('n_bootstrap')} bootstrap samples of "
            f"{regions.text('generalize', factors)}{self.cite('Schuett2023')}, with the seed "
            f"{used['seed'][0]}, so the tests generalise to "
            f"{regions.text('generalize', POPULATIONS)}.",
            "With t tests, we compared each model with chance (its mean score under relabelling of "
            "the conditions; one-sided) and with each other model (two-sided).",
            "We also tested it against the lower bound of the noise ceiling"
            f"{self.cite('Nili2014')}, one-sided."
            if max(regions["subjects"]) > 1
            else "",
            f"We also ran {further}." * bool(further),
            f"p values were corrected {used.text('correction', correction)}, across all regions.",
        )

    def _maps(self, used: Used, tested: bool) -> None:
        if used["radius_mm"]:
            tasks = {"comparator": "scored the models", "classes": "decoded the classes"}
            does = " and ".join(task for key, task in tasks.items() if used[key])
            place = (
                f"A searchlight{self.cite('Kriegeskorte2006')} with a radius of "
                f"{used.text('radius_mm')} mm {does} around each place in the mask."
            )
        else:
            place = (
                f"Models were scored at each time point, in a window of {used.text('window_s')} s."
            )
        if used["permutations"]:
            place += (
                f" Covariates were tested on its maps by {used.text('permutations')} permutations."
            )
        flips = used.text("sign_flips") or f"up to {used.text('n_permutations')}"
        self.add(
            place,
            f"We tested score − chance across subjects with {flips} sign flips and threshold-free "
            f"cluster enhancement{self.cite('Smith2009')} (E = 0.5, H = 2), and corrected each map "
            "for its family-wise error."
            if tested and (used["sign_flips"] or used["window_s"])
            else "",
        )


@cache
def _entries() -> dict[str, str]:
    entries = Path(__file__).with_suffix(".bib").read_text("utf-8").strip().split("\n\n")
    return {re.split("[{,]", entry)[1]: entry for entry in entries}
