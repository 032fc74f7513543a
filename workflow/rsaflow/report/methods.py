"""The methods section, from the sidecars of what ran. Its sentences cite papers as [@Key]."""

from collections.abc import Iterable, Mapping
from typing import Any

from rsa_core.base import distinct, listing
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
CONFOUNDS = {
    "motion": "six motion parameters",
    "motion24": "24 motion parameters",
    "wm_csf": "the mean signals of white matter and cerebrospinal fluid",
    "acompcor": "six anatomical CompCor components",
}
FITS = {"ar1": "generalised least squares under AR(1) noise", "ols": "ordinary least squares"}
FACTORS = {"both": "subjects and conditions", "subjects": "subjects", "conditions": "conditions"}
CORRECTIONS = {
    "max_fdr": "by their maximum statistic for the tests against chance [@Westfall1993], and by "
    "Holm's method for the others",
    "holm_fdr": "by Holm's method",
    "bonferroni": "by Bonferroni's method",
}
_BY_FDR = "; those of pairs of models by the false discovery rate"
CORRECTIONS_OF_PAIRS = {"max_fdr": _BY_FDR, "holm_fdr": _BY_FDR, "bonferroni": ""}
TRANSFORMS = {
    "rank": "replaced by their ranks",
    "sqrt": "replaced by their square roots",
    "geotopological": "given a geo-topological transform [@Lin2024]",
    "geodesic": "replaced by geodesic distances [@Lin2024]",
}
Topics = list[tuple[str, str]]  # what each paragraph is about, and its text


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
        others += [CONFOUNDS.get(name, f'the confound "{name}"') for name in confounds]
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


def of_analyses(analyses: Mapping[str, Topics]) -> list[str]:
    """Each analysis's paragraphs. What an earlier one shares is named, and not said again."""
    paragraphs, first_in = [], dict[str, str]()
    for name, topics in analyses.items():
        own, shared = [], dict[str, list[str]]()
        for topic, text in dict.fromkeys(topic for topic in topics if topic[1]):
            if text in first_in:
                shared.setdefault(first_in[text], []).append(topic)
            else:
                own.append(text)
        first_in |= dict.fromkeys(own, name)
        opening = [
            f'The analysis "{name}" followed "{other}" in {_in_a_row(distinct(some))}.'
            for other, some in shared.items()
        ]
        if len(analyses) > 1 and not shared:
            opening = [f'The analysis "{name}" was as follows.']
        paragraphs += [" ".join(opening + own[:2]), *own[2:]]
    return paragraphs


def analysis(used: Used, models: list[str], searchlights: list[str]) -> Topics:
    """`searchlights` say what each did around every place."""
    regions = Used(region for each in used["regions"] for region in each.values())
    topics = [("its RDMs", _distances(used)), ("its models", _comparison(used, models))]
    if regions["generalize"] and not used["window_s"]:
        topics.append(("its tests", _bootstrap(used, regions, len(models))))
    if searchlights or used["latency_draws"] or used["tfce_extent"]:
        topic = "its time courses" if used["window_s"] else "its maps"
        topics.append((topic, _maps(used, searchlights, regions)))
    if used["latency_draws"]:
        text = "Latencies were those of the least-squares slope of the distances on each model. "
        text += latencies(used.text("latency_draws"), max(regions["subjects"]))
        topics.append(("its latencies", text))
    return topics


def latencies(n_draws: str, n_subjects: int) -> str:
    return (
        "The onset was the time of the rise through half of the peak, and not the first "
        "significant "
        f"time [@Sassenhagen2019]. Intervals and paired differences came from {n_draws} bootstrap "
        f"samples of the {'subjects' if n_subjects > 1 else 'conditions'}."
    )


def _in_a_row(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def _cited(method: Any) -> str:
    return f"{method.description} [@{method.citation}]" if method.citation else method.description


def _distances(used: Used) -> str:
    if used["sessions"]:
        averaged = ", and averaged over sessions" if max(used["sessions"]) > 1 else ""
        return f"The RDMs were given{averaged}."
    if not used["estimator"]:
        return "No RDMs were estimated."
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
    noun = "models" if len(models) > 1 else "model"
    text = f"The RDMs were compared with the {noun} {listing(models, 30)} by {comparator}"
    text += ", under a given covariance of conditions." if used["sigma_k"] else "."
    for transform in used["transform"]:
        own = transform if isinstance(transform, dict) else {"name": transform}
        text += f" The distances of data and models were first {TRANSFORMS[own['name']]}"
        text += (
            ", between the quantiles {lower:g} and {upper:g}.".format(**own)
            if "lower" in own
            else "."
        )
    for controls in used["control_for"]:
        text += f" {listing(controls)} was partialled out of both."
    if used["design_in_chance"]:
        text += (
            " Since betas of one run share noise, we fitted the pattern that the design gives such "
            "noise to each RDM, counted its part of a score as chance, and tested the rest."
        )
    return text


def _bootstrap(used: Used, regions: Used, n_models: int) -> str:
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
    if n_models > 1:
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
    if n_models > 1:
        correction += used.text("correction", CORRECTIONS_OF_PAIRS)
    several = len(regions.settings) > 1
    if several or n_models > 1:
        text += f"The p values were corrected {correction}{', across all regions' * several}."
    return text.strip()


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
            f"{_in_a_row(searchlights)} around each place in the mask."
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
        if not over_time and regions["generalize"] == populations:
            text += f" A model was tested against chance as in regions, with {n} relabellings. "
        else:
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
            f"corrected each {'time course' if over_time else 'map'} for its family-wise error by "
            "its maximum."
        )
    return text
