"""What a file's name says about the image in it."""

import re
from pathlib import Path

# The extension of maps that are made from each kind of image.
EXTENSIONS = {"nifti": ".nii.gz", "gifti": ".func.gii", "cifti": ".dscalar.nii"}
COMPRESSIONS = ("", ".gz", ".bz2", ".zst")
SIDE_MARKS = "(?i:hemi-([lr])(?:h|eft|ight)?)", "(?i:([lr])h)", "([LR])", "(?i:([lr])(?:eft|ight))"


def kind_of(path: Path) -> str:
    """One of "array", "gifti", "cifti" and "nifti"."""
    name = path.name.lower()
    if name.endswith((".npy", ".mat", ".h5", ".hdf5", ".fif", ".fif.gz")):
        return "array"
    if name.endswith((".gii", ".gii.gz", ".annot")):
        return "gifti"
    return "cifti" if re.search(r"\.[dp](tseries|scalar|label)\.nii$", name) else "nifti"


def with_other_half(path: Path) -> list[Path]:
    """A file, and the others of an image that is several: NIfTI pairs, Analyze, AFNI, FIF."""
    if path.suffix == ".fif":  # MNE goes on with NAME-1.fif, or with BIDS's split-02
        stem = re.escape(path.stem).replace("split\\-01", r"split-\d+")
        others = (
            p for p in sorted(path.parent.glob("*.fif")) if re.fullmatch(stem + r"(-\d+)?", p.stem)
        )
        return list(dict.fromkeys([path, *others]))
    found = re.fullmatch(r"(?i)(.*)\.(hdr|img|head|brik)(\.gz|\.bz2|\.zst)?", path.name)
    if not found:
        return [path]
    kinds = ("hdr", "img", "mat") if found[2].lower() in ("hdr", "img") else ("head", "brik")
    endings = [f".{k}{z}" for kind in kinds for k in (kind, kind.upper()) for z in COMPRESSIONS]
    others = (path.with_name(found[1] + ending) for ending in endings)
    return [path, *(other for other in others if other != path and other.is_file())]


def hemisphere_of(name: str, by_words: bool = True) -> str:
    """The part that a file's name stands for: "L", "R", or "cortex" if it names no side.

    The surest kind of mark decides, since a condition may be called "rh" or "right_hand".
    """
    for mark in SIDE_MARKS if by_words else SIDE_MARKS[:-1]:
        found = re.findall(rf"(?<![^._\-\s]){mark}(?![^._\-\s])", Path(name).name)
        if sides := {side.upper() for side in found}:
            return sides.pop() if len(sides) == 1 else "cortex"
    return "cortex"


def space_of(path: Path) -> str | None:
    found = re.search(r"(?:^|_)space-([A-Za-z0-9]+)", path.name)
    return found[1] if found else None
