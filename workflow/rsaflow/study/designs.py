"""What a study's factors give an analysis: its cells, and models from columns."""

from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean

from rsa_core.base import InputError, folded, listing, repeated
from rsa_core.inference.cells import Cells
from rsa_core.io.files import pick
from rsa_core.io.rdm_files import read_rdms
from rsa_core.io.tables import is_number
from rsa_core.patterns import crossed_label, factor_values
from rsa_core.rdms import RDMs
from rsaflow.config.analysis import CellChoice
from rsaflow.store.rows import NO_LEVEL
from rsaflow.study.factors import levels_of, part_of
from rsaflow.study.study import Study

Values = dict[str, float | str]  # by condition
SHARED = ""  # stands for all subjects


@dataclass(frozen=True)
class ChosenCells:
    """The pairs that count. Without `levels`, each subject's RDM lacks the others."""

    choice: CellChoice
    levels: dict[str, str] = field(default_factory=dict)  # by condition
    items: dict[str, str] = field(default_factory=dict)

    @property
    def kind(self) -> str:
        return "between" if self.choice.between else "within"

    def read(self) -> Cells:
        levels = {self.kind: self.levels} if self.levels else {}
        mask = _mask(self.choice.mask) if self.choice.mask else None
        return Cells(**levels, mask=mask, items=self.items or None)

    def info(self) -> dict[str, object]:
        named = {self.kind: self.choice.factor, "mask": self.choice.mask and self.choice.mask.name}
        return {key: value for key, value in named.items() if value} | {"items": bool(self.items)}


def _mask(path: Path) -> RDMs:
    rdms = read_rdms(path)
    mask = rdms[pick(path, rdms.names, None)]
    if not set(mask.values[mask.values == mask.values].tolist()) <= {0, 1}:
        raise InputError(f"{path} is a mask of cells, so it may hold only 0 and 1. Correct it.")
    return mask


def with_cells(study: Study, choice: CellChoice) -> tuple[Study, ChosenCells]:
    """The study whose conditions each have one level, and its cells.

    A condition that a subject has at several levels becomes one for each, such as "cat_seen".
    """
    if not (factor := choice.factor):
        return study, ChosenCells(choice)
    if factor != "run":
        levels_of(study, factor)
    study, pairs = part_of(study, known=factor), set[tuple[str, str]]()
    crossed = False
    for trials in map(study.trials, study.subjects):
        theirs = set(zip(trials.conditions, factor_values(trials, factor), strict=True))
        crossed |= bool(repeated(condition for condition, _ in theirs))
        pairs |= theirs
    if crossed and (factor == "run" or study.rdms):
        what = "The RDMs have" if study.rdms else "A subject has"
        raise InputError(
            f'{what} conditions at several levels of "{factor}", so cells cannot go by it. '
            "Remove them, or name a factor of the conditions."
        )
    if crossed:
        levels = {crossed_label(*pair): pair[1] for pair in sorted(pairs)}
        if len(levels) < len(pairs):
            raise InputError(f'Conditions and levels of "{factor}" join to one label. Rename some.')
        items = {crossed_label(*pair): pair[0] for pair in sorted(pairs)}
        return part_of(study, crossed=factor), ChosenCells(choice, levels, items)
    if factor == "run" or repeated(condition for condition, _ in pairs):
        if study.rdms:
            raise InputError(f'Given RDMs have no cells by "{factor}". Use data.factors or a mask.')
        return study, ChosenCells(choice)
    levels = dict(sorted(pairs))
    return study, ChosenCells(choice, levels, _items(levels))


def _items(levels: dict[str, str]) -> dict[str, str]:
    """Of conditions such as "cat_seen" or "seen_cat", if some item stands at several levels."""
    items = {}
    for condition, level in levels.items():
        if folded(condition).endswith(folded(f"_{level}")):
            items[condition] = condition[: -len(level) - 1]
        elif folded(condition).startswith(folded(f"{level}_")):
            items[condition] = condition[len(level) + 1 :]
    distinct_cells = len({(item, levels[c]) for c, item in items.items()}) == len(levels)
    return items if distinct_cells and repeated(items.values()) else {}


def column_values(study: Study, column: str) -> dict[str, Values]:
    """Each condition's mean number, or its one text; by subject, unless all of them agree."""
    found = {subject: _of_subject(study, subject, column) for subject in study.subjects}
    kinds = {type(value) for values in found.values() for value in values.values()}
    if len(kinds) != 1:
        what = "both numbers and text" if kinds else "no values"
        raise InputError(f'The column "{column}" has {what}. Correct it, or name another.')
    shared = {c: value for values in found.values() for c, value in values.items()}
    agree = all(values.items() <= shared.items() for values in found.values())
    return {SHARED: shared} if agree else found


def _of_subject(study: Study, subject: str, column: str) -> Values:
    trials, cells = study.trials(subject), dict[str, list[str]]()
    for condition, cell in zip(trials.conditions, factor_values(trials, column), strict=True):
        if cell != NO_LEVEL:
            cells.setdefault(condition, []).append(cell)
    values: Values = {}
    for condition, theirs in cells.items():
        if all(map(is_number, theirs)):
            values[condition] = fmean(float(cell.replace(",", ".")) for cell in theirs)
        elif len(set(theirs)) == 1:
            values[condition] = theirs[0]
        else:
            raise InputError(
                f'Subject {subject} has "{condition}" with {listing(sorted(set(theirs)))} in the '
                f'column "{column}". A model needs one text for each condition. Name another '
                "column, or add this one to the conditions."
            )
    return values
