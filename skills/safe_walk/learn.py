"""The learner's side: SAC follows the robot through its trials, and sends it better actors."""

from math import inf

import numpy as np

from foal.core.errors import FoalError
from foal.core.run import Episode, read_arrays
from foal.core.values import Arrays, stack, unstack
from foal.nodes.setup import Setup
from foal.nodes.skill import Context
from foal.policies.sac.training import Trainer
from foal.runtime.env import RobotEnv
from foal.skills.lesson import Lesson
from foal.skills.safe_walk.settings import SafeWalkConfig
from foal.skills.safe_walk.task import TASKS, Directions

JUDGED_TRIALS = 12
CLEARLY_WORSE = 1.5  # times the least recent miss so far. Any less could be chance
AVERAGED = 0.9  # the share of the running mean that each new actor leaves


class SafeLesson(Lesson):
    def __init__(
        self, setup: Setup, config: SafeWalkConfig, task: Directions, context: Context
    ) -> None:
        super().__init__(setup, context, 60 * config.robot_minutes)
        self._publish_steps, self._task = config.practice.publish_steps, task
        seed = int(np.random.default_rng([setup.seed, len(self._lines)]).integers(2**31))
        self._env = RobotEnv(self._robot, task)
        self._env.np_random = np.random.default_rng([seed, 1])
        self._trainer = Trainer(self._env, config.sac, seed, setup.device, task.relabel)
        self._agent = self._trainer.agent
        if path := last if (last := self._run.weights_path("last")).exists() else setup.weights:
            try:
                self._agent.load(read_arrays(path))
            except ValueError as error:
                raise FoalError(f"{path}: {error}") from None
        for episode in self._run.episodes():
            for row in unstack(episode.columns):
                self._trainer.replay.add(**row)
        self._steady = self._agent.actor_arrays()
        self._misses, self._least_miss = list[float](), inf
        for line in self._lines:
            if "miss" in line:
                self._judge(line["miss"])

    def give(self) -> None:
        with self._sitting():
            if self._left_s > 0:
                self._publish()
                self._begin()
                while self._left_s > 0:
                    self._practise()
                self._robot.link.ask("lie_down")  # refused only if it is already down

    def _practise(self) -> None:
        if not self._robot.executor.takes_trials:
            self._say("waiting until the robot is walking and not paused")
        rows: list[Arrays] = []
        for row in self._trainer.episode(on_board=True):
            rows.append(row)
            if len(rows) % self._publish_steps == 0:
                self._publish()
        if rows:
            self._record(Episode(stack(rows), self._env.outcome))

    def _publish(self) -> None:
        """The actor jitters from update to update, so what is kept is its running mean."""
        actor = self._agent.actor_arrays()
        if not all(np.isfinite(x).all() for x in actor.values()):
            raise FoalError("learning diverged: lower safe-walk.sac.learning_rate, and resume")
        self._env.deploy(actor)
        self._steady = {k: x + AVERAGED * (self._steady[k] - x) for k, x in actor.items()}

    def _record(self, episode: Episode) -> None:
        columns, agent, place = episode.columns, self._agent, self._robot.executor.place
        made, miss = self._task.achieved(columns["next_observation"][len(episode) // 2 :])
        metrics = self._totals | {
            "task": self._task.chosen,
            "forward_m_s": made.forward_m_s,
            "yaw_rad_s": made.yaw_rad_s,
            "miss": miss,
            "reward": float(columns["reward"].mean()),
            "margin_rad": float(columns["margin"].mean()),
            "multiplier": agent.multiplier,
            "temperature": agent.temperature,
            "updates": agent.updates,
            "escorts": self._task.escorts,  # since the previous episode
        }
        self._task.escorts = 0
        self._run.add_episode(
            episode, metrics | ({"x_m": place.x_m, "y_m": place.y_m} if place else {})
        )
        self._run.save_weights("last", arrays := agent.to_arrays())
        if self._judge(miss):
            self._run.save_weights("best", arrays | self._steady)
        pace = f"{made.forward_m_s:5.2f} m/s, {made.yaw_rad_s:5.2f} rad/s"
        self._say(f"{list(TASKS)[self._task.chosen]:<8} {pace}")

    def _judge(self, miss: float) -> bool:
        """Whether the newest weights count as the best. They do, unless learning has relapsed."""
        self._misses.append(miss)
        recent = float(np.mean(self._misses[-JUDGED_TRIALS:]))
        if len(self._misses) >= JUDGED_TRIALS:
            self._least_miss = min(self._least_miss, recent)
        return recent <= CLEARLY_WORSE * self._least_miss
