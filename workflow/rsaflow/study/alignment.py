"""Whether fMRIPrep's runs in native space show the head in one place."""

import re
from itertools import product
from pathlib import Path

import numpy as np

from rsa_core.base import Array, InputError
from rsa_core.io.files import reading

PARTS = "Parameters", "FixedParameters"
TOLERANCE_MM = 0.5
CORNERS_MM = np.array(list(product([-50.0, 50], repeat=3)))  # of a box within a head


def check_aligned(transforms: list[Path]) -> None:
    """From each run's transform to the anatomy. The runs' affines may well be equal."""
    places = [_moved(path) for path in transforms]
    for path, corners in zip(transforms[1:], places[1:], strict=True):
        if (apart := np.linalg.norm(corners - places[0], axis=1).max()) > TOLERANCE_MM:
            raise InputError(
                f"{transforms[0]} and {path} show that the head is up to {apart:.1f} mm apart in "
                "these runs: in native space, fMRIPrep does not align them. Use its output in "
                "another space, such as data.space: T1w."
            )


def _moved(path: Path) -> Array:
    """The corners under an affine of ITK's, which turns about a centre."""
    with reading(path, "an ITK transform", KeyError):
        fields = dict(re.findall(r"(?m)^(\w+): (.*)", path.read_text("utf-8")))
        numbers, centre = (np.array(fields[k].split(), float) for k in PARTS)
        matrix, shift = numbers[:9].reshape(3, 3), numbers[9:]
        return (CORNERS_MM - centre) @ matrix.T + shift + centre
