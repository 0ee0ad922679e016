"""All that a node needs to start: resolved and checked once, before any process exists."""

from pathlib import Path
from typing import Any

from foal.core.config import Config
from foal.core.description import Description
from foal.core.gamepad import GamepadConfig
from foal.core.guard import GainSets
from foal.nodes.consent import ConsentConfig
from foal.nodes.driver import DriverConfig
from foal.nodes.executor import ExecutorConfig
from foal.runtime.settings import LockstepConfig, RosConfig


class Settings(Config):
    driver: DriverConfig = DriverConfig()
    executor: ExecutorConfig = ExecutorConfig()
    consent: ConsentConfig = ConsentConfig()
    gamepad: GamepadConfig
    ros: RosConfig = RosConfig()
    lockstep: LockstepConfig = LockstepConfig()


class Setup(Config):
    robot: Description
    settings: Settings
    backend: str
    backend_config: dict[str, Any]
    place: str | None = None  # where the real robot is; None for a simulated one
    skill: str | None = None
    skill_config: dict[str, Any] = {}  # noqa: RUF012
    weights: Path | None = None  # the file that the skill starts from
    run_name: str = ""
    slot: int = 0  # which of several runs this is
    more_runs: tuple["Setup", ...] = ()  # each as if it were alone, but for its slot
    gain_sets: GainSets = {}  # noqa: RUF012
    out: Path | None = None  # the run being learned; None when only running
    reward: str | None = None  # FILE.py:NAME
    unattended: bool = False
    seed: int = 0
    device: str = "cpu"
    namespace: str = ""
    nodes: tuple[str, ...] = ()  # those to start on this computer; empty: all
    view: bool = False
    checking: Path | None = None  # where the checker, in the executor's place, leaves its report

    @property
    def runs(self) -> tuple["Setup", ...]:
        return (self, *self.more_runs) if self.skill else ()
