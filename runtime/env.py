"""A robot at a task, as a Gymnasium environment."""

from typing import Any, Protocol

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.spaces import Box

from foal.core.errors import FoalError
from foal.core.protocols import Exercise, Task
from foal.core.values import STILL, Array, Arrays, Outcome
from foal.runtime.robot import Robot

MOST_OBSERVED = 100.0  # observations are in units of their typical sizes
REGAIN_FOOTING = Exercise(STILL, 0.6, exploration=0.0)
MOST_FRUITLESS = 15  # trials in a row that give no step


class StepTask(Task, Protocol):
    """A task that is judged one observation at a time."""

    observations: int
    actions: int
    fallen_margin: float
    stumbled_margin: float  # an episode that ends below this may have left it on its knees

    def judge(self, observations: Array) -> tuple[Array, Array]:
        """The rewards and the safety margins of the steps that led to these."""


class RobotEnv(gymnasium.Env[Array, Array | None]):
    """An episode is one trial. Nothing is ever put back: `reset` waits until the robot is able.

    `step(action)` sends the action to the executor. After `deploy`, the actor runs there instead,
    and `step(None)` only follows it, so a slow learner never delays the robot.

    Only a fall terminates. A step's `info` has its safety `margin`, the `action` that was taken,
    and the `backlog` of steps that already wait. A `void` step only brings news of the end.
    """

    def __init__(self, robot: Robot, task: StepTask, owns_link: bool = False) -> None:
        self.robot, self.task, self._owns_link = robot, task, owns_link
        self.observation_space = Box(-MOST_OBSERVED, MOST_OBSERVED, (task.observations,))
        self.action_space = Box(-1.0, 1.0, (task.actions,))
        self.spec = EnvSpec("foal/Robot", lambda **_: RobotEnv(robot, task), nondeterministic=True)
        self.command, self.outcome = STILL, Outcome.COMPLETED
        self._deployed, self._row, self._stumbled = 0, Arrays(), False

    def deploy(self, actor: Arrays) -> None:
        self._deployed += 1
        self.robot.send_weights(self._deployed, actor)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        robot, row, fruitless = self.robot, None, 0
        while not row:
            if fruitless > MOST_FRUITLESS:
                raise FoalError("the robot needs a person: it makes no headway into its pen")
            robot.wait_for_trials()
            if self._stumbled:
                trial, self._stumbled = REGAIN_FOOTING, False
            else:
                trial = self.task.trial(robot.moving_s, self.np_random, robot.executor.place)
            self._hold()
            robot.start_trial(*trial, batch_steps=1)
            row = robot.next_step(meanwhile=self._hold)
            fruitless += robot.outcome in (Outcome.COMPLETED, Outcome.BOUNDARY)
        if len(row["observation"]) != self.task.observations:
            raise FoalError("the daemon has another action space: give both the same settings")
        self.command, self._row, self.outcome = trial.command, row, Outcome.RUNNING
        return self._observation(), {"command": self.command}

    def step(self, action: Array | None) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        if self.outcome is not Outcome.RUNNING:
            raise gymnasium.error.ResetNeeded("call reset first")
        if (action is None) != bool(self._deployed):
            raise ValueError("step takes None after deploy, and an action otherwise")
        if action is None:
            action = self._row["action"]
        elif np.shape(action) == self.action_space.shape and np.isfinite(action).all():
            self.robot.send_action(action := np.clip(action, -1, 1))
        else:
            raise ValueError(f"an action must be {self.task.actions} finite numbers")
        row = self.robot.next_step()
        self._row = row or self._row
        observation = self._observation()
        reward, margin = map(float, self.task.judge(observation))
        if not row:
            self.outcome = self.robot.outcome
        self._stumbled = margin < self.task.stumbled_margin and self.outcome is not Outcome.FELL
        if fell := self.outcome is Outcome.FELL:
            reward, margin = 0.0, self.task.fallen_margin
        truncated = not (row or fell)
        info = {"action": action, "margin": margin, "backlog": self.robot.backlog}
        return observation, reward, fell, truncated, info | {"void": truncated}

    def close(self) -> None:
        """A trial that is under way runs out by itself."""
        if self._owns_link:
            self._owns_link = False
            self.robot.link.close()

    def _hold(self) -> None:
        """Until the client has seen a first observation, its action is zero."""
        if not self._deployed:
            self.robot.send_action(np.zeros(self.task.actions))

    def _observation(self) -> Array:
        return self._row["observation"].clip(-MOST_OBSERVED, MOST_OBSERVED).astype(np.float32)
