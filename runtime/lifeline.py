"""A node's end of the supervisor's pipe: when to stop, and how to leave."""

import os
import signal
import sys
import threading
import time
from typing import NoReturn

from foal.core.part import Stop
from foal.runtime.scratch import Scratch
from foal.runtime.stop import DEADLINE_S, StopRequest
from foal.runtime.supervisor import Exit


class Lifeline:
    def __init__(self, scratch: Scratch, leaves_last: bool) -> None:
        self.stop = StopRequest()
        self._scratch = scratch
        self._leaves_last = leaves_last
        self._launch_ends = threading.Event()
        self._at_work = False
        self._leaving = threading.Lock()
        self.stop.listen()
        signal.signal(signal.SIGTTOU, signal.SIG_IGN)  # a node is in the terminal's background
        for watch in (self._watch_pipe, self._watch_deadline):
            threading.Thread(target=watch, daemon=True).start()

    def begin_work(self) -> None:
        """Until now, a stop ends the process on the spot: loading may take many seconds."""
        with self._leaving:
            self._at_work = True

    def leave(self, code: int) -> NoReturn:
        with self._leaving:
            if self._leaves_last and self._launch_ends.is_set():
                self._scratch.remove_once_deserted(DEADLINE_S)
            # Not sys.exit: this may be any thread, and another may be stuck.
            os._exit(code)

    def _watch_pipe(self) -> None:
        while True:
            told = os.read(sys.stdin.fileno(), 1)
            self._launch_ends.set()
            self.stop.raise_to(Stop(told[0]) if told else Stop.ORDERLY)
            if not told:
                return

    def _watch_deadline(self) -> None:
        self._launch_ends.wait()
        if self._at_work:
            time.sleep(DEADLINE_S)
        self.leave(Exit.STOPPED)
