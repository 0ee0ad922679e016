"""Model-predictive control that plans for the moment at which its plan will take effect."""

from collections import deque
from math import ceil, exp, sqrt
from typing import Protocol

import numpy as np

from foal.core.protocols import Model
from foal.core.values import Array, Arrays, Plan, PlanRequest
from foal.policies.mpc.kernel import LANES
from foal.policies.mpc.optimiser import Optimiser
from foal.policies.mpc.settings import PlannerConfig

MOST_NOISE = 1.5  # standard deviations: the rare draws beyond are the ones that fell a robot


class Problem(Protocol):
    """What a skill gives the planner."""

    step_s: float
    actions: int
    needs_command: bool  # whether the score follows a commanded velocity

    def model(self, weights: Arrays) -> Model:
        """Raises ValueError if they do not fit."""

    def top_speed_m_s(self, weights: Arrays) -> float: ...

    def score(
        self, features: Array, actions: Array, previous: Array, request: PlanRequest
    ) -> Array:
        """Scores [K] for features [K, H, F], under actions [K, H, A] that follow `previous`."""

    def period_steps(self, actions: Array) -> int:
        """A plan is extended by repeating this many of its last steps."""

    def rehearsal(self) -> tuple[Arrays, PlanRequest]:
        """Weights of the right size, and a request, to compile and time the planner with."""


def extend(actions: Array, period_steps: int, start: int, count: int) -> Array:
    """`count` steps of a plan from `start`, repeating its last period once it runs out."""
    steps = np.arange(start, start + count)
    beyond = len(actions) - period_steps + (steps - len(actions)) % period_steps
    return actions[np.where(steps < len(actions), steps, beyond)]


class Mpc:
    def __init__(self, problem: Problem, config: PlannerConfig, seed: int) -> None:
        self.problem, self._config = problem, config
        self.model: Model | None = None  # without one, plans are exploration alone
        self._rng = np.random.default_rng(seed)
        self.optimiser = Optimiser(config, problem.actions, self._rng)
        self._latencies_s = deque([0.0], maxlen=25)
        self._sample_costs_s: deque[float] = deque(maxlen=9)
        self._noise = np.zeros(problem.actions)
        self._mean = np.zeros((config.horizon_steps, problem.actions), np.float32)
        self._last: Plan | None = None

    @property
    def latency_s(self) -> float:
        """What nine plans in ten have lately met."""
        return sorted(self._latencies_s)[len(self._latencies_s) * 9 // 10]

    def due(self, request: PlanRequest) -> bool:
        """Not before the previous plan has begun: until then, the committed actions may change."""
        if (last := self._last) is None or request.step < last.from_step:
            return True
        return request.step >= max(last.start_step, last.from_step + self._config.replan_steps)

    def plan(self, request: PlanRequest) -> Plan:
        config, problem, model = self._config, self.problem, self.model
        self._latencies_s.append(request.latency_s)
        delay = min(max(1, ceil(self.latency_s / problem.step_s - 1e-3)), len(request.committed))
        start_step = request.step + delay
        shift = start_step - self._last.start_step if self._last else -1
        if not 0 <= shift <= config.horizon_steps:
            self._mean, shift = np.zeros_like(self._mean), config.horizon_steps
        self._mean = extend(self._mean, problem.period_steps(self._mean), shift, len(self._mean))

        if model:
            state, previous = request.state, request.committed[delay - 1]
            if config.compensate_latency:
                state = model.advance(state, request.committed[:delay])
            self._mean = self.optimiser.improve(
                self._mean,
                lambda tried: problem.score(model.rollout(state, tried), tried, previous, request),
                model.action_limit,
            )

        kept = exp(-shift * problem.step_s / config.exploration_memory_s)
        fresh = self._rng.standard_normal(problem.actions)
        self._noise = kept * self._noise + sqrt(1 - kept**2) * fresh
        noise = request.exploration * np.clip(self._noise, -MOST_NOISE, MOST_NOISE)
        actions = np.clip(self._mean + noise, -1, 1)
        self._last = Plan(request.step, start_step, actions)
        return self._last

    def forget(self) -> None:
        """Start the next plan from scratch."""
        self._last = None

    def took(self, busy_s: float) -> None:
        """Tell it how long the last plan took, so that it samples less rather than run late."""
        self._sample_costs_s.append(max(busy_s, 1e-9) / self.optimiser.samples)
        typical_s = sorted(self._sample_costs_s)[len(self._sample_costs_s) // 2]
        affordable = max(1, int(self._config.budget_s / typical_s) // LANES) * LANES
        self.optimiser.samples = min(self._config.samples, affordable)
