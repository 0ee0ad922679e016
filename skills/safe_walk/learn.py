"""The learner's side: SAC follows the robot through its trials, and sends it better actors."""

from contextlib import suppress
from math import exp, inf

import numpy as np

from foal.core.errors import FoalError
from foal.core.run import Episode, read_arrays
from foal.core.values import Arrays, stack, unstack
from foal.nodes.setup import Setup
from foal.nodes.skill import Context
from foal.policies.sac.actor import Actor
from foal.policies.sac.training import Trainer
from foal.runtime.env import RobotEnv
from foal.skills.lesson import Lesson
from foal.skills.safe_walk.settings import SafeWalkConfig
from foal.skills.safe_walk.task import TASKS, Directions

JUDGED_TRIALS = 12
CLEARLY_WORSE = 1.5  # times the least recent miss so far. Any less could be chance
AVERAGED_STEPS = 100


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
            columns = episode.columns  # its margins may have been other ones
            margin = task.judge(columns["next_observation"])[1]
            margin = np.where(columns["terminal"], task.fallen_margin, margin)
            for row in unstack(columns | {"margin": margin}):
                self._trainer.replay.add(**row)
        self._steady, self._steps = self._agent.actor_arrays(), 0
        self._unsaved: tuple[Episode, dict[str, float]] | None = None
        self._misses, self._least_miss = list[float](), inf
        for line in self._lines:
            if "miss" in line:
                self._judge(line["miss"])

    def give(self) -> None:
        with self._sitting():
            if self._left_s > 0:
                self._publish()
                self._begin()
                try:
                    while self._left_s > 0:
                        self._practise()
                    self._robot.link.ask("lie_down")  # refused only if it is already down
                finally:
                    self._save()

    def _practise(self) -> None:
        """A trial is saved as the next begins, since the robot would halt to wait for the disk."""
        if not self._robot.executor.takes_trials:
            self._save()
        rows: list[Arrays] = []
        for row in self._trainer.episode(on_board=True):
            self._save()
            rows.append(row)
            self._steps += 1
            if self._steps % self._publish_steps == 0:
                self._publish()
        if rows:
            self._conclude(Episode(stack(rows), self._env.outcome))

    def _publish(self) -> None:
        """The actor jitters from update to update, so what is kept is its running mean."""
        self._env.deploy(actor := self._sound(self._agent.actor_arrays()))
        kept = exp(-self._publish_steps / AVERAGED_STEPS)
        self._steady = {k: x + kept * (self._steady[k] - x) for k, x in actor.items()}

    def _conclude(self, episode: Episode) -> None:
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
        metrics |= {"x_m": place.x_m, "y_m": place.y_m} if place else {}
        self._task.escorts, self._unsaved = 0, (episode, metrics)
        pace = f"{made.forward_m_s:5.2f} m/s, {made.yaw_rad_s:5.2f} rad/s"
        self._say(f"{list(TASKS)[self._task.chosen]:<8} {pace}")

    def _save(self) -> None:
        if self._unsaved:
            (episode, metrics), self._unsaved = self._unsaved, None
            arrays = self._sound(self._agent.to_arrays())
            self._run.add_episode(episode, metrics)
            self._run.save_weights("last", arrays)
            if self._judge(metrics["miss"]):
                self._run.save_weights("best", arrays | self._steady)

    def _sound(self, arrays: Arrays) -> Arrays:
        """Nothing that could not be loaded again is sent, or saved over what can."""
        with suppress(ValueError):
            Actor(arrays, self._task.observations, self._task.actions)
            if all(np.isfinite(x).all() for x in arrays.values()):
                return arrays
        raise FoalError("learning diverged: lower safe-walk.sac.learning_rate, and resume")

    def _judge(self, miss: float) -> bool:
        """Whether the newest weights count as the best. They do, unless learning has relapsed."""
        self._misses.append(miss)
        recent = float(np.mean(self._misses[-JUDGED_TRIALS:]))
        if len(self._misses) >= JUDGED_TRIALS:
            self._least_miss = min(self._least_miss, recent)
        return recent <= CLEARLY_WORSE * self._least_miss
