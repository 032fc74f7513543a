"""All subjects' RDMs or movies, to the tables of one analysis."""

from concurrent.futures import ThreadPoolExecutor

import pandas as pd
from threadpoolctl import threadpool_limits

from rsa_core.analyses.connectivity import SeedFrames, across_halves
from rsa_core.analyses.dynamics.strengths import strengths
from rsa_core.base import InputError, located
from rsa_core.inference.averages import Average, aligned_parts
from rsa_core.inference.evaluation import evaluate_group
from rsa_core.inference.information import information_test
from rsa_core.inference.latencies import latency_tables
from rsa_core.inference.results import TABLES, Evaluation, by_region, with_corrections
from rsa_core.inference.timecourses import Frames, TimeCourses, time_courses
from rsa_core.rdms import RDMs
from rsaflow.calls import Workspace
from rsaflow.config.analysis import Inference, Pairs
from rsaflow.store.rdms import Regions, read_group, read_movies, with_combined
from rsaflow.store.tables import COMPARISON, OVER_TIME, Results
from rsaflow.study.hypotheses import Hypotheses


def run(
    job: Workspace, files: Regions, models: Hypotheses, how: Inference, unbiased: bool, seed: int
) -> None:
    regions = with_combined(read_group(files.rdms), files.combine)
    halves = [with_combined(read_group(half), files.combine) for half in files.halves]
    seeds = {name: [half[roi][roi] for half in halves] for name, roi in files.seed_regions.items()}
    (scored, comparison), resampling = models.read(), (how.generalize, how.n_bootstrap)

    def evaluated(roi: str) -> Evaluation:
        averages = [Average.of(regions[roi], scored, comparison, seed)] if scored else []
        if seeds:
            odd, even = (aligned_parts(half[roi])[0] for half in halves)
            each = (
                across_halves(both, seeds, comparison, seed) for both in zip(odd, even, strict=True)
            )
            averages.append(Average([group for groups in each for group in groups]))
        parts = [evaluate_group(a, *resampling, how.tests, how.n_permutations) for a in averages]
        return Evaluation.joined(parts, [*models.scored, *seeds]) if seeds else parts[0]

    def attempt(roi: str) -> Evaluation | InputError:
        try:
            return evaluated(roi)
        except InputError as reason:
            return reason

    def informative(roi: str) -> dict[str, float | str]:
        rdms = RDMs.concatenate(aligned_parts(regions[roi])[0])  # a subject's parts are averaged
        return {"roi": roi} | information_test(rdms, *resampling, seed, cells=comparison.cells)

    with threadpool_limits(1), ThreadPoolExecutor(job.threads) as pool:
        results = dict(zip(regions, pool.map(attempt, regions), strict=True))
        done = {roi: result for roi, result in results.items() if isinstance(result, Evaluation)}
        reasons = [f"{roi}: No comparison. {results[roi]}" for roi in results if roi not in done]
        if not done:
            raise InputError(reasons[0])
        rows = pool.map(informative, done if unbiased else ())
        columns = ["roi", "distance", "se", "dof", "p", "generalize"]
        information = pd.DataFrame(rows, columns=columns)

    group = Evaluation.combine(done, how.correction)
    tables = {name: getattr(group, name) for name in TABLES}
    tables["information"] = with_corrections(information, how.correction, "holm")
    info = how.model_dump() | models.info() | files.info() | {"seed": seed} | group.info
    info["conditions"] = group.conditions
    Results(tables, info, reasons + group.notes).write(job.folder, COMPARISON)


def over_time(
    job: Workspace,
    files: Regions,
    models: Hypotheses,
    pairs: Pairs,
    n_flips: int,
    seed: int,
    generalize: str | None,
    n_bootstrap: int,
    unbiased: bool,
) -> None:
    (scored, comparison), results = models.read(), list[tuple[str, TimeCourses]]()
    how, units = (comparison, generalize, seed), dict[tuple[str, str], pd.DataFrame]()
    halves = [with_combined(read_movies(half), files.combine) for half in files.halves]
    seeds = {name: [half[roi][roi] for half in halves] for name, roi in files.seed_regions.items()}
    for roi, parts in with_combined(files.rdms, files.combine).items():
        with located(roi):
            if scored:
                frames = Frames(list(read_movies(parts).values()), scored, *how)
                frames.unbiased = unbiased
                results.append((roi, time_courses(frames, pairs, n_flips)))
                units |= {(roi, name): own for name, own in strengths(frames).items()}
            if seeds:
                targets = [[half[roi][part] for half in halves] for part in parts]
                results.append((roi, time_courses(SeedFrames(targets, seeds, *how), [], n_flips)))
    info = models.info() | files.info() | {"n_permutations": n_flips, "seed": seed}
    info["regions"] = {roi: result.info for roi, result in results}
    notes = [f"{roi}: {note}" for roi, result in results for note in result.notes]
    tables = {
        name: pd.concat(by_region({roi: result}, name) for roi, result in results)
        for name in ("subjects", "timecourses", "peaks", "weights")
    }
    tables["latencies"], tables["latencypairs"] = latency_tables(units, n_bootstrap, seed)
    info["latency_draws"] = n_bootstrap
    Results(tables, info, notes).write(job.folder, OVER_TIME)
