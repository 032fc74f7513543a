"""The table of error rates in docs/calibration.md: python -m tests.calibration [N_STUDIES]."""

import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

from threadpoolctl import threadpool_limits

from tests.calibration.studies import Case, fixed_models, rates, weighted_model

LIMIT = 0.075
NULLS = ("equal", "unrelated", "unrelated_01", "binary", "weighted", "ceiling")
COLUMNS = (*NULLS, "power_chance", "power_pair", "coverage")
SIZES = [(6, 8), (6, 12), (20, 32)]
CASES = [
    Case(*size, generalize, comparator)
    for generalize in ("both", "subjects", "conditions")
    for size in SIZES + [(1, 8), (1, 32)] * (generalize == "conditions")
    for comparator in ("whitened_cosine", "whitened_pearson", "rho_a")
]


def row(n_studies, case):
    with threadpool_limits(1):
        return rates(fixed_models, case, n_studies) | rates(weighted_model, case, n_studies // 2)


def main(n_studies=1000):
    print(f"| generalize | S × K | comparator | {' | '.join(COLUMNS)} |\n" + "|---" * 12 + "|")
    valid = True
    with ProcessPoolExecutor(mp_context=get_context("fork")) as pool:
        for case, found in zip(CASES, pool.map(partial(row, n_studies), CASES), strict=True):
            name = (
                f"{case.generalize} | {case.n_subjects} × {case.n_conditions} | {case.comparator}"
            )
            print(f"| {name} | {' | '.join(f'{found[key]:.3f}' for key in COLUMNS)} |", flush=True)
            valid &= all(found[key] <= LIMIT for key in NULLS)
    return not valid


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
