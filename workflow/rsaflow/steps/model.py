"""A network and its stimuli, or a large array of features, to model RDMs."""

import re
from pathlib import Path

import numpy as np

from rsa_core.api.networks import network_model
from rsa_core.api.text_networks import text_model
from rsa_core.base import InputError, counted
from rsa_core.io.rdm_files import write_rdms
from rsa_core.learning.networks import build
from rsa_core.rdms import RDMs, mean_rdm
from rsaflow.calls import Workspace
from rsaflow.config.models import Model, OwnNetwork
from rsaflow.store.sidecars import write_sidecar
from rsaflow.study.model_files import read_model
from rsaflow.study.other_studies import Sessions
from rsaflow.study.sheets import ListedRdms

FILE = "model.npz"


def of_network(
    job: Workspace, network: str, stimuli: dict[str, Path], layers: list[str], metric: str
) -> None:
    rdms = network_model(network, stimuli, layers, metric, job.folder)
    write_rdms(rdms, job.folder / FILE)
    write_sidecar(job.folder / FILE, rdms.info)


def of_module(
    job: Workspace,
    network: OwnNetwork,
    stimuli: dict[str, Path],
    layers: list[str],
    metric: str,
    n_steps: int | None,
    seed: int,
) -> None:
    module = build(network.function, network.file, network.weights, n_steps or 1, seed)
    rdms = network_model(module, stimuli, layers, metric, job.folder, image_size=network.image_size)
    for layer in layers:
        runs = sum(bool(re.fullmatch(re.escape(layer) + r"\.t\d+", n)) for n in rdms.names) or 1
        if runs != (n_steps or 1):
            way_out = f"Set steps: {runs}" if runs > 1 else "Remove steps"
            raise InputError(
                f'The layer "{layer}" runs {counted(runs, "time")} for each picture. {way_out}, '
                "and "
                "give layers with other numbers of steps a model of their own."
            )
    write_rdms(rdms, job.folder / FILE)
    write_sidecar(job.folder / FILE, rdms.info)


def of_regions(job: Workspace, regions: dict[str, Sessions], order: list[str] | None) -> None:
    """Each region's mean over sessions, and then over subjects at the same spread."""
    listed, means = ListedRdms(order), []
    for subjects in regions.values():
        names = [subject for subject, rows in subjects.items() for _ in rows]
        each = [listed.read(row) for rows in subjects.values() for row in rows]
        group = RDMs.concatenate(each, names).mean_by_name()
        spread = np.nanstd(group.values, axis=1, keepdims=True)
        means.append(
            RDMs(mean_rdm(group.values / np.where(spread > 0, spread, np.nan)), group.conditions)
        )
    write_rdms(RDMs.concatenate(means, regions), job.folder / FILE)
    write_sidecar(job.folder / FILE, {"subjects": {roi: list(own) for roi, own in regions.items()}})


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
