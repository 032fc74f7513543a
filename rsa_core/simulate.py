"""Simulated BIDS studies, with a known geometry in known regions."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter
from threadpoolctl import threadpool_limits

from rsa_core.base import Array
from rsa_core.geometry.features import classical_scaling
from rsa_core.glm.design import task_regressors
from rsa_core.glm.events import Events
from rsa_core.io.confounds import MOTION
from rsa_core.io.files import as_json, write_text
from rsa_core.io.map_files import as_nifti, write_image
from rsa_core.io.tables import write_table
from rsa_core.rdms import RDMs
from rsa_core.regions.grids import Volume

SPACE = "MNI152NLin2009cAsym"


@dataclass(frozen=True)
class Truth:
    """A ball whose patterns have the squared distances of `model`, up to a factor."""

    model: RDMs
    centre_mm: tuple[float, float, float]
    radius_mm: float = 9.0


@dataclass(frozen=True)
class Simulation:
    """The design and noise of a study. `signal` is in standard deviations of the noise."""

    n_subjects: int = 6
    n_runs: int = 4
    repeats: int = 2  # of each condition in a run
    shape: tuple[int, int, int] = (20, 24, 16)
    voxel_mm: float = 3.0
    t_r: float = 2.0
    start_time: float = 1.0
    trial_s: float = 5.0
    duration_s: float = 3.0
    signal: float = 0.5
    individuality: float = 0.5  # how far each subject's geometry strays from the model
    autocorrelation: float = 0.3
    smoothness_mm: float = 1.8  # the standard deviation of the noise's spatial kernel
    task: str = "objects"
    centre_mm: tuple[float, float, float] = (0, 0, 0)  # of the grid

    @property
    def affine(self) -> Array:
        affine = np.diag([self.voxel_mm] * 3 + [1.0])
        affine[:3, 3] = self.centre_mm - self.voxel_mm * (np.array(self.shape) // 2)
        return affine

    def ellipsoid(self, centre_mm: object, radii_mm: object) -> Volume:
        places = np.moveaxis(np.indices(self.shape), 0, -1) * self.voxel_mm + self.affine[:3, 3]
        distances = np.linalg.norm((places - np.array(centre_mm)) / np.array(radii_mm), axis=-1)
        return Volume(distances <= 1 + 1e-9, self.affine)

    @property
    def brain(self) -> Volume:
        return self.ellipsoid(self.centre_mm, self.voxel_mm * np.array(self.shape) / 2)


def true_patterns(model: RDMs, n_channels: int, rng: np.random.Generator) -> Array:
    """Patterns (K, channels) of unit mean square, whose distances are proportional to the model's.

    That is exact for a model of squared Euclidean distances, given K channels or more.
    """
    n = len(model.conditions)
    left, _, right = np.linalg.svd(rng.standard_normal((n, n_channels)), full_matrices=False)
    patterns = classical_scaling(model.square()[0]) @ left @ right
    return patterns / np.sqrt(np.mean(patterns**2))


def correlated_noise(simulation: Simulation, n_volumes: int, rng: np.random.Generator) -> Array:
    """Noise (volumes, x, y, z) of unit variance: smooth in space, and AR(1) in time."""
    noise = rng.standard_normal((n_volumes, *simulation.shape), np.float32)
    sigma = simulation.smoothness_mm / simulation.voxel_mm
    noise = gaussian_filter(noise, sigma, mode="wrap", axes=(1, 2, 3))
    rho = simulation.autocorrelation
    for t in range(1, n_volumes):
        noise[t] = rho * noise[t - 1] + np.sqrt(1 - rho**2) * noise[t]
    return noise / noise.std()


def simulate_study(
    root: Path, regions: Mapping[str, Truth], simulation: Simulation | None = None, seed: int = 0
) -> None:
    """Write a study: events in `root`, BOLD in derivatives/fmriprep, masks in derivatives/rois."""
    simulation = simulation or Simulation()
    brain, derived = simulation.brain, root / "derivatives" / "fmriprep"
    conditions = next(iter(regions.values())).model.conditions
    balls = {}
    for name, truth in regions.items():
        balls[name] = simulation.ellipsoid(truth.centre_mm, truth.radius_mm).data & brain.data
        image = as_nifti(Volume(balls[name], brain.affine))
        write_image(root / "derivatives" / "rois" / f"{name}.nii.gz", image)
    about: dict[str, object] = {"Name": "A simulated study", "BIDSVersion": "1.11.0"}
    write_text(root / "dataset_description.json", as_json(about))
    about |= {"DatasetType": "derivative", "GeneratedBy": [{"Name": "simulation"}]}
    write_text(derived / "dataset_description.json", as_json(about))
    timing = {"TaskName": simulation.task, "RepetitionTime": simulation.t_r}
    write_text(root / f"task-{simulation.task}_bold.json", as_json(timing))

    def write_subject(number: int, rng: np.random.Generator) -> None:
        betas = np.zeros((len(conditions), *simulation.shape))
        for name, ball in balls.items():
            shared = true_patterns(regions[name].model.reindex(conditions), int(ball.sum()), rng)
            individual = simulation.individuality * rng.standard_normal(shared.shape)
            mean_pattern = rng.normal(1, 1, ball.sum())
            betas[:, ball] += simulation.signal * (shared + individual + mean_pattern)
        for run in range(1, simulation.n_runs + 1):
            name = f"sub-{number:02}/func/sub-{number:02}_task-{simulation.task}_run-{run:02}"
            _write_run(root / name, derived / name, conditions, betas, simulation, rng)

    generators = np.random.default_rng(seed).spawn(simulation.n_subjects)
    with threadpool_limits(1), ThreadPoolExecutor(2) as pool:
        list(pool.map(write_subject, range(1, simulation.n_subjects + 1), generators))


def _write_run(
    raw: Path,
    derived: Path,
    conditions: list[str],
    betas: Array,
    simulation: Simulation,
    rng: np.random.Generator,
) -> None:
    order = np.concatenate([rng.permutation(conditions) for _ in range(simulation.repeats)])
    onsets = 8 + simulation.trial_s * np.arange(len(order)) + rng.uniform(0, 1, len(order)).round(2)
    events = Events(onsets, np.full(len(order), simulation.duration_s), order.tolist())
    n_volumes = int((onsets[-1] + 24) / simulation.t_r)
    frame_times = simulation.start_time + simulation.t_r * np.arange(n_volumes)
    regressors, labels = task_regressors(events, frame_times, "spm")
    motion = np.cumsum(rng.normal(0, 0.02, (n_volumes, len(MOTION))), axis=0)
    nuisance = np.column_stack([motion, np.cos(np.linspace(0, np.pi, n_volumes))])

    brain = simulation.brain
    responses = betas[[conditions.index(label) for label in labels]][:, brain.data]
    series = regressors @ responses + correlated_noise(simulation, n_volumes, rng)[:, brain.data]
    series += nuisance @ rng.standard_normal((nuisance.shape[1], series.shape[1]))
    bold = np.zeros((*simulation.shape, n_volumes), np.float32)
    bold[brain.data] = 1000 + 10 * series.T

    reported = (motion / [1, 1, 1, 50, 50, 50]).round(8)  # rotations are in radians
    rows = zip(onsets.round(2), events.durations, order, strict=True)
    write_table(Path(f"{raw}_events.tsv"), ["onset", "duration", "trial_type"], rows)
    write_table(Path(f"{derived}_desc-confounds_timeseries.tsv"), MOTION, reported.tolist())
    write_image(Path(f"{derived}_space-{SPACE}_desc-brain_mask.nii.gz"), as_nifti(brain))
    image = as_nifti(Volume(bold.round().astype(np.int16), brain.affine))
    image.header.set_zooms([simulation.voxel_mm] * 3 + [simulation.t_r])
    image.header.set_xyzt_units("mm", "sec")
    image.to_filename(f"{derived}_space-{SPACE}_desc-preproc_bold.nii.gz")
    timing = {"RepetitionTime": simulation.t_r, "StartTime": simulation.start_time}
    sidecar = as_json(timing | {"SliceTimingCorrected": True, "SkullStripped": True})
    write_text(Path(f"{derived}_space-{SPACE}_desc-preproc_bold.json"), sidecar)
