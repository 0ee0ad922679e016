"""The executor: estimates the state, keeps the mode, and runs one controller at a time."""

from collections.abc import Sequence
from math import inf
from typing import Any

import numpy as np
from pydantic import Field

from foal.core import topics
from foal.core.config import Config
from foal.core.description import Description, pose_rad
from foal.core.estimator import Estimator
from foal.core.modes import TRANSITIONS, Event, refusal
from foal.core.part import Every, Inbox, Outbox, Reply, Stop, Topic
from foal.core.protocols import Controller, LearnedController, RobotState, Targets
from foal.core.values import (
    STILL,
    DriverState,
    ExecutorState,
    FootForces,
    Imu,
    Intent,
    JointCommand,
    Joints,
    Level,
    Mode,
    Outcome,
    Status,
)
from foal.nodes.commands import Stream
from foal.nodes.driver import EXECUTOR, REQUEST_LIFE_S, UPRIGHT
from foal.nodes.trials import Trials
from foal.policies.getup import GetUp
from foal.policies.postures import Lower, Rise, Script, ease

BLEND_S = 0.25
TRAVELLING = (Mode.RISING, Mode.LOWERING, Mode.GETTING_UP)


class ExecutorConfig(Config):
    cmd_vel_timeout_s: float = Field(0.5, gt=0, le=5)
    tilt_limit_rad: float = Field(0.8, ge=0.1, le=1.4)


class Executor:
    name = EXECUTOR
    serves: Sequence[str] = topics.EXECUTOR_SERVICES
    reads: Sequence[Topic[Any]]
    writes: Sequence[Topic[Any]]

    def __init__(
        self,
        robot: Description,
        skill: LearnedController | None,
        config: ExecutorConfig,
        period_s: float,
        silence_s: float,
    ) -> None:
        """`silence_s` is how long the robot's state may be missing."""
        self.period_s, self.finished = period_s, False
        self.reads = (
            *(topics.JOINT_STATES, topics.IMU, topics.FOOT_FORCES, topics.DRIVER_STATE),
            *(topics.CMD_VEL, topics.TRIAL),
            *(skill.reads if skill else ()),
        )
        self.writes = (
            *(topics.INTENT, topics.JOINT_COMMAND, topics.ODOM, topics.EXECUTOR_STATE),
            *(topics.STEPS, topics.DIAGNOSTICS),
            *(skill.writes if skill else ()),
        )
        self._names, self._config, self._silence_s = robot.joint_names, config, silence_s
        self._skill, self._trials = skill, Trials(skill)
        self._cmd_vel = Stream(config.cmd_vel_timeout_s)
        self._controllers: dict[Mode, Controller] = {
            Mode.RISING: Rise(robot),
            Mode.STANDING: Script(robot),
            Mode.LOWERING: Lower(robot),
            Mode.GETTING_UP: GetUp(robot),
        } | ({Mode.WALKING: skill} if skill else {})
        _compile(robot, skill)

        self._estimator, self._feet = Estimator(robot), FootForces(np.zeros(4))
        self._imu: Imu | None = None
        self._state: RobotState | None = None
        self._driver: DriverState | None = None
        self._sensed_s = -inf

        self._mode, self._fault, self._paused = Mode.DAMPED, "", False
        self._then: Event | None = None  # what follows once it stands
        self._asked_at_s = self._entered_s = -inf
        self._targets: Targets | None = None
        self._blend_rad: np.ndarray | None = None
        self._moving_s, self._falls = 0.0, 0
        self._published: tuple[Mode, bool, bool, str] | None = None
        self._outbox = Outbox()
        self._odom_due, self._state_due, self._status_due = Every(0.02), Every(0.1), Every(1.0)

    def step(self, now_s: float, inbox: Inbox) -> Outbox:
        self._outbox = outbox = Outbox()
        state = self._sense(now_s, inbox)
        self._cmd_vel.hear(inbox.all(topics.CMD_VEL), now_s)
        self._driver = inbox.latest(topics.DRIVER_STATE) or self._driver
        self._watch(now_s)
        stop = max(inbox.stop, Stop(bool(self._driver and self._driver.stopping)))
        for service in inbox.requests:
            why_not = "shutting down" if stop else self._serve(service, now_s)
            outbox.replies.append(Reply(not why_not, why_not))
        if stop:
            self._shut_down(stop)
            self.finished = bool(inbox.stop) and self._mode is Mode.DAMPED
        for trial in inbox.all(topics.TRIAL):
            self._trials.begin(trial, self._takes_trials, now_s, outbox)
        if state and self._mode is not Mode.DAMPED:
            self._control(state, now_s)
        if self._skill:
            self._skill.exchange(now_s, inbox, outbox)
        self._trials.step(now_s, outbox)
        self._report(now_s, state)
        return outbox

    def close(self) -> None:
        """Its commands stop, so the driver goes safe."""

    @property
    def _takes_trials(self) -> bool:
        undisturbed = not (self._paused or self._then or self._cmd_vel.command != STILL)
        return self._mode is Mode.WALKING and undisturbed

    def _sense(self, now_s: float, inbox: Inbox) -> RobotState | None:
        self._imu = imu = inbox.latest(topics.IMU) or self._imu
        self._feet = inbox.latest(topics.FOOT_FORCES) or self._feet
        joints = inbox.latest(topics.JOINT_STATES)
        if not (joints and imu and joints.names == self._names):
            return None
        if abs(joints.stamp_s - imu.stamp_s) > self._silence_s:
            return None
        if self._mode in (Mode.DAMPED, Mode.GETTING_UP):
            self._estimator.forget_velocity()
        state = self._estimator.update(joints, imu, self._feet)
        stepping = self._mode is Mode.WALKING and self._skill and self._skill.moving
        if self._state and (stepping or self._mode in TRAVELLING):
            self._moving_s += min(max(state.stamp_s - self._state.stamp_s, 0.0), self._silence_s)
        self._state, self._sensed_s = state, now_s
        return state

    def _watch(self, now_s: float) -> None:
        """Answer faults."""
        state, driver = self._state, self._driver
        if self._mode is Mode.DAMPED or not (state and driver):
            return
        if driver.mode is Mode.MOVING or driver.safe_since_s > self._asked_at_s + 1e-5:
            self._give_up(driver.reason or "the driver went safe")
        elif driver.mode is Mode.DAMPED and state.stamp_s - self._asked_at_s > REQUEST_LIFE_S:
            self._give_up("the driver did not arm")
        elif now_s - self._sensed_s > self._silence_s:
            self._give_up("the robot's state stopped coming")
        elif self._mode is not Mode.GETTING_UP and state.tilt_rad > self._config.tilt_limit_rad:
            self._fall()
        elif lacking := self._lacking(now_s):
            self._handle(Event.STAND)  # or else a restarted planner would carry on unasked
            self._fault = f"no fresh plan: {lacking}"
        elif self._trials.current and not self._takes_trials:
            self._trials.end(Outcome.INTERRUPTED, self._outbox)

    def _lacking(self, now_s: float) -> str:
        """What a skill that is meant to go on has lost."""
        going_on = self._mode is Mode.WALKING and not self._then
        return self._skill.obstacle(now_s) if self._skill and going_on else ""

    def _fall(self) -> None:
        self._falls += 1
        if not self._trials.to_blame or self._paused:
            return self._give_up("tilt: call get_up")
        then = self._then or Event.WALK  # whoever started the learning asked for this too
        self._trials.end(Outcome.FELL, self._outbox)
        self._enter(Mode.GETTING_UP)
        self._then = then
        return None

    def _serve(self, service: str, now_s: float) -> str:
        """Do as asked, or say why not."""
        if service in ("pause", "resume"):
            self._paused = service == "pause"
            if self._paused and self._then is Event.WALK:
                self._then = None
            return ""
        event = Event(service)
        if why_not := self._obstacle(event, now_s):
            return why_not
        assert self._state
        if self._mode is Mode.DAMPED and event is not Event.LIE_DOWN:
            self._asked_at_s = self._state.stamp_s
        self._fault = ""
        self._handle(event)
        return ""

    def _obstacle(self, event: Event, now_s: float) -> str:
        if not (self._state and self._driver) or now_s - self._sensed_s > self._silence_s:
            return "the robot's state is not coming: is the driver running?"
        if self._driver.mode in (Mode.ESTOPPED, Mode.FAULTED):
            return f"{self._driver.mode.value} ({self._driver.reason}): call reset first"
        if self._driver.mode is Mode.MOVING:
            return "another source of joint_command holds the driver"
        if event is Event.STAND and self._state.tilt_rad > self._config.tilt_limit_rad:
            return "the robot is not upright: call get_up"
        if event is Event.WALK and not self._skill:
            return "it has not learned to walk: start with --run RUN, or run foal learn walk"
        if event is Event.WALK and self._then in (Event.STAND, Event.LIE_DOWN):
            return "it is slowing to a stand: wait"
        needs = self._skill.obstacle(now_s) if self._skill and event is Event.WALK else ""
        return refusal(self._mode, event) or needs

    def _handle(self, event: Event) -> None:
        mode = TRANSITIONS[self._mode, event]
        if mode is not self._mode:
            self._enter(mode)
        elif self._skill and mode is Mode.WALKING and event is not Event.WALK:
            self._trials.end(Outcome.INTERRUPTED, self._outbox)
            self._skill.finish()
            self._then = event

    def _enter(self, mode: Mode) -> None:
        self._trials.end(Outcome.INTERRUPTED, self._outbox)
        self._mode, self._then, self._blend_rad = mode, None, None
        self._cmd_vel.block()
        self._trials.to_blame = False
        self._outbox.send(topics.INTENT, Intent(mode, self._asked_at_s))
        if mode in (Mode.DAMPED, Mode.GETTING_UP):
            self._targets = None  # nothing to blend from
        if self._state and mode is not Mode.DAMPED:
            self._controllers[mode].start(self._state)
            self._entered_s = self._state.stamp_s

    def _give_up(self, fault: str) -> None:
        self._enter(Mode.DAMPED)
        self._fault = fault

    def _shut_down(self, stop: Stop) -> None:
        if stop is Stop.ORDERLY and self._mode in UPRIGHT:
            self._handle(Event.LIE_DOWN)
        elif self._mode is not Mode.DAMPED:
            self._enter(Mode.DAMPED)

    def _control(self, state: RobotState, now_s: float) -> None:
        controller, trial = self._controllers[self._mode], self._trials.current
        command = trial.command if trial else self._cmd_vel.command
        if not trial and self._skill and (command != STILL or not self._skill.moving):
            self._trials.to_blame = False
        targets = self._blend(controller.step(state, command, state.stamp_s), state.stamp_s)
        self._outbox.send(
            topics.JOINT_COMMAND,
            JointCommand(
                state.stamp_s,
                EXECUTOR,
                targets.gain_set,
                self._names,
                targets.position_rad,
                targets.velocity_rad_s,
            ),
        )
        if controller.done and self._mode is not Mode.STANDING:
            self._move_on(state, now_s)

    def _blend(self, targets: Targets, stamp_s: float) -> Targets:
        """Fade out the jump from the previous controller's last targets."""
        if self._blend_rad is None:
            self._blend_rad = (self._targets or targets).position_rad - targets.position_rad
        if (since_s := stamp_s - self._entered_s) < BLEND_S:
            position_rad = targets.position_rad + (1 - ease(since_s / BLEND_S)) * self._blend_rad
            targets = Targets(position_rad, targets.velocity_rad_s, targets.gain_set)
        self._targets = targets
        return targets

    def _move_on(self, state: RobotState, now_s: float) -> None:
        if self._mode is Mode.GETTING_UP and state.tilt_rad > self._config.tilt_limit_rad:
            return self._give_up("could not get up: put the robot on its feet")
        if self._skill and self._mode is Mode.WALKING:
            self._fault = self._fault or self._skill.failure
        then = self._then
        self._handle(Event.DONE)
        if then and not self._obstacle(then, now_s):
            self._handle(then)
        return None

    def _report(self, now_s: float, state: RobotState | None) -> None:
        outbox = self._outbox
        if state and self._imu and self._odom_due(now_s):
            outbox.send(topics.ODOM, self._estimator.odometry(state, self._imu))
        hears = bool(self._driver) and now_s - self._sensed_s <= self._silence_s
        ready = hears and not (self._skill and self._skill.obstacle(now_s))
        summary = self._mode, ready, self._takes_trials, self._fault
        changed, self._published = summary != self._published, summary
        if self._state_due(now_s) or changed:
            report = ExecutorState(*summary[:3], self._moving_s, self._falls, self._fault)
            outbox.send(topics.EXECUTOR_STATE, report)
        if self._status_due(now_s) or changed:
            trouble = self._fault or self._hint()
            message = trouble or ("paused" if self._paused else "ready" if ready else "waiting")
            level = Level.WARN if trouble else Level.OK
            values = {"moving_s": self._moving_s}
            outbox.send(topics.DIAGNOSTICS, Status(self.name, level, message, values))

    def _hint(self) -> str:
        if not self._cmd_vel.asking:
            return ""
        if self._mode is not Mode.WALKING:
            return "ignoring cmd_vel until stand and walk are called"
        return "ignoring cmd_vel until it passes through zero" if self._cmd_vel.blocked else ""


def _compile(robot: Description, skill: LearnedController | None) -> None:
    """Run made-up ticks through the per-tick maths, so that no real tick has to compile it."""
    estimator, pose = Estimator(robot), pose_rad(robot.poses.stand)
    imu = Imu(0.0, np.array([1.0, 0, 0, 0]), np.zeros(3), np.zeros(3))
    joints = Joints(0.0, robot.joint_names, pose, 0 * pose, 0 * pose)
    state = estimator.update(joints, imu, FootForces(np.zeros(4)))
    if skill:
        skill.start(state)
        skill.exploration = 0.0
        for tick in range(30):
            skill.step(state, STILL, 0.01 * tick)
        skill.exploration = None
        skill.take_steps()
        skill.exchange(0.0, Inbox(), Outbox())
        skill.start(state)
