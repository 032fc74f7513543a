"""What all sections of the settings share: their types and short forms."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationInfo
from pydantic.functional_validators import AfterValidator, BeforeValidator, model_validator

from rsa_core.base import listing, repeated

T = TypeVar("T")


def _place(path: Path, info: ValidationInfo) -> Path:
    return Path(info.context or "") / path.expanduser()


class Typed:
    """A number from a config file, which prints as it was typed: YAML reads 010 as 8."""

    text: str

    def __str__(self) -> str:
        return self.text


def _name(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError(f"Put this in quotes. Without them, YAML reads it as {value}.")
    return str(value) if isinstance(value, int | float) else value


def _label(value: object) -> object:
    if isinstance(value, int | float) and not isinstance(value, Typed):
        raise ValueError(f"Put this label in quotes. Without them, YAML reads it as {value}.")
    return _name(value)


def _names(entries: object) -> object:
    if not isinstance(entries, Mapping):
        return {} if entries is None else entries
    names = [str(name).strip() for name in entries]
    if twice := repeated(name.casefold() for name in names):
        raise ValueError(f"Names become file names, so {listing(twice)} must differ beyond case.")
    if not all(0 < len(name) <= 100 for name in names):
        raise ValueError("A name needs from 1 to 100 characters.")
    return dict(zip(names, entries.values(), strict=True))


Place = Annotated[Path, AfterValidator(_place)]
Label = Annotated[str, BeforeValidator(_label)]
Name = Annotated[str, BeforeValidator(_name)]
Choice = Annotated[T, BeforeValidator(lambda v: v.strip().lower() if isinstance(v, str) else v)]
Several = Annotated[list[T], BeforeValidator(lambda v: v if isinstance(v, list | tuple) else [v])]
# A section that {} or true turns on with its defaults.
Switched = Annotated[T | None, BeforeValidator(lambda v: v if v or v == {} else None)]
Named = Annotated[dict[str, T], BeforeValidator(_names)]
# Conditions in order, or a file that lists them.
Order = Annotated[list[Name] | Place, Field(union_mode="left_to_right")]
# The one mesh that needs no file, or files.
Surfaces = Several[Annotated[Literal["fsaverage5"] | Place, Field(union_mode="left_to_right")]]
Draws = Annotated[int, Field(ge=1, le=1_000_000)]


class Section(BaseModel):
    model_config = ConfigDict(
        frozen=True, validate_default=True, extra="forbid", defer_build=True, allow_inf_nan=False
    )

    @model_validator(mode="before")
    @classmethod
    def _expanded(cls, given: Any) -> Any:
        return cls.expand(given)

    @classmethod
    def expand(cls, given: Any) -> Any:
        """The full form of a section that was written in short."""
        return {} if given is None or given is True else given

    def one_of(self, *keys: str) -> None:
        if sum(getattr(self, key) is not None for key in keys) != 1:
            raise ValueError(f"Give exactly one of {listing(keys)}.")

    def only_with(self, key: str, *others: str) -> None:
        for other in others:
            if getattr(self, key) is None and getattr(self, other) != self.default(other):
                raise ValueError(f'"{other}" applies only together with "{key}". Remove it.')

    @classmethod
    def default(cls, key: str) -> object:
        return cls.model_fields[key].default
