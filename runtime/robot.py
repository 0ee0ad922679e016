"""The one blocking client of the daemon, over ROS or in lock-step."""

import sys
from collections import deque
from collections.abc import Callable, Sequence
from math import inf

import numpy as np

from foal.core import topics
from foal.core.errors import FoalError, Stopped
from foal.core.part import Every, Link
from foal.core.run import Episode
from foal.core.values import (
    STILL,
    Action,
    Array,
    Arrays,
    ExecutorState,
    Mode,
    Outcome,
    Trial,
    Velocity,
    Weights,
    stack,
    unstack,
)

READS = (topics.MODE, topics.EXECUTOR_STATE, topics.STEPS)
WRITES = (
    *(topics.TRIAL, topics.WEIGHTS, topics.ACTION, topics.LEARNER),
    *(topics.CMD_VEL, topics.DIAGNOSTICS),
)

LEADS_TO = {
    "stand": Mode.STANDING,
    "get_up": Mode.STANDING,
    "walk": Mode.WALKING,
    "lie_down": Mode.DAMPED,
}
START_S = 300.0  # the first start on a small computer compiles for minutes
MOVE_S = 20.0
COOLING_S = 1800.0  # an unattended robot goes on by itself, once its motors have cooled
LOST_TRIAL_S = 3.0  # a trial that has not reported its end this long after it, never will


class Robot:
    def __init__(self, link: Link, patience_s: float = inf, learner: str = "") -> None:
        """`patience_s` is how long to wait for a person to put things right.

        A `learner` says its name as it polls: an unattended robot moves only while it hears that.
        """
        self.link, self._patience_s = link, patience_s
        self._learner, self._name_due = learner, Every(0.1)
        self.mode: Mode | None = None
        self._modes: Sequence[Mode] = ()
        self.executor = ExecutorState(Mode.DAMPED, False, False, inf, sys.maxsize, "")
        self.moving_s, self.falls = 0.0, 0  # since this client joined
        self.outcome = Outcome.COMPLETED  # of its newest trial
        self._trials, self._rows, self._ends_s = 0, deque[Arrays](), 0.0

    def poll(self) -> None:
        """Let a moment pass, and take in the news. Raises Stopped on a shutdown."""
        if self._learner and self._name_due(self.link.now_s()):
            self.link.send(topics.LEARNER, self._learner)
        inbox = self.link.poll()
        self._modes = inbox.all(topics.MODE)  # a pad may move it on within one poll
        self.mode = inbox.latest(topics.MODE) or self.mode
        for state in inbox.all(topics.EXECUTOR_STATE):  # a restarted one counts from zero
            self.moving_s += max(0.0, state.moving_s - self.executor.moving_s)
            self.falls += max(0, state.falls - self.executor.falls)
            self.executor = state
        for steps in inbox.all(topics.STEPS):
            if steps.trial == self._trials and self.outcome is Outcome.RUNNING:
                self.outcome = Outcome(steps.outcome)
                self._rows += unstack(steps.columns)
        if inbox.stop:
            raise Stopped

    def wait_until(self, condition: Callable[[], bool], timeout_s: float) -> bool:
        deadline_s = self.link.now_s() + timeout_s
        self.poll()
        while not condition() and self.link.now_s() < deadline_s:
            self.poll()
        return condition()

    def wait_until_ready(self) -> None:
        if not self.wait_until(lambda: self.executor.ready and self.mode is not None, START_S):
            raise FoalError("the driver, executor and planner did not all answer")

    def ask(self, service: str) -> None:
        """Call a service, and wait for the mode that it leads to."""
        if not (reply := self.link.ask(service)).accepted:
            raise FoalError(f"{service} was refused: {reply.reason}")
        if (mode := LEADS_TO.get(service)) and not self.wait_until(
            lambda: mode in (self.mode, *self._modes), MOVE_S
        ):
            now = self.mode.value if self.mode else "silent"
            raise FoalError(f"after {service}, the robot is {now}. {self.executor.fault}")

    def start_walking(self) -> None:
        """From lying or standing. A real robot first waits for someone to hold the dead-man."""
        if not self.executor.consent:
            self._wait_for_person(lambda: self.executor.consent)
        if self.mode not in (Mode.STANDING, Mode.WALKING):
            self.ask("stand")
        self.ask("walk")

    def drive(self, velocity: Velocity, seconds: float) -> bool:
        """Stream a command. False as soon as the robot is not walking."""
        due = Every(0.05)

        def interrupted() -> bool:
            if due(self.link.now_s()):
                self.link.send(topics.CMD_VEL, velocity)
            return self.mode is not Mode.WALKING

        return not self.wait_until(interrupted, seconds - 1e-6)

    def halt(self) -> None:
        self.link.send(topics.CMD_VEL, STILL)

    def send_weights(self, version: int, arrays: Arrays) -> None:
        self.link.send(topics.WEIGHTS, Weights(version, arrays))

    def send_action(self, values: Array) -> None:
        self.link.send(topics.ACTION, Action(np.asarray(values, float)))

    def wait_for_trials(self) -> None:
        """Wait out a get-up, a pause or a fault. It never rearms the robot: a person does."""
        self._wait_for_person(lambda: self.executor.takes_trials)

    def start_trial(
        self, command: Velocity, duration_s: float, exploration: float, batch_steps: int = 10
    ) -> None:
        """The executor runs it, ends it and recovers from it, whatever becomes of this client."""
        self._trials += 1
        self._ends_s, self.outcome = self.link.now_s() + duration_s, Outcome.RUNNING
        self._rows.clear()
        self.link.send(
            topics.TRIAL, Trial(self._trials, duration_s, command, exploration, batch_steps)
        )

    @property
    def backlog(self) -> int:
        """How many steps of the trial have arrived, and have not been taken."""
        return len(self._rows)

    def next_step(self, meanwhile: Callable[[], None] = lambda: None) -> Arrays | None:
        """None once the trial is over. `outcome` then says how."""

        def news() -> bool:
            if self._rows or self.outcome is not Outcome.RUNNING:
                return True
            meanwhile()
            return False

        if not self._rows and self.outcome is Outcome.RUNNING:
            left_s = max(0.0, self._ends_s - self.link.now_s()) + LOST_TRIAL_S
            if not self.wait_until(news, left_s):
                self.outcome = Outcome.INTERRUPTED
        return self._rows.popleft() if self._rows else None

    def finish_trial(self) -> Episode:
        rows = list(iter(self.next_step, None))
        return Episode(stack(rows), self.outcome)

    def _wait_for_person(self, condition: Callable[[], bool]) -> None:
        give_up_s = self.link.now_s() + COOLING_S
        while not self.wait_until(condition, self._patience_s):
            if not self.executor.cooling or self.link.now_s() > give_up_s:
                why = self.executor.fault or self.executor.waits_for or "it is paused"
                raise FoalError(f"the robot needs a person: {why}")
