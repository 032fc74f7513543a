"""Models from users' tables."""

from contextlib import suppress
from pathlib import Path

from rsa_core.base import Array, InputError, find, listing, located, repeated, spellings
from rsa_core.inference.models import category_model, feature_model, single_features
from rsa_core.io.array_files import ARRAYS, read_arrays, read_order
from rsa_core.io.files import pick
from rsa_core.io.guesses import guess
from rsa_core.io.rdm_files import read_rdms
from rsa_core.io.tables import (
    LABEL_COLUMNS,
    UNNAMED,
    Table,
    check_conditions,
    is_number,
    is_numbering,
    read_table,
)
from rsa_core.rdms import RDMs
from rsaflow.config.models import Model
from rsaflow.config.sections import Order

BY_CONDITION = "a row for each condition"
NUMBERINGS = ("index", "level_0", "id", "row", "#")  # and R's "X", if it is the first column


def read_model(name: str, model: Model) -> RDMs:
    """The RDM of a model's file; for weighted features, one for each of them."""
    path = model.files[0]
    if model.rdm:
        rdms = read_rdms(path, model.order, model.key, model.kind)
        return RDMs(rdms[pick(path, rdms.names, None)].values, rdms.conditions, [name])
    if model.features:
        features, conditions, names = read_features(path, model)
        with located(path):
            if model.weighted:
                return single_features(features, conditions, names)
            return feature_model(features, conditions, name, model.metric)
    categories = read_categories(model)
    return category_model(categories.values(), categories, name)


def with_order(model: Model, order: Order | None, subject: str = "") -> Model:
    """The model with this `order`, if it names none and its file has no labels of its own."""
    if order is None or model.order is not None or not (model.rdm or model.features):
        return model
    with suppress(InputError):
        labels = read_model("", model.of(subject)).conditions
        if not all(map(is_number, labels)) or None not in find(read_order(order), labels):
            return model
    ordered = model.model_copy(update={"order": order})
    try:
        if model.features and model.features.suffix.lower() not in ARRAYS:
            read_arrays(model.of(subject).files[0], model.key)
    except InputError:
        return model  # it has labels, and another fault
    return ordered


def read_categories(model: Model) -> dict[str, str]:
    """The category of each condition, in the table's order."""
    table, conditions, columns = by_condition(path := model.files[0], model.key)
    categories = table.labels(_chosen(table, columns, model.column))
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


def read_texts(path: Path, column: str | None) -> dict[str, str]:
    """The word or sentence of each condition that has one. "None" and "NA" are words too."""
    table, conditions, columns = by_condition(path, None)
    texts = zip(conditions, table.column(_chosen(table, columns, column)), strict=True)
    return {condition: text for condition, text in texts if text not in ("", "n/a")}


def _chosen(table: Table, columns: list[int], column: str | None) -> str | int:
    if column is None and len(columns) > 1:
        names = listing(table.header[i] for i in columns)
        raise InputError(f'{table.path} has the columns {names}. Name one with "column".')
    return column or columns[0]


def read_features(path: Path, model: Model) -> tuple[Array, list[str], list[str] | None]:
    if model.order is not None:
        order = read_order(model.order)
        if path.suffix.lower() not in ARRAYS:
            check_conditions(path, model.key)
        guess(path, "layout", BY_CONDITION)
        arrays, _ = read_arrays(path, model.key)
        return list(arrays.values())[pick(path, list(arrays), None)], order, None
    if path.suffix.lower() in ARRAYS:
        raise InputError(f'{path} has no labels. Give the conditions of its rows as "order".')
    table, conditions, columns = by_condition(path, model.key)
    for i, name in ((i, table.header[i]) for i in columns):
        if (name.lower() in NUMBERINGS or (i == 0 and name == "X")) and is_numbering(
            table.column(i)
        ):
            raise InputError(
                f'{path}: the column "{name}" seems to hold row numbers. Delete it, or '
                "if it is a feature, give it another name."
            )
    return table.numbers(columns), conditions, [table.header[i] for i in columns]


def by_condition(path: Path, sheet: str | None) -> tuple[Table, list[str], list[int]]:
    """A table with a row for each condition: its conditions, and its other columns."""
    check_conditions(path, sheet)
    table = read_table(path, sheet=sheet)
    named = [name for name in LABEL_COLUMNS if table.has(name)]
    labels = table.position(named[0]) if named else _label_column(table)
    columns = [i for i, name in enumerate(table.header) if i != labels and name]
    saved = [i for i in range(labels) if UNNAMED.fullmatch(table.header[i])]  # row numbers
    columns = [i for i in columns if i not in saved]
    conditions = table.row_labels(labels)
    guess(path, "layout", f"{BY_CONDITION}, with {listing(table.header[i] for i in columns)}")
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
