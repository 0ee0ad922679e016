"""`foal learn safe-walk`: SAC under a safety constraint, with the actor in the executor."""

from collections.abc import Sequence
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from foal.core.config import SHIPPED, Layer, read_layer, validate
from foal.core.errors import FoalError
from foal.core.parallel import Map
from foal.core.part import Part
from foal.core.run import Run, read_arrays, weights_path
from foal.nodes.setup import Setup
from foal.nodes.skill import Context
from foal.policies.action_spaces import JointTargets, Legs, SteppingPrior
from foal.policies.escort import Escort
from foal.policies.gait import Gait, GaitConfig
from foal.policies.network.on_board import OnBoard
from foal.policies.network.view import View
from foal.policies.sac.actor import Actor
from foal.skills.lesson import totals
from foal.skills.safe_walk import evaluate
from foal.skills.safe_walk.settings import SafeWalkConfig
from foal.skills.safe_walk.task import Directions
from foal.skills.walk.evaluate import tracking

if TYPE_CHECKING:
    from matplotlib.figure import Figure

NAME = "safe-walk"
# Weights are worthless if one of these changes.
MEANING = (
    *("action_space", "gait", "joint_reach_rad"),
    *("acting.step_s", "acting.filter_hz", "sac.hidden"),
)


class SafeWalk:
    Config = SafeWalkConfig
    nodes = ()
    learning_defaults: ClassVar = {"consent": {"position": "pose"}}
    learning_defaults_sim: ClassVar = {"consent": {"area_m": [5, 2]}}

    def __init__(self, setup: Setup) -> None:
        self._setup, robot = setup, setup.robot
        self.config = config = SafeWalkConfig.model_validate(setup.skill_config)
        trot = GaitConfig(step_s=config.acting.step_s, **dict(config.gait))
        self._gait = Gait(robot.geometry, trot, "stride")
        self._legs: Legs
        if config.action_space == "joints":
            self._legs = JointTargets(robot, config.joint_reach_rad)
        else:
            self._legs = SteppingPrior(self._gait)

    @staticmethod
    def defaults(overrides: Sequence[Layer]) -> list[Layer]:
        layers = [read_layer(SHIPPED / "skills" / "safe_walk.yaml")]
        if validate(SafeWalkConfig, [*layers, *overrides], NAME).action_space == "joints":
            layers.append(read_layer(SHIPPED / "skills" / "safe_walk_joints.yaml"))
        return layers

    def check(self, learned_with: dict[str, Any] | None) -> None:
        setup = self._setup
        if setup.reward:
            raise FoalError(f"--reward: {NAME} takes none. It is for walk, which plans with it")
        if learned_with:
            self._check_like(SafeWalkConfig.model_validate(learned_with))
        for path in (setup.weights, setup.out and weights_path(setup.out, "last")):
            if path and path.exists():
                self._actor(path)

    def controller(self) -> OnBoard:
        setup = self._setup
        actor = self._actor(setup.weights) if setup.weights else None
        escort = Escort(self._gait)
        return OnBoard(setup.robot, self._legs, escort, self.config.acting, actor, setup.seed)

    def part(self, name: str) -> Part:
        raise LookupError(f"{NAME} has no node of its own")

    def task(self) -> Directions:
        return Directions(self.config, self._legs)

    def learn(self, context: Context) -> None:
        from foal.skills.safe_walk.learn import SafeLesson  # imports torch

        SafeLesson(self._setup, self.config, self.task(), context).give()

    def evaluate(self, run: Run, map: Map) -> dict[str, float]:
        commands = self.config.acting.limits.rows()
        scores = evaluate.directions(self._setup, map) | tracking(
            self._setup, map, commands=commands
        )
        return scores | self.summary(run)

    @staticmethod
    def summary(run: Run) -> dict[str, float]:
        lines = run.metrics()
        return totals(lines) | {"trials": sum("episode" in line for line in lines)}

    @staticmethod
    def panels(run: Run) -> "dict[str, Figure]":
        from foal.skills.safe_walk.panels import panels  # imports matplotlib

        return panels(run)

    def _check_like(self, then: SafeWalkConfig) -> None:
        for key in MEANING:
            if attrgetter(key)(then) != attrgetter(key)(self.config):
                raise FoalError(f"{NAME}.{key} cannot differ from what the run learned with")
        wider = np.abs(self.config.acting.limits.rows()) > np.abs(then.acting.limits.rows())
        weights, out = self._setup.weights, self._setup.out
        if wider.any() and weights and (not out or weights.is_relative_to(out)):
            raise FoalError(
                f"{NAME}.acting.limits: the run has not practised beyond its own."
                f" Widen them in foal learn {NAME} --from RUN"
            )

    def _actor(self, path: Path) -> Actor:
        try:
            return Actor(read_arrays(path), View(self._legs).size, self._legs.actions)
        except ValueError as error:
            raise FoalError(f"{path}: {error}") from None
