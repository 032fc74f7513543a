"""What the plan tells the report about the study and its analyses."""

from dataclasses import dataclass, field
from pathlib import Path

from rsaflow.calls import Call


@dataclass(frozen=True)
class Overview:
    title: str
    sentence: str  # on the study's size
    notes: list[str]
    patterns: dict[str, list[Path]]  # as stored, by subject
    vector: str  # the figures' format


@dataclass(frozen=True)
class DeclaredText:
    """How a declared analysis puts its tables in words."""

    tables: dict[str, Path]
    findings: Call
    methods: Call


@dataclass
class Contents:
    models: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # on what is tested
    left_out: list[str] = field(default_factory=list)
    noted: dict[str, Path] = field(default_factory=dict)  # results with notes, by their subject
    figures: dict[str, Path] = field(default_factory=dict)
    tables: dict[str, Path] = field(default_factory=dict)
    peaks: dict[str, Path] = field(default_factory=dict)  # by test
    searchlights: list[str] = field(default_factory=list)  # what each does
    explorer: Path | None = None
    viewer: Path | None = None
    declared: list[DeclaredText] = field(default_factory=list)
    references: list[str] = field(default_factory=list)  # of those, as BibTeX
    by: str | None = None
    levels: dict[str, Contents] = field(default_factory=dict)  # of that factor
