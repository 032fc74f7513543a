"""The error for bad input, and the wording that messages share."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class InputError(ValueError):
    """Input that cannot be analysed. The message names the place, the cause and the way out."""


@contextmanager
def located(place: object) -> Iterator[None]:
    """Put a file's name before the errors of code that knows nothing of files."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def listing(items: Iterable[object], most: int = 8) -> str:
    """The first items in quotes, and how many more there are."""
    quoted = [f'"{item}"' for item in items]
    rest = f" and {len(quoted) - most} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def suggestion(name: object, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or else all of them."""
    known = list(known)
    near = get_close_matches(str(name).lower(), known, n=1)
    return f'Did you mean "{near[0]}"?' if near else f"Choose from {listing(known, 20)}."


def check_choice(what: str, name: object, known: Iterable[str]) -> None:
    known = list(known)
    if name not in known:
        raise InputError(f'There is no {what} "{name}". {suggestion(name, known)}')
