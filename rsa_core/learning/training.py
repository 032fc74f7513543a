"""Distance learning: gradient descent that brings a network's RDMs towards given ones."""

import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from rsa_core.base import Array, InputError, Progress, checked, pair_indices, stream, to_square
from rsa_core.io.files import atomic
from rsa_core.learning.networks import Activations, load_torch

BATCH = 48  # pictures, of which all pairs count
LEARNING_RATE = 0.01
CHECKPOINT_S = 20.0


def correlation_distances(activations: Any) -> Any:
    """1 − r between the rows of a tensor, in the condensed order."""
    centred = activations - activations.mean(1, keepdim=True)
    unit = centred / centred.norm(dim=1, keepdim=True).clamp_min(1e-12)
    return 1 - (unit @ unit.T)[*map(list, pair_indices(len(unit)))]


@checked
def rdm_loss(activations: Any, target: Any) -> Any:
    """How far a layer's RDM is from a given one, as a tensor that can be differentiated.

    It is 1 − Pearson's r between the two, which is half their mean squared difference once each is
    standardised. The layer's distances are 1 − r between its patterns.

    Parameters
    ----------
    activations : torch.Tensor
        Stimuli × units, in any shape after the first axis.
    target : array or torch.Tensor
        The RDM of those stimuli, square or condensed. Pairs that are NaN do not count.

    Returns
    -------
    torch.Tensor
        From 0 to 2.

    References
    ----------
    McClure and Kriegeskorte (2016), Frontiers in Computational Neuroscience 10:131.
    """
    if not hasattr(activations, "new_tensor") or activations.ndim < 2 or len(activations) < 3:
        raise InputError("The activations must be a tensor of three stimuli or more × units.")
    n = len(activations)
    wanted = load_torch().as_tensor(target).to(activations)
    if wanted.shape == (n, n):
        wanted = wanted[*map(list, pair_indices(n))]
    if wanted.shape != (n * (n - 1) // 2,):
        raise InputError(f"The target has shape {tuple(wanted.shape)}, and there are {n} stimuli.")
    known = wanted.isfinite()
    own, wanted = correlation_distances(activations.flatten(1))[known], wanted[known]
    own, wanted = own - own.mean(), wanted - wanted.mean()
    return 1 - own @ wanted / (own.norm() * wanted.norm()).clamp_min(1e-12)


def matched(seen: Mapping[str, list[Any]], targets: Mapping[str, Array]) -> dict[str, list[Any]]:
    """Each layer's last steps, as many as it has RDMs to approach."""
    for layer, rdms in targets.items():
        if len(seen[layer]) < len(rdms):
            raise InputError(
                f'"{layer}" runs {len(seen[layer])} times, and has {len(rdms)} RDMs to approach. '
                "Take as many steps as the network has."
            )
    return {layer: seen[layer][-len(rdms) :] for layer, rdms in targets.items()}


def train(
    module: Any,
    pictures: Any,
    targets: Mapping[str, Array],
    n_iterations: int,
    shift: int,
    seed: int,
    checkpoint: Path | None = None,
) -> list[float]:
    """Train a module in place, by Adam on batches of pictures. Returns each iteration's loss.

    `targets` are each layer's RDMs (steps, pairs). Pictures move by up to `shift` pixels. Every
    batch follows from the seed and its number, so going on from a `checkpoint` changes nothing.
    """
    torch, k = load_torch(), len(pictures)
    device = torch.accelerator.current_accelerator(check_available=True) or "cpu"
    run = Activations(module.to(device).train(), list(targets))
    optimiser = torch.optim.Adam([p for p in module.parameters() if p.requires_grad])
    squares = {layer: to_square(rdms.astype(np.float32), k) for layer, rdms in targets.items()}
    losses, saved = _resumed(module, optimiser, checkpoint), time.monotonic()
    progress = Progress("Training", n_iterations - len(losses))
    with torch.random.fork_rng([]):
        for iteration in range(len(losses), n_iterations):
            rng = stream(seed, "batches", iteration)
            torch.manual_seed(int(rng.integers(2**31)))  # for any dropout
            batch = rng.permutation(k)[:BATCH]
            seen = matched(run(_moved(torch, pictures[batch], shift, rng).to(device)), targets)
            parts = [
                rdm_loss(step, square[np.ix_(batch, batch)])
                for layer, steps in seen.items()
                for step, square in zip(steps, squares[layer], strict=True)
            ]
            optimiser.param_groups[0]["lr"] = LEARNING_RATE * (1 - iteration / n_iterations)
            optimiser.zero_grad()
            (loss := torch.stack(parts).mean()).backward()
            optimiser.step()
            losses.append(loss.item())
            if not np.isfinite(losses[-1]):
                raise InputError("The loss is not finite. Check the network and its weights.")
            if checkpoint and time.monotonic() - saved >= CHECKPOINT_S:
                _save(module, optimiser, losses, checkpoint)
                saved = time.monotonic()
            progress(1)
    module.cpu().eval()
    return losses


def _moved(torch: Any, pictures: Any, shift: int, rng: np.random.Generator) -> Any:
    """Each picture shifted at random, which keeps a network from learning it by heart."""
    if not shift:
        return pictures
    height, width = pictures.shape[2:]
    padded = torch.nn.functional.pad(pictures, [shift] * 4, "replicate")
    corners = rng.integers(2 * shift + 1, size=(len(pictures), 2))
    each = zip(padded, corners, strict=True)
    return torch.stack([picture[:, y : y + height, x : x + width] for picture, (y, x) in each])


def _save(module: Any, optimiser: Any, losses: list[float], path: Path) -> None:
    from safetensors.torch import save_file

    tensors = {f"module/{name}": value for name, value in module.state_dict().items()}
    for number, state in optimiser.state_dict()["state"].items():
        tensors |= {f"{number}/{name}": value for name, value in state.items()}
    tensors["losses/all"] = load_torch().tensor(losses)
    with atomic(path) as temporary:
        save_file(
            {name: t.detach().cpu().contiguous().clone() for name, t in tensors.items()}, temporary
        )


def _resumed(module: Any, optimiser: Any, path: Path | None) -> list[float]:
    """The losses so far, with the module and the optimiser put back as they then were."""
    if not (path and path.exists()):
        return []
    from safetensors.torch import load_file

    parts: dict[str, dict[str, Any]] = {}
    for key, tensor in load_file(path).items():
        owner, name = key.split("/", 1)
        parts.setdefault(owner, {})[name] = tensor
    module.load_state_dict(parts.pop("module"))
    losses = parts.pop("losses")["all"].tolist()
    state = {int(number): own for number, own in parts.items()}
    optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
    return list(losses)
