"""Plays the planner's actions through the gait generator, in the executor."""

from collections.abc import Sequence
from math import inf
from typing import Any

import numpy as np

from foal.core import topics
from foal.core.kinematics import joint_angles
from foal.core.part import Inbox, Outbox, Topic
from foal.core.protocols import RobotState, Targets
from foal.core.values import STILL, Array, Arrays, PlannerState, PlanRequest, Velocity
from foal.policies.gait import Gait
from foal.policies.mpc.observation import SIZE, observe_one
from foal.policies.mpc.reference import Reference
from foal.policies.mpc.schedule import Schedule

PLANNER_SILENCE_S = 1.0
STEPS_APART = 1000  # between outings, so that the planner warm-starts none from the last
LIFT_OFF_S = 0.2  # from standing to stepping, and back
SETTLE_S = 0.2  # from full actions to none, once the robot has stopped
COAST_S = 1.6  # the same at speed, when there is no plan to brake with


class Playback:
    """Steps while there is somewhere to go, and otherwise stands with all feet down."""

    reads: Sequence[Topic[Any]] = (topics.PLAN, topics.PLANNER_STATE)
    writes: Sequence[Topic[Any]] = (topics.PLAN_REQUEST,)

    def __init__(
        self, gait: Gait, reference: Reference, history: int, plan_timeout_s: float
    ) -> None:
        self._gait, self._reference, self._plan_timeout_s = gait, reference, plan_timeout_s
        self._planner, self._planner_heard_s = PlannerState(False, True, 0.0), -inf
        self._schedule = Schedule(gait, 0)
        self._history: Array = np.zeros((history, SIZE))
        self._standing = Targets(
            joint_angles(gait.legs, gait.stance_m[None])[0], np.zeros(12), "stand"
        )
        self._request: PlanRequest | None = None
        self._rows: list[Arrays] = []
        self.exploration: float | None = None
        self.done, self.failure, self._finishing = True, "", False
        self._stamp_s = 0.0
        self._rest()

    def _rest(self) -> None:
        self.moving = False
        self._reference.reset()
        self._angles_rad = self._standing.position_rad
        self._seen, self._ticks = np.zeros(SIZE), 0  # summed over the step under way
        self._elapsed_s = self._phase = self._frequency_hz = 0.0
        self._previous: Array = np.zeros(self._gait.actions)
        self._action = self._previous  # reached by the end of the step under way
        self._vigour = 1.0  # scales the actions down on the way to a stand
        self._amplitude = 0.0  # then scales the stepping itself

    def obstacle(self, now_s: float) -> str:
        heard = now_s - self._planner_heard_s < max(PLANNER_SILENCE_S, self._plan_timeout_s)
        return "" if heard and self._planner.ready else "the planner is not ready"

    def start(self, state: RobotState) -> None:
        self.done, self.failure, self._finishing = False, "", False
        self._stamp_s = state.stamp_s
        self._rest()

    def finish(self) -> None:
        self._finishing = True

    def take_steps(self) -> list[Arrays]:
        rows, self._rows = self._rows, []
        return rows

    def exchange(self, now_s: float, inbox: Inbox, outbox: Outbox) -> None:
        if planner := inbox.latest(topics.PLANNER_STATE):
            self._planner, self._planner_heard_s = planner, now_s
        if plan := inbox.latest(topics.PLAN):
            self._schedule.receive(plan, self._elapsed_s)
        if self._request:
            outbox.send(topics.PLAN_REQUEST, self._request)
            self._request = None

    def step(self, state: RobotState, command: Velocity, now_s: float) -> Targets:
        gait = self._gait
        dt_s, self._stamp_s = min(max(now_s - self._stamp_s, 0.0), gait.step_s), now_s
        self._seen += observe_one(state, gait.stance_m)[0]
        self._ticks += 1
        self._elapsed_s += dt_s
        if self._elapsed_s > gait.step_s - 1e-4:
            self._elapsed_s -= gait.step_s
            self._next_step(state, STILL if self._finishing else command)
        if not self.moving:
            self.done = self._finishing
            return self._standing

        action = self._previous + self._elapsed_s / gait.step_s * (self._action - self._previous)
        phase = self._phase + self._elapsed_s * self._frequency_hz
        feet_m = gait.feet_m(np.array([phase]), action[None])
        change = dt_s / LIFT_OFF_S if self._vigour else -dt_s / LIFT_OFF_S
        self._amplitude = min(max(self._amplitude + change, 0.0), 1.0)
        angles_rad = joint_angles(gait.legs, gait.stance_m + self._amplitude * feet_m)[0]
        speeds_rad_s = (angles_rad - self._angles_rad) / max(dt_s, 1e-3)
        self._angles_rad = angles_rad
        return Targets(angles_rad, speeds_rad_s, "walk")

    def _next_step(self, state: RobotState, command: Velocity) -> None:
        gait, observation = self._gait, self._seen / self._ticks
        self._seen, self._ticks = np.zeros(SIZE), 0
        in_trial = self.exploration is not None
        asked = in_trial or command != STILL or not self._planner.needs_command
        wanted = asked and not self._finishing
        if self.moving:
            self._schedule.advance()
            self._history = np.concatenate([observation[None], self._history[:-1]])
        elif wanted:
            self.moving, self._schedule = True, Schedule(gait, self._schedule.step + STEPS_APART)
            self._history[:] = observation
        else:
            return

        top_m_s = inf if in_trial else self._planner.top_speed_m_s
        self._reference.advance(command, top_m_s, observation, state.roll_pitch_yaw_rad[2])
        self._pace(wanted)
        if not (self._vigour or self._amplitude):
            self._rest()
            return
        committed = self._vigour * self._schedule.upcoming
        self._phase = (self._phase + self._frequency_hz * gait.step_s) % 1.0
        self._previous, self._action = self._action, committed[0]
        self._frequency_hz = float(gait.frequency_hz(self._action))

        self._request = PlanRequest(
            step=self._schedule.step,
            state=np.concatenate([self._history.ravel(), [self._phase], self._previous]),
            committed=committed,
            goal=self._reference.goal(),
            exploration=self.exploration or 0.0,
            stopping=not wanted,
            latency_s=self._schedule.latency_s,
        )
        if in_trial:
            self._rows.append(
                {
                    "observation": observation,
                    "phase": np.array([self._phase]),
                    "previous_action": self._previous,
                    "action": self._action,
                    "goal": self._request.goal,
                    "contact": state.contact,
                }
            )

    def _pace(self, wanted: bool) -> None:
        """Fade the actions when the robot has stopped, or has no plan."""
        planless = self._schedule.age_s > self._plan_timeout_s
        if planless:
            self._schedule.fall_back()
            per_s = -1 / COAST_S
        else:
            per_s = -1 / SETTLE_S if self._reference.settled and not wanted else 1 / SETTLE_S
        self._vigour = min(max(self._vigour + per_s * self._gait.step_s, 0.0), 1.0)
        if planless and not (self._vigour or self._finishing):
            self._finishing, self.failure = True, "no fresh plan"
