"""Settings of the two runners."""

from typing import Annotated, Literal

from pydantic import Field

from foal.core.config import ANY_CASE, Config


class RosConfig(Config):
    discovery: Annotated[Literal["localhost", "subnet"], ANY_CASE] = "localhost"
    stamped_cmd_vel: bool = False
    realtime: bool = True  # SCHED_FIFO for driver and executor, where permitted


class LockstepConfig(Config):
    """How long work takes in lock-step, where the clock waits for it."""

    plan_s: float = Field(0.012, ge=0, le=1)
    fit_s: float = Field(1.5, ge=0, le=60)
