"""The report: one HTML file that needs no network."""

from base64 import b64encode
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from jinja2 import Environment, StrictUndefined
from PIL import Image

from rsa_core import __version__

MOST_ROWS = 1000
PIXELS_IN_AN_INCH = 150


class Picture(NamedTuple):
    source: str
    width: int  # on the page
    caption: str

    @classmethod
    def of(cls, png: Path, caption: str, small: bool = False) -> Picture:
        """`small` takes few colours, for pictures of which a report may hold hundreds."""
        data, image = png.read_bytes(), Image.open(png)
        if small:
            buffer = BytesIO()
            image.convert("RGB").quantize(128, Image.Quantize.FASTOCTREE).save(buffer, "png")
            data = buffer.getvalue()
        width = image.width * 110 // PIXELS_IN_AN_INCH
        return cls(f"data:image/png;base64,{b64encode(data).decode()}", width, caption)


@dataclass
class Section:
    """One analysis, or one subject."""

    findings: list[str] = field(default_factory=list)
    settings: dict[str, str] = field(default_factory=dict)
    figures: list[Picture] = field(default_factory=list)
    viewer: dict[str, Any] | None = None
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def grouped(notes: Mapping[str, Iterable[str]]) -> list[str]:
    """Each note once, with the places that it is about."""
    places: dict[str, list[str]] = {}
    for place, there in notes.items():
        for note in dict.fromkeys(there):
            places.setdefault(note, []).append(place)
    return [f"{'; '.join(where)}: {note}" for note, where in places.items()]


def render_report(
    study: str,
    analyses: Mapping[str, Section],
    subjects: Mapping[str, Section],
    notes: list[str],
    methods: list[str],
) -> str:
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.filters["cell"] = _cell
    page, script = (Path(__file__).with_suffix(s).read_text("utf-8") for s in (".html", ".js"))
    environment.globals.update(script=script, most=MOST_ROWS, version=__version__)
    return environment.from_string(page).render(
        study=study, analyses=analyses, subjects=subjects, notes=notes, methods=methods
    )


def _cell(value: Any) -> str:
    if not isinstance(value, float):
        return str(value)
    if value != value:
        return "n/a"
    return f"{value:.0f}" if 100 <= abs(value) < 1e9 else f"{value:.3g}"
