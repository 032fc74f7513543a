"""All that is wrong with some input, gathered so that it can be mended in one go."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from rsa_core.base import InputError, counted, listing

_PLACE = re.compile(r'[^\s"]*(?:sub-|/)[^\s",:]*')  # a file's name, or a run's


def refusal(kind: str, cause: str) -> str:
    """The message for a suspicion, which the user can overrule."""
    return f"{cause} If the files are right as they are, add {kind} to data.confirm."


class Problems:
    def __init__(self) -> None:
        self.found: list[str] = []

    @contextmanager
    def noted(self, place: object = None) -> Iterator[None]:
        """Record the block's error, if any, and go on after the block."""
        try:
            yield
        except InputError as error:
            if str(error) not in self.found:
                self.found.append(f"{place}: {error}" if place else str(error))

    def messages(self) -> list[str]:
        """Each problem once. Those that differ only in their file are told together."""
        alike: dict[str, list[str]] = {}
        for message in dict.fromkeys(self.found):
            alike.setdefault(_PLACE.sub("", message), []).append(message)
        told = []
        for first, *rest in alike.values():
            files = [_PLACE.findall(message)[0].rstrip(".") for message in rest]
            more = f" The same holds for {counted(len(rest), 'more file')}: {listing(files)}."
            told.append(first + more if rest else first)
        return told

    def refuse(self) -> None:
        messages = self.messages()
        if len(messages) > 1:
            items = (message.replace("\n", "\n  ") for message in messages)
            raise InputError("\n- ".join([f"There are {len(messages)} problems.", *items]))
        if messages:
            raise InputError(messages[0])
