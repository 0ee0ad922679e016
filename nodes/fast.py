"""Learning in lock-step: the same nodes, in one process and without ROS."""

import multiprocessing
import os
import signal
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from foal.core import topics
from foal.core.errors import FoalError, Stopped
from foal.core.part import Stop
from foal.nodes import graph
from foal.nodes.learner import learn
from foal.nodes.setup import Setup

PATIENCE_S = 60.0  # long enough for a get-up; there is no person to wait for


def learn_fast(setup: Setup) -> bool:
    """False if a signal cut it short. The run is saved either way."""
    if setup.backend != "sim" or setup.nodes:
        raise FoalError("--fast runs every node in one process, on --backend sim")
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory())) if setup.view else None
        link = graph.lockstep(setup, folder)
        link.listen(topics.WARNING, _warn)
        if folder:
            context = multiprocessing.get_context("spawn")
            viewer = context.Process(target=_view, args=(setup, folder, os.getpid()))
            viewer.start()
            stack.callback(viewer.kill)
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            previous = signal.signal(number, lambda *_: setattr(link, "stop", Stop.ORDERLY))
            stack.callback(signal.signal, number, previous)
        warning_s = setup.settings.consent.warning_s
        try:
            learn(setup, link, restarted=False, patience_s=PATIENCE_S + warning_s)
        except Stopped:
            return False
    return True


def _warn(warning: str) -> None:
    """With no bell, since the robot is simulated and its seconds are over at once."""
    if warning:
        print(f"executor: {warning}", file=sys.stderr)


def _view(setup: Setup, folder: Path, parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    graph.view(setup, folder, lambda: os.getppid() != parent)
