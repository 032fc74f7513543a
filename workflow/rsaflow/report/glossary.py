"""The tables' names and columns in words."""

HEADINGS = {
    "roi": "region",
    "ci": "95% interval,",
    "se": "s.e.",
    "dof": "d.f.",
    "fwe": "corrected",
    "r2": "R²",
    "rho": "ρ",
    "vif": "variance inflation",
}
# A table's name is what it is of, and then its kind.
KINDS = {
    "group": "the group",
    "pairs": "pairs",
    "courses": "time courses",
    "peaks": "peaks",
    "latencies": "latencies",
    "weights": "weights",
}
SUBJECTS = {
    "betweenregions": "between regions",
    "crossdecoding": "cross-decoding",
    "decodinglatency": "decoding latencies",
    "intersubject": "inter-subject RSA",
    "latency": "latencies",
    "learningcurves": "learning curves",
    "pcm": "PCM",
    "pcmcorrelation": "PCM correlation",
    "pcmfamily": "PCM family",
    "regionconfusion": "confusions of regions",
    "splithalf": "split halves",
    "timecourses": "time courses",
}
MEANINGS = {
    "accuracy": "The share of held-out cases that were assigned rightly",
    "agreement": "The correlation of the subject's RDM with the mean of the others'",
    "beta": "The model's standardised weight, with the other models in the regression",
    "ceiling": "The most that a model could explain, given the noise",
    "ceiling_lower": "How well the other subjects predict a subject. A true model should reach it",
    "ceiling_upper": "How well the whole group fits a subject. No model can be expected to pass it",
    "chance": "The value to expect without an effect",
    "channels": "The voxels, vertices or sensors that were used",
    "channels_left_out": "Those that had no usable data",
    "ci_high": "The upper end of the 95% confidence interval",
    "ci_low": "The lower end of the 95% confidence interval",
    "commonality": "The shared variance of movie and region that this model alone explains",
    "correlation": "Between the true patterns of the two levels",
    "difference": "a less b",
    "distance": "The mean cross-validated distance, which is 0 if conditions do not differ",
    "dof": "The degrees of freedom of the t test",
    "effect": "The mean value less its chance level",
    "estimate": "The term's weight in the regression over subjects",
    "gain": "The log likelihood over that of equal distances",
    "generalize": "To what the tests generalise: new subjects, new conditions, or both",
    "influence": "How much the source's past improves the prediction of the target",
    "lead": "Positive if the source comes before the target",
    "likelihood": "The restricted log likelihood",
    "log_bayes_factor": "The evidence for the component. Above 3 is strong",
    "n": "The subjects that have a value",
    "p": "The p value, before correction",
    "p_ceiling": "Small if the model is below the lower noise ceiling",
    "p_chance": "Small if the value is above chance",
    "p_fwe": "The p value, corrected over all places or times",
    "part": "The part of the brain, or of the variance",
    "r": "The correlation between held-out responses and their predictions",
    "r2": "The share of the variance that is explained",
    "relative": "The value as a share of the noise ceiling",
    "reliability": "The correlation of the RDMs from two halves of the data",
    "score": "How well the model predicts the RDM, by the analysis's comparator",
    "se": "The standard error",
    "share": "A part of the whole, from 0 to 1",
    "similarity": "How alike two RDMs from separate data are",
    "size": "The places or times in the significant cluster; 0 if there is none",
    "t": "The effect over its standard error",
    "unique": "The R² that is lost without this model",
    "vif": "How far other models inflate the variance of this one's beta. Above 5 is much",
    "weight": "The component's weight, fitted on all data",
    "x": "With y and z: the place, in millimetres for a brain map",
}


def heading(name: str) -> str:
    """Of a column or a table."""
    for kind, words in KINDS.items():
        subject = name.removesuffix(kind)
        if name not in SUBJECTS and subject not in (name, ""):
            return f"{SUBJECTS.get(subject, subject)}, {words}"
    return SUBJECTS.get(name) or " ".join(HEADINGS.get(word, word) for word in name.split("_"))


def meaning(column: str) -> str:
    """Nothing for labels, which explain themselves."""
    if column.endswith("_corrected"):
        return "The p value before it, corrected for all tests of its kind"
    if column.startswith("p_") and column not in MEANINGS:
        return f"The p value of the {heading(column[2:])} test"
    return MEANINGS.get(column, "")
