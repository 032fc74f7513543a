"""Distance learning from a recurrent and a ramping teacher, and from human IT. It needs PyTorch."""

import os
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.benchmarks.timing import Cells, in_new_process, seconds
from tests.teachers import write_teacher_study
from tests.workflow.running import run, table

HEADER = "Data", "Recurrent", "Ramping", "Recurrent − ramping", "Untrained", "Wall time"


def row(name, folder, config):
    start = time.perf_counter()
    run(folder, config, "--cores", "2")
    took, scores = time.perf_counter() - start, table(folder, "learninggroup").set_index("model")
    pairs = table(folder, "learningpairs").set_index(["model_a", "model_b"])

    def against(a, b):
        return "{difference:.3f}, p = {p:.1g}".format(**pairs.loc[a, b])

    cells = [
        f"{scores['score'][kind]:.3f} ± {scores['se'][kind]:.3f}"
        for kind in ("recurrent", "ramping")
    ]
    gain = against("recurrent", "recurrent untrained")
    untrained = f"{scores['score']['recurrent untrained']:.3f}; gain {gain}"
    return Cells(HEADER, [name, *cells, against("recurrent", "ramping"), untrained, seconds(took)])


def rows():
    if data := os.environ.get("RSAFLOW_TEST_DATA"):
        with TemporaryDirectory() as name:
            learning = {"distance_learning": {"stimuli": f"{data}/objects92/stimuli"}}
            config = {
                "data": {"rdms": f"{data}/objects92/rdms.tsv"},
                "analyses": {"main": learning},
            }
            yield row("objects92", Path(name), config)
    for kind in ("recurrent", "ramping"):
        with TemporaryDirectory() as name:
            config = in_new_process(write_teacher_study, Path(name), kind)
            yield row(f"A {kind} teacher", Path(name), config)
