"""The actions that the executor will play, as plans arrive early, on time, late or never."""

from collections import deque

import numpy as np

from foal.core.values import Array, Plan
from foal.policies.gait import Gait
from foal.policies.mpc.planner import extend

COMMITTED_STEPS = 10  # the longest latency that the planner can make up for
REMEMBERED_STEPS = 30  # a gait cycle or more
TICK_S = 0.002  # a plan that arrives in one tick can be used in the next


class Schedule:
    def __init__(self, gait: Gait, step: int) -> None:
        self._gait, self.step = gait, step
        self._plan = Plan(step, step, np.zeros((1, gait.actions)))
        self._period_steps = 1
        self.upcoming: Array = np.zeros((COMMITTED_STEPS, gait.actions))  # from the step under way
        self.latency_s = 0.0
        self._played = deque([self.upcoming[0]], REMEMBERED_STEPS)
        self._proven = step, list(self._played)  # what was played up to the newest plan's arrival

    @property
    def age_s(self) -> float:
        """Of the state that the newest plan came from."""
        return (self.step - self._plan.from_step) * self._gait.step_s

    def receive(self, plan: Plan, into_step_s: float) -> None:
        actions = plan.actions
        answers = self._plan.from_step <= plan.from_step <= self.step
        on_time = plan.from_step < plan.start_step <= plan.from_step + COMMITTED_STEPS
        fits = actions.shape[1:] == (self._gait.actions,) and len(actions)
        if answers and on_time and fits and np.abs(actions).max() <= 1:
            self._plan, self._period_steps = plan, self._gait.period_steps(actions)
            self.latency_s = self.age_s + into_step_s + TICK_S
            first = max(1, plan.start_step - self.step)  # a late plan is joined where it has got to
            self.upcoming[first:] = self._planned(first)
            self._proven = self.step, list(self._played)

    def fall_back(self) -> None:
        """Repeat the last cycle that was played under fresh plans. A plan's far end is a guess."""
        until_step, played = self._proven
        self._plan = Plan(self._plan.from_step, until_step - len(played), np.array(played))
        self._period_steps = self._gait.period_steps(self._plan.actions)
        self.upcoming = self._planned(0)

    def advance(self) -> None:
        self._played.append(self.upcoming[0])
        self.step += 1
        self.upcoming = np.concatenate([self.upcoming[1:], self._planned(COMMITTED_STEPS - 1)])

    def _planned(self, first: int) -> Array:
        start = self.step + first - self._plan.start_step
        return extend(self._plan.actions, self._period_steps, start, COMMITTED_STEPS - first)
