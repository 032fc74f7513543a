"""A process that loads the libraries once, and forks for each local job.

Loading them takes longer than most jobs of a small study. Until this process listens, and wherever
there is none, a job loads them itself (launch.py).
"""

import json
import os
import select
import shutil
import signal
import socketserver
import sys
from importlib import import_module
from pathlib import Path

import numpy as np

from rsa_core.geometry.weights import Weights
from rsaflow.runner import main

FOR_TABLES = "rsaflow.steps.glm rsaflow.steps.compare_models rsaflow.steps.publish scipy.spatial"
FOR_FIGURES = "rsaflow.steps.searchlight rsaflow.steps.draw_rdms rsaflow.steps.draw_subject tfce"


class Server(socketserver.ForkingMixIn, socketserver.UnixStreamServer):
    max_children = request_queue_size = 4096  # Snakemake sets the limit


class Job(socketserver.StreamRequestHandler):
    def handle(self) -> None:
        self.wfile.write(b"%d" % main(*json.loads(self.rfile.readline())))


def serve(*targets: str) -> None:
    """Until standard input ends, which it does with the run, however that ends."""
    for module in (f"{FOR_TABLES} {FOR_FIGURES}" if "report" in targets else FOR_TABLES).split():
        import_module(module)
    Weights(np.ones((1, 3)), np.ones(3, bool))  # Numba sets itself up on its first call
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # so that it waits for its jobs
    address = Path(os.environ["RSAFLOW_WARM"])
    try:
        address.parent.mkdir(0o700)  # for this user alone
        with Server(str(address), Job) as server:
            while sys.stdin not in select.select([server, sys.stdin], [], [])[0]:
                server.handle_request()
                server.service_actions()
    finally:
        shutil.rmtree(address.parent, ignore_errors=True)
