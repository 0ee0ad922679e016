"""Turns signals into how urgently to shut down."""

import signal
import time

from foal.core.part import Stop

SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
DEADLINE_S = 12.0  # a node that is still there this long after a stop is ended by force
ECHO_S = 0.2


class StopRequest:
    """The first signal asks for an orderly stop, and a second for one at once."""

    def __init__(self) -> None:
        self.level = Stop.NO
        self._first: tuple[int, float] | None = None

    def listen(self) -> None:
        for number in SIGNALS:
            signal.signal(number, lambda number, _: self.on_signal(number, time.monotonic()))
        signal.pthread_sigmask(signal.SIG_UNBLOCK, SIGNALS)

    def raise_to(self, level: Stop) -> None:
        self.level = max(self.level, level)

    def on_signal(self, number: int, now_s: float) -> None:
        if self._first is None:
            self._first = number, now_s
            self.raise_to(Stop.ORDERLY)
            return
        # make, timeout and ros2 launch pass on a signal that has reached the whole group already,
        # and a terminal that closes hangs up more than once.
        first, first_s = self._first
        if number != signal.SIGHUP and (number != first or now_s - first_s > ECHO_S):
            self.raise_to(Stop.AT_ONCE)
