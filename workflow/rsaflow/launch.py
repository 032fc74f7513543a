"""Start a job: python launch.py RSA_CORE_FOLDER ENTRY LOG THREADS.

The job runs the very code that the plan took its fingerprint from. The libraries are those of this
Python, which may be a conda environment's.
"""

import gc
import sys
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

if __name__ == "__main__":
    # Searching the libraries for garbage, as they load and at exit, takes a quarter of a short job.
    gc.set_threshold(100_000)
    library, entry, log, threads = sys.argv[1:]
    for package in (Path(library), Path(__file__).parent):
        spec = spec_from_file_location(package.name, package / "__init__.py")
        assert spec and spec.loader
        sys.modules[package.name] = module = module_from_spec(spec)
        spec.loader.exec_module(module)

    from rsaflow.runner import main

    status = main(Path(entry), Path(log), int(threads))
    gc.freeze()
    sys.exit(status)
