"""The settings of walking. Their defaults are in config/skills/walk.yaml."""

from pydantic import Field, NonNegativeFloat, PositiveFloat, model_validator

from foal.core.config import Config
from foal.policies.gait import ActionSpace, GaitConfig
from foal.policies.mpc.dynamics import NetworkConfig
from foal.policies.mpc.reference import LimitsConfig
from foal.policies.mpc.settings import FitConfig, PlannerConfig


class PracticeConfig(Config):
    trial_s: float = Field(ge=1, le=60)
    first_exploration: float = Field(ge=0, le=1)
    exploration: float = Field(ge=0, le=1)
    random_s: PositiveFloat
    first_action_limit: float = Field(gt=0, le=1)
    trusted_after_s: PositiveFloat
    wander_until_s: NonNegativeFloat
    sprint_until_s: NonNegativeFloat


class SteadinessConfig(Config):
    tilt: NonNegativeFloat
    tilt_rate: NonNegativeFloat
    action: NonNegativeFloat
    jump: NonNegativeFloat
    lean: NonNegativeFloat


class WalkConfig(Config):
    action_space: ActionSpace
    robot_seconds: float = Field(ge=7, le=86_400)
    plan_timeout_s: float = Field(ge=0.05, le=5)
    limits: LimitsConfig
    practice: PracticeConfig
    gait: GaitConfig
    steadiness: SteadinessConfig
    network: NetworkConfig
    fit: FitConfig
    planner: PlannerConfig

    @model_validator(mode="after")
    def _check(self) -> "WalkConfig":
        if self.gait.frequency_hz - self.gait.reach.frequency_hz < 0.5:
            raise ValueError("gait.reach.frequency_hz must leave the frequency at 0.5 Hz or more")
        if self.planner.replan_steps * self.gait.step_s >= self.plan_timeout_s:
            raise ValueError("planner.replan_steps is so high that plan_timeout_s would pass")
        return self
