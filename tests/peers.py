"""The same analyses in nilearn and rsatoolbox."""

import numpy as np
import rsatoolbox
from nilearn.glm.first_level import FirstLevelModel

from tests.reference import towards_diagonal

COMPARATORS = {
    "whitened_pearson": "corr_cov",
    "whitened_cosine": "cosine_cov",
    "pearson": "corr",
    "cosine": "cosine",
    "rho_a": "rho-a",
    "spearman": "spearman",
    "tau_a": "tau-a",
    "tau_b": "kendall",
}
NOISES = {"diagonal": "diag", "shrinkage": "shrinkage_diag", "ledoit_wolf": "shrinkage_eye"}


def dataset(patterns):
    descriptors = {"condition": np.array(patterns.conditions), "run": np.array(patterns.runs)}
    return rsatoolbox.data.Dataset(patterns.values.astype(float), obs_descriptors=descriptors)


def rdm(patterns, estimator, noise):
    """rsatoolbox's RDM, over the conditions in sorted order."""
    precision = None
    if noise != "none":
        residuals = np.array(patterns.residuals, float)
        if noise == "shrinkage" and patterns.dof < len(residuals) - 1:  # it would shrink less
            precision = np.linalg.inv(towards_diagonal(residuals, patterns.dof))
        else:
            precision = rsatoolbox.data.prec_from_residuals(residuals, patterns.dof, NOISES[noise])
    return rsatoolbox.rdm.calc_rdm(
        dataset(patterns), estimator, "condition", noise=precision, cv_descriptor="run"
    )


def fixed_models(models):
    rows = zip(models.names, models.values, strict=True)
    return [rsatoolbox.model.ModelFixed(name, values) for name, values in rows]


def bootstrap(data, models, comparator, n_draws):
    return rsatoolbox.inference.eval_dual_bootstrap(
        fixed_models(models), rsatoolbox.rdm.RDMs(data.values), COMPARATORS[comparator], N=n_draws
    )


def fit_glm(bold, events, t_r, mask, confounds=None, **options):
    options = {"hrf_model": "spm", "high_pass": 1 / 128} | options
    model = FirstLevelModel(
        t_r, mask_img=mask, signal_scaling=False, minimize_memory=False, **options
    )
    return model.fit(bold, events, confounds)


def glm_results(model, conditions):
    """The betas, whitened residuals and degrees of freedom of a fitted nilearn model."""
    design, bins = model.design_matrices_[0], model.labels_[0]
    betas, residuals = np.empty((design.shape[1], len(bins))), np.empty((len(design), len(bins)))
    for label, result in model.results_[0].items():
        betas[:, bins == label] = result.theta
        residuals[:, bins == label] = result.whitened_residuals
    return betas[design.columns.get_indexer(conditions)], residuals, len(design) - design.shape[1]


def crossvalidation(data, components, fixed, n_draws, folds):
    """The bootstrap of a weighted model and some fixed ones, under the cosine."""
    models = [rsatoolbox.model.ModelWeighted("weighted", components.values), *fixed_models(fixed)]
    return rsatoolbox.inference.eval_dual_bootstrap(
        models,
        rsatoolbox.rdm.RDMs(data.values),
        "cosine",
        [rsatoolbox.model.fit_regress, *(model.default_fitter for model in models[1:])],
        folds["condition_folds"],
        folds["subject_folds"],
        n_draws,
    )


def himalaya_predictions(spaces, y, fold):
    """Held-out predictions: of kernel ridge with 20 penalties, or for several spaces banded."""
    from himalaya.kernel_ridge import KernelRidgeCV, MultipleKernelRidgeCV

    y, predicted = y.astype(np.float32), np.zeros(y.shape, np.float32)
    for held_out in (fold == f for f in np.unique(fold)):
        centred = [(x - x[~held_out].mean(axis=0)).astype(np.float32) for x in spaces]
        kernels = np.array([x @ x[~held_out].T / np.mean(x**2) / x.shape[1] for x in centred])
        mean, alphas = y[~held_out].mean(axis=0), np.logspace(-3, 4, 20)
        if len(spaces) == 1:
            model, kernels = KernelRidgeCV(alphas, "precomputed"), kernels[0]
        else:
            search = {"n_iter": 20, "alphas": alphas, "progress_bar": False}
            model = MultipleKernelRidgeCV("precomputed", solver_params=search, random_state=0)
        model.fit(kernels[..., ~held_out, :], y[~held_out] - mean)
        predicted[held_out] = model.predict(kernels[..., held_out, :]) + mean
    return predicted


def pcm_dataset(patterns, conditions):
    from PcmPy.dataset import Dataset

    design = np.equal.outer(patterns.conditions, conditions).astype(float)
    runs = np.unique(patterns.runs, return_inverse=True)[1]
    return Dataset(patterns.values, obs_descriptors={"cond_vec": design, "part_vec": runs})


def mne_generalization(patterns):
    from mne.decoding import GeneralizingEstimator, cross_val_multiscore
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
    from sklearn.model_selection import LeaveOneGroupOut

    values = patterns.values.reshape(len(patterns.values), len(patterns.times), -1).mT
    classifier = LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto")
    estimator, labels = (
        GeneralizingEstimator(classifier, verbose="error"),
        np.array(patterns.conditions),
    )
    how = {"groups": patterns.runs, "cv": LeaveOneGroupOut(), "verbose": "error"}
    return cross_val_multiscore(estimator, values, labels, **how).mean(axis=0)
