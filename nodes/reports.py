"""What the executor says about itself: each change at once, and all of it now and then."""

from foal.core import topics
from foal.core.part import Every, Outbox
from foal.core.values import ExecutorState, Level, Mode, Status
from foal.nodes.commands import Stream
from foal.nodes.driver import EXECUTOR
from foal.nodes.trials import Trials
from foal.nodes.unattended import Unattended


class Reports:
    writes = (topics.EXECUTOR_STATE, topics.WARNING, topics.DIAGNOSTICS)

    def __init__(self, trials: Trials, cmd_vel: Stream, alone: Unattended | None) -> None:
        self._trials, self._cmd_vel, self._alone = trials, cmd_vel, alone
        self._gist: tuple[object, ...] = ()
        self._warning: str | None = None
        self._state_due, self._status_due = Every(0.1), Every(1.0)

    def send(self, state: ExecutorState, now_s: float, outbox: Outbox) -> None:
        if (warning := self._alone.warning if self._alone else "") != self._warning:
            outbox.send(topics.WARNING, warning)
            self._warning = warning
        between_trials = state.place and not self._trials.current  # the scheduler wants it fresh
        gist = (
            *(state.mode, state.ready, state.takes_trials, state.fault, state.consent),
            *(self._trials.learning and state.waits_for, between_trials),
        )
        changed, self._gist = gist != self._gist, gist
        if self._state_due(now_s) or changed:
            outbox.send(topics.EXECUTOR_STATE, state)
        if self._status_due(now_s) or changed:
            trouble = state.fault or self._hint(state)
            calm = "paused" if self._trials.paused else "ready" if state.ready else "waiting"
            level, values = Level.WARN if trouble else Level.OK, {"moving_s": state.moving_s}
            outbox.send(topics.DIAGNOSTICS, Status(EXECUTOR, level, trouble or calm, values))

    def _hint(self, state: ExecutorState) -> str:
        walking = state.mode is Mode.WALKING
        if not self._cmd_vel.asking:
            return state.waits_for if self._alone or (self._trials.learning and walking) else ""
        if not walking:
            return "ignoring cmd_vel until stand and walk are called"
        return "ignoring cmd_vel until it passes through zero" if self._cmd_vel.blocked else ""
