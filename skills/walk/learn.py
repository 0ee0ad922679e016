"""Random actions first. Then each trial runs under the planner while earlier ones are fitted."""

from copy import deepcopy
from math import inf, isfinite

import numpy as np
import torch

from foal.core.errors import FoalError
from foal.core.protocols import Task
from foal.core.run import Episode, read_arrays
from foal.core.values import STILL, Arrays, Outcome, Velocity
from foal.nodes.setup import Setup
from foal.nodes.skill import Context
from foal.policies.mpc import observation as seen
from foal.policies.mpc.fit import Fitter
from foal.policies.mpc.network import Network
from foal.skills.lesson import Lesson
from foal.skills.walk.problem import ACTION_LIMIT, PRACTISED_M_S, WalkProblem
from foal.skills.walk.settings import WalkConfig

ENDING_S = 4.1  # kept back from the budget, for slowing to a stand and lying down
BRAKING_S = 1.3
SHORTEST_TRIAL_S = 0.5
SPEED_MARGIN_M_S = 0.1  # how much faster than it has ever gone a robot may be asked to go


def untrained(problem: WalkProblem, config: WalkConfig, seed: int) -> Network:
    torch.manual_seed(seed)
    return Network(problem.scales, seen.SIZE, config.network.hidden)


class WalkLesson(Lesson):
    def __init__(
        self, setup: Setup, config: WalkConfig, problem: WalkProblem, task: Task, context: Context
    ) -> None:
        super().__init__(setup, context, config.robot_seconds - ENDING_S)
        self._config, self._problem, self._task = config, problem, task

        inherited = read_arrays(setup.weights) if setup.weights else {}
        if (path := self._run.weights_path("best")).exists():
            inherited = read_arrays(path)  # a restarted learner's own
        last = read_arrays(path) if (path := self._run.weights_path("last")).exists() else inherited
        self._has_model = bool(inherited)
        self._action_limit = float(inherited.get(ACTION_LIMIT, [0.0])[0])
        self._practised_m_s = float(inherited.get(PRACTISED_M_S, [0.0])[0])
        self._best, network = (
            (Network.from_arrays(w) if w else untrained(problem, config, setup.seed)).to(
                setup.device
            )
            for w in (inherited, last)
        )
        self._fitter = Fitter(network, seen.IMPORTANCE, config.fit, setup.seed)
        self._data_s = 0.0
        for episode in self._run.episodes():
            self._remember(episode)

        self._rng = np.random.default_rng([setup.seed, len(self._lines)])
        self._version, self._unfitted = len(self._lines), bool(self._fitter.windows)

    def give(self) -> None:
        with self._sitting():
            if self._left_s >= SHORTEST_TRIAL_S:
                if self._has_model:
                    self._publish(self._weights(self._best))
                self._begin()
                while self._left_s >= SHORTEST_TRIAL_S:
                    self._practise()
                self._try(STILL, BRAKING_S, 0.0)  # it must stop anyway, so it learns from that too
                self._robot.link.ask("lie_down")  # refused only if it is already down
            if self._unfitted:
                self._fit()

    def _practise(self) -> None:
        robot, practice = self._robot, self._config.practice
        at_random = not self._has_model and self._data_s < practice.random_s
        if self._unfitted and not (self._has_model or at_random):
            self._fit()  # the robot stands meanwhile, since it has nothing to plan with
        if not robot.executor.takes_trials:
            if robot.outcome is not Outcome.BOUNDARY:  # after which it only has to stop
                self._say("waiting until the robot is walking and not paused")
            robot.wait_for_trials()
            return

        command, seconds, exploration = STILL, self._task.trial_s, practice.first_exploration
        if self._has_model:
            place = robot.executor.place
            command, seconds, exploration = self._task.trial(self._spent_s, self._rng, place)
        self._try(command, min(seconds, self._left_s), exploration)

    def _try(self, command: Velocity, duration_s: float, exploration: float) -> None:
        self._robot.start_trial(command, duration_s, exploration)
        if self._unfitted and self._has_model:
            self._fit(within_s=0.85 * self._task.trial_s)  # so that the next trial follows at once
        self._record(self._robot.finish_trial(), command)

    def _record(self, episode: Episode, command: Velocity) -> None:
        if not len(episode):
            return
        known = self._fitter.windows
        self._remember(episode)
        steps = self._problem.fields(episode.columns["observation"], episode.columns["goal"])
        metrics = self._totals | {
            "reward": float(np.mean(self._task.reward(steps))),
            "command_m_s": float(steps.command_forward_m_s[len(episode) // 2 :].mean()),
            "speed_m_s": float(steps.forward_m_s[len(episode) // 2 :].mean()),
        }
        if self._fitter.windows > known:
            self._unfitted = True
            metrics["prediction_loss"] = self._fitter.loss(self._fitter.network, known)
        self._run.add_episode(episode, metrics)
        self._say(f"asked for {command.forward_m_s:5.2f} m/s, made {metrics['speed_m_s']:5.2f}")

    def _remember(self, episode: Episode) -> None:
        """Each episode also teaches what its mirror image would have done."""
        gait, columns = self._problem.gait, episode.columns
        self._data_s += len(episode) * gait.step_s
        if episode.outcome in (Outcome.COMPLETED, Outcome.BOUNDARY):
            steps = self._problem.fields(columns["observation"], columns["goal"])
            made_m_s = steps.forward_m_s[len(episode) // 2 :].mean() + SPEED_MARGIN_M_S
            self._practised_m_s = max(self._practised_m_s, float(made_m_s))
        phases, previous = columns["phase"][:, 0].astype(float), columns["previous_action"]
        actions = columns["action"][:, None].astype(np.float32)
        inputs = gait.inputs(phases, previous.astype(float), actions)[:, 0]
        self._fitter.add(columns["observation"], inputs)
        self._fitter.add(columns["observation"] @ seen.MIRROR, inputs @ gait.mirror_inputs())

    def _fit(self, within_s: float = inf) -> None:
        fitter, link = self._fitter, self._robot.link
        began_s = link.now_s()
        fitter.fit(lambda: (link.now_s() - began_s) / within_s)
        link.account_for("fit")
        self._has_model, self._unfitted = True, False
        if not isfinite(loss := fitter.loss(fitter.network)):
            raise FoalError("fitting diverged: lower walk.fit.learning_rate, and resume")
        if loss < fitter.loss(self._best):
            self._best = deepcopy(fitter.network)
        self._publish(best := self._weights(self._best))
        self._run.save_weights("best", best)
        self._run.save_weights("last", self._weights(fitter.network))

    def _weights(self, network: Network) -> Arrays:
        """A planner would exploit a young model's errors, so its actions start small."""
        practice = self._config.practice
        ends = (0, practice.trusted_after_s), (practice.first_action_limit, 1)
        limit = max(self._action_limit, float(np.interp(self._data_s, *ends)))
        trust = {ACTION_LIMIT: np.array([limit]), PRACTISED_M_S: np.array([self._practised_m_s])}
        return network.to_arrays() | trust

    def _publish(self, weights: Arrays) -> None:
        self._version += 1
        self._robot.send_weights(self._version, weights)
