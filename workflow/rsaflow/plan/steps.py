"""Steps that load pandas, SciPy or Matplotlib, for the plan to name without a second's wait.

steps.pyi shows mypy the real ones.
"""

from types import SimpleNamespace


class _Step:
    def __init__(self, module: str) -> None:
        self._module = f"rsaflow.steps.{module}"

    def __getattr__(self, function: str) -> SimpleNamespace:
        return SimpleNamespace(__module__=self._module, __name__=function)


def __getattr__(module: str) -> _Step:
    if module.startswith("_"):
        raise AttributeError(module)
    return _Step(module)
