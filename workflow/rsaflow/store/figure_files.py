"""Figures on disk, and the icons and categories that they show."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image, ImageOps

from rsa_core.base import Array
from rsa_core.figures.layout import fit, share_legend
from rsa_core.figures.looks import looks
from rsa_core.io.stimuli import read_picture
from rsaflow.store.sidecars import write_sidecar
from rsaflow.store.tables import Results

ICON_PIXELS = 64
MOST_PANELS = 12


@dataclass(frozen=True)
class FigureFiles:
    """Where a job's figures go, each as a PNG and as a vector file."""

    folder: Path
    vector: str

    def write(self, name: str, figure: Figure, caption: str) -> None:
        png, date = self.folder / f"{name}.png", "Date" if self.vector == "svg" else "CreationDate"
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph")  # the vector file still has the text
            share_legend(figure)
            fit(figure)
            figure.savefig(png, pil_kwargs={"compress_level": 4})
            figure.savefig(png.with_suffix(f".{self.vector}"), metadata={date: None})
        write_sidecar(png, {"caption": caption})


def in_chosen_order(tables: Mapping[str, Path]) -> Results:
    """The tables, with their regions and models as `figures.order` has them."""
    results = Results.read(tables)
    for name, table in results.tables.items():
        if columns := [column for column in ("roi", "model") if column in table]:
            results.tables[name] = table.sort_values(
                columns,
                key=lambda labels: labels.map(looks().rank),
                kind="stable",
                ignore_index=True,
            )
    return results


def shown(
    names: Sequence[str], worth: Iterable[float], noun: str, why: str
) -> tuple[list[str], str]:
    """All of a few names, or those of most worth; and what a caption must then say."""
    if len(names) <= MOST_PANELS:
        return list(names), ""
    best = np.argsort(-np.nan_to_num(list(worth), nan=-np.inf), kind="stable")[: MOST_PANELS // 2]
    return [
        names[i] for i in sorted(best)
    ], f" Shown are the {len(best)} of {len(names)} {noun} {why}."


def read_icons(files: dict[str, Path]) -> dict[str, Array]:
    def icon(path: Path) -> Image.Image:
        return ImageOps.pad(read_picture(path), (ICON_PIXELS, ICON_PIXELS), color="white")

    return {condition: np.asarray(icon(path)) for condition, path in files.items()}
