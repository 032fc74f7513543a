"""Spheres of 123 voxels: 92 conditions, 8 runs, 2,400 residuals, 3 models. Times are per centre."""

from functools import partial

import numpy as np
from scipy.ndimage import gaussian_filter

import rsa_core as rsa
from tests import peers
from tests.benchmarks.timing import Row, ellipsoid, timed
from tests.samples import labels

METHODS = [
    ("correlation", "none", "spearman"),
    ("crossnobis", "diagonal", "whitened_pearson"),
    ("crossnobis", "shrinkage", "whitened_pearson"),
]


def make_study(n_conditions=92, n_runs=8, n_times=2400, radii=(17, 21, 16)):
    rng = np.random.default_rng(0)
    shape = tuple(2 * radius + 1 for radius in radii)
    mask = ellipsoid(shape, radii)
    inside = mask.get_fdata() > 0

    def smooth(n):
        white = rng.standard_normal((n, *shape), np.float32)
        return np.ascontiguousarray(gaussian_filter(white, 0.7, axes=(1, 2, 3))[:, inside])

    features = rng.normal(size=(3, n_conditions, 6))
    values = np.tile(0.2 * features[0].astype("f4") @ smooth(6), (n_runs, 1))
    values += smooth(n_runs * n_conditions)
    conditions, runs = labels(n_conditions), np.repeat(range(n_runs), n_conditions)
    patterns = rsa.Patterns(values, conditions * n_runs, runs, smooth(n_times))
    models = [rsa.feature_model(f, conditions, str(i)) for i, f in enumerate(features)]
    return patterns, mask, rsa.RDMs.concatenate(models)


def spheres(mask, n, radius=3):
    """Some centres, spread evenly over the mask, and the channels of each."""
    voxels = np.argwhere(mask.get_fdata())
    centres = np.linspace(0, len(voxels) - 1, n + 2).astype(int)[1:-1]
    near = (np.linalg.norm(voxels - voxels[centre], axis=1) <= radius for centre in centres)
    return centres, [np.flatnonzero(channels) for channels in near]


def with_mne_rsa(means, regions, models):
    import mne_rsa

    patches = [(slice(None), channels) for channels in regions]
    return mne_rsa.rsa_array(means, list(models.values), patches, "correlation").T


def with_rsatoolbox(regions, models, noise):
    from rsatoolbox.rdm import compare

    rdms = [peers.rdm(region, "crossnobis", noise).dissimilarities[0] for region in regions]
    return compare(np.array(rdms), models.values, "corr_cov")


def rows():
    patterns, mask, models = make_study()
    means = patterns.values.reshape(8, 92, -1).mean(axis=0, dtype=float)
    for method, n_centres, target in zip(METHODS, (2000, 100, 50), (10, 400, 150), strict=True):
        estimator, noise, comparator = method
        search = partial(rsa.run_searchlight, patterns, mask, models, 6, *method)
        maps, time = timed(partial(search, generalize="subjects"))
        relabelling = timed(search)[1]
        longer, regression = relabelling / time, timed(partial(search, regression=True))[1]
        centres, regions = spheres(mask, n_centres)
        if estimator == "correlation":
            peer, function = "mne-rsa", partial(with_mne_rsa, means, regions, models)
        else:
            regions = [patterns.select(channels) for channels in regions]
            peer, function = "rsatoolbox", partial(with_rsatoolbox, regions, models, noise)
        expected, peer_time = timed(function, 2)
        error = np.abs(maps.get_fdata()[mask.get_fdata() > 0][centres] - expected).max()
        yield Row(
            f"Searchlight: {estimator}, noise {noise}, {comparator}",
            time / patterns.n_channels,
            peer,
            peer_time / n_centres,
            target,
            f"scores within {error:.0e}; relabellings {longer:.2f}×, "
            f"regression {regression / relabelling:.2f}× that",
            error < 1e-4,
        )
