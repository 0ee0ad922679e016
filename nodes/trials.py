"""Runs the learner's trials in the executor, which ends each one by itself."""

import numpy as np

from foal.core import topics
from foal.core.part import Outbox
from foal.core.protocols import LearnedController
from foal.core.values import Arrays, Outcome, Steps, Trial, Velocity, stack
from foal.nodes.consent import Consent

LONGEST_S = 60.0
STOPPING_S = 0.8  # or else each trial would hand its momentum on, and together they would walk out


class Trials:
    def __init__(
        self, controller: LearnedController | None, learning: bool, consent: Consent
    ) -> None:
        self._controller, self.learning = controller, learning
        self._pen, self._speed_m_s = consent.pen, consent.speed_m_s
        self.current: Trial | None = None
        self.paused = False
        self.to_blame = False  # the robot's motion is that of a trial, or what is left of one
        self.stopping = False  # after a trial that ended at the boundary
        self._ends_s = self._stopped_s = 0.0
        self._rows: list[Arrays] = []

    @property
    def pausable(self) -> bool:
        """A learner on another computer is known only by its trials."""
        return self.learning or self.to_blame or self.paused

    @property
    def command(self) -> Velocity | None:
        return self.current.command.within(self._speed_m_s) if self.current else None

    def begin(self, trial: Trial, allowed: bool, now_s: float, outbox: Outbox) -> None:
        sane = np.isfinite(trial.command).all() and 0 <= trial.exploration <= 1
        if self._controller and allowed and sane and 0 < trial.duration_s <= LONGEST_S:
            self.end(Outcome.INTERRUPTED, outbox)
            self.current, self._ends_s = trial, now_s + trial.duration_s
            self._controller.exploration, self.to_blame = trial.exploration, True
            if self._pen:
                self._pen.begin(trial.command)
        else:
            outbox.send(topics.STEPS, Steps(trial.number, Outcome.INTERRUPTED, {}))

    def step(self, now_s: float, outbox: Outbox) -> None:
        if self.current and self._controller:
            self._rows += self._controller.take_steps()
            if self._pen and self._pen.overstepped:
                self.end(Outcome.BOUNDARY, outbox)
                self._stopped_s = now_s + STOPPING_S
            elif now_s >= self._ends_s:
                self.end(Outcome.COMPLETED, outbox)
            elif len(self._rows) >= max(1, self.current.batch_steps):
                self._send(self.current, Outcome.RUNNING, outbox)
        self.stopping = now_s < self._stopped_s

    def end(self, outcome: Outcome, outbox: Outbox) -> None:
        if self.current and self._controller:
            self._rows += self._controller.take_steps()
            self._send(self.current, outcome, outbox)
            self.current = self._controller.exploration = None

    def _send(self, trial: Trial, outcome: Outcome, outbox: Outbox) -> None:
        rows, self._rows = self._rows, []
        outbox.send(topics.STEPS, Steps(trial.number, outcome, stack(rows)))
