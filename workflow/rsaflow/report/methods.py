"""The methods section, from the sidecars of what ran. Its sentences cite papers as [@Key]."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from rsa_core.base import listing
from rsa_core.base.options import POPULATIONS
from rsa_core.geometry.comparators import COMPARATORS
from rsa_core.geometry.estimators import ESTIMATORS

NOISES = {
    "diagonal": "each channel's noise variance",
    "shrinkage": "the noise covariance, shrunk towards its diagonal [@Schaefer2005]",
    "ledoit_wolf": "the noise covariance, shrunk towards a multiple of the identity [@Ledoit2004]",
}
TRIALS = {
    "pooled": "a regressor for each condition",
    "lsa": "a regressor for each trial (least squares all) [@Mumford2012]",
    "lss": "a model for each trial (least squares separate) [@Mumford2012]",
}
FITS = {"ar1": "generalised least squares under AR(1) noise", "ols": "ordinary least squares"}
FACTORS = {"both": "subjects and conditions", "subjects": "subjects", "conditions": "conditions"}
CORRECTIONS = {
    "max_fdr": "by their maximum statistic for the tests against chance [@Westfall1993], by Holm's "
    "method for other tests of models, and by the false discovery rate over pairs",
    "holm_fdr": "by Holm's method over models and by the false discovery rate over pairs",
    "bonferroni": "by Bonferroni's method",
}


class Used:
    """The settings of some sidecars. Where they differ, a setting has several values."""

    def __init__(self, sidecars: Iterable[Mapping[str, Any]]) -> None:
        self.settings = list(sidecars)

    def __getitem__(self, key: str) -> list[Any]:
        values = (each[key] for each in self.settings if each.get(key) is not None)
        return list({repr(value): value for value in values}.values())

    def text(self, key: str, words: Mapping[Any, str] | None = None) -> str:
        if words:
            return " or ".join(sorted(words[value] for value in self[key]))
        values = [f"{v:,g}" if isinstance(v, int | float) else str(v) for v in self[key]]
        return " or ".join(sorted(values))


def software(study: str, versions: Used) -> str:
    names = [name for name in versions.settings[0] if name not in ("rsaflow", "snakemake")]
    return (
        "We used representational similarity analysis [@Kriegeskorte2008], run by rsaflow "
        f"{versions.text('rsaflow')} under Snakemake {versions.text('snakemake')} [@Moelder2021], "
        f"with {', '.join(f'{name} {versions.text(name)}' for name in names)}. {study}"
    )


def glm(used: Used) -> str:
    (confounds,), others = used["confounds"], []
    if used["high_pass_s"]:
        others.append(f"discrete cosines for periods above {used.text('high_pass_s')} s")
    if any(used["own_drift"]):
        others.append("fMRIPrep's cosines")
    if confounds:
        others.append(f"the confounds {listing(confounds, 30)}")
    regressors = f"{', '.join(others)} and a constant" if others else "a constant"
    text = (
        f"Each run was fitted by {used.text('noise', FITS)}, with {used.text('trials', TRIALS)}, "
        f"convolved with the {used.text('hrf', {'spm': 'SPM', 'glover': 'Glover'})} haemodynamic "
        f"response. The other regressors were {regressors}."
    )
    if used["t_r"]:
        text += f" The repetition time was {used.text('t_r')} s."
    text += f" The first volume was taken to be at {used.text('start_time')} s."
    if any(used["non_steady"]):
        text += " Volumes marked as non-steady-state were left out."
    for limit in used["censor_fd_mm"]:
        text += f" Volumes with a framewise displacement above {limit:,g} mm were left out."
    return text


def analysis(name: str, used: Used, models: list[str], searchlights: list[str]) -> list[str]:
    """`searchlights` say what each did around every place."""
    regions = Used(region for each in used["regions"] for region in each.values())
    paragraphs = [f'In the analysis "{name}", {_distances(used)}{_comparison(used, models)}']
    if regions["generalize"] and not used["window_s"]:
        paragraphs.append(_bootstrap(used, regions))
    if searchlights or used["latency_draws"] or used["tfce_extent"]:
        paragraphs.append(_maps(used, searchlights, regions))
    if used["latency_draws"]:
        paragraphs.append(
            "Latencies were those of the least-squares slope of the distances on each model. "
            + latencies(used.text("latency_draws"), max(regions["subjects"]))
        )
    return paragraphs


def latencies(n_draws: str, n_subjects: int) -> str:
    return (
        "The onset was the time of the rise through half of the peak, and not the first "
        "significant "
        f"time [@Sassenhagen2019]. Intervals and paired differences came from {n_draws} bootstrap "
        f"samples of the {'subjects' if n_subjects > 1 else 'conditions'}."
    )


def _cited(method: Any) -> str:
    return f"{method.description} [@{method.citation}]" if method.citation else method.description


def _distances(used: Used) -> str:
    if used["sessions"]:
        averaged = ", and averaged over sessions" if max(used["sessions"]) > 1 else ""
        return f"the RDMs were given{averaged}."
    if not used["estimator"]:
        return "no RDMs were estimated."
    text = f"RDMs held {_cited(ESTIMATORS[used['estimator'][0]])}"
    text += f", cross-validated across {used.text('folds')}." if used["folds"] else "."
    for noise in set(used["noise"]) - {"none"}:
        source = used.text("noise_from")
        text += f" Patterns were normalised by {NOISES[noise]}, estimated from the {source}"
        text += " for the whole epoch." if any(used["noise_of_epoch"]) else "."
    if "none" in used["noise"]:
        whose = "Patterns of some subjects" if len(used["noise"]) > 1 else "Patterns"
        text += f" {whose} were not normalised by their noise."
    return text


def _comparison(used: Used, models: list[str]) -> str:
    if not used["comparator"]:
        return ""
    comparator = _cited(COMPARATORS[used["comparator"][0]])
    text = f" They were compared with the models {listing(models, 30)} by {comparator}"
    text += ", under a given covariance of conditions." if used["sigma_k"] else "."
    for transform in used["transform"]:
        if isinstance(transform, dict):
            transform = "{name} (quantiles {lower:g} and {upper:g}) [@Lin2024]".format(**transform)
        text += f" Data and models first got the transform {transform}."
    for controls in used["control_for"]:
        text += f" {listing(controls)} was partialled out of both."
    if used["design_in_chance"]:
        text += (
            " Since betas of one run share noise, we fitted the pattern that the design gives such "
            "noise to each RDM, counted its part of a score as chance, and tested the rest."
        )
    return text


def _bootstrap(used: Used, regions: Used) -> str:
    text = ""
    if regions["condition_folds"]:
        text += (
            "Models with parameters were fitted and scored on separate data, in "
            f"{regions.text('condition_folds')} folds of conditions and "
            f"{regions.text('subject_folds')} of subjects; the other models were scored in the "
            "same folds. "
        )
    text += (
        f"Standard errors came from {used.text('n_bootstrap')} bootstrap samples of "
        f"{regions.text('generalize', FACTORS)} [@Schuett2023], with the seed {used['seed'][0]}, "
        f"so the tests generalise to {regions.text('generalize', POPULATIONS)}. "
    )
    if regions["generalize"] != ["subjects"]:
        text += _against_chance(used.text("n_permutations"), "both" in regions["generalize"])
    else:
        text += (
            "With one-sided t tests, we compared each model with chance, its mean score under "
            "relabelling of the conditions. "
        )
    text += "We compared the models with each other by two-sided t tests"
    if any(regions["jackknife"]):
        text += ", whose errors came from a jackknife over the conditions [@Efron1981]"
    text += ". "
    if max(regions["subjects"]) > 1:
        text += "We also tested each against the lower bound of the noise ceiling [@Nili2014], "
        text += "one-sided. "
    n_permutations = used.text("n_permutations")
    tests = {
        "bootstrap": "the bootstrap's t test against chance",
        "permutation": f"a test with up to {n_permutations} permutations of the conditions",
        "signed_rank": "Wilcoxon's signed-rank test over subjects",
    }
    if further := " and ".join(tests[name] for names in used["tests"] for name in names):
        text += f"We also ran {further}. "
    correction = used.text("correction", CORRECTIONS)
    return f"{text}p values were corrected {correction}, across all regions."


def _against_chance(n: str, over_subjects: bool) -> str:
    text = (
        f"To test a model against chance, we relabelled its conditions up to {n} times, alike for "
        "all subjects, and compared its mean score with those of the relabelled models "
        "(one-sided). "
    )
    if over_subjects:
        text += (
            "Where scores varied more between subjects than the relabelled scores did, we added "
            "that excess to the null distribution as a t-distributed error of the mean, so that "
            "the test allows for the sampling of both conditions and subjects. "
        )
    return text


def _maps(used: Used, searchlights: list[str], regions: Used) -> str:
    if searchlights:
        text = (
            f"A searchlight [@Kriegeskorte2006] with a radius of {used.text('radius_mm')} mm "
            f"{' and '.join(searchlights)} around each place in the mask."
        )
    elif not used["window_s"]:
        text = "Each channel's r in the encoding models was mapped."
    else:
        window = f", in a window of {used.text('window_s')} s" if any(used["window_s"]) else ""
        text = f"Models were scored at each time point{window}."
    if used["permutations"]:
        text += f" Covariates were tested on its maps by {used.text('permutations')} permutations."
    over_time = not searchlights and bool(used["window_s"])
    populations = (regions if over_time else used)["generalize"]
    relabelled = used["relabellings"] or (over_time and populations != ["subjects"])
    if relabelled and not (searchlights or over_time):
        text += f" It was tested like that of a region, with {used.text('relabellings')} draws."
    elif relabelled:
        n = used.text("relabellings") or used.text("n_permutations")
        text += " " + _against_chance(n, "both" in populations)
        text += "Any other measure was tested by flipping the subjects' signs."
    elif used["sign_flips"] or over_time:
        flips = used.text("sign_flips") or f"up to {used.text('n_permutations')}"
        text += f" We tested score − chance across subjects with {flips} sign flips."
    if relabelled or used["sign_flips"] or over_time:
        extents = sorted({e for some in used["tfce_extent"] or [[0.5]] for e in some})
        extent = "0.5 in the volume and 1 on the surface" if len(extents) > 1 else f"{extents[0]:g}"
        text += (
            f" We used threshold-free cluster enhancement [@Smith2009] (E = {extent}, H = 2), and "
            "corrected each map or time course for its family-wise error by its maximum."
        )
    return text


class Methods:
    """Paragraphs with their citations spelt out, and the works that they cite."""

    def __init__(self, paragraphs: Iterable[str], references: Iterable[str]) -> None:
        known = "\n\n".join([Path(__file__).with_suffix(".bib").read_text("utf-8"), *references])
        entries = filter(None, map(str.strip, known.split("\n\n")))
        self._entries = {re.split("[{,]", entry)[1]: entry for entry in entries}
        self._cited: set[str] = set()
        marks = rf"\[@({'|'.join(self._entries)})\]"
        self.paragraphs = [re.sub(marks, self._cite, paragraph) for paragraph in paragraphs]

    def _cite(self, mark: re.Match[str]) -> str:
        self._cited.add(mark[1])
        (authors,) = re.findall(r"author = \{(.*?)\}", self._entries[mark[1]])
        names = [name.partition(",")[0] for name in authors.split(" and ")]
        few = len(names) < 3 and "others" not in names
        return f"({' and '.join(names) if few else names[0] + ' et al.'}, {mark[1][-4:]})"

    def markdown(self) -> str:
        special = re.compile(r"[\\`*_<>\[\]$&|~#@]")
        body = [special.sub(r"\\\g<0>", " ".join(p.split())) for p in self.paragraphs]
        references = f"```bibtex\n{self.bibtex()}```\n"
        return "\n\n".join(["# Methods", *body, "## References", references])

    def bibtex(self) -> str:
        return "\n\n".join(self._entries[key] for key in sorted(self._cited)) + "\n"
