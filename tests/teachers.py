"""Pictures of coloured shapes, and movies from networks that stand in for a brain."""

import numpy as np
from PIL import Image, ImageDraw

import rsa_core as rsa
from rsa_core.io.tables import write_table
from tests.samples import labels


def write_shapes(folder, n, rng):
    """Returns each condition's file, and the RDMs of colour and of place."""
    folder.mkdir(parents=True, exist_ok=True)
    colours, places = rng.integers(40, 256, (n, 3)), rng.uniform(9, 23, (n, 2))
    for name, colour, place in zip(labels(n), colours, places, strict=True):
        picture, radius = Image.new("RGB", (32, 32)), rng.uniform(4, 8)
        shape = rng.choice([ImageDraw.Draw(picture).ellipse, ImageDraw.Draw(picture).rectangle])
        shape([*(place - radius), *(place + radius)], tuple(colour))
        picture.save(folder / f"{name}.png")
    rdms = [rsa.feature_model(x, labels(n), metric="euclidean") for x in (colours, places)]
    return {name: folder / f"{name}.png" for name in labels(n)}, rdms


def write_teacher_study(folder, kind, n_pictures=150, n_steps=6, n_iterations=200, n_subjects=6):
    """A teacher first learns to code colour, then place, and then colour again, as far as it can.

    Each subject's movie is that of its last layer, with noise. Returns the config.
    """
    rng = np.random.default_rng(0)
    stimuli, (colour, place) = write_shapes(folder / "shapes", n_pictures, rng)
    lesson = [place if n_steps <= 3 * step < 2 * n_steps else colour for step in range(n_steps)]
    teacher = rsa.small_network(kind, n_steps, seed=1)
    rsa.learn_distances(teacher, stimuli, {"layer3": rsa.RDMs.concatenate(lesson)}, n_iterations, 1)
    movie = rsa.network_model(teacher, stimuli, "layer3", "correlation").values
    movie /= movie.std(axis=1, keepdims=True)
    for subject in range(n_subjects):
        np.save(folder / f"{subject}.npy", movie + rng.normal(size=movie.shape))
    write_table(
        folder / "movies.tsv", ["subject", "path"], [(s, f"{s}.npy") for s in range(n_subjects)]
    )
    data = {"rdms": "movies.tsv", "order": list(stimuli), "times": {"step_s": 0.05}}
    learning = {"stimuli": "shapes", "steps": n_steps, "n_iterations": n_iterations}
    return {"data": data, "analyses": {"main": {"distance_learning": learning}}}
