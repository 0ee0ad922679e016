"""Plays a network's answers in the executor. The network itself runs in another node."""

from collections.abc import Sequence
from math import inf
from typing import Any

import numpy as np
from pydantic import Field, PositiveFloat

from foal.core import topics
from foal.core.config import Config
from foal.core.description import Description
from foal.core.part import Inbox, Outbox, Topic
from foal.core.protocols import RobotState, Targets
from foal.core.values import STILL, Arrays, Velocity
from foal.policies.network.messages import ANSWER, QUERY, Answer, Query
from foal.policies.network.reins import Ramp, Reins
from foal.policies.network.spec import Spec

PLANNER_SILENCE_S = 1.0
LATE_S = 0.025  # with no answer this long after a query, the robot begins to halt
STALE_S = 0.03  # an older answer is none: a policy that is played this late falls


class PlayConfig(Config):
    plan_timeout_s: float = Field(0.25, ge=0.05, le=5)
    acceleration: tuple[PositiveFloat, PositiveFloat, PositiveFloat] = (2.0, 1.5, 4.0)


class NetworkController:
    """Runs the policy while there is somewhere to go. Otherwise it stands: policies drift."""

    reads: Sequence[Topic[Any]] = (ANSWER, topics.PLANNER_STATE)
    writes: Sequence[Topic[Any]] = (QUERY,)

    def __init__(self, robot: Description, spec: Spec, config: PlayConfig, gain_set: str) -> None:
        self._rate_hz = spec.rate_hz
        self._timeout_s, self._gain_set = config.plan_timeout_s, gain_set
        self._ramp = Ramp(spec.command_limits.rows(), config.acceleration, 1 / spec.rate_hz)
        self._reins, self._still = Reins(robot), np.zeros(len(robot.joints))
        self._ready, self._heard_s = False, -inf
        self.exploration: float | None = None
        self.done, self.failure, self._finishing = True, "", False
        self._stamp_s = 0.0
        self._rest()

    def _rest(self) -> None:
        self._outing: float | None = None
        self._query: Query | None = None
        self._answer: Answer | None = None
        self._steps, self._waiting_since_s = 0, inf
        self._late = False
        self._yielded = False  # for good: a policy that took over in the middle of a halt can fall
        self._reins.drop()

    @property
    def moving(self) -> bool:
        return self._reins.moving

    def obstacle(self, now_s: float) -> str:
        heard = now_s - self._heard_s < max(PLANNER_SILENCE_S, self._timeout_s)
        return "" if heard and self._ready else "the planner is not ready"

    def start(self, state: RobotState) -> None:
        self.done, self.failure, self._finishing = False, "", False
        self._stamp_s = state.stamp_s
        self._rest()

    def finish(self) -> None:
        self._finishing = True

    def take_steps(self) -> list[Arrays]:
        return []

    def exchange(self, now_s: float, inbox: Inbox, outbox: Outbox) -> None:
        if planner := inbox.latest(topics.PLANNER_STATE):
            self._ready, self._heard_s = planner.ready, now_s
        for answer in inbox.all(ANSWER):
            if answer.outing == self._outing and not self.failure:
                self._receive(answer)
        if self._query:
            outbox.send(QUERY, self._query)
            self._query = None

    def step(self, state: RobotState, command: Velocity, now_s: float) -> Targets:
        dt_s, self._stamp_s = min(max(now_s - self._stamp_s, 0.0), 0.02), now_s
        wanted = STILL if self._finishing else command
        if self._outing is None and wanted != STILL:
            self._outing = now_s
        if self._outing is not None and not self.failure:
            self._ask_if_due(state, wanted, self._outing, now_s - self._outing)
        targets = self._targets(state, dt_s)
        if (self.failure or (self._yielded and not self._late)) and not self.moving:
            self._rest()
        self.done = self._finishing and self._outing is None
        return targets

    def _ask_if_due(
        self, state: RobotState, wanted: Velocity, outing: float, clock_s: float
    ) -> None:
        waited_s = clock_s - self._waiting_since_s
        self._late = waited_s > LATE_S
        if waited_s > self._timeout_s:
            self._fail("no fresh plan: the policy stopped answering")
        if self.failure or (steps := (clock_s + 1e-4) * self._rate_hz) < self._steps:
            return
        self._steps = int(steps) + 1  # missed steps are skipped
        if not clock_s:
            self._ramp.start(state)
        self._yielded |= self._ramp.advance(wanted, state)

        vectors = state.velocity_m_s, state.angular_velocity_rad_s, state.up, self._ramp.command
        joints = state.joint_position_rad, state.joint_velocity_rad_s
        self._query = Query(outing, not self._answer, clock_s, np.array(vectors), np.array(joints))
        self._waiting_since_s = min(self._waiting_since_s, clock_s)

    def _targets(self, state: RobotState, dt_s: float) -> Targets:
        answer, reins = self._answer, self._reins
        policy = Targets(answer.position_rad, self._still, self._gain_set) if answer else None
        leading = bool(answer) and not (self.failure or self._yielded or self._late)
        targets = reins.step(state, policy, leading, dt_s)
        self._yielded |= self._late and reins.halting and reins.share < 0.5
        return targets

    def _receive(self, answer: Answer) -> None:
        position_rad = answer.position_rad
        if position_rad.shape != self._still.shape or not np.isfinite(position_rad).all():
            self._fail("the policy failed: see the planner's diagnostics")
        elif self._stamp_s - answer.outing - answer.clock_s < STALE_S:
            self._answer, self._waiting_since_s = answer, inf

    def _fail(self, why: str) -> None:
        self._finishing, self.failure = True, why
