"""The settings of SAC. The defaults suit a robot that has minutes to learn in."""

from typing import Annotated

from pydantic import Field, NonNegativeFloat, PositiveFloat, model_validator

from foal.core.config import Config

Width = Annotated[int, Field(ge=1, le=2048)]


class SafetyConfig(Config):
    """The constraint that the mean margin is zero or more."""

    enabled: bool = True
    multiplier: NonNegativeFloat = 1.0  # at first
    rate: NonNegativeFloat = 0.01  # of its dual step, for each step of the robot
    least: NonNegativeFloat = 0.0
    most: NonNegativeFloat = 10.0
    restraint: NonNegativeFloat = 0.0  # pulls actions toward zero, in step with the multiplier

    def allowed(self, multiplier: float) -> float:
        return max(min(multiplier, self.most), self.least) * self.enabled


class SacConfig(Config):
    hidden: list[Width] = Field([128, 128], min_length=1, max_length=8)
    batch: int = Field(128, ge=2, le=8192)
    learning_rate: float = Field(1e-3, gt=0, le=0.1)
    discount: float = Field(0.99, ge=0, lt=1)
    target_rate: float = Field(0.01, gt=0, le=1)
    dropout: float = Field(0.01, ge=0, le=0.5)
    temperature: PositiveFloat = 0.1  # at first
    entropy: float = Field(-0.5, ge=-10, le=0.6)  # the target, for each action
    caution: NonNegativeFloat = 0.0  # pulls actions toward zero, in step with the temperature
    spread: float = Field(0.5, gt=0, le=2)  # of the untrained actor's noise
    actor_every: int = Field(2, ge=1, le=100)  # updates of the critics, for each of the actor
    updates_per_step: int = Field(4, ge=1, le=100)
    first_steps: int = Field(100, ge=1)  # that are gathered before the first update
    warm_up_updates: int = Field(0, ge=0)  # of the critics alone, before the actor follows them
    memory_steps: int = Field(200_000, ge=100, le=10_000_000)
    safety: SafetyConfig = SafetyConfig()

    @model_validator(mode="after")
    def _check(self) -> "SacConfig":
        if self.first_steps > self.memory_steps:
            raise ValueError("first_steps is more than memory_steps, so it would never learn")
        if self.safety.least > self.safety.most:
            raise ValueError("safety.least is more than safety.most")
        return self
