"""Masks in the cache, with any arrays that hold values at their channels."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from rsa_core.base import Array
from rsa_core.io.files import FORMAT_VERSION, check_format
from rsa_core.regions.brains import Brain


def save_at_mask(path: Path, mask: Brain, **arrays: Any) -> None:
    parts = mask.grids.items()
    grids = {name: (list(map(int, shape)), affine.tolist()) for name, (shape, affine) in parts}
    arrays |= {"mask": np.packbits(mask.data), "grids": json.dumps(grids)}
    np.savez(path, format_version=FORMAT_VERSION, **arrays)


def load_at_mask(path: Path, *names: str) -> tuple[Brain, list[Array]]:
    with np.load(path) as archive:
        check_format(path, int(archive["format_version"]))
        listed = json.loads(str(archive["grids"])).items()
        grids = {name: (tuple(shape), np.array(affine)) for name, (shape, affine) in listed}
        n_sites = sum(int(np.prod(shape)) for shape, _ in grids.values())
        mask = Brain(np.unpackbits(archive["mask"], count=n_sites).view(bool), grids)
        return mask, [archive[name] for name in names]
