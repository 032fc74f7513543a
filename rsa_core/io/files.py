"""Reading files with clear errors, and writing them whole or not at all."""

import json
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from uuid import uuid4

from isal import isal_zlib

from rsa_core.base import InputError, find, listing

FORMAT_VERSION = 1


@contextmanager
def reading(path: Path, kind: str, *errors: Any) -> Iterator[None]:
    """Turn a library's failure to read `path` into a message."""
    errors += (OSError, EOFError, ValueError, zlib.error, isal_zlib.error)
    try:
        yield
    except InputError:
        raise
    except FileNotFoundError:
        raise InputError(f"{path} does not exist. Check the path.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as {kind} in UTF-8.") from None
    except errors as error:
        way_out = "Correct it, or give a file of that kind."
        if isinstance(error, EOFError | zlib.error | isal_zlib.error):
            way_out = "It is damaged or cut short; replace it."
        cause = str(error).rstrip(".")
        raise InputError(f"{path} cannot be read as {kind}: {cause}. {way_out}") from None


def pick(path: Path, names: Sequence[str], key: str | None) -> int:
    """The position of the part that `key` names, or of the only one."""
    (found,) = [0] if key is None and len(names) == 1 else find([key or ""], names)
    if found is None:
        problem = "has several parts" if key is None else f'has no "{key}"'
        raise InputError(f'{path} {problem}. Set "key" to one of {listing(names, 30)}.')
    return found


def read_json(path: Path) -> dict[str, Any]:
    with reading(path, "JSON"):
        content = json.loads(path.read_bytes())
    if not isinstance(content, dict):
        raise InputError(f"{path} must hold a JSON object, in braces. Correct it.")
    return content


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """A temporary path with the same extension, which becomes `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".partial-{uuid4().hex}{''.join(path.suffixes[-2:])}")
    try:
        yield temporary
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as temporary:
        temporary.write_text(text, "utf-8")


def as_json(content: object) -> str:
    return json.dumps(content, indent=2, ensure_ascii=False, default=str) + "\n"


def check_format(path: Path, version: object) -> None:
    if version != FORMAT_VERSION:
        cause = f"has format version {version}, and this rsaflow reads version {FORMAT_VERSION}."
        raise InputError(f"{path} {cause} Upgrade rsaflow.")
