"""Pictures of the conditions, in a folder."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from rsa_core.base import InputError, as_labels, listing, match, repeated
from rsa_core.io.files import reading

PICTURES = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff", ".webp")


def find_pictures(folder: Path, conditions: Sequence[str]) -> dict[str, Path]:
    """Each condition's picture, by its name or its path below `folder`, with or without type."""
    paths = [p for p in sorted(folder.rglob("[!.]*")) if p.suffix.lower() in PICTURES]
    if not paths:
        raise InputError(f"{folder} holds no pictures ({', '.join(PICTURES)}). Check the path.")
    relative = [path.relative_to(folder) for path in paths]
    forms = [
        as_labels(path.as_posix() for path in form)
        for base in (relative, [Path(path.name) for path in relative])
        for form in (base, [path.with_suffix("") for path in base])
    ]
    wanted = {condition.casefold() for condition in conditions}
    names = max(forms, key=lambda form: len(wanted & set(map(str.casefold, form))))
    if twice := set(repeated(names)) & set(conditions):
        raise InputError(f"{folder} has several pictures named {listing(sorted(twice))}. Keep one.")
    found = match(conditions, names, f"The folder of pictures {folder}")
    return {condition: paths[i] for condition, i in zip(conditions, found, strict=True)}


def read_picture(path: Path) -> Any:
    """An RGB image, upright, and on white where it is transparent."""
    from PIL import Image, ImageOps

    with reading(path, "a picture", Image.DecompressionBombError), Image.open(path) as image:
        upright = ImageOps.exif_transpose(image)
        if image.mode.startswith("I;16"):  # `convert` would clip it to white
            upright = Image.fromarray(np.uint8(np.round(np.asarray(upright) / 257)))
        elif image.mode in ("I", "F"):
            raise InputError(f"{path} has 32 bits a pixel, so no set white. Save it with 8 or 16.")
        upright = upright.convert("RGBA")
    return Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright).convert("RGB")
