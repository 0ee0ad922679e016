"""What a skill must offer, and what it is given."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

from foal.core import plugins
from foal.core.config import Config, Layer
from foal.core.parallel import Map
from foal.core.part import Part
from foal.core.protocols import LearnedController
from foal.core.run import Run
from foal.nodes.setup import Setup
from foal.runtime.robot import Robot

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Context:
    run: Run
    robot: Robot
    map: Map
    progress: Callable[[float, str], None]  # the share that is done, and a few words
    restarted: bool  # a restarted learner waits for a person, and never moves the robot itself


class Skill(Protocol):
    """Registered under the entry point group `foal.skills`.

    Every node imports it, the executor too, so it imports torch only inside `learn`.
    It may have `sim_defaults`: settings of the generated simulation that lie under the user's.
    `sim_defaults_shared` takes their place beside a run of another skill.

    For `foal learn` it may have `learning_defaults`, and for that on `--backend sim` also
    `learning_defaults_sim`. Both are trees like a settings file's, and lie under the user's:
    `learning_defaults_sim = {"consent": {"area_m": [5, 2]}}`.
    """

    Config: ClassVar[type[Config]]  # its section of the settings, under its own name
    nodes: ClassVar[Sequence[str]]  # that it runs beside driver and executor

    def __init__(self, setup: Setup) -> None: ...

    @staticmethod
    def defaults(overrides: Sequence[Layer]) -> list[Layer]:
        """The settings that lie under these."""

    def check(self, learned_with: dict[str, Any] | None) -> None:
        """Raise FoalError for whatever would fail later. A run gives the config it learned with."""

    def controller(self) -> LearnedController:
        """It may name the robot's gain sets, and any that the skill has as `gain_sets`."""

    def part(self, name: str) -> Part: ...

    def learn(self, context: Context) -> None: ...

    def evaluate(self, run: Run, map: Map) -> dict[str, float]:
        """Score the run in simulation."""

    @staticmethod
    def summary(run: Run) -> dict[str, float]: ...

    @staticmethod
    def panels(run: Run) -> "dict[str, Figure]":
        """The pictures of its report, by title."""


def skill_of(setup: Setup) -> Skill:
    assert setup.skill
    skill: Skill = plugins.load("skill", setup.skill)(setup)
    return skill
