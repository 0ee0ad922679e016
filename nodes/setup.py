"""All that a node needs to start: resolved and checked once, before any process exists."""

from pathlib import Path
from typing import Any

from foal.core.config import Config
from foal.core.description import Description
from foal.nodes.driver import DriverConfig, GamepadConfig
from foal.nodes.executor import ExecutorConfig
from foal.runtime.settings import LockstepConfig, RosConfig


class Settings(Config):
    driver: DriverConfig = DriverConfig()
    executor: ExecutorConfig = ExecutorConfig()
    gamepad: GamepadConfig
    ros: RosConfig = RosConfig()
    lockstep: LockstepConfig = LockstepConfig()


class Setup(Config):
    robot: Description
    settings: Settings
    backend: str
    backend_config: dict[str, Any]
    skill: str | None = None
    skill_config: dict[str, Any] = {}  # noqa: RUF012
    weights: Path | None = None  # the file that the skill starts from
    out: Path | None = None  # the run being learned; None when only running
    reward: str | None = None  # FILE.py:NAME
    seed: int = 0
    device: str = "cpu"
    namespace: str = ""
    nodes: tuple[str, ...] = ()  # those to start on this computer; empty: all
    view: bool = False
