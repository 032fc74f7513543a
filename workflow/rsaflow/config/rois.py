"""Regions of interest."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from rsaflow.config.sections import Choice, Name, Place, Section, Several


class Roi(Section):
    mask: Annotated[Several[Place], Field(min_length=1)] | None = None
    atlas: Annotated[Several[Place], Field(min_length=1)] | None = None
    types: Annotated[Several[Choice[str]], Field(min_length=1)] | None = None
    channels: Annotated[Several[Name], Field(min_length=1)] | None = None
    map: Annotated[int, Field(ge=0)] | None = None
    labels: Place | None = None

    @classmethod
    def expand(cls, given: Any) -> Any:
        return {"mask": given} if isinstance(given, str | Path | list) else given

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if not self.of_sensors or self.mask or self.atlas:
            self.one_of("mask", "atlas", "types", "channels")
        self.only_with("atlas", "labels", "map")
        return self

    @property
    def of_sensors(self) -> bool:
        return bool(self.types or self.channels)

    @property
    def files(self) -> list[Path]:
        return [*(self.mask or self.atlas or ()), *filter(None, [self.labels])]
