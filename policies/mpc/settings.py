"""Settings of fitting and planning."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat

from foal.core.config import ANY_CASE, Config


class FitConfig(Config):
    unroll_steps: int = Field(ge=1, le=50)
    updates: int = Field(ge=1, le=100_000)  # after each trial
    batch: int = Field(ge=1, le=10_000)
    learning_rate: float = Field(gt=0, le=0.1)
    weight_decay: NonNegativeFloat


class OptimiserConfig(Config):
    method: Annotated[Literal["mppi", "cem"], ANY_CASE]
    iterations: int = Field(ge=1, le=50)
    samples: int = Field(ge=8, le=100_000)  # at most: a slower computer draws fewer
    horizon_steps: int = Field(ge=4, le=500)
    knots: int = Field(ge=2, le=500)
    spread: PositiveFloat
    temperature: PositiveFloat  # MPPI: as a share of the gap from the best score to the median
    elite_share: float = Field(gt=0, le=1)  # CEM


class PlannerConfig(OptimiserConfig):
    replan_steps: int = Field(ge=1, le=50)
    budget_s: PositiveFloat  # for one plan
    compensate_latency: bool
    exploration_memory_s: PositiveFloat  # how long exploration noise stays alike
