"""The parts of a study that an analysis takes: one for each level, of those who have it."""

from dataclasses import dataclass

from rsa_core.base import Array, InputError, counted, distinct, listing, pair_indices
from rsa_core.base.options import BETWEEN_RUNS, has_repeats
from rsa_core.geometry.estimators import CROSSVALIDATED
from rsa_core.geometry.folds import Folds, fold_labels, kept_pairs
from rsa_core.patterns import Patterns, factor_values
from rsaflow.config.analysis import CoreAnalysis, Method
from rsaflow.store.rows import NO_LEVEL
from rsaflow.study.designs import ChosenCells, with_cells
from rsaflow.study.factors import levels_of, part_of, without
from rsaflow.study.study import Study


@dataclass(frozen=True)
class Design:
    """`compared` is the `study` as its RDMs have it: under `cells`, with a level in each label."""

    study: Study
    compared: Study
    cells: ChosenCells | None
    notes: list[str]

    def method(self, settings: CoreAnalysis) -> tuple[Method, str]:
        """How RDMs are estimated, and the reason for the estimator."""
        estimator, reason = self.compared.estimator(settings)
        crossvalidated = estimator in CROSSVALIDATED
        folds = settings.folds if crossvalidated else "runs"
        pairs = self.pairs(settings, crossvalidated)
        return Method(estimator or "none", settings.noise, folds, settings.window_s, pairs), reason

    def pairs(self, settings: CoreAnalysis, crossvalidated: bool) -> list[tuple[str, str]]:
        """The kinds of pairs that each subject's RDM keeps."""
        as_asked = crossvalidated or settings.estimator or settings.iid_errors or self.study.rdms
        pairs = [] if as_asked else list(BETWEEN_RUNS)
        if self.cells and self.cells.choice.factor and not self.cells.levels:
            pairs.append((self.cells.kind, self.cells.choice.factor))
        return list(dict.fromkeys(pairs))


def designs_of(study: Study, settings: CoreAnalysis) -> dict[str, Design]:
    """By level. Without `by`, the one design goes by `NO_LEVEL`."""
    if not (settings.by or settings.cells):
        return {NO_LEVEL: Design(study, study, None, [])}
    parts, designs = {NO_LEVEL: study}, {}
    if by := settings.by:
        if by == "run" or (settings.cells and settings.cells.factor == by):
            raise InputError(
                f'"{by}" cannot be by: nothing is left to compare across it. Name another factor.'
            )
        parts = {level: part_of(study, level=(by, level)) for level in levels_of(study, by)}
    for level, part in parts.items():
        if not part.shown:
            raise InputError(
                f'No subject has two conditions at the level "{level}" of {by}. Correct it, or '
                "leave it out with data.exclude_conditions. To compare across levels, use cells."
            )
        compared, cells = with_cells(part, settings.cells) if settings.cells else (part, None)
        designs[level] = Design(
            part,
            compared,
            cells,
            _unlabelled(study, by) + _unlabelled(part, cells.choice.factor if cells else None),
        )
    crossvalidated = _is_crossvalidated([design.compared for design in designs.values()], settings)
    return {
        level: _of_those_with_pairs(study, level, design, settings, crossvalidated)
        for level, design in designs.items()
    }


def _unlabelled(study: Study, factor: str | None) -> list[str]:
    each = (factor_values(study.trials(s), factor) for s in study.subjects) if factor else ()
    n = sum(levels.count(NO_LEVEL) for levels in each)
    return [f"Left out {counted(n, 'trial')} without a level of {factor}."] if n else []


def _is_crossvalidated(parts: list[Study], settings: CoreAnalysis) -> bool:
    if parts[0].rdms or settings.estimator:
        return settings.estimator in CROSSVALIDATED and not parts[0].rdms
    folds = (part.folds(subject, settings.folds) for part in parts for subject in part.subjects)
    return any(map(has_repeats, folds))


def _of_those_with_pairs(
    whole: Study, level: str, design: Design, settings: CoreAnalysis, crossvalidated: bool
) -> Design:
    where = f' at the level "{level}" of {settings.by}' if settings.by else ""
    pairs, compared = design.pairs(settings, crossvalidated), design.compared
    cells = design.cells and design.cells.read()
    having = []
    for subject in compared.subjects:
        trials = compared.trials(subject)
        conditions = distinct(trials.conditions)
        counts = kept_pairs(trials, pairs) & (cells.present(conditions) if cells else True)
        if crossvalidated:
            counts &= _repeated_pairs(trials, settings.folds)
        if counts.any():
            having.append(subject)
    if not having:
        cause = _why_empty(design, settings, pairs, crossvalidated)
        raise InputError(f"No pair of conditions is left{where}. {cause}")
    if not (lacking := [subject for subject in whole.subjects if subject not in having]):
        return design
    who = f"{counted(len(lacking), 'subject')} without pairs of conditions that count"
    note = f"Left out {who}{where}: {listing(lacking, 50)}."
    parts = without(design.study, lacking), without(compared, lacking)
    return Design(*parts, design.cells, [*design.notes, note])


def _repeated_pairs(trials: Patterns, folds: str) -> Array:
    """Those whose conditions both have a cross-validated distance."""
    labels = trials.sessions if folds == "sessions" else fold_labels(trials, folds)
    repeats = Folds(trials.conditions, labels).repeats > 1
    first, second = pair_indices(len(repeats))
    return repeats[first] & repeats[second]


def _why_empty(
    design: Design, settings: CoreAnalysis, pairs: list[tuple[str, str]], crossvalidated: bool
) -> str:
    study, between_runs = design.compared, BETWEEN_RUNS[0] in pairs
    if crossvalidated:
        folds = settings.folds
        confounded = not any(has_repeats(study.folds(s, folds)) for s in study.subjects)
    else:
        folds = "runs"
        confounded = between_runs and all(len(runs) == 1 for runs in study.shown.values())
    if confounded:
        return (
            f"The factor is confounded with {folds}: a level needs two {folds} or more, since "
            "patterns of one share their noise. If conditions repeat within a run, set folds: "
            "repetitions (from BOLD, with glm.trials: lsa). Otherwise name another factor."
        )
    also = " Without repeats, only pairs from different runs count." if between_runs else ""
    return f"The cells select none.{also} Choose other cells."
