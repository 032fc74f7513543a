"""Models from users' tables."""

from pathlib import Path

from rsa_core.errors import InputError, listing, located
from rsa_core.inference.models import (
    category_model,
    feature_model,
    single_features,
)
from rsa_core.io.rdm_files import read_rdms
from rsa_core.io.tables import Table, read_table
from rsa_core.labels import repeated, spellings
from rsa_core.rdms import RDMs
from rsa_core.settings import Model


def read_model(name: str, model: Model) -> RDMs:
    """The RDM of a model's table; for weighted features, one for each of them."""
    (path,) = model.files
    if model.rdm:
        rdms = read_rdms(path)
        with located(path):
            return RDMs(rdms.values, rdms.conditions, [name])
    table, conditions, columns = _by_condition(path)
    if model.features:
        features = table.numbers(columns)
        with located(path):
            if model.weighted:
                return single_features(features, conditions, [table.header[i] for i in columns])
            return feature_model(features, conditions, name, model.metric)
    if model.column is None and len(columns) > 1:
        raise InputError(
            f"{path} has the columns {listing(table.header[i] for i in columns)}. Name one with "
            f"models.{name}.column."
        )
    categories = table.labels(model.column or columns[0])
    usual = spellings([category] for category in categories)
    return category_model([usual.get(c, c) for c in categories], conditions, name)


def _by_condition(path: Path) -> tuple[Table, list[str], list[int]]:
    """A table with a row for each condition: its conditions, and its other columns."""
    table = read_table(path)
    labels = table.position("condition") if table.has("condition") else 0
    # Beside the labels, a column without a header is a saved row number.
    columns = [i for i, name in enumerate(table.header) if i != labels and name]
    conditions = table.labels(labels)
    if not columns or len(conditions) < 2:
        raise InputError(f'{path} needs a column "condition", another column, and a row for each.')
    if twice := repeated(conditions):
        raise InputError(
            f"{path} has several rows for {listing(twice)}. Keep one for each condition, with its "
            'label first or in a column "condition".'
        )
    return table, conditions, columns
