"""The names of the first level's methods."""

from typing import Literal

HrfName = Literal["spm", "glover"]
Trials = Literal["pooled", "lsa", "lss"]
GlmNoise = Literal["ar1", "ols"]
HIGH_PASS_S = 128.0
