"""A small recurrent convolutional network, and a feedforward control whose units only ramp up.

Both see one picture for some steps. Their modules layer1 to layer3 run once in each step.
"""

import torch
from torch import nn

WIDTHS = (16, 24, 32)
IMAGE_SIZE = 32


class Layer(nn.Module):
    """Halves the picture. What it adds to its input from its own last state is up to a subclass."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.bottom_up = nn.Conv2d(inputs, width, 3, stride=2, padding=1, bias=False)
        self.norm = nn.GroupNorm(1, width)


class RecurrentLayer(Layer):
    """Each unit gets input from its neighbours' last state, in all channels."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__(inputs, width)
        self.lateral = nn.Conv2d(width, width, 3, padding=1, bias=False)

    def forward(self, below: torch.Tensor, last: torch.Tensor | None) -> torch.Tensor:
        drive = self.bottom_up(below)
        return self.norm(drive if last is None else drive + self.lateral(last)).relu()


class RampingLayer(Layer):
    """Each unit keeps a share of its own last state, which is learnt for each channel."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__(inputs, width)
        self.kept = nn.Parameter(torch.linspace(-2, 2, width)[:, None, None])

    def forward(self, below: torch.Tensor, last: torch.Tensor | None) -> torch.Tensor:
        drive = self.norm(self.bottom_up(below)).relu()
        return drive if last is None else drive + self.kept.sigmoid() * last


class Network(nn.Module):
    """Takes RGB pictures with values from 0 to 1, and returns the last layer's last state."""

    image_size = IMAGE_SIZE

    def __init__(self, kind: type[Layer], widths: tuple[int, ...], n_steps: int) -> None:
        super().__init__()
        self.n_steps = n_steps
        for i, (inputs, width) in enumerate(zip((3, *widths), widths, strict=False), 1):
            self.add_module(f"layer{i}", kind(inputs, width))

    def forward(self, pictures: torch.Tensor) -> torch.Tensor:
        states: dict[nn.Module, torch.Tensor] = {}
        for _ in range(self.n_steps):
            below = 2 * pictures - 1
            for layer in self.children():
                below = states[layer] = layer(below, states.get(layer))
        return below


def recurrent(n_steps: int) -> Network:
    return Network(RecurrentLayer, WIDTHS, n_steps)


def ramping(n_steps: int) -> Network:
    """Its layers are wider, so that it has as many parameters as `recurrent`, to within 1%."""
    return Network(RampingLayer, (27, 40, 47), n_steps)
