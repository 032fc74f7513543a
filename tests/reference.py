"""Slow float64 versions of the definitions, which share no code with rsa_core."""

from itertools import combinations, permutations

import numpy as np
from scipy import linalg, stats
from scipy.spatial.distance import pdist, squareform


def covariance(residuals, dof, method):
    from rsatoolbox.data.noise import cov_from_residuals

    if method == "none":
        return np.eye(residuals.shape[1])
    if method == "shrinkage":
        return towards_diagonal(np.array(residuals, float), dof)
    name = {"diagonal": "diag", "ledoit_wolf": "shrinkage_eye"}
    return cov_from_residuals(np.array(residuals, float), dof, name[method])


def towards_diagonal(residuals, dof):
    """Schäfer and Strimmer's intensity, times ((n − 1) / dof)²."""
    x, n = residuals - residuals.mean(axis=0), len(residuals)
    z, off = x / x.std(axis=0, ddof=1), ~np.eye(x.shape[1], dtype=bool)
    r, squares = z.T @ z / (n - 1), (z**2).T @ z**2 / (n - 1)
    intensity = n / dof**2 * (squares - r**2)[off].sum() / (r**2)[off].sum()
    return x.T @ x / dof * (1 - np.clip(intensity, 0, 1) * off)


def cells(patterns):
    """The mean pattern of each condition in each run, as cells[condition][run]."""
    found = {}
    for row, condition, run in zip(
        patterns.values, patterns.conditions, patterns.runs, strict=True
    ):
        found.setdefault(condition, {}).setdefault(run, []).append(row)
    return {c: {r: np.mean(rows, axis=0) for r, rows in runs.items()} for c, runs in found.items()}


def training_precision(patterns, held_out, method):
    rows = ~np.isin(patterns.runs, held_out)
    factors = (np.array(labels)[rows] for labels in (patterns.conditions, patterns.runs))
    design = np.hstack([f[:, None] == np.unique(f) for f in factors]).astype(float)
    residuals = patterns.values[rows] - design @ np.linalg.pinv(design) @ patterns.values[rows]
    dof = rows.sum() - np.linalg.matrix_rank(design)
    return np.linalg.inv(covariance(residuals, dof, method))


def crossnobis(patterns, method):
    """Over the runs that each pair shares."""
    if patterns.residuals is None:
        runs = sorted(set(patterns.runs), key=lambda run: (len(run), run))
        blocks = np.array_split(runs, min(len(runs), 16))
        precision = {run: training_precision(patterns, b, method) for b in blocks for run in b}
    else:
        pooled = np.linalg.inv(covariance(patterns.residuals, patterns.dof, method))
        precision = dict.fromkeys(patterns.runs, pooled)
    distances = []
    for a, b in combinations(cells(patterns).values(), 2):
        delta = {run: a[run] - b[run] for run in a if run in b}
        products = [delta[r] @ precision[r] @ delta[s] for r, s in permutations(delta, 2)]
        distances.append(np.mean(products) / patterns.values.shape[1])
    return np.array(distances)


def correlation(patterns, method):
    means = np.array([np.mean(list(runs.values()), axis=0) for runs in cells(patterns).values()])
    sigma = covariance(patterns.residuals, patterns.dof, method)
    scale = np.ones(len(sigma)) if method == "ledoit_wolf" else np.sqrt(np.diag(sigma))
    root = linalg.sqrtm(sigma / np.outer(scale, scale)).real
    return pdist(means / scale @ np.linalg.inv(root), "correlation")


def expand(rdms, counts):
    """Condensed RDMs with conditions copied, and NaN between copies."""
    index = np.repeat(np.arange(len(counts)), counts)
    squares = np.array([squareform(rdm, checks=False) for rdm in rdms])
    squares[:, np.eye(len(counts), dtype=bool)] = np.nan
    return squares[:, index][:, :, index][:, *np.triu_indices(len(index), 1)]


def metric(kept, comparator):
    if not comparator.startswith("whitened"):
        return np.eye(kept.sum())
    n = len(squareform(np.zeros(len(kept))))
    first, second = np.triu_indices(n, 1)
    contrasts = (np.eye(n)[first] - np.eye(n)[second])[kept]
    return np.linalg.inv((contrasts @ contrasts.T) ** 2)


def score(a, b, comparator):
    kept = np.isfinite(a + b)
    a, b, n = a[kept], b[kept], kept.sum()
    if comparator == "spearman":
        return stats.spearmanr(a, b)[0]
    if comparator == "tau_b":
        return stats.kendalltau(a, b)[0]
    if comparator == "tau_a":
        return np.sum(np.sign(a - a[:, None]) * np.sign(b - b[:, None])) / (n * (n - 1))
    if comparator == "rho_a":
        return 12 * (stats.rankdata(a) - (n + 1) / 2) @ stats.rankdata(b) / (n**3 - n)
    if comparator.endswith("pearson"):
        a, b = a - a.mean(), b - b.mean()
    m = metric(kept, comparator)
    return a @ m @ b / np.sqrt((a @ m @ a) * (b @ m @ b))


def ceilings(rdms, counts, comparator):
    kept = np.isfinite(rdms[0])
    units = np.full(rdms.shape, np.nan)
    if comparator.endswith(("pearson", "cosine")):
        x = rdms[:, kept] - comparator.endswith("pearson") * rdms[:, kept].mean(1, keepdims=True)
        units[:, kept] = x / np.sqrt(np.diag(x @ metric(kept, comparator) @ x.T))[:, None]
    else:
        units[:, kept] = stats.rankdata(rdms[:, kept], axis=1)
    everyone = counts @ units
    lower = [
        score(everyone - n * u, r, comparator) for n, u, r in zip(counts, units, rdms, strict=True)
    ]
    upper = [score(everyone, rdm, comparator) for rdm in rdms]
    return np.average(lower, weights=counts), np.average(upper, weights=counts)


def ldt(patterns, method):
    """The t value of regressing each run's whitened difference on that of the other runs."""
    distances = []
    for a, b in combinations(cells(patterns).values(), 2):
        values = []
        for run in a:
            if patterns.residuals is None:
                precision = training_precision(patterns, run, method)
            else:
                precision = np.linalg.inv(covariance(patterns.residuals, patterns.dof, method))
            root = np.linalg.cholesky(precision)
            test = (a[run] - b[run]) @ root
            train = np.mean([a[other] - b[other] for other in a if other != run], axis=0) @ root
            direction = train / np.linalg.norm(train)
            contrast = test @ direction
            values.append(
                contrast / np.sqrt(np.sum((test - contrast * direction) ** 2) / (len(test) - 1))
            )
        distances.append(np.mean(values))
    return np.array(distances)
