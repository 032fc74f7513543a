"""The layers of a pretrained network of pictures as models. It needs PyTorch."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from os import PathLike
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

import numpy as np

from rsa_core.base import Array, InputError, Progress, check_choice, checked, chunks
from rsa_core.geometry.features import BY_PRODUCTS, VALUES_AT_ONCE, distances_by_products
from rsa_core.io.stimuli import read_picture
from rsa_core.rdms import RDMs

NEEDS_EXTRA = 'Networks need PyTorch. Install rsaflow with the extra: pip install ".[networks]"'
BATCH = 16


@checked
def network_model(
    network: str,
    stimuli: Mapping[str, str | PathLike[str]],
    layers: Sequence[str],
    metric: str = "sqeuclidean",
    scratch: Path | None = None,
) -> RDMs:
    """An RDM for each layer of a pretrained network of timm's, from each condition's picture.

    Whole pictures are scaled to the network's input size. Activations wait on disk, in `scratch`.
    Squared Euclidean distances are per unit.
    """
    check_choice("metric for a network", metric, BY_PRODUCTS)
    torch, model, prepare = _load(network)
    modules, paths = dict(model.named_modules()), list(map(Path, stimuli.values()))
    seen: dict[str, Array] = {}

    def keep(layer: str, output: Any) -> None:
        tensor = output[0] if isinstance(output, tuple | list) else output
        seen[layer] = tensor.flatten(1).float().numpy().copy()  # a later layer may overwrite it

    for layer in layers:
        check_choice(f"layer of {network} called", layer, filter(None, modules))
        modules[layer].register_forward_hook(lambda _, __, out, name=layer: keep(name, out))
    progress = Progress("Pictures", len(paths))
    with ExitStack() as stack, torch.inference_mode():
        files = {layer: stack.enter_context(TemporaryFile(dir=scratch)) for layer in layers}
        for part in chunks(len(paths), BATCH):
            model(torch.stack([prepare(read_picture(path)) for path in paths[part]]))
            for layer, file in files.items():
                if len(seen.get(layer, ())) != len(paths[part]):
                    raise InputError(f'"{layer}" gives no output for each picture. Name another.')
                file.write(seen[layer].data)
            progress(len(paths[part]))
        values = []
        for layer, file in files.items():
            n_units = seen[layer].shape[1]
            distances = distances_by_products(_blocks(file, len(paths), n_units), metric)
            values.append(distances / n_units if metric == "sqeuclidean" else distances)
    info = {"network": network, "metric": metric, "torch": str(torch.__version__)}
    return RDMs(values, stimuli, layers, info)


def _load(network: str) -> tuple[Any, Any, Any]:
    try:
        import timm
        import torch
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
    return torch, model, timm.data.create_transform(**whole)


def _blocks(file: IO[bytes], n_rows: int, n_units: int) -> Iterator[Array]:
    file.flush()
    for part in chunks(n_units, VALUES_AT_ONCE // n_rows):
        yield np.memmap(file, np.float32, "r", shape=(n_rows, n_units))[:, part]
