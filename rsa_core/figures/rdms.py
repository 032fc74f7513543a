"""Pictures of RDMs."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rsa_core.figures.style import panels, shortened, wrapped
from rsa_core.rdms import RDMs

MOST_LABELS = 30


def plot_rdm(rdm: RDMs, ax: Axes) -> None:
    """The first RDM as a heat map. The diagonal and pairs without a value are blank."""
    square, n = rdm.square()[0], len(rdm.conditions)
    np.fill_diagonal(square, np.nan)
    image = ax.imshow(square, cmap="viridis", interpolation="nearest")
    ticks = range(0, n, -(-n // MOST_LABELS))
    labels = [shortened(rdm.conditions[i], 16) for i in ticks]
    size = 8 if n <= 16 else 5.5
    ax.set_xticks(ticks, labels, rotation=90, fontsize=size)
    ax.set_yticks(ticks, labels, fontsize=size)
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    ax.set_title(wrapped(rdm.names[0]))
    ax.figure.colorbar(image, cax=ax.inset_axes((1.04, 0, 0.04, 1)), label="Dissimilarity")


def plot_rdms(rdms: RDMs) -> Figure:
    figure, axes = panels(len(rdms), 3, 4.0, 3.5)
    for i, ax in enumerate(axes):
        plot_rdm(rdms[i], ax)
    return figure
