"""Runs one part as a ROS node, on a clocked loop of its own."""

import gc
import time
from contextlib import ExitStack

from foal.core.part import Every, Inbox, Part
from foal.core.topics import DIAGNOSTICS, WARNING
from foal.core.values import Level, Status
from foal.runtime import priority
from foal.runtime.clock import Ticker
from foal.runtime.ros.port import Port
from foal.runtime.ros.services import Services
from foal.runtime.settings import RosConfig
from foal.runtime.stop import StopRequest
from foal.runtime.terminal import Log

LINGER_S = 0.05  # a reader that hears of a node's exit first discards its last messages


def host(
    part: Part, namespace: str, config: RosConfig, ticker: Ticker, stop: StopRequest, urgent: bool
) -> None:
    """Step the part until it has finished. An urgent one gets real-time priority if it can."""
    with ExitStack() as cleanup:
        try:
            log = Log()
            cleanup.callback(log.close)
            writes = list(dict.fromkeys([*part.writes, DIAGNOSTICS]))
            port = Port(part.name, namespace, config, part.reads, writes)
            cleanup.callback(port.close)
            loop = _Loop(part, port, ticker, log)
            gc.freeze()  # a collection then has next to nothing to walk through
            if urgent and config.realtime:
                loop.realtime = priority.make_realtime()
                if not loop.realtime:
                    log.write(f"{part.name}: real-time priority is not permitted; see docs/ros.md")
            while not part.finished:
                loop.tick(stop)
        finally:
            part.close()  # before all else: this is what leaves the motors safe
        time.sleep(LINGER_S)


class _Loop:
    def __init__(self, part: Part, port: Port, ticker: Ticker, log: Log) -> None:
        self.realtime = False
        self._part, self._port, self._ticker, self._log = part, port, ticker, log
        self._services = Services(port.node, part.serves)
        self._busy_s = 0.0
        self._report_due = Every(1.0)
        self._dropped = 0
        self._logged: dict[str, str] = {}

    def tick(self, stop: StopRequest) -> None:
        now_s = self._ticker.wait()
        inbox = Inbox(self._port.take(), self._services.take(), stop.level, self._busy_s)
        began_s = time.perf_counter()
        outbox = self._part.step(now_s, inbox)
        self._busy_s = time.perf_counter() - began_s
        if self._report_due(now_s):
            outbox.send(DIAGNOSTICS, self._status())
        for topic, value in outbox.messages:
            self._port.send(topic, value)
            if topic is DIAGNOSTICS:
                self._log_if_new(value)
            elif topic is WARNING and value:
                self._log.write(f"{self._part.name}: {value}", bell=True)
                self._logged[self._part.name] = value  # its status says the same
        self._services.answer(outbox.replies, now_s)

    def _status(self) -> Status:
        name, dropped = f"{self._part.name}/loop", self._port.dropped
        values = self._ticker.report() | {"realtime": self.realtime, "dropped_messages": dropped}
        if dropped == self._dropped:
            return Status(name, Level.OK, "", values)
        self._dropped = dropped
        return Status(name, Level.WARN, self._port.last_dropped, values)

    def _log_if_new(self, status: Status) -> None:
        if status.message and status.message != self._logged.get(status.name):
            self._log.write(f"{status.name}: {status.message}")
        self._logged[status.name] = status.message
