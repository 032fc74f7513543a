"""An analysis's models, to the power of simulated studies."""

from pathlib import Path

from threadpoolctl import threadpool_limits

from rsa_core.analyses.power import CHANNELS, RUNS, power
from rsa_core.base.errors import InputError
from rsaflow.study.hypotheses import Hypotheses
from rsaflow.store.results import write_results
from rsa_core.rdms import RDMs
from rsaflow.settings import Power


def run(hypotheses: Hypotheses, settings: Power, seed: int, out: dict[str, Path]) -> None:
    models, comparison = hypotheses.read()
    if not (fixed := [model for model in models if isinstance(model, RDMs)]):
        raise InputError("Power is simulated for fixed models that all subjects share. Add some.")
    sizes = settings.subjects, settings.conditions, settings.noise, settings.studies
    with threadpool_limits(1):
        table = power(fixed, *sizes, comparison, seed)
    info = {"studies": settings.studies, "channels": CHANNELS, "runs": RUNS, "seed": seed}
    write_results(out, {"power": table}, info, hypotheses.files(), [])
