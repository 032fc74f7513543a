"""What all figures share."""

import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from math import ceil

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

BLUE, GREY, DARK = "#0072B2", "#BBBBBB", "#222222"
STYLE = {
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "text.parse_math": False,  # a label such as a$b$ is text
    "svg.fonttype": "none",
    "svg.hashsalt": "rsaflow",
    "savefig.dpi": 150,
}


@contextmanager
def styled() -> Iterator[None]:
    with matplotlib.rc_context(STYLE):
        yield


def panels(n: int, columns: int, width: float, height: float) -> tuple[Figure, list[Axes]]:
    """A figure of `n` panels, each of this size in inches."""
    columns = min(n, columns)
    rows = ceil(n / columns)
    figure = Figure((columns * width, rows * height), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, i + 1) for i in range(n)]


def wrapped(label: str, width: int = 28) -> str:
    return textwrap.fill(label, width, max_lines=3, placeholder="…")


def shortened(label: str, width: int = 24) -> str:
    half = width // 2
    return label if len(label) <= width else f"{label[:half]}…{label[1 - half :]}"
