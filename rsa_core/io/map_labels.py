"""What a map says of itself in its header: its models, and their chance levels."""

import json
import zlib
from base64 import b64decode, b64encode
from collections.abc import Sequence
from typing import Any

import nibabel as nib
import numpy as np

from rsa_core.base import Array
from rsa_core.io.files import FORMAT_VERSION, check_format
from rsa_core.io.images import Image, Scan, reading_image

KEY = "rsaflow"


def label_map(image: Image, models: Sequence[str], chance: Image | float) -> None:
    """Put the names of an image's maps and their chance levels into its header.

    Parameters
    ----------
    image : nibabel image
        It is changed in place.
    models : sequence of str
        The name of each map in it.
    chance : nibabel image or float
        An image of the same layout, or one level for all.
    """
    levels = np.array([chance]) if isinstance(chance, float | int) else _values(chance).ravel()
    known = levels[np.isfinite(levels)]
    levels = known[:1] if len(known) and known.min() == known.max() else levels
    packed = b64encode(zlib.compress(levels.astype("<f4").tobytes(), 1)).decode()
    about = {"version": FORMAT_VERSION, "models": list(models), "chance": packed}
    text = json.dumps({KEY: about | {"of_values": _checksum(_values(image))}})
    if isinstance(image, nib.GiftiImage):
        image.meta[KEY] = text
    elif isinstance(image, nib.Cifti2Image):
        image.header.matrix.metadata = nib.cifti2.Cifti2MetaData({KEY: text})
    else:
        image.header.extensions.append(nib.nifti1.Nifti1Extension("comment", text.encode()))


def models_of(scan: Scan) -> list[str]:
    """The name of each of an image's maps; none if it does not tell."""
    names = _about(scan.images[0]).get("models", [])
    return names if len(names) == scan.n_volumes else []


def chance_of(scan: Scan) -> Array | None:
    """The chance levels (sites, maps) that an image carries, if its values are as they were.

    A header outlives arithmetic on the values, after which the levels would be wrong.
    """
    levels = np.empty((np.count_nonzero(scan.whole.data), scan.n_volumes), np.float32)
    for image in scan.images:
        about, values = _about(image), _values(image)
        if about.get("of_values") != _checksum(values):
            return None
        with reading_image(image):
            stored = np.frombuffer(zlib.decompress(b64decode(about["chance"])), "<f4")
        theirs = Scan(image).whole.sampled(scan.whole).astype(bool)[scan.whole.data]
        levels[theirs] = stored if len(stored) == 1 else stored.reshape(values.shape)
    return levels


def _about(image: Image) -> dict[str, Any]:
    if isinstance(image, nib.GiftiImage):
        texts = [image.meta.get(KEY, "")]
    elif isinstance(image, nib.Cifti2Image):
        texts = [(image.header.matrix.metadata or {}).get(KEY, "")]
    else:
        extensions = getattr(image.header, "extensions", ())
        texts = [extension.content.decode("latin-1") for extension in extensions]
    for text in (text for text in texts if text.startswith(f'{{"{KEY}"')):
        with reading_image(image):
            about: dict[str, Any] = json.loads(text.rstrip("\0"))[KEY]
        check_format(image.get_filename(), about["version"])
        return about
    return {}


def _values(image: Image) -> Array:
    scan = Scan(image)
    return scan.series(scan.whole, np.arange(scan.n_volumes))


def _checksum(values: Array) -> int:
    return zlib.crc32(np.nan_to_num(values).astype("<f4").tobytes())
