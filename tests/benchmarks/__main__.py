"""Time rsaflow beside its peers and check that they agree: python -m tests.benchmarks [NAME]."""

import os
import subprocess
import sys
from importlib import import_module

GROUPS = (
    "glm",
    "searchlight",
    "bootstrap",
    "maps",
    "shapes",
    "sizes",
    "analyses",
    "encoding",
    "encoding_memory",
)
GROUPS += ("waiting", "workflow", "study", "scaling", "dynamics", "meeg_study")
ONE_CORE = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1", "TQDM_DISABLE": "1"}
HANDICAPS = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "PYTHONDONTWRITEBYTECODE")


def main(names):
    environment = {k: v for k, v in os.environ.items() if k not in HANDICAPS} | ONE_CORE
    if environment != dict(os.environ):  # BLAS reads these once, as it loads
        return subprocess.call([sys.executable, "-m", __package__, *names], env=environment)
    agreed, header = True, None
    for name in names or GROUPS:
        for row in import_module(f"{__package__}.{name}").rows():
            if header != row.HEADER:
                header = row.HEADER
                print(f"\n| {' | '.join(header)} |\n" + "|---" * len(header) + "|")
            print(row, flush=True)
            agreed &= row.agrees
    return not agreed


sys.exit(main(sys.argv[1:]))
