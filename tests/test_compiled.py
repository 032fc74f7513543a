import os
import subprocess
import sys

PROGRAM = """
import sys
import numpy as np
from rsa_core.kernels.compiled import kernel

@kernel
def doubled(x):
    return x + x

x = np.ones(3, sys.argv[1])
assert doubled(x).dtype == x.dtype and doubled(x).sum() == 6
"""


def start(folder, dtype, **variables):
    environment = {k: v for k, v in os.environ.items() if k != "NUMBA_CACHE_DIR"} | variables
    return subprocess.Popen([sys.executable, folder / "program.py", dtype], env=environment)


def test_jobs_that_start_together_keep_their_variants_apart(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    for _ in range(2):
        jobs = [start(tmp_path, dtype) for dtype in ("f4", "f8", "f4")]
        assert [job.wait() for job in jobs] == [0, 0, 0]
    assert len(list(tmp_path.glob("__pycache__/*.nbi"))) == 2


def test_kernels_run_where_nothing_can_be_written(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    blocked = tmp_path / "__pycache__"
    blocked.touch()  # a file in the folder's place stops even root
    assert start(tmp_path, "f4", HOME=str(blocked), XDG_CACHE_HOME=str(blocked)).wait() == 0
    assert not list(tmp_path.rglob("*.nbi"))
