"""Networks of pictures as models, and as learners of RDMs. They need PyTorch."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from os import PathLike
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

import numpy as np

from rsa_core.base import Array, InputError, Progress, check_choice, checked, chunks, match
from rsa_core.geometry.features import BY_PRODUCTS, VALUES_AT_ONCE, distances_by_products
from rsa_core.io.stimuli import read_picture
from rsa_core.learning.networks import NEEDS_EXTRA, Activations, as_input, build, load_torch
from rsa_core.learning.training import train
from rsa_core.rdms import RDMs

BATCH = 16
type Stimuli = Mapping[str, str | PathLike[str]]


@checked
def network_model(
    network: Any,
    stimuli: Stimuli,
    layers: Sequence[str],
    metric: str = "sqeuclidean",
    scratch: Path | None = None,
    *,
    image_size: int | None = None,
) -> RDMs:
    """An RDM for each layer of a network, from each condition's picture.

    Parameters
    ----------
    network : str or torch.nn.Module
        The name of a pretrained network of timm's; or a module, which gets RGB values from 0 to 1.
        A module's layer that runs several times gives "LAYER.t1", "LAYER.t2" and so on.
    stimuli : dict
        Each condition's file. Whole pictures are scaled to the network's input size.
    layers : list of str
        Names of its modules.
    metric : {"sqeuclidean", "euclidean", "cosine", "correlation"}
        Squared Euclidean distances are per unit.
    scratch : Path, optional
        The folder in which activations wait.
    image_size : int, optional
        For a module. By default its attribute `image_size`, or else 224.

    Returns
    -------
    RDMs
    """
    check_choice("metric for a network", metric, BY_PRODUCTS)
    torch, is_timm = load_torch(), isinstance(network, str)
    module, prepare = _pretrained(network) if is_timm else (_own(network).eval(), None)
    name = network if is_timm else type(network).__name__
    run, paths = Activations(module, layers, name), list(map(Path, stimuli.values()))
    progress, files, widths = Progress("Pictures", len(paths)), dict[str, IO[bytes]](), {}
    with ExitStack() as stack, torch.inference_mode():
        for part in chunks(len(paths), BATCH):
            pictures = (
                prepare(paths[part]) if prepare else as_input(module, paths[part], image_size)
            )
            for layer, steps in run(pictures).items():
                steps = steps[-1:] if is_timm else steps  # which only reuse modules within one pass
                for i, step in enumerate(steps, 1):
                    key = f"{layer}.t{i}" if len(steps) > 1 else layer
                    if key not in files:
                        files[key] = stack.enter_context(TemporaryFile(dir=scratch))
                    files[key].write(step.contiguous().numpy().data)
                    widths[key] = step.shape[1]
            progress(len(paths[part]))
        values = []
        for key, file in files.items():
            if file.tell() != 4 * len(paths) * widths[key]:
                raise InputError(f'"{key}" does not run alike for all pictures. Fix its steps.')
            distances = distances_by_products(_blocks(file, len(paths), widths[key]), metric)
            values.append(distances / widths[key] if metric == "sqeuclidean" else distances)
    info = {"network": name, "metric": metric, "torch": str(torch.__version__)}
    return RDMs(values, stimuli, files, info)


@checked
def small_network(kind: str = "recurrent", n_steps: int = 6, seed: int = 0) -> Any:
    """A convolutional network for pictures of 32 pixels, with about 28,000 random weights.

    Parameters
    ----------
    kind : {"recurrent", "ramping"}
        With lateral connections in each layer; or feedforward, with units that only ramp up.
    n_steps : int
        Its modules layer1, layer2 and layer3 each run so often.
    seed : int

    Returns
    -------
    torch.nn.Module
    """
    return build(kind, None, None, n_steps, seed)


@checked
def learn_distances(
    network: Any,
    stimuli: Stimuli,
    targets: Mapping[str, RDMs],
    n_iterations: int = 200,
    seed: int = 0,
    *,
    shift: int = 3,
    image_size: int | None = None,
    checkpoint: Path | None = None,
) -> list[float]:
    """Train a network in place, so that its layers' RDMs approach given ones under `rdm_loss`.

    It uses a GPU if PyTorch has one. Score the result on other stimuli and subjects.

    Parameters
    ----------
    network : torch.nn.Module
    stimuli : dict
        The file of each condition to train on.
    targets : dict of RDMs
        By layer. Several RDMs are for that layer's last steps, in order.
    n_iterations, seed : int
    shift : int
        Each picture moves at random by up to so many pixels.
    image_size : int, optional
        As for `network_model`.
    checkpoint : Path, optional
        A file to save the state to, and to go on from if it is there.

    Returns
    -------
    list of float
        Each iteration's loss.

    References
    ----------
    McClure and Kriegeskorte (2016), Frontiers in Computational Neuroscience 10:131. Kietzmann et
    al. (2019), PNAS 116:21854.
    """
    module, conditions = _own(network), list(stimuli)
    if not targets or len(conditions) < 3:
        raise InputError("Distance learning needs targets, and three stimuli or more.")
    for layer, rdms in targets.items():
        match(conditions, rdms.conditions, f'The target of "{layer}"')
    pictures = as_input(module, list(map(Path, stimuli.values())), image_size)
    wanted = {layer: rdms.reindex(conditions).values for layer, rdms in targets.items()}
    return train(module, pictures, wanted, n_iterations, shift, seed, checkpoint)


def _own(network: Any) -> Any:
    if not isinstance(network, load_torch().nn.Module):
        raise InputError(f"The network must be a torch.nn.Module, not a {type(network).__name__}.")
    return network


def _pretrained(network: str) -> tuple[Any, Callable[[list[Path]], Any]]:
    """A network of timm's, and the function from files to its input."""
    try:
        import timm
    except ImportError:
        raise InputError(NEEDS_EXTRA) from None
    try:
        model = timm.create_model(network, pretrained=True).eval()
    except Exception as error:  # the hub's client has errors of its own
        raise InputError(
            f'The network "{network}" cannot be loaded: {error}. Give a name of timm\'s with '
            "pretrained weights, such as resnet50.a1_in1k, and run once with access to the "
            "internet."
        ) from None
    whole = timm.data.resolve_model_data_config(model) | {"crop_pct": 1.0, "crop_mode": "squash"}
    transform = timm.data.create_transform(**whole)
    return model, lambda paths: load_torch().stack([transform(read_picture(p)) for p in paths])


def _blocks(file: IO[bytes], n_rows: int, n_units: int) -> Iterator[Array]:
    file.flush()
    for part in chunks(n_units, VALUES_AT_ONCE // n_rows):
        yield np.memmap(file, np.float32, "r", shape=(n_rows, n_units))[:, part]
