"""Plays the planner's actions through the gait generator, in the executor."""

from math import inf

import numpy as np

from foal.core import topics
from foal.core.kinematics import joint_angles
from foal.core.part import Inbox, Outbox
from foal.core.protocols import RobotState, Targets
from foal.core.values import STILL, Array, Arrays, Plan, PlannerState, PlanRequest, Velocity
from foal.policies.gait import Gait
from foal.policies.mpc.observation import SIZE, observe
from foal.policies.mpc.planner import extend
from foal.policies.mpc.reference import Reference

COMMITTED_STEPS = 10  # the longest latency that the planner can make up for
PLANNER_SILENCE_S = 1.0
LIFT_OFF_S = 0.2
FADE_S = 0.8  # from a full stride to none, when there is no plan to brake with


class Playback:
    """Steps while there is somewhere to go, and otherwise stands with all feet down."""

    reads = (topics.PLAN, topics.PLANNER_STATE)
    writes = (topics.PLAN_REQUEST,)

    def __init__(
        self, gait: Gait, reference: Reference, history: int, plan_timeout_s: float
    ) -> None:
        self._gait, self._reference, self._plan_timeout_s = gait, reference, plan_timeout_s
        self._history = np.zeros((history, SIZE))
        self._planner, self._planner_heard_s = PlannerState(False, True, 0.0), -inf
        self._step = 0
        self._request: PlanRequest | None = None
        self._rows: list[Arrays] = []
        self.exploration: float | None = None
        self.done, self.moving, self.failure = True, False, ""

    def obstacle(self, now_s: float) -> str:
        heard = now_s - self._planner_heard_s < max(PLANNER_SILENCE_S, self._plan_timeout_s)
        return "" if heard and self._planner.ready else "the planner is not ready"

    def start(self, state: RobotState) -> None:
        self.done, self.moving, self.failure, self._finishing = False, False, "", False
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
        if (plan := inbox.latest(topics.PLAN)) and self.moving:
            self._receive(plan)
        if self._request:
            outbox.send(topics.PLAN_REQUEST, self._request)
            self._request = None

    def step(self, state: RobotState, command: Velocity, now_s: float) -> Targets:
        gait = self._gait
        dt_s, self._stamp_s = min(now_s - self._stamp_s, gait.step_s), now_s
        command = STILL if self._finishing else command
        self._seen += observe(
            state.roll_pitch_yaw_rad[None],
            state.angular_velocity_rad_s[None],
            state.velocity_m_s[None],
            state.foot_position_m[None],
            state.foot_velocity_m_s[None],
            gait.stance_m,
        )[0]
        self._ticks += 1
        self._elapsed_s += dt_s
        if self._elapsed_s > gait.step_s - 1e-4:
            self._elapsed_s -= gait.step_s
            self._next_step(state, command)
        if not self.moving:
            self.done = self._finishing
            return self._standing

        action = self._previous + self._elapsed_s / gait.step_s * self._change
        phase = np.array([self._phase + self._elapsed_s * self._frequency_hz])
        feet_m = gait.feet_m(phase, action[None])
        rising = dt_s / LIFT_OFF_S if self._vigour else -dt_s / LIFT_OFF_S
        self._amplitude = min(max(self._amplitude + rising, 0.0), 1.0)
        if self._amplitude < 1:
            feet_m *= self._amplitude
        angles_rad = joint_angles(gait.legs, gait.stance_m + feet_m)[0]
        speeds_rad_s = (angles_rad - self._angles_rad) / max(dt_s, 1e-3)
        self._angles_rad = angles_rad
        return Targets(angles_rad, speeds_rad_s, "walk")

    def _rest(self) -> None:
        gait = self._gait
        self.moving = False
        self._reference.reset()
        self._angles_rad = joint_angles(gait.legs, gait.stance_m[None])[0]
        self._standing = Targets(self._angles_rad, np.zeros(12), "stand")
        self._seen, self._ticks, self._elapsed_s = np.zeros(SIZE), 0, 0.0
        self._phase = self._frequency_hz = self._latency_s = 0.0
        self._previous = self._change = np.zeros(gait.actions)
        self._upcoming = np.zeros((COMMITTED_STEPS + 1, gait.actions))  # the step under way first
        self._plan: Plan | None = None
        self._vigour = 1.0  # scales the actions down on the way to a stand
        self._amplitude = 0.0  # then scales the stepping itself

    def _receive(self, plan: Plan) -> None:
        fits = plan.actions.ndim == 2 and plan.actions.shape[1] == self._gait.actions
        asked = self._planned_step <= plan.from_step <= self._step
        if not (asked and fits and len(plan.actions) and np.abs(plan.actions).max() <= 1):
            return
        self._plan, self._planned_step = plan, plan.from_step
        self._period_steps = self._gait.period_steps(plan.actions)
        self._latency_s = (self._step - plan.from_step) * self._gait.step_s + self._elapsed_s + 2e-3
        first = max(1, plan.start_step - self._step)  # a late plan is joined where it has got to
        self._upcoming[first:] = self._planned(self._step + first, len(self._upcoming[first:]))

    def _planned(self, step: int, count: int) -> Array:
        if not self._plan:
            return np.zeros((count, self._gait.actions))
        return extend(self._plan.actions, self._period_steps, step - self._plan.start_step, count)

    def _next_step(self, state: RobotState, command: Velocity) -> None:
        gait, observation = self._gait, self._seen / self._ticks
        self._seen, self._ticks = np.zeros(SIZE), 0
        self._history = np.vstack([observation, self._history[:-1]])
        self._step += 1
        in_trial = self.exploration is not None
        wanted = not self._finishing and (
            in_trial or command != STILL or not self._planner.needs_command
        )
        if wanted and not self.moving:
            self.moving, self._planned_step = True, self._step
            self._history[:] = observation
        if not self.moving:
            return

        top_m_s = inf if in_trial else self._planner.top_speed_m_s
        self._reference.advance(command, top_m_s, observation, state.roll_pitch_yaw_rad[2])
        self._phase = (self._phase + self._frequency_hz * gait.step_s) % 1.0
        self._pace(wanted)
        if not (self._vigour or self._amplitude):
            self._rest()
            return

        last = self._planned(self._step + COMMITTED_STEPS, 1)
        self._upcoming = np.vstack([self._upcoming[1:], last])
        committed = self._vigour * self._upcoming[:COMMITTED_STEPS]
        self._previous = self._previous + self._change
        self._change = committed[0] - self._previous
        self._frequency_hz = float(gait.frequency_hz(committed[0]))

        goal = self._reference.goal()
        self._request = PlanRequest(
            step=self._step,
            state=np.concatenate([self._history.ravel(), [self._phase], self._previous]),
            committed=committed,
            goal=goal,
            exploration=self.exploration or 0.0,
            stopping=not wanted,
            latency_s=self._latency_s,
        )
        if in_trial:
            self._rows.append(
                {
                    "observation": observation,
                    "phase": np.array([self._phase]),
                    "previous_action": self._previous,
                    "action": committed[0],
                    "goal": goal,
                    "contact": state.contact,
                }
            )

    def _pace(self, wanted: bool) -> None:
        """Fade the stride when the robot has stopped, or has no plan."""
        step_s = self._gait.step_s
        planless = (self._step - self._planned_step) * step_s > self._plan_timeout_s
        if planless:
            self._vigour = max(0.0, self._vigour - step_s / FADE_S)
        elif not wanted and self._reference.settled:
            self._vigour = max(0.0, self._vigour - 4 * step_s / FADE_S)
        else:
            self._vigour = min(1.0, self._vigour + 4 * step_s / FADE_S)
        if planless and self._vigour == 0 and not self._finishing:
            self._finishing, self.failure = True, "no fresh plan"
