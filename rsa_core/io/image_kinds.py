"""What a file's name says about the image in it."""

import re
from pathlib import Path

# The extension of maps that are made from each kind of image.
EXTENSIONS = {"nifti": ".nii.gz", "gifti": ".func.gii", "cifti": ".dscalar.nii"}
OWN_SPACES = {
    "native",
    "T1w",
    "T2w",
    "anat",
    "func",
    "boldref",
    "individual",
    "scanner",
    "orig",
    "fsnative",
}


def kind_of(path: Path) -> str:
    """One of "array", "gifti", "cifti" and "nifti"."""
    name = path.name.lower()
    if name.endswith(".npy"):
        return "array"
    if name.endswith((".gii", ".gii.gz", ".annot")):
        return "gifti"
    return "cifti" if re.search(r"\.[dp](tseries|scalar|label)\.nii$", name) else "nifti"


def hemisphere_of(name: str) -> str:
    """The part that a file's name stands for: "L", "R", or "cortex" if it names no side."""
    words = set(re.split(r"[._\-\s]", Path(name).name))
    words |= {word.lower() for word in words if len(word) > 1}
    sides = [s for s, w in (("L", {"L", "lh", "left"}), ("R", {"R", "rh", "right"})) if words & w]
    return sides[0] if len(sides) == 1 else "cortex"


def space_of(path: Path) -> str | None:
    found = re.search(r"(?:^|_)space-([A-Za-z0-9]+)", path.name)
    return found[1] if found else None
