"""From a config to settings, with every mistake named."""

from collections.abc import Mapping
from copy import deepcopy
from difflib import get_close_matches
from functools import reduce
from pathlib import Path
from typing import Any, get_args, get_origin

from pydantic import ValidationError

from rsa_core.base import InputError, suggestion
from rsaflow.settings import Settings

UNKNOWN_KEY = ("extra_forbidden", "invalid_key")  # pydantic's types of error


def parse_settings(
    config: object, base: Path | None = None, misspelt: list[str] | None = None
) -> Settings:
    """Check a config. With `base`, its paths are taken from there.

    Given a list `misspelt`, unknown keys are reported there, so that further checks can go on.
    """
    config, unknown, others = deepcopy(config), list[str](), list[str]()
    while not others:
        try:
            settings = Settings.model_validate(config, context=base)
        except ValidationError as error:
            keys = [problem["loc"] for problem in error.errors() if problem["type"] in UNKNOWN_KEY]
            unknown += [_mend(config, *place) for place in keys]
            others = [] if keys else list(map(_describe, error.errors()))
        else:
            if misspelt is not None:
                misspelt.extend(unknown)
            elif unknown:
                break
            return settings
    raise InputError("\n  ".join(["These settings need correcting:", *unknown, *others]))


def _mend(config: Any, *place: Any) -> str:
    """Give an unknown key the nearest known name, or else drop it. Returns the complaint."""
    *above, key = place
    known, steps = Settings.model_fields, iter(above)
    for name in steps:
        kind: Any = known[name].annotation
        if get_origin(kind) is dict:  # the next step is the user's name for an entry
            next(steps)
        known = next(k for k in (kind, *get_args(kind)) if hasattr(k, "model_fields")).model_fields
    entries = reduce(lambda d, k: {str(n).strip(): v for n, v in d.items()}[k], above, config)
    value = entries.pop(next(given for given in entries if key in (given, str(given))))
    for near in get_close_matches(str(key).lower(), known, n=1):
        entries.setdefault(near, value)
    complaint = f'"{key}" is not a setting. {suggestion(key, known)}'
    return ": ".join(filter(None, [".".join(above), complaint]))


def _describe(problem: Mapping[str, Any]) -> str:
    message = problem["msg"].removeprefix("Value error, ")
    if problem["type"] == "missing":
        message = "This setting is required. Add it."
    elif problem["type"] == "path_type":
        message = f"It must be a path, not {problem['input']!r}."
    elif problem["type"] in ("model_type", "dict_type"):
        message = f"It must hold settings, as in {{name: value}}, not {problem['input']!r}."
    elif problem["type"] != "value_error":
        message = f"{message}, not {problem['input']!r}."
    return ": ".join(filter(None, [".".join(map(str, problem["loc"])), message]))
