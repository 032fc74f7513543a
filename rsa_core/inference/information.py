"""Whether a region carries any information: is its mean cross-validated distance above zero?"""

from collections.abc import Callable

import numpy as np

from rsa_core.base import Array, InputError, checked
from rsa_core.geometry.estimators import CROSSVALIDATED
from rsa_core.geometry.weights import Weights
from rsa_core.inference.cells import Cells
from rsa_core.inference.resampling import Statistic, bootstrap, population
from rsa_core.inference.sample import common_sample, own_pairs
from rsa_core.inference.significance import p_greater
from rsa_core.rdms import RDMs


class MeanDistance(Statistic):
    def __init__(self, data: RDMs, cells: Cells | None = None) -> None:
        data, cells = own_pairs(data), cells or Cells()
        self.present = np.isfinite(data.values.sum(axis=0)) & cells.present(data.conditions)
        if not self.present.any():
            raise InputError("No pair of conditions counts and has a distance in all subjects.")
        self.values, units = np.where(self.present, data.values, 0), cells.units(data.conditions)
        self.units = np.arange(len(data.conditions)) if units is None else units
        self.by_subject = data.values[:, self.present].mean(axis=1)
        self.value = float(self.by_subject.mean())
        self.n_subjects, self.n_conditions = len(data), int(self.units.max()) + 1
        self.draws_at_once = int(np.clip(2**24 // len(self.present), 1, 256))

    def __call__(self, conditions: Array) -> Callable[[Array], Array]:
        weights = Weights(conditions[:, self.units], self.present)
        means = weights.sums(self.values) / np.where(weights.total, weights.total, np.nan)[:, None]
        return lambda subjects: np.vecdot(subjects, means)[:, None, None] / self.n_subjects


@checked
def information_test(
    rdms: RDMs,
    generalize: str | None = None,
    n_bootstrap: int = 1000,
    seed: int = 0,
    *,
    cells: Cells | None = None,
) -> dict[str, float | str]:
    """The mean `distance` of a group's cross-validated RDMs, its `se`, and a one-sided `p`."""
    if rdms.info.get("estimator", "crossnobis") not in CROSSVALIDATED:
        raise InputError(
            f"Noise alone makes {rdms.info['estimator']} distances positive, so they cannot be "
            "tested against zero. Use crossnobis."
        )
    data, _ = common_sample(rdms)
    statistic = MeanDistance(data, cells)
    generalize = population(generalize, statistic.n_subjects, statistic.n_conditions)
    draws = bootstrap(statistic, generalize, n_bootstrap, seed)
    distance = statistic.value
    (se,) = draws.standard_error(np.array([0]))
    (p,) = p_greater(np.array([distance]), np.array([se]), draws.dof, rounding=0)
    return {"distance": distance, "se": se, "dof": draws.dof, "p": p, "generalize": generalize}
