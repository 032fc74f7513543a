"""Maps, packed for the report's viewer."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import nibabel as nib
import numpy as np
from matplotlib import colormaps

from rsa_core.base import Array
from rsa_core.figures.maps import significant
from rsa_core.figures.style import DIVERGING
from rsa_core.figures.views import Scene, Shown
from rsa_core.io.packing import packed_numbers

STEPS = 1000  # of a map's largest value
MOST_STEPS = 30_000  # that 16 bits hold
MOST_VOXELS = 110  # along a side of the viewer's grid


class Tested(NamedTuple):
    """A map's t and −log10 of its corrected p at each site, and its table of peaks."""

    t: Array
    logp: Array
    peaks: Any


def viewer_data(
    scene: Scene, maps: Mapping[str, Shown], tests: Mapping[str, Tested] | None = None
) -> dict[str, Any]:
    """The scene's grid and surface views, and each map's values and marks at the sites in them."""
    grids = [(view.title, view.sites.T[None], view.grey.T[None]) for view in scene.surfaces]
    data: dict[str, Any] = {}
    if scene.volume:
        size = scene.box[1] - scene.box[0]
        step = max(nib.affines.voxel_sizes(scene.volume.affine).min(), size.max() / MOST_VOXELS)
        # The grid keeps to the voxels' centres, so that a place shows its own voxel's value.
        first = scene.volume.affine[:3, 3]
        origin = first + step * np.ceil((scene.box[0] - first) / step)
        shape = np.floor((scene.box[1] - origin) / step).astype(int) + 1
        grids.append(("", *scene.sample(origin, shape, step)))
        data |= {"origin": origin.tolist(), "step": float(step)}
    sites = np.unique(np.concatenate([grid_sites.ravel() for _, grid_sites, _ in grids]))
    sites = sites[sites >= 0]
    data["grids"] = []
    for title, grid_sites, grey in grids:
        numbers = np.where(grid_sites >= 0, np.searchsorted(sites, grid_sites), -1).ravel()
        steps, greys = np.diff(numbers, prepend=0), (grey * 63).round() * 4 + 3
        packed = {"steps": packed_numbers(steps, "<i4"), "grey": packed_numbers(greys, "u1")}
        data["grids"].append({"title": title, "shape": grid_sites.shape} | packed)
    data["maps"] = []
    for name, shown in maps.items():
        entry: dict[str, Any] = {"name": name, "vertices": {}}
        entry["layers"] = {"effect": _layer(shown.values[sites], STEPS)}
        entry["peak"] = _start(scene, shown, [grid_sites for _, grid_sites, _ in grids], data)
        if test := (tests or {}).get(name):
            entry["layers"]["t"] = _layer(test.t[sites], unit=0.1)
            entry["layers"]["logp"] = _layer(test.logp[sites], unit=0.002)
            entry["marked"] = packed_numbers(significant(test.logp[sites]), "u1")
            for peak in test.peaks.dropna(subset="vertex").to_dict("records"):
                for number in np.flatnonzero(sites == scene.site_at(peak)).tolist():
                    entry["vertices"][f"{peak['part']} {int(peak['vertex'])}"] = number
        data["maps"].append(entry)
    data["colours"] = colormaps[DIVERGING](np.linspace(0, 1, 101), bytes=True)[:, :3].tolist()
    return data


def _layer(values: Array, steps: int = 1, unit: float | None = None) -> dict[str, Any]:
    """Values as whole numbers of a unit. One beyond the `most` stands for a missing value."""
    limit = float(np.abs(values[np.isfinite(values)]).max(initial=1e-30))
    unit = max(unit or limit / steps, limit / MOST_STEPS)
    most = max(1, round(limit / unit))
    levels = np.nan_to_num(np.rint(values / unit).clip(-most, most), nan=most + 1)
    return {"unit": unit, "most": most, "levels": packed_numbers(levels, "<i2")}


def _start(scene: Scene, shown: Shown, grids: list[Array], data: dict[str, Any]) -> list[int]:
    """The grid and the place in it of a map's peak; if no view shows that, of the next best."""
    interest = np.nan_to_num(np.append(shown.interest(), np.nan), nan=-np.inf)
    peak = np.argmax(interest)
    if scene.volume and len(voxels := np.argwhere(scene.volume.data == peak)):
        place = nib.affines.apply_affine(scene.volume.affine, voxels[0])
        nearest = np.rint((place - data["origin"]) / data["step"]).astype(int)
        return [len(grids) - 1, *nearest.clip(0, np.array(grids[-1].shape) - 1).tolist()]
    best = int(np.argmax([interest[sites].max() for sites in grids]))
    return [best, *map(int, np.unravel_index(np.argmax(interest[grids[best]]), grids[best].shape))]
