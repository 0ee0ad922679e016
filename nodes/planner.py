"""The planner: answers the executor's requests with plans, at its own pace."""

from contextlib import suppress

from foal.core import topics
from foal.core.errors import FoalError
from foal.core.part import Every, Inbox, Outbox, Stop
from foal.core.values import Level, PlannerState, PlanRequest, Status, Weights
from foal.policies.mpc.planner import Mpc

REHEARSALS = 5
IDLE_S = 0.2  # without a request for this long, the robot is not stepping


class Planner:
    name = "planner"
    period_s = 0.002
    reads = (topics.PLAN_REQUEST, topics.WEIGHTS)
    writes = (topics.PLAN, topics.PLANNER_STATE, topics.DIAGNOSTICS)
    serves = ()

    def __init__(self, mpc: Mpc, weights: Weights | None) -> None:
        self.finished = False
        self._mpc, self._version, self._top_speed_m_s = mpc, 0, 0.0
        self._stand_in, self._rehearsal = mpc.problem.rehearsal()
        self._rehearsals = 0
        self._rehearse()  # this one compiles, so it is not timed
        self._timed, self._plan_s = False, 0.0
        self._bad_weights = self._bad_plan = self._reported = ""
        if weights:
            self._load(weights)
        self._asked_s = float("-inf")
        self._state_due, self._status_due = Every(0.1), Every(1.0)

    def step(self, now_s: float, inbox: Inbox) -> Outbox:
        outbox = Outbox()
        if self._timed:
            self._timed, self._plan_s = False, inbox.busy_s
            self._mpc.took(inbox.busy_s)
        if weights := inbox.latest(topics.WEIGHTS):
            self._load(weights)
        if self._rehearsals < REHEARSALS:
            self._rehearse()
            self._timed = True
        elif request := inbox.latest(topics.PLAN_REQUEST):
            self._asked_s = now_s
            if self._mpc.due(request):
                self._plan(request, outbox)
        idle = now_s - self._asked_s > IDLE_S
        self.finished = inbox.stop is Stop.AT_ONCE or (inbox.stop is Stop.ORDERLY and idle)
        self._report(now_s, outbox)
        return outbox

    def close(self) -> None:
        """It holds nothing."""

    def _rehearse(self) -> None:
        model, self._mpc.model = self._mpc.model, self._mpc.problem.model(self._stand_in)
        # The made-up robot is perfectly still, which a sound reward may divide by.
        with suppress(FoalError, FloatingPointError):
            self._mpc.plan(self._rehearsal)
        self._mpc.forget()
        self._mpc.model = model
        self._rehearsals += 1

    def _load(self, weights: Weights) -> None:
        try:
            self._mpc.model = self._mpc.problem.model(weights.arrays)
            self._top_speed_m_s = self._mpc.problem.top_speed_m_s(weights.arrays)
            self._version, self._bad_weights = weights.version, ""
        except ValueError as error:
            self._bad_weights = f"kept the previous weights: {error}"

    def _plan(self, request: PlanRequest, outbox: Outbox) -> None:
        try:
            outbox.send(topics.PLAN, self._mpc.plan(request))
            self._timed, self._bad_plan = self._mpc.model is not None, ""
        except Exception as error:  # a user's reward may raise anything; with no plan, it stands
            self._bad_plan = f"cannot plan: {type(error).__name__}: {error}"

    def _report(self, now_s: float, outbox: Outbox) -> None:
        ready, mpc = self._rehearsals >= REHEARSALS, self._mpc
        if self._state_due(now_s):
            state = PlannerState(ready, mpc.problem.needs_command, self._top_speed_m_s)
            outbox.send(topics.PLANNER_STATE, state)
        error = self._bad_plan or self._bad_weights
        if ready and (self._status_due(now_s) or bool(error) != bool(self._reported)):
            self._reported = error
            values = {
                "plan_ms": 1000 * self._plan_s,
                "latency_ms": 1000 * mpc.latency_s,
                "samples": mpc.optimiser.samples,
                "top_speed_m_s": self._top_speed_m_s,
                "weights_version": self._version,
            }
            level = Level.ERROR if error else Level.OK
            outbox.send(topics.DIAGNOSTICS, Status(self.name, level, error or "ready", values))
