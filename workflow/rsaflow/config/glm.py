"""The first-level model."""

from typing import Annotated

from pydantic import Field

from rsa_core.glm.options import HIGH_PASS_S, GlmNoise, HrfName, Trials
from rsaflow.config.sections import Choice, Section, Several


class Glm(Section):
    hrf: Choice[HrfName] = "spm"
    noise: Choice[GlmNoise] = "ar1"
    high_pass_s: Annotated[float, Field(gt=1)] | None = HIGH_PASS_S
    confounds: Several[str] = ["motion"]
    censor_fd_mm: Annotated[float, Field(gt=0)] | None = None
    trials: Choice[Trials] = "pooled"
