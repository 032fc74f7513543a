"""Regions of interest."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from rsaflow.config.sections import Place, Section, Several


class Roi(Section):
    mask: Annotated[Several[Place], Field(min_length=1)] | None = None
    atlas: Annotated[Several[Place], Field(min_length=1)] | None = None
    map: Annotated[int, Field(ge=0)] | None = None
    labels: Place | None = None

    @classmethod
    def expand(cls, given: Any) -> Any:
        return {"mask": given} if isinstance(given, str | Path | list) else given

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        self.one_of("mask", "atlas")
        self.only_with("atlas", "labels", "map")
        return self

    @property
    def files(self) -> list[Path]:
        return [*(self.mask or self.atlas or ()), *filter(None, [self.labels])]
