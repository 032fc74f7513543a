"""All subjects' searchlights, to the group's maps of one test."""

from pathlib import Path
from typing import Any

from rsa_core.analyses.covariates import Terms, covariate_test
from rsa_core.inference.group_maps import group_test
from rsa_core.io.map_files import load_at_mask, write_map
from rsa_core.io.mesh_files import read_meshes
from rsaflow.store.results import write_results


def run(
    maps: list[Path],
    name: str,
    models: list[int],
    surfaces: list[Path],
    like: Path | None,
    n_permutations: int,
    seed: int,
    covariate: tuple[Terms, int] | None,
    out: dict[str, list[Path]],
    out_peaks: Path,
    threads: int,
) -> None:
    """Test one of `models` against chance, two against each other, or with none, the distance.

    With a `covariate`, test that term's effect on it.
    """
    subjects = []
    for path in maps:
        mask, (scores, chance, effect) = load_at_mask(path, "scores", "chance", "distance")
        if models:
            baseline = scores[:, models[1]] if len(models) == 2 else chance[:, models[0]]
            effect = scores[:, models[0]] - baseline
        subjects.append((mask, effect))
    options = {"n_permutations": n_permutations, "seed": seed, "two_sided": len(models) == 2}
    own: dict[str, Any] = options
    if covariate:
        own = {"tester": covariate_test, "terms": covariate[0], "term": covariate[1]}
        own |= {"n_permutations": n_permutations, "seed": seed}
    result = group_test(subjects, read_meshes(surfaces, mask), threads=threads, **own)
    about = options | result.info | {"test": name}, maps, result.notes
    for statistic, paths in out.items():
        write_map(paths, result.maps[statistic], statistic, like, *about)
    write_results({"peaks": out_peaks}, {"peaks": result.peaks}, *about)
