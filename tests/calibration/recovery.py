"""How often RSA, encoding and PCM pick the true model: python -m tests.calibration.recovery [N].

One subject has 40 conditions in 4 runs, and 30 channels with correlated noise. Three models of 8
features share half of their variance, and the channels mix the features of the first.
"""

import sys

import numpy as np

import rsa_core as rsa
from tests.calibration.encoding import frame, subject
from tests.samples import labels

K = 40
CASES = {  # from the true model's features, those that the channels mix with equal weights
    "as modelled": lambda rng, x: x,
    "only one direction of the features is used": lambda rng, x: (
        x @ rng.normal(size=(8, 1)) / 8**0.5
    ),
    "most of the signal is in no model": lambda rng, x: np.hstack([x, 2 * rng.normal(size=(K, 4))]),
}
NOISES = [3, 6, 9]


def picks(rng, case, noise):
    shared, *own = rng.normal(size=(4, K, 8)) / 2**0.5
    spaces = {name: shared + x for name, x in zip("abc", own, strict=True)}
    patterns = subject(rng, case(rng, spaces["a"]), noise=noise)
    models = [rsa.feature_model(x, labels(K), name) for name, x in spaces.items()]
    scores = [
        rsa.compare(rsa.estimate_rdms(patterns), models)[0],
        rsa.encode(patterns, {name: frame(x) for name, x in spaces.items()}).r.mean(),
        rsa.fit_pcm([patterns], models, ["individual"]).models["gain"],
    ]
    return [own[0] > max(own[1:]) + 1e-4 for own in map(np.asarray, scores)]


def shares(case, noise, n_studies):
    return np.mean([picks(np.random.default_rng([9, i]), case, noise) for i in range(n_studies)], 0)


if __name__ == "__main__":
    n_studies = int(sys.argv[1]) if sys.argv[1:] else 500
    print("| Truth | Noise | RSA | Encoding | PCM |\n|---|---|---|---|---|")
    for name, case in CASES.items():
        for noise in NOISES:
            cells = " | ".join(f"{share:.2f}" for share in shares(case, noise, n_studies))
            print(f"| {name} | {noise} | {cells} |", flush=True)
