"""`foal learn walk`: a learned model and a sampling planner behind a stepping prior."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from foal.core.config import SHIPPED, Layer, read_layer, validate
from foal.core.errors import FoalError
from foal.core.parallel import Map
from foal.core.run import Run, read_arrays, weights_path
from foal.core.values import Weights
from foal.nodes.planner import Planner
from foal.nodes.setup import Setup
from foal.nodes.skill import Context
from foal.policies.gait import Gait
from foal.policies.mpc.planner import Mpc
from foal.policies.mpc.playback import Playback
from foal.policies.mpc.reference import Reference
from foal.skills.lesson import totals
from foal.skills.walk import evaluate
from foal.skills.walk.problem import WalkProblem
from foal.skills.walk.reward import follow_command, load_reward
from foal.skills.walk.settings import WalkConfig
from foal.skills.walk.task import Practice

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MEANING = ("action_space", "gait", "network")  # weights are worthless if one of these changes


class Walk:
    Config = WalkConfig
    nodes = ("planner",)

    def __init__(self, setup: Setup) -> None:
        self._setup, self.config = setup, WalkConfig.model_validate(setup.skill_config)
        self.gait = Gait(setup.robot.geometry, self.config.gait, self.config.action_space)

    @staticmethod
    def defaults(overrides: Sequence[Layer]) -> list[Layer]:
        layers = [read_layer(SHIPPED / "skills" / "walk.yaml")]
        if validate(WalkConfig, [*layers, *overrides], "walk").action_space == "feet":
            layers.append(read_layer(SHIPPED / "skills" / "walk_feet.yaml"))
        return layers

    def check(self, learned_with: dict[str, Any] | None) -> None:
        problem = self.problem()
        for key in MEANING:
            if learned_with and learned_with[key] != self._setup.skill_config[key]:
                raise FoalError(f"walk.{key} cannot differ from what the run learned with")
        best, out = self._setup.weights, self._setup.out
        for path in filter(None, (best, out and weights_path(out, "last"))):
            if not path.exists():
                continue
            try:
                problem.check(read_arrays(path))
            except ValueError as error:
                raise FoalError(f"{path}: {error}") from None

    def problem(self) -> WalkProblem:
        spec = self._setup.reward
        reward, needs_command = load_reward(spec) if spec else (follow_command, True)
        needs_command |= self._setup.out is not None  # while learning, only trials move it
        return WalkProblem(self.gait, self.config, reward, needs_command, self._setup.device)

    def controller(self) -> Playback:
        config = self.config
        reference = Reference(config.limits, config.gait.step_s)
        return Playback(self.gait, reference, config.network.history, config.plan_timeout_s)

    def part(self, name: str) -> Planner:
        setup = self._setup
        weights = Weights(0, read_arrays(setup.weights)) if setup.weights else None
        return Planner(Mpc(self.problem(), self.config.planner, setup.seed), weights)

    def learn(self, context: Context) -> None:
        from foal.skills.walk.learn import WalkLesson  # imports torch

        problem = self.problem()
        task = Practice(self.config, problem.reward)
        WalkLesson(self._setup, self.config, problem, task, context).give()

    def evaluate(self, run: Run, map: Map) -> dict[str, float]:
        scores = evaluate.top_speed(self._setup, map) | evaluate.tracking(self._setup, map)
        return scores | self.summary(run)

    @staticmethod
    def summary(run: Run) -> dict[str, float]:
        lines = run.metrics()
        fastest_m_s = max([0.0, *(line.get("speed_m_s", 0.0) for line in lines)])
        return totals(lines) | {"fastest_trial_m_s": fastest_m_s}

    @staticmethod
    def panels(run: Run) -> "dict[str, Figure]":
        from foal.skills.walk.panels import panels  # imports matplotlib

        return panels(run)
