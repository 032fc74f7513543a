"""A network and its stimuli, or a large array of features, to model RDMs."""

from pathlib import Path

from rsa_core.io.rdm_files import write_rdms
from rsaflow.settings import Model


def run(name: str, model: Model, stimuli: dict[str, Path], out: Path) -> None:
    if model.network:
        from rsa_core.api.networks import network_model

        out.parent.mkdir(parents=True, exist_ok=True)
        write_rdms(
            network_model(model.network, stimuli, model.layers, model.metric, out.parent), out
        )
    else:
        from rsaflow.study.model_files import read_model

        write_rdms(read_model(name, model), out)
