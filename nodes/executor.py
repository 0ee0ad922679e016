"""The executor: estimates the state, keeps the mode, and runs one controller at a time."""

from collections.abc import Sequence
from math import inf
from typing import Any

from pydantic import Field

from foal.core import topics
from foal.core.config import Config
from foal.core.description import Description
from foal.core.modes import TRANSITIONS, Event
from foal.core.part import Every, Inbox, Outbox, Reply, Stop, Topic
from foal.core.protocols import LearnedController, RobotState
from foal.core.values import (
    STILL,
    DriverState,
    ExecutorState,
    Intent,
    Level,
    Mode,
    Outcome,
    Status,
    Velocity,
)
from foal.nodes.admission import Admission
from foal.nodes.commands import Choice
from foal.nodes.consent import Consent, ConsentConfig
from foal.nodes.controllers import Controllers
from foal.nodes.driver import CLOCK_SLACK_S, EXECUTOR, REQUEST_LIFE_S, UPRIGHT
from foal.nodes.repertoire import Repertoire
from foal.nodes.reports import Reports
from foal.nodes.senses import DOWN, Senses
from foal.nodes.trials import Trials
from foal.nodes.unattended import Situation, Unattended
from foal.policies.scheduler import homeward

TRAVELLING = (Mode.RISING, Mode.LOWERING, Mode.GETTING_UP)
ON_ITS_LEGS = (Mode.STANDING, Mode.WALKING)
STOPPING_SERVICES = ("pause", "stand", "lie_down")


class ExecutorConfig(Config):
    cmd_vel_timeout_s: float = Field(0.5, gt=0, le=5)
    tilt_limit_rad: float = Field(0.8, ge=0.1, le=1.4)
    real_top_speed_m_s: float = Field(1.0, gt=0, le=5)  # a run that is fast in simulation may fall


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
        consent: Consent | None = None,
    ) -> None:
        """`silence_s` is how long the robot's state may be missing."""
        self.period_s, self.finished = period_s, False
        self._consent = consent = consent or Consent(ConsentConfig(), real=False)
        self.reads = (
            *(topics.JOINT_STATES, topics.IMU, topics.FOOT_FORCES, topics.DRIVER_STATE),
            *(*Choice.reads, topics.REQUEST, topics.TRIAL),
            *consent.reads,
            *(skill.reads if skill else ()),
        )
        self.writes = (
            *(topics.INTENT, topics.JOINT_COMMAND, topics.ODOM, topics.STEPS, *Reports.writes),
            *(skill.writes if skill else ()),
        )
        self._skill, self._alone = skill, consent.alone
        self._trials = Trials(skill, learning, consent)
        top_m_s = config.real_top_speed_m_s if consent.real else inf
        self._choice = Choice(config.cmd_vel_timeout_s, top_m_s)
        self._senses = Senses(robot, silence_s)
        self._controllers = Controllers(robot, skill, self._senses.state)
        self._admission = Admission(self._senses, skill, config.tilt_limit_rad)
        self._driver: DriverState | None = None

        self._mode, self._fault = Mode.DAMPED, ""
        self._then: Event | None = None  # what follows once it stands
        self._asked_at_s, self._unasked_get_up = -inf, False
        self._moving_s, self._falls = 0.0, 0
        self._outbox, self._odom_due = Outbox(), Every(0.02)
        self._reports = Reports(self._trials, self._choice.cmd_vel, self._alone)

    def step(self, now_s: float, inbox: Inbox) -> Outbox:
        self._outbox = outbox = Outbox()
        sensed = self._senses.hear(inbox, now_s, on_its_feet=self._mode not in DOWN)
        if sensed and self._moving:
            self._moving_s += self._senses.elapsed_s
        self._choice.hear(inbox, now_s)
        self._driver = inbox.latest(topics.DRIVER_STATE) or self._driver
        self._watch(now_s)
        stop = max(inbox.stop, Stop(bool(self._driver and self._driver.stopping)))
        for request in inbox.all(topics.REQUEST):
            if request.service in self.serves and not stop:
                self._serve_pad(request.service, now_s)
        for service in inbox.requests:
            why_not = "shutting down" if stop else self._serve(service, now_s)
            outbox.replies.append(Reply(not why_not, why_not))
        if stop:
            self._shut_down(stop)
            self.finished = bool(inbox.stop) and self._mode is Mode.DAMPED
        self._consent.hear(inbox, self._senses.state, self._mode, now_s)
        if self._alone and self._driver:
            self._go_on_alone(self._alone, self._driver, now_s)
        for trial in inbox.all(topics.TRIAL):
            self._trials.begin(trial, self._takes_trials, now_s, outbox)
        self._exchange(now_s, inbox)  # before and after, so that neither way waits a tick
        if sensed and self._mode is not Mode.DAMPED:
            self._control(self._senses.state, now_s)
        self._exchange(now_s, Inbox())
        self._trials.step(now_s, outbox)
        self._report(now_s, sensed)
        return outbox

    def close(self) -> None:
        """Its commands stop, so the driver goes safe."""

    @property
    def _takes_trials(self) -> bool:
        waiting = self._trials.paused or self._trials.stopping or self._then
        undisturbed = not waiting and self._choice.command == STILL
        return self._mode is Mode.WALKING and not self._withheld and undisturbed

    @property
    def _withheld(self) -> str:
        return self._consent.refusal(self._choice.held, self._senses.state)

    @property
    def _attended(self) -> bool:
        return self._consent.given(self._choice.held)

    @property
    def _moving(self) -> bool:
        stepping = self._mode is Mode.WALKING and self._skill and self._skill.moving
        return bool(stepping) or self._mode in TRAVELLING

    def _watch(self, now_s: float) -> None:
        """Answer faults."""
        state, driver = self._senses.state, self._driver
        if self._mode is Mode.DAMPED or not driver:
            return
        went_safe = driver.safe_since_s > self._asked_at_s + CLOCK_SLACK_S
        cools = self._alone and driver.cooling  # which it waits out, so that is no fault
        if went_safe and cools and driver.reason == driver.rest:
            self._enter(Mode.DAMPED)
        elif went_safe or driver.mode is Mode.MOVING:
            self._give_up(driver.reason or "the driver went safe")
        elif driver.mode is Mode.DAMPED and state.stamp_s - self._asked_at_s > REQUEST_LIFE_S:
            self._give_up("the driver did not arm")
        elif self._senses.silent(now_s):
            self._give_up("the robot's state stopped coming")
        elif driver.holder:
            self._controllers.start(self._mode, state, blend=False)  # until the motors are foal's
        elif self._mode in ON_ITS_LEGS and self._senses.support.lifted:
            self._lifted()
        elif self._mode is not Mode.GETTING_UP and self._admission.tilted:
            self._fall()
        elif self._unasked_get_up and not self._attended:
            self._give_up("the dead-man was let go while it got up: call get_up")
        elif cools:
            self._handle(Event.LIE_DOWN)
        elif driver.rest:
            self._fault, self._trials.paused = driver.rest, self._trials.pausable
            self._handle(Event.LIE_DOWN)
        elif lacking := self._lacking(now_s):
            self._handle(Event.STAND)  # or else a restarted planner would carry on unasked
            self._fault = lacking
        elif self._trials.current and not self._takes_trials:
            self._trials.end(Outcome.INTERRUPTED, self._outbox)

    def _lacking(self, now_s: float) -> str:
        """What a skill that is meant to go on has lost."""
        if not (self._skill and self._driver and self._mode is Mode.WALKING) or self._then:
            return ""
        if obstacle := self._skill.obstacle(now_s):
            return f"no fresh plan: {obstacle}"
        return self._driver.obstacle

    def _lifted(self) -> None:
        self._give_up("it is off the ground: put it down")
        self._consent.lose_place()

    def _fall(self) -> None:
        self._falls += 1
        support, within_reach = self._senses.support, self._consent.real and not self._alone
        if self._mode in ON_ITS_LEGS and support.carried and (support.raised or within_reach):
            self._lifted()
        elif self._trials.to_blame and self._alone and not self._alone.halted:
            self._trials.end(Outcome.FELL, self._outbox)
            self._enter(Mode.DAMPED)
            self._alone.interrupt(fallen=True)
        elif self._trials.to_blame and self._attended and not self._trials.paused:
            then = self._then or Event.WALK  # whoever started the learning asked for this too
            self._trials.end(Outcome.FELL, self._outbox)
            self._enter(Mode.GETTING_UP)
            self._then, self._unasked_get_up = then, True
        else:
            self._give_up("tilt: call get_up")

    def _go_on_alone(self, alone: Unattended, driver: DriverState, now_s: float) -> None:
        """At the end of a warning, bring the robot to where it takes trials."""
        lacks, choice = self._admission.lacks(now_s), self._choice
        driven = choice.command != STILL
        now = Situation(self._mode, self._moving, driver, self._fault, lacks, choice.held, driven)
        if alone.step(now, now_s):
            up = Event.GET_UP if alone.fallen or self._admission.askew else Event.STAND
            event = up if self._mode is Mode.DAMPED else Event.WALK
            self._fault = self._obey(event, now_s)
            self._then = Event.WALK if self._mode in TRAVELLING else None

    def _serve_pad(self, service: str, now_s: float) -> None:
        if why_not := self._serve(service, now_s):
            refused = Status(f"{self.name}/pad", Level.WARN, f"refused {service}: {why_not}")
            self._outbox.send(topics.DIAGNOSTICS, refused)

    def _serve(self, service: str, now_s: float) -> str:
        """Do as asked, or say why not."""
        if service == "next_run":
            if isinstance(self._skill, Repertoire):
                return self._skill.next_run()
            return "there is no other run: start with --run twice or more"
        if service in STOPPING_SERVICES:
            self._consent.halt(f"{service} was called")
        if service not in ("pause", "resume"):
            return self._obey(Event(service), now_s)
        if not self._trials.pausable:
            return "nothing is learning. To stop the robot, call stand"
        self._trials.paused = service == "pause"
        if not self._trials.paused:
            self._consent.resume(now_s)
            self._fault = "" if self._alone else self._fault
        elif self._then is Event.WALK:
            self._then = None
        return ""

    def _obey(self, event: Event, now_s: float) -> str:
        if why_not := self._obstacle(event, now_s):
            return why_not
        if self._mode is Mode.DAMPED and event is not Event.LIE_DOWN:
            self._asked_at_s = self._senses.request_stamp_s(now_s)
        self._fault = ""
        self._handle(event)
        return ""

    def _obstacle(self, event: Event, now_s: float) -> str:
        return self._admission.obstacle(event, self._mode, self._then, self._driver, now_s)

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
        self._mode, self._then, self._unasked_get_up = mode, None, False
        self._choice.block()
        self._trials.to_blame = False
        self._outbox.send(topics.INTENT, Intent(mode, self._asked_at_s))
        self._controllers.start(mode, self._senses.state, blend=mode not in DOWN)

    def _give_up(self, fault: str) -> None:
        self._enter(Mode.DAMPED)
        self._fault = fault

    def _shut_down(self, stop: Stop) -> None:
        self._consent.halt("it is shutting down")
        if stop is Stop.ORDERLY and self._mode in UPRIGHT:
            self._handle(Event.LIE_DOWN)
        elif self._mode is not Mode.DAMPED:
            self._enter(Mode.DAMPED)

    def _exchange(self, now_s: float, inbox: Inbox) -> None:
        if self._skill:
            self._skill.exchange(now_s, inbox, self._outbox)

    def _control(self, state: RobotState, now_s: float) -> None:
        try:
            command = self._controllers.step(self._mode, state, self._command())
        except Exception as error:  # a skill may be anyone's code
            self._enter(Mode.STANDING if self._mode is Mode.WALKING else Mode.DAMPED)
            self._fault = f"the controller failed: {type(error).__name__}: {error}"
            return
        self._outbox.send(topics.JOINT_COMMAND, command)
        if self._controllers.of[self._mode].done and self._mode is not Mode.STANDING:
            self._move_on(now_s)

    def _command(self) -> Velocity:
        if command := self._trials.command:
            return command
        if self._mode is Mode.GETTING_UP:  # it rolls over by half a metre, and may choose the side
            return homeward(self._consent.place)
        command = self._choice.command
        if self._skill and (command != STILL or not self._skill.moving):
            self._trials.to_blame = False
        return command

    def _move_on(self, now_s: float) -> None:
        if self._mode is Mode.GETTING_UP and (failure := self._controllers.get_up.failure):
            self._give_up(f"could not get up ({failure}): put the robot on its feet")
            return
        if self._skill and self._mode is Mode.WALKING:
            self._fault = self._fault or self._skill.failure
        then = self._then
        self._handle(Event.DONE)
        if then and not self._obstacle(then, now_s):
            self._handle(then)

    def _report(self, now_s: float, sensed: bool) -> None:
        if sensed and self._odom_due(now_s):
            self._outbox.send(topics.ODOM, self._senses.odometry())
        alone, driver = self._alone, self._driver
        walks = driver is not None and driver.mode is Mode.WALKING
        state = ExecutorState(
            mode=self._mode,
            ready=bool(driver) and not self._admission.lacks(now_s),
            takes_trials=self._takes_trials,
            moving_s=self._moving_s,
            falls=self._falls,
            fault=self._fault,
            consent=self._attended and (walks or not alone),
            place=self._consent.place,
            waits_for=self._withheld,
            cooling=bool(alone and alone.cooling),
        )
        self._reports.send(state, now_s, self._outbox)
