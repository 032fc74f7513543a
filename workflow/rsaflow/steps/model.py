"""A network and its stimuli, or a large array of features, to model RDMs."""

from pathlib import Path

from rsa_core.api.networks import network_model
from rsa_core.api.text_networks import text_model
from rsa_core.io.rdm_files import write_rdms
from rsaflow.calls import Workspace
from rsaflow.config.models import Model
from rsaflow.store.sidecars import write_sidecar
from rsaflow.study.model_files import read_model

FILE = "model.npz"


def of_network(
    job: Workspace, network: str, stimuli: dict[str, Path], layers: list[str], metric: str
) -> None:
    rdms = network_model(network, stimuli, layers, metric, job.folder)
    write_rdms(rdms, job.folder / FILE)
    write_sidecar(job.folder / FILE, rdms.info)


def of_text(
    job: Workspace, name: str, network: str, texts: dict[str, str], layers: list[str], metric: str
) -> None:
    rdms = text_model(network, texts, layers, metric)
    rdms.names = layers or [name]
    write_rdms(rdms, job.folder / FILE)
    write_sidecar(job.folder / FILE, rdms.info)


def of_features(job: Workspace, name: str, model: Model) -> None:
    write_rdms(read_model(name, model), job.folder / FILE)
    write_sidecar(job.folder / FILE, {"metric": model.metric})
