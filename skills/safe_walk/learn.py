"""The learner's side: SAC follows the robot through its trials, and sends it better actors."""

import numpy as np

from foal.core.errors import FoalError
from foal.core.run import Episode, read_arrays
from foal.core.values import Arrays, Mode, Outcome
from foal.nodes.setup import Setup
from foal.nodes.skill import Context
from foal.policies.sac.training import Trainer
from foal.runtime.env import RobotEnv
from foal.skills.safe_walk.settings import SafeWalkConfig
from foal.skills.safe_walk.task import TASKS, Directions


class Lesson:
    def __init__(
        self, setup: Setup, config: SafeWalkConfig, task: Directions, context: Context
    ) -> None:
        self._config, self._task, self._context = config, task, context
        self._robot, self._run = context.robot, context.run
        metrics = self._run.metrics()
        self._env = RobotEnv(self._robot, task)
        seed = setup.seed + len(metrics)
        self._env.np_random = np.random.default_rng([seed, 1])
        self._trainer = Trainer(self._env, config.sac, seed, setup.device, task.relabel)
        self._earlier = metrics[-1] if metrics else {"robot_seconds": 0.0, "falls": 0}
        self._began_s = 0.0

    @property
    def _spent_s(self) -> float:
        return self._earlier["robot_seconds"] + self._robot.link.now_s() - self._began_s

    def give(self) -> None:
        robot = self._robot
        robot.wait_until_ready()
        self._began_s = robot.link.now_s()
        self._env.deploy(self._trainer.agent.actor_arrays())
        robot.start_walking()
        while self._spent_s < 60 * self._config.robot_minutes:
            self._practise()
        robot.link.ask("lie_down")
        robot.wait_until(lambda: robot.executor.mode is Mode.DAMPED, 10.0)

    def _practise(self) -> None:
        rows: list[Arrays] = []
        agent = self._trainer.agent
        for row in self._trainer.episode(on_board=True):
            rows.append(row)
            if len(rows) % self._config.practice.publish_steps == 0:
                self._env.deploy(agent.actor_arrays())
        if not rows:
            return
        columns = {name: np.array([row[name] for row in rows]) for name in rows[0]}
        steps = self._task.fields(columns["next_observation"][len(rows) // 2 :])
        self._run.add_episode(
            Episode(columns, self._env.outcome),
            {
                "robot_seconds": self._spent_s,
                "falls": self._robot.falls,
                "task": self._task.chosen,
                "reward": float(columns["reward"].mean()),
                "margin": float(columns["margin"].mean()),
                "multiplier": agent.multiplier,
                "temperature": agent.temperature,
                "forward_m_s": float(steps.forward_m_s.mean()),
                "yaw_rad_s": float(steps.yaw_rad_s.mean()),
            },
        )
        self._run.save_weights("best", agent.actor_arrays())
