"""The settings of safe walking. Their defaults are in config/skills/safe_walk.yaml."""

from typing import Annotated, Literal

from pydantic import Field

from foal.core.config import ANY_CASE, Config
from foal.policies.gait import TrotConfig
from foal.policies.network.on_board import ActingConfig
from foal.policies.sac.settings import SacConfig

Reach = Annotated[float, Field(gt=0, le=1)]


class PracticeConfig(Config):
    trial_s: float = Field(ge=1, le=60)
    schedule: bool
    escort: bool
    relabel: float = Field(ge=0, le=1)
    mirror: bool
    publish_steps: int = Field(ge=1, le=10_000)


class Margins(Config):
    roll_rad: float = Field(ge=0.01, le=0.7)
    pitch_rad: float = Field(ge=0.01, le=0.7)


class SafeWalkConfig(Config):
    action_space: Annotated[Literal["stride", "joints"], ANY_CASE]
    robot_minutes: float = Field(ge=0.1, le=1440)
    acting: ActingConfig
    practice: PracticeConfig
    margins: Margins
    upright_reward: float = Field(ge=0, le=10)
    gait: TrotConfig
    joint_reach_rad: tuple[Reach, Reach, Reach]
    sac: SacConfig
