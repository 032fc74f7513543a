"""Encoding models beside himalaya, and PCM beside PcmPy. Slow peers are timed on a sample."""

import warnings
from functools import partial

import numpy as np
import pandas as pd

import rsa_core as rsa
from tests import peers
from tests.analyses.test_encoding import fold_r
from tests.benchmarks.searchlight import make_study, spheres
from tests.benchmarks.timing import Row, timed
from tests.samples import labels

# Conditions, features, channels, spaces, the target, and the channels that the peer is given.
ENCODING = [(92, 4096, 20_000, 1, 10, 20_000), (1000, 4096, 20_000, 1, 10, 20_000)]
ENCODING += [(92, 4096, 20_000, 3, 12, 20_000), (1000, 4096, 20_000, 3, 12, 2000)]
ENCODING += [(40, 10, 3000, 1, None, 3000), (3000, 300, 5000, 1, None, 5000)]
ENCODING += [(300, 500, 5000, 5, None, 5000)]


def encoding(k, n_features, n_channels, n_spaces, target, n_peer):
    rng, fold = np.random.default_rng(0), np.arange(k) % 5
    spectra = (np.arange(1, n_features + 1) ** -power for power in np.linspace(0.9, 0.5, n_spaces))
    spaces = [rng.normal(size=(k, n_features)) * s / np.linalg.norm(s) for s in spectra]
    y = rng.standard_normal((k, n_channels), "f4")
    for x in spaces:  # each channel uses each space to its own degree
        gains = rng.exponential(size=n_channels) * (rng.random(n_channels) < 1.3 / n_spaces)
        y += x.astype("f4") @ rng.standard_normal((n_features, n_channels), "f4") * gains**0.5
    frames = {str(i): pd.DataFrame(x, labels(k)) for i, x in enumerate(spaces)}
    given = rsa.Patterns(y, labels(k)), frames, pd.Series(fold, labels(k)), n_spaces > 1
    ours, time = timed(partial(rsa.encode, *given), 3 if k < 500 else 1)
    theirs, slow = timed(partial(peers.himalaya_predictions, spaces, y[:, :n_peer], fold), 1)
    if n_peer < n_channels:  # its time is a constant and a part for each channel
        _, constant = timed(partial(peers.himalaya_predictions, spaces, y[:, :1], fold), 1)
        slow = constant + (slow - constant) * n_channels / n_peer
    r, their_r = ours.r.iloc[:n_peer, -1].mean(), fold_r(theirs, y[:, :n_peer], fold).mean()
    name = f"Banded over {n_spaces} spaces" if n_spaces > 1 else "Encoding"
    name += f": {k:,} conditions, {n_features:,} features, {n_channels:,} channels"
    return Row(
        name, time, "himalaya", slow, target, f"r {r:.3f} and {their_r:.3f}", r > their_r - 0.005
    )


def components(k, n_runs, n_channels, n_subjects, target):
    import PcmPy as pcm

    rng = np.random.default_rng(0)
    features, runs = rng.normal(size=(3, k, 6)) / 6**0.5, np.arange(k * n_runs) // k
    truth, subjects = np.hstack([0.4 * features[0], 0.25 * features[1], 0.1 * features[2]]), []
    for _ in range(n_subjects):
        signal = np.tile(truth @ rng.normal(size=(18, n_channels)), (n_runs, 1))
        subjects.append(
            rsa.Patterns(signal + rng.normal(size=signal.shape), labels(k) * n_runs, runs)
        )
    model = rsa.weighted_model([rsa.feature_model(x, labels(k)) for x in features])
    ours, time = timed(partial(rsa.fit_pcm, subjects, model, ["individual"], "none"))
    data = [peers.pcm_dataset(own, labels(k)) for own in subjects[:5]]
    same = pcm.ComponentModel("weighted", features @ features.mT)
    (theirs, _), slow = timed(partial(pcm.fit_model_individ, data, same, verbose=False), 2)
    found = ours.likelihoods.query("model == 'weighted'")["likelihood"].to_numpy()[:5]
    gap = np.abs(found - theirs["likelihood"]["weighted"].to_numpy()).max()
    name = f"PCM, 3 components, a subject: {k} conditions, {n_runs} runs, {n_channels:,} channels"
    return Row(name, time / n_subjects, "PcmPy", slow / 5, target, f"within {gap:.1g}", gap < 0.05)


def searchlight(k, n_runs, target):
    import PcmPy as pcm

    patterns, mask, models = make_study(k, n_runs, 600)
    ours, time = timed(partial(rsa.pcm_searchlight, patterns, mask, models[0], 6, "diagonal"))
    centres, regions = spheres(mask, 8)
    moment = -0.5 * (h := np.eye(k) - 1 / k) @ models.square()[0] @ h
    both = [pcm.FixedModel("m", moment / moment.trace()), pcm.FixedModel("equal", np.eye(k) / k)]

    def peer(fitted):
        each = (patterns.select(region) for region in regions)
        scaled = (
            rsa.Patterns(p.values / p.residuals.std(axis=0), p.conditions, p.runs) for p in each
        )
        data = [peers.pcm_dataset(own, labels(k)) for own in scaled]
        return pcm.fit_model_individ(data, fitted, fit_scale=True, verbose=False)[0]["likelihood"]

    theirs, (_, slow) = peer(both), timed(partial(peer, both[:1]), 1)
    gains = ours.get_fdata()[mask.get_fdata() > 0].ravel()[centres]
    gap = np.abs(gains - (theirs["m"] - theirs["equal"])).max()
    name = f"PCM searchlight, for each centre: {k} conditions, {n_runs} runs, diagonal noise"
    return Row(
        name, time / patterns.n_channels, "PcmPy", slow / 8, target, f"within {gap:.1g}", gap < 0.05
    )


def rows():
    warnings.simplefilter("ignore")
    for size in [
        (31, 8, 160, 20, 20),
        (92, 8, 160, 20, 40),
        (5, 8, 2000, 7, None),
        (200, 4, 500, 5, None),
    ]:
        yield components(*size)
    for size in [(8, 8, 1000), (31, 8, 1000), (92, 8, 1000)]:
        yield searchlight(*size)
    for size in ENCODING:
        yield encoding(*size)
