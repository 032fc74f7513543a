"""Models from users' tables."""

from pathlib import Path

from rsa_core.base import Array, InputError, listing, located, repeated, spellings
from rsa_core.inference.models import category_model, feature_model, single_features
from rsa_core.io.array_files import ARRAYS, read_arrays, read_order
from rsa_core.io.files import pick
from rsa_core.io.rdm_files import read_rdms
from rsa_core.io.tables import LABEL_COLUMNS, UNNAMED, Table, is_number, is_numbering, read_table
from rsa_core.rdms import RDMs
from rsaflow.config.models import Model

NUMBERINGS = ("index", "level_0", "id", "row", "#")  # and R's "X", if it is the first column


def read_model(name: str, model: Model) -> RDMs:
    """The RDM of a model's file; for weighted features, one for each of them."""
    path = model.files[0]
    if model.rdm:
        rdms = read_rdms(path, model.order, model.key, model.kind)
        return RDMs(rdms[pick(path, rdms.names, None)].values, rdms.conditions, [name])
    if model.features:
        features, conditions, names = _features(path, model)
        with located(path):
            if model.weighted:
                return single_features(features, conditions, names)
            return feature_model(features, conditions, name, model.metric)
    categories = read_categories(model)
    return category_model(categories.values(), categories, name)


def read_categories(model: Model) -> dict[str, str]:
    """The category of each condition, in the table's order."""
    table, conditions, columns = _by_condition(path := model.files[0], model.key)
    if model.column is None and len(columns) > 1:
        names = listing(table.header[i] for i in columns)
        raise InputError(f'{path} has the columns {names}. Name one with "column".')
    categories = table.labels(model.column or columns[0])
    usual = spellings([category] for category in categories)
    by_case = [(a, b) for a, b in usual.items() if not is_number(a)]
    if by_case and model.letter_case is None:
        raise InputError(
            f"{path} has the categories {listing(by_case[0])}, which differ only in letter case. "
            'Correct one, or set "letter_case" to "counts" or "ignored".'
        )
    if model.letter_case == "counts":
        usual = {a: b for a, b in usual.items() if is_number(a)}
    return {c: usual.get(label, label) for c, label in zip(conditions, categories, strict=True)}


def _features(path: Path, model: Model) -> tuple[Array, list[str], list[str] | None]:
    if model.order is not None:
        arrays = read_arrays(path, model.key)
        return list(arrays.values())[pick(path, list(arrays), None)], read_order(model.order), None
    if path.suffix.lower() in ARRAYS:
        raise InputError(f'{path} has no labels. Give the conditions of its rows as "order".')
    table, conditions, columns = _by_condition(path, model.key)
    for i, name in ((i, table.header[i]) for i in columns):
        if (name.lower() in NUMBERINGS or (i == 0 and name == "X")) and is_numbering(
            table.column(i)
        ):
            raise InputError(
                f'{path}: the column "{name}" seems to hold row numbers. Delete it, or '
                "if it is a feature, give it another name."
            )
    return table.numbers(columns), conditions, [table.header[i] for i in columns]


def _by_condition(path: Path, sheet: str | None) -> tuple[Table, list[str], list[int]]:
    """A table with a row for each condition: its conditions, and its other columns."""
    table = read_table(path, sheet=sheet)
    named = [name for name in LABEL_COLUMNS if table.has(name)]
    labels = table.position(named[0]) if named else _label_column(table)
    columns = [i for i, name in enumerate(table.header) if i != labels and name]
    saved = [i for i in range(labels) if UNNAMED.fullmatch(table.header[i])]  # row numbers
    columns = [i for i in columns if i not in saved]
    conditions = table.labels(labels)
    if not columns or len(conditions) < 2:
        raise InputError(f'{path} needs a column "condition", another column, and a row for each.')
    if twice := repeated(conditions):
        raise InputError(
            f"{path} has several rows for {listing(twice)}. Keep one for each condition, with its "
            'label first or in a column "condition".'
        )
    return table, conditions, columns


def _label_column(table: Table) -> int:
    """The only column of distinct text, or else the first."""
    if len(table.header) >= 1000:
        return 0
    columns = enumerate(map(table.column, range(len(table.header))))
    text = [i for i, cells in columns if not repeated(cells) and not all(map(is_number, cells))]
    if len(text) == 1:
        return text[0]
    first_two = map(table.column, range(min(2, len(table.header))))
    if UNNAMED.fullmatch(table.header[0]) and sum(map(is_numbering, first_two)) == 2:
        raise InputError(
            f"{table.path}: either of the first two columns may hold the labels, and the first may "
            'hold row numbers. Name the column of labels "condition".'
        )
    return 0
