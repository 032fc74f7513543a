"""`rsaflow clean`: what a config no longer gives, and no other config uses."""

import os
import re
import shutil
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from rsa_core.base import InputError, counted
from rsa_core.io.files import read_json
from rsaflow.plan.build import Build
from rsaflow.store import layout
from rsaflow.store.locks import take_folder
from rsaflow.store.manifest import Manifest, config_exists, receipts

KEY = re.compile(rf"({layout.KEY})(\.json|\.log)?")


def clean(build: Build, remove: bool) -> str:
    """List, and if asked remove. Inputs, kept files and files that the user changed always stay."""
    output = build.output
    if remove and output.exists():
        take_folder(output, None)
    manifest, (keys, inputs) = Manifest(output, build.checksums), _in_use(build)
    names = manifest.outdated(build.config, build.origins)
    results = [n for n in names if n not in build.origins and (output / n).resolve() not in inputs]
    cached: dict[Path, list[Path]] = defaultdict(list)
    for path in _unused_cache(output, keys):
        if path.exists() and path.resolve() not in inputs:
            cached[path.parent].append(path)
    if not (results or cached):
        return f"There is nothing to remove from {output}."
    givers = {name: min(manifest.files[name]["origins"]) for name in results}
    lines = [f"{output / name}, from {Path(giver).name}" for name, giver in givers.items()]
    for folder, paths in cached.items():
        size = sum(file.lstat().st_size for path in paths for file in (path, *path.rglob("*")))
        lines.append(f"{folder}: {counted(len(paths), 'item')}, {size / 1e6:,.1f} MB")
    if not remove:
        return "\n".join([*lines, "The config no longer gives these. Add --yes to remove them."])
    notes = manifest.remove(results)
    for path in (path for paths in cached.values() for path in paths):
        shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()
    for folder in {*cached, *((output / name).parent for name in results)}:
        with suppress(OSError):
            os.removedirs(folder)  # if it is now empty
    return "\n".join([*lines, "Removed these.", *notes])


def _unused_cache(output: Path, keys: set[str]) -> list[Path]:
    """Only what jobs wrote: it is named by a fingerprint, or by a receipt of the first release."""
    found = [*output.glob("cache/boards/*.json"), *output.glob("cache/jobs/*/*.json")]
    for receipt, names in receipts(output).items():
        found += [receipt, *(output / name for name in names if name.startswith("cache/"))]
    for path in [*output.glob("cache/*/*"), *output.glob("logs/*/*")]:
        if (key := KEY.fullmatch(path.name)) and key[1] not in keys:
            found.append(path)
    return sorted(set(found))


def _in_use(build: Build) -> tuple[set[str], set[Path]]:
    """The jobs of this config and of others in its folder; and their inputs, with their folders."""
    keys, inputs = set(build.jobs), list(build.versions)
    for file in build.output.glob(layout.IN_USE.format(key="*")):
        with suppress(InputError):
            other = read_json(file)
            if other["config"] != build.config and config_exists(other["config"], build.output):
                keys.update(other["keys"])
                inputs += other["inputs"]
    paths = (Path(file).resolve() for file in inputs)
    return keys, {place for path in paths for place in (path, *path.parents)}
