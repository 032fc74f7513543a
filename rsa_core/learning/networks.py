"""PyTorch modules as they are given, and what their layers do at each step."""

import runpy
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from rsa_core.base import InputError, check_choice
from rsa_core.base.options import BUILT_IN_NETWORKS
from rsa_core.io.stimuli import read_picture

NEEDS_EXTRA = 'Networks need PyTorch. Install rsaflow with the extra: pip install ".[networks]"'
IMAGE_SIZE = 224  # of a module that has no `image_size`


def load_torch() -> Any:
    try:
        import torch
    except ImportError:
        raise InputError(NEEDS_EXTRA) from None
    return torch


def build(function: str, file: Path | None, weights: Path | None, n_steps: int, seed: int) -> Any:
    """The module that a function of a Python file returns; without a file, one of rsaflow's.

    Any weights that the function draws follow the seed. Those from a file must fit exactly.
    """
    torch = load_torch()
    with torch.random.fork_rng([]):
        torch.manual_seed(seed)
        if file is None:
            from rsa_core.learning.architectures import ramping, recurrent

            check_choice("network of rsaflow's called", function, BUILT_IN_NETWORKS)
            module = {"recurrent": recurrent, "ramping": ramping}[function](n_steps)
        else:
            with own_code(file):
                names = runpy.run_path(str(file))
                check_choice(
                    f"function in {file} called", function, (n for n in names if callable(names[n]))
                )
                module = names[function]()
    if not isinstance(module, torch.nn.Module):
        raise InputError(
            f"{file}: {function}() gives a {type(module).__name__}. Return a torch.nn.Module."
        )
    if weights:
        _load_weights(module, weights)
    return module


def _load_weights(module: Any, path: Path) -> None:
    from safetensors import SafetensorError
    from safetensors.torch import load_model

    try:
        load_model(module, path)
    except SafetensorError as error:
        raise InputError(
            f"{path} is no safetensors file ({error}). Other formats can run code when opened, so "
            "save the weights with safetensors.torch.save_model."
        ) from None
    except RuntimeError as error:
        raise InputError(
            f"{path} does not fit the network: {' '.join(str(error).split())}"
        ) from None


@contextmanager
def own_code(place: object) -> Iterator[None]:
    """A failure in a user's network is a fault of that, and says so."""
    try:
        yield
    except InputError, MemoryError:
        raise
    except Exception as error:
        raise InputError(
            f"{place} fails with {type(error).__name__}: {error}. Correct it."
        ) from None


def as_input(module: Any, paths: Sequence[Path], size: int | None) -> Any:
    """Whole pictures (n, 3, size, size), with values from 0 to 1."""
    size = size or getattr(module, "image_size", IMAGE_SIZE)
    pixels = np.array([np.asarray(read_picture(path).resize((size, size))) for path in paths])
    return load_torch().from_numpy(pixels).permute(0, 3, 1, 2) / 255


class Activations:
    """Runs a module, and gives some layers' output (pictures, units) each time that they run."""

    def __init__(self, module: Any, layers: Sequence[str], name: str = "the network") -> None:
        self.module, self.name = module, name
        named = dict(module.named_modules())
        for layer in layers:
            check_choice(f"layer of {name} called", layer, filter(None, named))
        self._layers = {layer: named[layer] for layer in layers}

    def __call__(self, pictures: Any) -> dict[str, list[Any]]:
        seen: dict[str, list[Any]] = {layer: [] for layer in self._layers}

        def keep(layer: str, output: Any) -> None:
            tensor = output[0] if isinstance(output, tuple | list) else output
            seen[layer].append(tensor.flatten(1).float().clone())  # a later layer may overwrite it

        hooks = [
            module.register_forward_hook(lambda _, __, out, layer=layer: keep(layer, out))
            for layer, module in self._layers.items()
        ]
        try:
            with own_code(self.name.capitalize()):
                self.module(pictures)
        finally:
            for hook in hooks:
                hook.remove()
        for layer, steps in seen.items():
            if not steps or any(len(step) != len(pictures) for step in steps):
                raise InputError(f'"{layer}" gives no output for each picture. Name another.')
        return seen
