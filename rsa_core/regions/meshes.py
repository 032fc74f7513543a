"""Triangle meshes of the cortex, and distances along them."""

from typing import NamedTuple

import numpy as np

from rsa_core.base import Array
from rsa_core.kernels.compiled import kernel


class Mesh(NamedTuple):
    points: Array  # (vertices, 3), in millimetres
    faces: Array  # (triangles, 3)

    def edges(self) -> Array:
        """Each side of each triangle (sides, 2), the lower vertex first."""
        return np.sort(self.faces[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2).astype(np.int64), axis=1)

    def within(self, centres: Array, radius: float, most: int) -> tuple[Array, Array]:
        """The vertices within `radius` of each centre: where each list starts, and the lists.

        Stops early, with fewer starts, at a centre that has more than `most`.
        """
        ends, lengths = self._steps()
        ends, lengths = np.concatenate([ends, ends[:, ::-1]]), np.tile(lengths, 2)
        order = np.argsort(ends[:, 0], kind="stable")
        starts = np.searchsorted(ends[order, 0], np.arange(len(self.points) + 1))
        return _within(starts, ends[order, 1], lengths[order], centres, radius, most)

    def _steps(self) -> tuple[Array, Array]:
        """The steps of a path: along an edge, or straight across two triangles laid flat."""
        points, edges = self.points.astype(float), self.edges()
        keys = edges[:, 0] * len(points) + edges[:, 1]
        order = np.argsort(keys)
        edges, apex = edges[order], self.faces[:, [2, 0, 1]].ravel()[order]
        twin = np.flatnonzero(np.diff(keys[order]) == 0)
        side = points[edges[:, 1]] - points[edges[:, 0]]
        length = np.linalg.norm(side, axis=1)
        with np.errstate(invalid="ignore", divide="ignore"):
            to_apex = points[apex] - points[edges[:, 0]]
            along = np.vecdot(to_apex, side) / length
            height = np.sqrt(np.maximum(np.vecdot(to_apex, to_apex) - along**2, 0))
            shift, rise = along[twin + 1] - along[twin], height[twin] + height[twin + 1]
            crossing = along[twin] + shift * height[twin] / rise
        inside = (crossing > 0) & (crossing < length[twin])
        across = np.column_stack([apex[twin], apex[twin + 1]])[inside]
        ends = np.concatenate([np.delete(edges, twin, axis=0), across])
        return ends, np.concatenate([np.delete(length, twin), np.hypot(shift, rise)[inside]])


@kernel
def _within(
    starts: Array, targets: Array, lengths: Array, centres: Array, radius: float, most: int
) -> tuple[Array, Array]:
    """Shortest paths from each centre, by relaxing a queue of vertices."""
    n = len(starts) - 1
    distance, queued, queue = np.full(n, np.inf), np.zeros(n, np.bool_), np.empty(n, np.int64)
    bounds, found, count = np.zeros(len(centres) + 1, np.int64), np.empty(4 * n, np.int32), 0
    for i in range(len(centres)):
        if count + n > len(found):
            found = np.concatenate((found, found))
        queue[0] = found[count] = centres[i]
        distance[centres[i]], count, head, tail = 0.0, count + 1, 0, 1
        while head != tail:
            vertex, head = queue[head], head + 1 if head + 1 < n else 0
            queued[vertex] = False
            for step in range(starts[vertex], starts[vertex + 1]):
                target, length = targets[step], distance[vertex] + lengths[step]
                if length <= radius and length < distance[target]:
                    if distance[target] == np.inf:
                        found[count] = target
                        count += 1
                    distance[target] = length
                    if not queued[target]:
                        queued[target], queue[tail] = True, target
                        tail = tail + 1 if tail + 1 < n else 0
        if count - bounds[i] > most:
            return bounds[: i + 1], found[:count]
        for vertex in found[bounds[i] : count]:
            distance[vertex] = np.inf
        bounds[i + 1] = count
    return bounds, found[:count]
