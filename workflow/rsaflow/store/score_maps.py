"""One subject's maps in a job's folder: each under its number, and all at their mask."""

from pathlib import Path

import numpy as np

from rsa_core.inference.maps import ScoreMaps
from rsa_core.regions.brains import Brain
from rsaflow.store.maps import AT_MASK, MapFormat
from rsaflow.store.masks import load_at_mask, save_at_mask
from rsaflow.store.sidecars import read_sidecar, write_sidecar


def store_maps(folder: Path, mask: Brain, maps: ScoreMaps, format: MapFormat) -> None:
    for i, (name, scores) in enumerate(zip(maps.models, maps.scores.T, strict=True)):
        info, chance = maps.info | {"model": name}, mask.spread(maps.chance[:, i])
        format.write(folder / str(i), mask.spread(scores), name, info, maps.notes, chance)
    distance, zero = mask.spread(maps.distance), mask.spread(0 * maps.distance)
    format.write(folder / "distance", distance, "distance", maps.info, maps.notes, zero)
    arrays = {"scores": maps.scores, "chance": maps.chance, "distance": maps.distance}
    steps = [] if maps.relabelled is None else list(maps.relabelled.swapaxes(0, 1))
    arrays |= {f"relabelled{i}": model for i, model in enumerate(steps)}
    save_at_mask(folder / AT_MASK, mask, **arrays)
    gram = None if maps.gram is None else maps.gram.tolist()
    about = {"Maps": maps.models, "Relabelled": len(steps), "Gram": gram}
    write_sidecar(folder / AT_MASK, maps.info, maps.notes, **about)


def load_maps(path: Path) -> tuple[Brain, ScoreMaps]:
    about = read_sidecar(path)
    names = "scores", "chance", "distance", *(f"relabelled{i}" for i in range(about["Relabelled"]))
    mask, (scores, chance, distance, *steps) = load_at_mask(path, *names)
    relabelled, gram = (
        np.stack(steps, axis=1) if steps else None,
        about["Gram"] and np.array(about["Gram"]),
    )
    described = about["Maps"], about["Settings"], about["Notes"]
    return mask, ScoreMaps(scores, chance, distance, *described, relabelled, gram)
