"""Citations, which the methods' sentences mark as [@Key], and the list of references."""

import re
from collections.abc import Iterable
from pathlib import Path


class Methods:
    """Paragraphs with their citations spelt out, and the works that they cite."""

    def __init__(self, paragraphs: Iterable[str], references: Iterable[str]) -> None:
        known = "\n\n".join([Path(__file__).with_suffix(".bib").read_text("utf-8"), *references])
        entries = filter(None, map(str.strip, known.split("\n\n")))
        self._entries = {re.split("[{,]", entry)[1]: entry for entry in entries}
        self._cited: set[str] = set()
        marks = rf"\[@({'|'.join(self._entries)})\]"
        self.paragraphs = [re.sub(marks, self._cite, paragraph) for paragraph in paragraphs]

    def _fields(self, key: str) -> dict[str, str]:
        entry = " ".join(self._entries[key].split())
        fields = re.findall(r"(\w+) = \{((?:[^{}]|\{[^{}]*\})*)\}", entry)
        return {name: re.sub("[{}]", "", value) for name, value in fields}

    def _cite(self, mark: re.Match[str]) -> str:
        self._cited.add(mark[1])
        fields = self._fields(mark[1])
        names = [name.partition(",")[0] for name in fields["author"].split(" and ")]
        few = len(names) < 3 and "others" not in names
        return f"({' and '.join(names) if few else names[0] + ' et al.'}, {fields['year']})"

    def references(self) -> list[str]:
        """As a paper lists them."""
        return [_reference(self._fields(key)) for key in sorted(self._cited)]

    def markdown(self) -> str:
        special = re.compile(r"[\\`*_<>\[\]$&|~#@]")
        body, listed = (
            [special.sub(r"\\\g<0>", " ".join(text.split())) for text in texts]
            for texts in (self.paragraphs, self.references())
        )
        return "\n\n".join(["# Methods", *body, "## References", *listed]) + "\n"

    def bibtex(self) -> str:
        return "\n\n".join(self._entries[key] for key in sorted(self._cited)) + "\n"


def _reference(fields: dict[str, str]) -> str:
    authors = fields["author"].replace(" and others", " et al.").replace(" and ", ", ")
    keys = "journal", "publisher", "volume", "pages"
    source = ", ".join(fields[key] for key in keys if key in fields)
    link = f" https://doi.org/{fields['doi']}" if "doi" in fields else ""
    return f"{authors} ({fields['year']}). {fields['title']}. {source}.".replace("--", "–") + link
