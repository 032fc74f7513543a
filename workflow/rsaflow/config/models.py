"""Models, and the transform that they share with the data."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Discriminator, Field, Tag, model_validator

from rsa_core.base import options
from rsaflow.config.sections import Choice, Name, Order, Place, Section, Several

TABLES = (".tsv", ".csv", ".txt", ".xlsx", ".xls", ".ods")
LetterCase = Choice[Literal["counts", "ignored"]] | None  # in the names of categories


class OwnNetwork(Section):
    """A function that returns a PyTorch module: in a Python file, or one of rsaflow's."""

    file: Place | None = None
    function: str
    weights: Place | None = None
    image_size: Annotated[int, Field(ge=8, le=2048)] | None = None

    @classmethod
    def expand(cls, given: Any) -> Any:
        if not isinstance(given, str):
            return given
        file, _, function = given.rpartition(":")
        return {"file": file or None, "function": function}

    @model_validator(mode="after")
    def _known(self) -> Self:
        if not self.file and self.function not in options.BUILT_IN_NETWORKS:
            raise ValueError(
                'Give the Python "file" that has this function, or take "recurrent" or "ramping".'
            )
        return self


def _own_network(given: Any) -> Any:
    """A name is timm's or Hugging Face's, unless it is that of a file and a function."""
    return OwnNetwork.expand(given) if isinstance(given, str) and ".py:" in given else given


Network = Annotated[
    Annotated[str, Tag("name")] | Annotated[OwnNetwork, Tag("module")],
    Discriminator(lambda given: "name" if isinstance(given, str) else "module"),
    BeforeValidator(_own_network),
]


class Model(Section):
    rdm: Place | None = None
    kind: Choice[options.MatrixKind] = "dissimilarity"
    order: Order | None = None
    key: Name | None = None
    features: Place | None = None
    metric: Choice[str] = "sqeuclidean"
    categories: Place | None = None
    column: str | None = None
    letter_case: LetterCase = None
    network: Network | None = None
    stimuli: Place | None = None
    layers: Several[Name] = []
    steps: Annotated[int, Field(ge=2, le=100)] | None = None
    step_times_s: list[float] | None = None
    rdms: Place | None = None
    roi: Several[Name] = []
    analysis: Name | None = None
    region: Name | None = None
    reinstatement: Literal[True] | None = None
    weighted: Literal[True] | Several[Name] | None = None
    select: Several[Name] | None = None
    manifold: list[Name] | list[list[Name]] | None = None

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if self.weighted is True and not (self.features or self.network):
            raise ValueError('"weighted: true" weighs the columns of "features". Add that table.')
        weighted = [] if self.weighted is True else ["weighted"]
        kinds = ["rdm", "features", "categories", "network", "rdms", "region", "reinstatement"]
        if not (self.categories or self.rdm or self.features or self.network):
            kinds.append("column")
        self.one_of(*kinds, "select", "manifold", *weighted)
        self.only_with("network", "stimuli", "layers")
        if self.network and not (self.reads_text or (self.stimuli and self.layers)):
            raise ValueError(
                'A network needs "stimuli", a folder of pictures, and its "layers". A language '
                'model needs a table as "stimuli", or a "column" of text.'
            )
        if self.network and self.weighted and not self.layers:
            raise ValueError('"weighted: true" weighs the "layers" of a network. Name some.')
        self.only_with("rdms", "roi", "analysis")
        if self.rdms and not self.roi:
            raise ValueError('Name the regions to take from "rdms", as "roi".')
        self._check_steps()
        self.only_with("rdm", "kind")
        if self.categories and self.order:
            raise ValueError('A table of categories names its conditions. Remove "order".')
        if not (self.files or self.rdms):
            self.only_with("rdm", "order", "key")
        if not (self.network or self.factor):
            self.only_with("features", "metric")
        if self.files:
            self.only_with("categories", "column")
        self.only_with("categories", "letter_case")
        if self.weighted is True and self.features and self.metric != self.default("metric"):
            raise ValueError('Weighted features are squared differences. Remove "metric".')
        if self.weighted and self.by_subject:
            raise ValueError("A model for each subject cannot be weighted. Remove one of the two.")
        if [] in (self.weighted, self.select, self.manifold) or self.manifold == [[]]:
            raise ValueError("List the models that it is made of.")
        if len({len(row) for row in self.manifold or () if isinstance(row, list)}) > 1:
            raise ValueError("Each row of a manifold needs as many models.")
        return self

    def _check_steps(self) -> None:
        is_own, starts = isinstance(self.network, OwnNetwork), self.step_times_s
        if is_own and self.reads_text:
            raise ValueError('A module of your own takes pictures. Give their folder as "stimuli".')
        if self.steps and not is_own:
            raise ValueError('"steps" is for a module of your own, whose layers run several times.')
        if self.rdms and self.key:
            raise ValueError('The sheet says which part of a file to take. Remove "key".')
        if starts is not None and (
            len(starts) != (self.steps or len(self.select or ()))
            or starts != sorted(set(starts))
            or not starts
        ):
            raise ValueError('"step_times_s" needs a rising time for each of the "steps".')

    @property
    def parts(self) -> list[str]:
        """What follows its name in those of the models that it gives: layers, steps or regions."""
        if self.steps:
            return [f"{layer}.t{i + 1}" for layer in self.layers for i in range(self.steps)]
        return self.layers or (self.roi if len(self.roi) > 1 else [])

    @property
    def files(self) -> list[Path]:
        """Its table, and the file that orders the table's conditions."""
        tables = [path for path in (self.rdm, self.features, self.categories) if path]
        return [*tables, self.order] if tables and isinstance(self.order, Path) else tables

    @property
    def factor(self) -> str | None:
        """The column of the events or the sheet that it is made from."""
        is_label = self.network and self.column == "condition"
        return None if self.files or self.stimuli or is_label else self.column

    @property
    def reads_text(self) -> bool:
        """Whether it is a language model."""
        in_table = self.stimuli and self.stimuli.suffix.lower() in TABLES
        return bool(self.network and (self.column or in_table))

    @property
    def by_subject(self) -> bool:
        return any("{subject}" in str(path) for path in self.files)

    def of(self, subject: str) -> Model:
        paths = {key: value for key, value in self if isinstance(value, Path)}
        filled = {key: Path(str(path).replace("{subject}", subject)) for key, path in paths.items()}
        return self.model_copy(update=filled)

    @property
    def components(self) -> list[str]:
        listed = self.select or self.manifold or self.weighted
        rows = listed if isinstance(listed, list) else []
        return [name for row in rows for name in (row if isinstance(row, list) else [row])]

    @property
    def fixed(self) -> bool:
        return not (self.weighted or self.components)


class Transformation(Section):
    name: Choice[options.TransformName]
    lower: Annotated[float, Field(ge=0, le=1)] | None = None
    upper: Annotated[float, Field(ge=0, le=1)] = options.UPPER_QUANTILE

    @classmethod
    def expand(cls, given: Any) -> Any:
        return {"name": given} if isinstance(given, str) else given

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if (options.default_lower(self.name) if self.lower is None else self.lower) > self.upper:
            raise ValueError("lower must not be above upper.")
        if self.name in ("rank", "sqrt") and (self.lower or self.upper != self.default("upper")):
            raise ValueError(f"{self.name} has no thresholds. Remove them.")
        return self
