"""The steps that load pandas, SciPy or Matplotlib, for the plan to name without a second's wait."""

from types import SimpleNamespace
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # so mypy checks each job's arguments against its step
    from rsaflow.steps import (  # noqa: F401
        compare_models,
        draw_atlas,
        draw_declared,
        draw_maps,
        draw_models,
        draw_rdms,
        draw_subject,
        draw_timecourses,
        estimate,
        glm,
        group_map,
        report,
        searchlight,
        timecourses,
    )
else:

    def __getattr__(name):
        return SimpleNamespace(
            run=SimpleNamespace(__module__=f"rsaflow.steps.{name}", __name__="run")
        )
