"""What the rules look up about a plan. A cluster's jobs read it from a file."""

import json
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from rsa_core.io.files import read_json, write_text
from rsaflow.plan import layout


@dataclass
class Board:
    output: str
    analyses: list[str]
    vector: str  # the format of figures
    needs: dict[str, list[str]] = field(default_factory=dict)  # by job file, like `costs`
    costs: dict[str, tuple[int, ...]] = field(default_factory=dict)  # as `Cost.request` gives them
    targets: dict[str, list[str]] = field(default_factory=dict)
    # The outputs of rules, with wildcards, where they depend on the config or the data.
    outputs: dict[str, dict[str, list[str]]] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)  # what the user should hear at the end

    def pattern(self, template: str, **fixed: str) -> str:
        """A path for a rule: the fields that are not `fixed` stay as wildcards."""
        for name, value in fixed.items():
            verbatim = name in ("key", "rule")  # these are made of safe names already
            template = template.replace(f"{{{name}}}", value if verbatim else layout.safe(value))
        return str(Path(self.output, template))

    def inputs(self, rule: str, key: str = "{key}") -> Callable[[Mapping[str, str]], object]:
        """A rule's input function: its job's file, and the results that the job needs."""

        def of(wildcards: Mapping[str, str]) -> object:
            file = self.pattern(layout.JOB, rule=rule, key=key.format(**wildcards))
            return {"job": file, "needs": self.needs[file]}

        return of

    def threads(self, wildcards: Any, input: Any) -> int:
        return self.costs[input.job][0]

    def mem_mb(self, wildcards: Any, input: Any, threads: int, attempt: int) -> int:
        _, base, each, _ = self.costs[input.job]
        return int((base + threads * each) * 2 ** (attempt - 1))

    def runtime(self, wildcards: Any, input: Any, attempt: int) -> int:
        return int(self.costs[input.job][3] * 2 ** (attempt - 1))

    def write(self, path: Path) -> None:
        write_text(path, json.dumps(asdict(self)))

    @classmethod
    def read(cls, path: Path) -> "Board":
        return cls(**read_json(path))
