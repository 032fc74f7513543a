"""Fixed pattern component models around each place of a mask."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from rsa_core.analyses.pcm.hypotheses import hypotheses_of
from rsa_core.analyses.pcm.likelihoods import fit_fixed, spectrum
from rsa_core.analyses.pcm.reduction import Reduction
from rsa_core.base import Array, chunks
from rsa_core.geometry.channels import Channels, note_empty
from rsa_core.inference.maps import ScoreMaps
from rsa_core.inference.models import Fixed, fixed_parts
from rsa_core.patterns import PatternSource
from rsa_core.regions.brains import Brain
from rsa_core.regions.meshes import Mesh
from rsa_core.regions.neighbourhoods import Neighbourhoods, Tile, neighbourhoods
from rsa_core.regions.routes import GATHERED_BYTES, Route, shared_edge
from rsa_core.regions.searchlight import Searchlight
from rsa_core.regions.sliding import Sliding
from rsa_core.regions.whitening import Columns, SharedNoise


class Gains:
    """Each model's log likelihood less that of "equal", for the regions of a tile.

    A fixed model's likelihood needs only the squares of the signal along its eigenvectors, and
    those of the residuals. So a region is a row of such sums, with its size at the end.
    """

    def __init__(self, reduction: Reduction, moments: Sequence[Array]) -> None:
        self.reduction, loadings = reduction, reduction.contrasts.loadings
        spectra = [spectrum(loadings, moment) for moment in (np.eye(len(loadings)), *moments)]
        self.values = [values for values, _ in spectra]
        reduction.rotation = np.vstack([vectors.T for _, vectors in spectra])

    def route(self, regions: Neighbourhoods) -> Route:
        if not self.reduction.full:
            return Route(self._sliding, 16 if self.reduction.n_signal < 1000 else 8)
        edge = shared_edge(regions, len(self.reduction.source.blocks) or 1)
        return Route(self._whitened, edge) if edge else Route(self._one_by_one, 2)

    def _sliding(self, channels: Channels, tile: Tile) -> Iterator[Array]:
        yield np.column_stack([Sliding(tile).total(np.square(channels.x)), tile.sizes])

    def _whitened(self, channels: Channels, tile: Tile) -> Iterator[Array]:
        n, sums = self.reduction.n_signal, Sliding(tile)
        rows = np.column_stack([np.zeros((len(tile.sizes), n + 1)), tile.sizes])
        for nth, noise in enumerate(channels.noises):
            shared = SharedNoise(noise, self.reduction.source.name, tile, sums)
            x = Columns.of(self.reduction.under_estimate(channels, nth))
            for part in chunks(len(rows), GATHERED_BYTES // (4 * x.n * tile.members.shape[1])):
                white = shared.solve(part, x, twice=False)
                squares = np.einsum("rpc,rpc->rc", white, white)
                rows[part, :n] += squares[:, :n] / len(channels.noises)
                rows[part, n] += squares[:, n:].sum(axis=1)
        yield rows

    def _one_by_one(self, channels: Channels, tile: Tile) -> Iterator[Array]:
        for members, size in zip(tile.members, tile.sizes, strict=True):
            products, rest = self.reduction.sums(channels.select(members[:size]))
            yield size * np.array([[*products.diagonal(), rest, 1]])

    def __call__(self, rows: Array) -> Array:
        sizes, dof = rows[:, -1], self.reduction.contrasts.dof
        sums = rows[:, :-1] / rows[:, :-1].sum(axis=1, keepdims=True, dtype=float).clip(1e-300)
        squares, rest = np.split(sums[:, :-1], len(self.values), axis=1), sums[:, -1] + 1e-30
        equal, *models = (
            fit_fixed(values, own, rest, dof).deviance
            for values, own in zip(self.values, squares, strict=True)
        )
        return (sizes / 2 * (equal - models)).T


def gain_maps(
    patterns: PatternSource,
    mask: Brain,
    meshes: Mapping[str, Mesh],
    radius_mm: float,
    threads: int,
    models: Fixed,
    noise: str | None,
    project: bool,
) -> ScoreMaps:
    """For each model, the log Bayes factor over "equal" in the sphere or disc around each place."""
    reduction = Reduction(patterns, noise)
    hypotheses = hypotheses_of(fixed_parts(models), reduction.conditions, [], project)
    gains = Gains(reduction, [model.moments[0] for model in hypotheses])
    light = Searchlight(patterns, reduction, gains.route, gains, len(hypotheses))
    light.run(neighbourhoods(mask, meshes, radius_mm), threads)
    empty = int((~light.usable).sum())
    notes = reduction.notes + [note for model in hypotheses for note in model.notes]
    notes += note_empty(int(light.usable.sum()), empty)
    info = reduction.info | {"radius_mm": radius_mm, "channels_left_out": empty}
    distance, names = np.full(len(light.scores), np.nan, np.float32), [m.name for m in hypotheses]
    return ScoreMaps(light.scores, 0 * light.scores, distance, names, info, notes)
