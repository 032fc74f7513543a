"""Start a job: python launch.py RSA_CORE_FOLDER ENTRY LOG THREADS.

The job runs the very code that the plan took its fingerprint from. The libraries are those of this
Python, which may be a conda environment's. With "serve" for an entry, this starts warm.py instead.
"""

import atexit
import gc
import json
import os
import signal
import socket
import sys
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location

if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C needs no traceback
    library, *job = sys.argv[1:]
    with socket.socket(socket.AF_UNIX) as warm:
        if warm.connect_ex(os.environ.get("RSAFLOW_WARM", "")) == 0:
            warm.sendall(json.dumps(job).encode() + b"\n")
            sys.exit(0 if warm.recv(1) == b"0" else 1)
    # Searching the libraries for garbage, as they load and at exit, takes a quarter of a short job.
    gc.set_threshold(100_000)
    for name, folder in (("rsa_core", library), ("rsaflow", __file__.removesuffix("/launch.py"))):
        spec = spec_from_file_location(name, f"{folder}/__init__.py")
        assert spec and spec.loader
        sys.modules[name] = module_from_spec(spec)
        spec.loader.exec_module(sys.modules[name])
    atexit.register(gc.freeze)
    if job[0] == "serve":
        sys.exit(import_module("rsaflow.warm").serve(*job[1:]))
    sys.exit(import_module("rsaflow.runner").main(*job))
