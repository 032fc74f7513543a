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
from rsaflow.store.manifest import Manifest, config_exists

BOOKKEEPING = ("checksums", "configs", "locks")
KEY = re.compile(rf"({layout.KEY})(\.json|\.log)?")


def clean(build: Build, remove: bool) -> str:
    """List, and if asked remove. Inputs, kept files and files that the user changed always stay."""
    output = build.output
    if remove and output.exists():
        take_folder(output, None)
    manifest, (keys, inputs) = Manifest(output, build.checksums), _in_use(build)
    names = manifest.outdated(build.config, build.origins)
    results = [name for name in names if (output / name).resolve() not in inputs]
    cached: dict[Path, list[Path]] = defaultdict(list)
    for path in sorted([*output.glob("cache/*/*"), *output.glob("logs/*/*")]):
        key = KEY.fullmatch(path.name)
        if key and path.parent.name != "configs":
            needed = key[1] in keys
        else:
            needed = path.parent.name in BOOKKEEPING
        if not needed and path.resolve() not in inputs:
            cached[path.parent].append(path)
    if not (results or cached):
        return f"There is nothing to remove from {output}."
    lines = [str(output / name) for name in results]
    for folder, paths in cached.items():
        size = sum(file.lstat().st_size for path in paths for file in (path, *path.rglob("*")))
        lines.append(f"{folder}: {counted(len(paths), 'item')}, {size / 1e6:,.1f} MB")
    if not remove:
        return "\n".join([*lines, "The config no longer gives these. Add --yes to remove them."])
    for name in results:
        (output / name).unlink()
        del manifest.files[name]
        with suppress(OSError):
            os.removedirs((output / name).parent)  # those that are now empty
    manifest.save()
    for path in (path for paths in cached.values() for path in paths):
        shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()
    return "\n".join([*lines, "Removed these."])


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
