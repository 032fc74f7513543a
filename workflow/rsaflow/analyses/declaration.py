"""What an analysis declares. docs/architecture.md shows how to add one.

Every run loads all declarations, so they import pandas, Matplotlib and compiled code only inside
the functions that need them.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from rsa_core.base import InputError
from rsa_core.geometry.estimators import CROSSVALIDATED
from rsa_core.inference.terms import Terms
from rsaflow import costs
from rsaflow.calls import Call
from rsaflow.config.analysis import CoreAnalysis, Method, Pairs
from rsaflow.config.data import Data
from rsaflow.config.sections import Section
from rsaflow.costs import Cost, Size
from rsaflow.store.maps import GroupTest
from rsaflow.store.rdms import Halves, RdmFiles
from rsaflow.store.tables import Results, Schema
from rsaflow.study.feature_spaces import Spaces
from rsaflow.study.hypotheses import Hypotheses
from rsaflow.study.study import Study

Row = dict[str, Any]  # `subject`, `roi`, and what `in_region` gave there


class Library(Protocol):
    """Models by name, or for None those of the analysis; and whether the plan can read them."""

    measured: list[str]  # the models that are the RDMs of another study's regions

    def hypotheses(self, names: list[str] | None) -> tuple[Hypotheses, bool]: ...

    def spaces(self, names: list[str] | None, project: bool) -> tuple[Spaces, bool]: ...


@dataclass
class Context:
    """What an analysis can plan with. The files are those that earlier jobs will write."""

    study: Study
    data: Data
    seed: int
    settings: CoreAnalysis
    size: Size  # of the largest subject
    n_regions: int
    models: Hypotheses
    method: Method
    regions: list[str]  # their names, with those that are combined
    compared: Study  # the study as the RDMs have it
    seeds: dict[str, str]  # the models that are a region's own RDM, and those regions
    are_read: bool  # whether the plan can read the models, which no job has yet to make
    region_cost: Callable[[str], Cost]  # of estimating a subject's RDMs
    size_of: Callable[[str], Size]
    library: Library  # all of the config's models, for analyses that choose their own
    # What the tests of maps generalise to, and their relabellings; None if there can be no maps.
    map_tests: Callable[[], tuple[str, int] | None] = lambda: None
    # Plans the RDMs of the odd and of the even runs, for what is named.
    plan_halves: Callable[[str], list[RdmFiles]] = lambda user: []
    rdms: RdmFiles = field(default_factory=dict)
    halves: Halves = field(default_factory=dict)
    scores: Path | None = None  # the table of each subject's scores
    levels: Mapping[str, Context] = field(default_factory=dict)  # for an analysis across those

    @property
    def unbiased(self) -> bool:
        """Whether the distances are cross-validated."""
        return self.method.estimator in CROSSVALIDATED

    @property
    def n_times(self) -> int:
        return self.size.times or self.study.n_frames or 1

    @property
    def time_unit(self) -> str:
        return "s" if self.data.times or self.study.sensors or self.study.rdms else "samples"

    def reading(self, copies: int) -> Cost:
        """The cost of holding so many RDMs for each subject and region."""
        return costs.rdms(self.size, copies * len(self.study.subjects) * self.n_regions)

    def comparing(self, models: Hypotheses, n_times: int) -> Cost:
        """The cost of the group's tests of some models in all regions."""
        fitted = not all(model.fixed for model in models.models.values())
        slow = fitted or not models.comparator.endswith(("pearson", "cosine"))
        n_regions = self.n_regions + sum(map(len, self.settings.combine.values()))
        n_subjects = len(self.study.subjects)
        n_rdms = len(models.models) + n_subjects * (len(models.by_subject) + len(self.seeds))
        sizes = n_subjects, n_times * n_regions, n_rdms
        relabellings = self.settings.n_permutations * (4 if n_times > 1 else 1)
        return costs.group(self.size, *sizes, self.settings.n_bootstrap, relabellings, slow)

    def n_permutations(self, settings: Any) -> int:
        """Of a declared analysis: its own, or else any that the analysis as a whole names."""
        given = (
            s for s in (settings, self.settings) if s.n_permutations != s.default("n_permutations")
        )
        return int(next(given, settings).n_permutations)

    def require_patterns(self) -> None:
        if self.study.rdms:
            raise InputError("It needs patterns, and the data are RDMs. Remove it.")
        if self.settings.cells:
            raise InputError("It takes whole patterns, not cells. Give it an analysis of its own.")

    def require_regions(self) -> None:
        if not self.n_regions:
            raise InputError("It needs regions. Add some under rois.")

    def participants(self, named: Path | None) -> Path:
        """The table with a row for each subject."""
        return named or (self.data.bids or self.data.source.parent) / "participants.tsv"


class Map(NamedTuple):
    """One of the maps of a searchlight."""

    kind: str  # in file names
    title: str
    model: str | None = None
    tested: bool = True  # or only averaged
    relabelled: bool = True  # whether a model's map is tested as `generalize` says
    grouped: bool = True  # whether it has a mean over subjects at all
    classes: tuple[str, ...] = ()  # if its values are their numbers, from 1


class OwnJob(NamedTuple):
    """A job that is neither one subject's nor the group's. Its call gets a `Workspace`, and
    returns a `Row` for `combine`."""

    rule: str
    call: Call
    cost: Cost
    published: dict[str, str]  # the names to be of files in its folder, with {analysis} in them


class Variant(NamedTuple):
    """Takes the place of these parts of an `Analysis`, as for data with a time axis."""

    tables: list[Schema]
    draw: Callable[[Results], tuple[Any, str]]
    findings: Callable[[Results], list[str]]
    methods: Callable[[Results], str]


@dataclass(frozen=True)
class Work:
    """What an analysis does in one study. Each call's first argument is given as it runs."""

    combine: Call | None  # from a list of all `Row`s, to `Results`
    cost: Cost = field(default_factory=Cost)  # of that
    in_region: Call | None = None  # from one subject's `Patterns` in one region, to a dict
    scaled: bool = False  # whether those patterns are in units of their noise
    region_seconds: float = 0
    # In place of `in_region`: for a subject, a call from `SubjectRegions` to a list, and its cost.
    in_regions: Callable[[str], tuple[Call, Cost]] | None = None
    searchlight: Call | None = None  # from `Spheres` to `ScoreMaps`, if faster than `in_region`
    own_maps: Callable[[str], tuple[Call, Cost]] | None = None  # the same, for a subject
    by_channel: bool = False  # whether its maps need no searchlight
    scored: Hypotheses | None = None  # if given, `searchlight` starts from their `ScoreMaps`
    maps: list[Map] = field(default_factory=list)  # that it gives, if more than one
    map_tests: dict[str, GroupTest] = field(default_factory=dict)  # beyond those of each map
    map_bytes: float = 0  # that the searchlight keeps for each channel, for those tests
    map_terms: Terms | None = None  # covariates to test on every group map
    map_contrasts: Pairs = field(default_factory=list)  # levels to contrast in every group map
    variant: Variant | None = None
    jobs: list[OwnJob] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    reads: list[Path] = field(default_factory=list)  # files from which the plan took arguments

    def has_maps(self, searchlight: bool) -> bool:
        """Given whether the analysis asks for a searchlight."""
        can = self.own_maps or self.searchlight or self.in_region
        return bool(can and (searchlight or self.by_channel))


class MapKind(NamedTuple):
    name: str  # in file names, and the key of the value that `in_region` gives
    title: str
    action: str  # "A searchlight ... around each place"; empty for maps of single channels


@dataclass(frozen=True)
class Analysis:
    """Texts cite a paper as [@Key]: of report/references.bib, or of the BibTeX in `references`."""

    key: str  # in the config, and in the names of its rules
    settings: type[Section]
    plan: Callable[[Any, Context], Work]  # checks the settings against the study
    tables: list[Schema]  # the first names the figure
    draw: Callable[[Results], tuple[Any, str]]  # a figure and its caption
    findings: Callable[[Results], list[str]]
    methods: Callable[[Results], str]
    maps: MapKind | None = None
    over_time: bool = False  # whether it applies to data with a time axis
    references: str = ""
    follows: tuple[str, ...] = ()  # the analysis's own settings, such as "folds", that it applies
    needs_rdms: bool = True
    across_levels: bool = False  # whether it runs once under `by`, and not for each level
    factors: Callable[[Any], list[str]] = lambda settings: []  # that its settings name
    columns: Callable[[Any], list[str]] = lambda settings: []  # those that tell no patterns apart
