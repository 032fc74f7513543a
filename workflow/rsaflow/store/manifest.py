"""The published results: which config gave each, from what, and whether it is still as written."""

import os
import shutil
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from hashlib import sha256
from itertools import chain, count
from pathlib import Path
from typing import NamedTuple, TypedDict

from rsa_core.base import InputError, counted, listing
from rsa_core.io.files import FORMAT_VERSION, as_json, atomic, check_format, read_json, write_text
from rsaflow.store import layout
from rsaflow.store.checksums import Checksums
from rsaflow.store.locks import locked

MANIFEST = "provenance/manifest.json"
FIRST_RELEASE = "rsaflow-0.1.0"  # stands for the config of that release's results


class Record(TypedDict):
    sha256: str
    origins: dict[str, str]  # for each config that gave this content, a digest of how


class NewResult(NamedTuple):
    content: Path | bytes
    origin: str


def config_name(file: str | Path, output: Path, role: str | None = None) -> str:
    """A config goes by its path from the output folder, which holds when both are moved."""
    name = os.path.relpath(Path(file).resolve(), output.resolve())
    return f"{name} as {role}" if role else name


def config_exists(name: str, output: Path) -> bool:
    return any((output / path).exists() for path in (name, name.rpartition(" as ")[0] or name))


class Manifest:
    """A file that it does not list, or that differs from its record, is the user's."""

    def __init__(self, output: Path, checksums: Checksums) -> None:
        self.output, self.checksums = output, checksums
        self.files: dict[str, Record] = {}  # by path below the output folder
        try:
            content = read_json(output / MANIFEST)
        except InputError:
            listed = list(chain(*receipts(output).values()))
            for name in (*listed, *layout.PROVENANCE, layout.BIDS_IGNORE) if listed else ():
                if not name.startswith("cache/") and (sha := self._content(output / name)):
                    self.files[name] = Record(sha256=sha, origins={FIRST_RELEASE: "receipt"})
        else:
            check_format(output / MANIFEST, content.get("FormatVersion"))
            self.files = content["Files"]

    def is_unchanged(self, name: str) -> bool:
        record = self.files.get(name)
        return bool(record and record["sha256"] == self._content(self.output / name))

    def holds(self, config: str, origins: Mapping[str, str]) -> bool:
        """Whether these results of a config are all in place."""
        return all(
            self.is_unchanged(name) and self.files[name]["origins"].get(config) == origin
            for name, origin in origins.items()
        )

    def outdated(self, config: str, origins: Mapping[str, str]) -> list[str]:
        """Results that this config does not give as they are, and that are no other's."""
        others = self.other_configs(config)
        return [
            name
            for name, record in self.files.items()
            if record["origins"].get(config, "") != origins.get(name)
            if not others & set(record["origins"]) and self.is_unchanged(name)
        ]

    def other_configs(self, config: str) -> set[str]:
        """Those with results here, whose files still exist."""
        names = {name for record in self.files.values() for name in record["origins"]}
        return {name for name in names - {config} if config_exists(name, self.output)}

    def save(self) -> None:
        content = {"FormatVersion": FORMAT_VERSION, "Files": dict(sorted(self.files.items()))}
        write_text(self.output / MANIFEST, as_json(content))

    def publish(self, config: str, results: Mapping[str, NewResult]) -> list[str]:
        """Put results in place once all are copied. Returns a note on each set of files kept."""
        in_the_way: dict[str, list[str]] = {}  # by whose they are; "" for the user's
        with ExitStack() as copies:
            for name, (content, origin) in results.items():
                target, record = self.output / name, self.files.get(name)
                old, new = self._content(target), self._content(content)
                givers = record["origins"] if record and record["sha256"] == old else {}
                self.files[name] = Record(sha256=new, origins={config: origin})
                if new == old:
                    self.files[name]["origins"] = givers | {config: origin}
                    continue
                temporary = copies.enter_context(atomic(target))
                if isinstance(content, Path):
                    shutil.copyfile(content, temporary)
                else:
                    temporary.write_bytes(content)
                if os.path.lexists(target) and set(givers) != {config}:
                    in_the_way.setdefault(min(set(givers) - {config}, default=""), []).append(name)
            notes = [self._keep(names, whose) for whose, names in in_the_way.items()]
        self.save()
        return notes

    def remove(self, names: list[str]) -> list[str]:
        """The first release's results may have been edited unseen, so they are kept instead."""
        unsure = [name for name in names if FIRST_RELEASE in self.files[name]["origins"]]
        notes = [self._keep(unsure, FIRST_RELEASE)] if unsure else []
        for name in names:
            (self.output / name).unlink(missing_ok=True)
            del self.files[name]
        self.save()
        return notes

    def _keep(self, names: list[str], config: str) -> str:
        """Move files to the first folder of their owner's in which they replace nothing."""
        owner = layout.safe(Path(config).name) if config else "yours"
        for number in count(1):
            folder = self.output / "kept" / (f"{owner}-{number}" if number > 1 else owner)
            taken = [(folder / n, self.output / n) for n in names if os.path.lexists(folder / n)]
            if all(self._content(kept) == self._content(file) != "" for kept, file in taken):
                break
        for name in names:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(self.output / name, folder / name)
        whose = f"from {Path(config).name}" if config else "of yours"
        shown = sorted(names, key=lambda name: name.endswith(".json"))
        return f"Kept {counted(len(names), 'file')} {whose} in {folder}: {listing(shown, 4)}."

    def _content(self, file: Path | bytes) -> str:
        if isinstance(file, bytes):
            return sha256(file).hexdigest()
        return self.checksums.of(file) if file.is_file() else ""


def receipts(output: Path) -> dict[Path, list[str]]:
    """The first release's lists of what each job wrote. They hold no checksums of that."""
    lists = {}
    for receipt in output.glob("cache/receipts/*/*.json"):
        with suppress(InputError, KeyError):
            lists[receipt] = [name for name in read_json(receipt)["outputs"] if "../" not in name]
    return lists


def publish(output: Path, config: str, results: Mapping[str, NewResult]) -> list[str]:
    """One process at a time, since participants may run side by side."""
    with locked(output, "manifest"):
        for folder in {(output / name).parent for name in results}:
            for unfinished in folder.glob(".partial-*"):  # of a copy that was killed
                unfinished.unlink()
        return Manifest(output, Checksums(output)).publish(config, results)
