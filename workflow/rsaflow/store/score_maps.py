"""One subject's maps in a job's folder: each under its number, and all at their mask."""

from pathlib import Path

import numpy as np

from rsa_core.inference.maps import ScoreMaps
from rsa_core.regions.brains import Brain
from rsaflow.store.maps import AT_MASK, MapFormat
from rsaflow.store.masks import load_at_mask, save_at_mask
from rsaflow.store.sidecars import read_sidecar, write_sidecar

RELABELLED = "relabelled.npy"


def store_maps(folder: Path, mask: Brain, maps: ScoreMaps, format: MapFormat) -> None:
    for i, (name, scores) in enumerate(zip(maps.models, maps.scores.T, strict=True)):
        info, chance = maps.info | {"model": name}, mask.spread(maps.chance[:, i])
        format.write(folder / str(i), mask.spread(scores), name, info, maps.notes, chance)
    distance, zero = mask.spread(maps.distance), mask.spread(0 * maps.distance)
    format.write(folder / "distance", distance, "distance", maps.info, maps.notes, zero)
    arrays = {"scores": maps.scores, "chance": maps.chance, "distance": maps.distance}
    save_at_mask(folder / AT_MASK, mask, **arrays)
    if maps.relabelled is not None:
        np.save(folder / RELABELLED, maps.relabelled.swapaxes(0, 1))
    gram = None if maps.gram is None else maps.gram.tolist()
    write_sidecar(folder / AT_MASK, maps.info, maps.notes, Maps=maps.models, Gram=gram)


def load_maps(path: Path) -> tuple[Brain, ScoreMaps]:
    """Relabelled scores are read only as they are used."""
    about, steps = read_sidecar(path), path.with_name(RELABELLED)
    mask, (scores, chance, distance) = load_at_mask(path, "scores", "chance", "distance")
    relabelled = np.load(steps, mmap_mode="r").swapaxes(0, 1) if steps.exists() else None
    gram = None if about["Gram"] is None else np.array(about["Gram"])
    names, info, notes = about["Maps"], about["Settings"], about["Notes"]
    return mask, ScoreMaps(scores, chance, distance, names, info, notes, relabelled, gram)
