"""Starts the nodes of a launch, restarts those that die, and ends them.

Each node's standard input is a pipe from the supervisor, on which a byte says how urgently to stop.
The pipe closes if the supervisor dies, which a node takes as a request for an orderly stop.
"""

import contextlib
import os
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

from foal.core.errors import FoalError
from foal.core.part import Stop
from foal.runtime.stop import DEADLINE_S, SIGNALS, StopRequest

PARENT_VARIABLE = "FOAL_PARENT_PID"  # set by a launcher whose death is to end the launch
MAX_CRASHES = 3
HEALTHY_AFTER_S = 30.0
POLL_S = 0.02


class Exit(IntEnum):
    """A node's exit code. Any other is a crash."""

    FINISHED = 0  # its work is done, and so is the launch
    REFUSED = 2  # it has said why it cannot go on, and a restart would not help
    STOPPED = 3


@dataclass(frozen=True)
class Node:
    name: str
    command: Sequence[str]
    holds: Sequence[int] = ()  # file descriptors that it keeps open
    optional: bool = False  # its exit changes nothing


class _Process:
    def __init__(self, node: Node) -> None:
        self.node = node
        self._crashes = 0
        self._start()

    def _start(self) -> None:
        listens, self._tells = os.pipe()
        # The node starts with signals blocked, and unblocks them once it can handle them.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, SIGNALS)
        try:
            # In a group of its own, where Ctrl-Z or a kill of the launcher's group cannot leave
            # the motors on their last command.
            self.popen = subprocess.Popen(
                self.node.command, stdin=listens, pass_fds=self.node.holds, preexec_fn=os.setpgrp
            )
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
            os.close(listens)
        self._started_s = time.monotonic()

    def restart(self) -> None:
        code, name = self.popen.returncode, self.node.name
        how = f"exit code {code}" if code >= 0 else signal.strsignal(-code)
        if time.monotonic() - self._started_s > HEALTHY_AFTER_S:
            self._crashes = 0
        self._crashes += code not in (Exit.STOPPED, -signal.SIGKILL)
        if self._crashes >= MAX_CRASHES:
            raise FoalError(f"the {name} crashed {MAX_CRASHES} times in a row ({how}): giving up")
        print(f"foal: the {name} ended ({how}): restarting it", file=sys.stderr)
        os.close(self._tells)
        self._start()

    def tell(self, stop: Stop) -> None:
        with contextlib.suppress(BrokenPipeError):
            os.write(self._tells, bytes([stop]))

    def end(self) -> None:
        if self.popen.poll() is None:
            print(f"foal: the {self.node.name} has not stopped: killing it", file=sys.stderr)
            self.popen.kill()
        self.popen.wait()
        os.close(self._tells)


class Supervisor:
    """Give it the driver first: what has to be ended by force is ended in reverse order."""

    def __init__(self, stop: StopRequest) -> None:
        self._stop = stop
        self._processes: list[_Process] = []

    def run(self, nodes: Sequence[Node]) -> int:
        """Keep the nodes running until the launch is over, and return its exit code."""
        parent = os.environ.pop(PARENT_VARIABLE, None)
        for node in nodes:
            self._processes.append(_Process(node))
        needed = [each for each in self._processes if not each.node.optional]
        while self._stop.level is Stop.NO and parent in (None, str(os.getppid())):
            for process in needed:
                code = process.popen.poll()
                if code in (Exit.FINISHED, Exit.REFUSED):
                    return code
                if code is not None:
                    process.restart()
            if not needed and not self._any_running():
                break
            time.sleep(POLL_S)
        return 0

    def shut_down(self) -> None:
        self._stop.raise_to(Stop.ORDERLY)
        told = Stop.NO
        give_up_s = time.monotonic() + DEADLINE_S
        while self._any_running() and time.monotonic() < give_up_s:
            if (level := self._stop.level) > told:
                told = level
                for process in self._processes:
                    process.tell(level)
            time.sleep(POLL_S)
        for process in reversed(self._processes):
            process.end()

    def _any_running(self) -> bool:
        return None in [process.popen.poll() for process in self._processes]
