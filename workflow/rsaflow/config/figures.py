"""The section `figures`."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from rsaflow.config.sections import Choice, Label, Name, Named, Place, Section, Several


def _colour(given: str) -> str:
    from matplotlib.colors import is_color_like, to_hex

    if not is_color_like(given):
        raise ValueError(f'"{given}" is no colour. Give a name such as teal, or "#008080".')
    return to_hex(given)


class Figures(Section):
    format: Choice[Literal["svg", "pdf"]] = "svg"
    categories: Place | None = None
    column: str | None = None
    icons: Place | None = None
    order: Several[Name] = []
    colours: Named[Annotated[str, AfterValidator(_colour)]] = {}
    names: Named[Label] = {}
    width_mm: Annotated[float, Field(ge=80, le=500)] = 180

    @model_validator(mode="after")
    def _column(self) -> Self:
        self.only_with("categories", "column")
        return self
