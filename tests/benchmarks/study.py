"""One whole study with default settings, from BOLD to the report. It needs 40 GB of disk."""

import json
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.benchmarks.timing import BIN, BRAIN, Cells, ellipsoid, in_new_process, measured
from tests.benchmarks.workflow import add_subjects, write_files

RADII = 4, 5, 6, 8  # of the regions, in voxels
CONFIG = {
    "data": {"bids": "bids"},
    "glm": {"confounds": []},
    "rois": {f"r{radius}": f"r{radius}.nii.gz" for radius in RADII},
    "models": {f"m{i}": {"rdm": f"m{i}.tsv"} for i in range(3)},
    "analyses": {"main": {"searchlight": {}}},
}


def rows():
    with TemporaryDirectory() as folder, chdir(folder):
        in_new_process(write_files)
        add_subjects(range(20))
        for radius in RADII:
            ellipsoid(BRAIN[0], radius).to_filename(f"r{radius}.nii.gz")
        Path("study.yaml").write_text(json.dumps(CONFIG))
        for target in ("patterns", "tables", "maps", "report"):
            words = "run", "study.yaml", target, "--cores", "2", "--quiet", "all"
            time, peak_mb = measured(BIN / "rsaflow", *words)
            disk = sum(path.stat().st_size for path in Path("results").rglob("*"))
            cells = [target, f"{time:.0f} s", f"{peak_mb / 1e3:.2f} GB", f"{disk / 1e9:.1f} GB"]
            yield Cells(("Target", "Wall time", "Largest job", "Disk so far"), cells)
