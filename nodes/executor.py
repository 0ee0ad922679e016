"""The executor: estimates the state, keeps the mode, and runs one controller at a time."""

from collections.abc import Sequence
from math import inf
from typing import Any

from pydantic import Field

from foal.core import topics
from foal.core.config import Config
from foal.core.description import Description
from foal.core.modes import TRANSITIONS, Event, refusal
from foal.core.part import Every, Inbox, Outbox, Reply, Stop, Topic
from foal.core.protocols import Controller, LearnedController, RobotState
from foal.core.values import (
    STILL,
    DriverState,
    ExecutorState,
    Intent,
    JointCommand,
    Level,
    Mode,
    Outcome,
    Status,
)
from foal.nodes.blend import Blend
from foal.nodes.commands import Stream
from foal.nodes.driver import EXECUTOR, REQUEST_LIFE_S, UPRIGHT
from foal.nodes.senses import Senses
from foal.nodes.trials import Trials
from foal.policies.getup import GetUp
from foal.policies.postures import Lower, Rise, Script

DOWN = (Mode.DAMPED, Mode.GETTING_UP)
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
        learning: bool,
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
        self._names, self._config, self._learning = robot.joint_names, config, learning
        self._skill, self._trials = skill, Trials(skill)
        self._cmd_vel = Stream(config.cmd_vel_timeout_s)
        self._controllers: dict[Mode, Controller] = {
            Mode.RISING: Rise(robot),
            Mode.STANDING: Script(robot),
            Mode.LOWERING: Lower(robot),
            Mode.GETTING_UP: GetUp(robot),
        } | ({Mode.WALKING: skill} if skill else {})
        self._senses, self._blend = Senses(robot, silence_s), Blend()
        self._driver: DriverState | None = None
        if skill:
            _compile(skill, self._senses.state)

        self._mode, self._fault, self._paused = Mode.DAMPED, "", False
        self._then: Event | None = None  # what follows once it stands
        self._asked_at_s = -inf
        self._moving_s, self._falls = 0.0, 0
        self._published: tuple[Mode, bool, bool, str] | None = None
        self._outbox = Outbox()
        self._odom_due, self._state_due, self._status_due = Every(0.02), Every(0.1), Every(1.0)

    def step(self, now_s: float, inbox: Inbox) -> Outbox:
        self._outbox = outbox = Outbox()
        sensed = self._senses.hear(inbox, now_s, on_its_feet=self._mode not in DOWN)
        if sensed and self._moving:
            self._moving_s += self._senses.elapsed_s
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
        if sensed and self._mode is not Mode.DAMPED:
            self._control(self._senses.state, now_s)
        if self._skill:
            self._skill.exchange(now_s, inbox, outbox)
        self._trials.step(now_s, outbox)
        self._report(now_s, sensed)
        return outbox

    def close(self) -> None:
        """Its commands stop, so the driver goes safe."""

    @property
    def _takes_trials(self) -> bool:
        undisturbed = not (self._paused or self._then or self._cmd_vel.command != STILL)
        return self._mode is Mode.WALKING and undisturbed

    @property
    def _moving(self) -> bool:
        stepping = self._mode is Mode.WALKING and self._skill and self._skill.moving
        return bool(stepping) or self._mode in TRAVELLING

    @property
    def _tilted(self) -> bool:
        return self._senses.state.tilt_rad > self._config.tilt_limit_rad

    def _watch(self, now_s: float) -> None:
        """Answer faults."""
        state, driver = self._senses.state, self._driver
        if self._mode is Mode.DAMPED or not driver:
            return
        if driver.mode is Mode.MOVING or driver.safe_since_s > self._asked_at_s + 1e-5:
            self._give_up(driver.reason or "the driver went safe")
        elif driver.mode is Mode.DAMPED and state.stamp_s - self._asked_at_s > REQUEST_LIFE_S:
            self._give_up("the driver did not arm")
        elif self._senses.silent(now_s):
            self._give_up("the robot's state stopped coming")
        elif self._mode is not Mode.GETTING_UP and self._tilted:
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
        if self._trials.to_blame and not self._paused:
            then = self._then or Event.WALK  # whoever started the learning asked for this too
            self._trials.end(Outcome.FELL, self._outbox)
            self._enter(Mode.GETTING_UP)
            self._then = then
        else:
            self._give_up("tilt: call get_up")

    def _serve(self, service: str, now_s: float) -> str:
        """Do as asked, or say why not."""
        if service in ("pause", "resume"):
            if not (self._learning or self._trials.to_blame or self._paused):
                return "nothing is learning. To stop the robot, call stand"
            self._paused = service == "pause"
            if self._paused and self._then is Event.WALK:
                self._then = None
            return ""
        event = Event(service)
        if why_not := self._obstacle(event, now_s):
            return why_not
        if self._mode is Mode.DAMPED and event is not Event.LIE_DOWN:
            self._asked_at_s = self._senses.request_stamp_s(now_s)
        self._fault = ""
        self._handle(event)
        return ""

    def _obstacle(self, event: Event, now_s: float) -> str:
        if not self._driver or self._senses.silent(now_s):
            return "the robot's state is not coming: is the driver running?"
        if self._driver.mode in (Mode.ESTOPPED, Mode.FAULTED):
            return f"{self._driver.mode.value} ({self._driver.reason}): call reset first"
        if self._driver.mode is Mode.MOVING:
            return "another source of joint_command holds the driver"
        if event is Event.STAND and self._tilted:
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
        self._mode, self._then = mode, None
        self._cmd_vel.block()
        self._trials.to_blame = False
        self._outbox.send(topics.INTENT, Intent(mode, self._asked_at_s))
        state = self._senses.state
        self._blend = Blend(None if mode in DOWN else self._blend.last, state.stamp_s)
        if mode is not Mode.DAMPED:
            self._controllers[mode].start(state)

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
            self._move_on(now_s)

    def _move_on(self, now_s: float) -> None:
        if self._mode is Mode.GETTING_UP and self._tilted:
            self._give_up("could not get up: put the robot on its feet")
            return
        if self._skill and self._mode is Mode.WALKING:
            self._fault = self._fault or self._skill.failure
        then = self._then
        self._handle(Event.DONE)
        if then and not self._obstacle(then, now_s):
            self._handle(then)

    def _report(self, now_s: float, sensed: bool) -> None:
        outbox = self._outbox
        if sensed and self._odom_due(now_s):
            outbox.send(topics.ODOM, self._senses.odometry())
        hears = bool(self._driver) and not self._senses.silent(now_s)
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


def _compile(skill: LearnedController, state: RobotState) -> None:
    """Run made-up ticks through the skill's maths, so that no real tick has to compile it."""
    skill.start(state)
    skill.exploration = 0.0
    for tick in range(30):
        skill.step(state, STILL, 0.01 * tick)
    skill.exploration = None
    skill.take_steps()
    skill.exchange(0.0, Inbox(), Outbox())
    skill.start(state)
