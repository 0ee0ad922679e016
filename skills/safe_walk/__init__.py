"""`foal learn safe-walk`: SAC under a safety constraint, with the actor in the executor."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from foal.core.config import SHIPPED, Layer, read_layer, unknown, validate
from foal.core.errors import FoalError
from foal.core.parallel import Map
from foal.core.part import Part
from foal.core.run import Run, read_arrays, weights_path
from foal.nodes.setup import Setup
from foal.nodes.skill import Context
from foal.policies.action_spaces import JointTargets, Legs, SteppingPrior
from foal.policies.gait import Gait
from foal.policies.network.on_board import OnBoard
from foal.policies.network.view import View
from foal.policies.sac.actor import Actor
from foal.skills.safe_walk.settings import SafeWalkConfig
from foal.skills.safe_walk.task import Directions

NAME = "safe-walk"


class SafeWalk:
    Config = SafeWalkConfig
    nodes = ()

    def __init__(self, setup: Setup) -> None:
        self._setup, robot = setup, setup.robot
        self.config = config = SafeWalkConfig.model_validate(setup.skill_config)
        self.legs: Legs = (
            JointTargets(robot, config.joint_reach_rad)
            if config.action_space == "joints"
            else SteppingPrior(Gait(robot.geometry, config.gait, config.action_space))
        )

    @staticmethod
    def defaults(overrides: Sequence[Layer]) -> list[Layer]:
        layers = [read_layer(SHIPPED / "skills" / "safe_walk.yaml")]
        if validate(SafeWalkConfig, [*layers, *overrides], NAME).action_space == "joints":
            layers.append(read_layer(SHIPPED / "skills" / "safe_walk_joints.yaml"))
        return layers

    def check(self, learned_with: dict[str, Any] | None) -> None:
        pass

    def controller(self) -> OnBoard:
        setup = self._setup
        actor = setup.weights and Actor(read_arrays(setup.weights), View(self.legs).size, self.legs.actions)
        return OnBoard(setup.robot, self.legs, self.config.acting, actor, setup.seed)

    def task(self) -> Directions:
        return Directions(self.config, self.legs)

    def learn(self, context: Context) -> None:
        from foal.skills.safe_walk.learn import Lesson  # imports torch

        Lesson(self._setup, self.config, self.task(), context).give()
