"""The report: one HTML file that needs no network."""

from base64 import b64encode
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, StrictUndefined

from rsa_core import __version__
from rsa_core.errors import listing
from rsa_core.options import POPULATIONS

ALPHA = 0.05
MOST_ROWS = 2000


@dataclass
class Section:
    """One analysis in the report."""

    settings: dict[str, str] = field(default_factory=dict)
    figures: list[tuple[bytes, str]] = field(default_factory=list)  # a PNG and its caption
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def grouped(notes: Mapping[str, Iterable[str]]) -> list[str]:
    """Each note once, with the places that it is about."""
    places: dict[str, list[str]] = {}
    for place, own in notes.items():
        for note in own:
            places.setdefault(note, []).append(place)
    return [f"{'; '.join(where)}: {note}" for note, where in places.items()]


def findings(models: pd.DataFrame, pairs: pd.DataFrame) -> list[str]:
    """A few sentences on the best model of each region."""
    sentences = []
    clear = pairs[pairs["p_corrected"] < ALPHA]
    beaten = set(zip(clear["roi"], clear["model_a"], clear["model_b"], strict=True))
    for roi, rows in models.groupby("roi", sort=False):
        best = rows.loc[rows["score"].idxmax()]
        name = best["model"]
        text = f'In {roi}, "{name}" scores highest ({best["score"]:.3f}).'
        if pd.notna(best["p_chance"]):
            above = best["p_chance_corrected"] < ALPHA
            text += f" It is {'' if above else 'not '}significantly above chance"
            worse = [m for m in rows["model"] if {(roi, name, m), (roi, m, name)} & beaten]
            if len(rows) > 1:
                text += f", and significantly better than {listing(worse) or 'no other model'}"
            text += f". The tests generalise to {POPULATIONS[best['generalize']]}."
        sentences.append(text)
    return sentences


def render_report(sections: Mapping[str, Section], notes: list[str]) -> str:
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.filters |= {"base64": lambda data: b64encode(data).decode(), "cell": _cell}
    template = environment.from_string(Path(__file__).with_suffix(".html").read_text("utf-8"))
    return template.render(
        sections=sections, notes=notes, findings=findings, most=MOST_ROWS, version=__version__
    )


def _cell(value: Any) -> str:
    if not isinstance(value, float):
        return str(value)
    return "n/a" if value != value else f"{value:.3g}"
