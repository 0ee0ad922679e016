"""The live runner: each node of the graph in a process of its own, talking over ROS 2."""

import os
import sys
import threading
import time
from contextlib import ExitStack, closing
from pathlib import Path

from foal.core.errors import FoalError
from foal.core.latch import Latch
from foal.core.part import Stop
from foal.nodes import graph
from foal.nodes.setup import Setup
from foal.runtime import priority
from foal.runtime.address import Address
from foal.runtime.claim import claim
from foal.runtime.clock import Ticker
from foal.runtime.lifeline import Lifeline
from foal.runtime.ros import discovery
from foal.runtime.ros.host import host
from foal.runtime.ros.link import RosLink
from foal.runtime.scratch import Scratch
from foal.runtime.stop import StopRequest
from foal.runtime.supervisor import Node, Supervisor
from foal.runtime.terminal import outlive_terminal

# When each part runs within a period: just after the one whose messages it waits for.
PHASES = {"driver": 0.0, "executor": 0.5, "planner": 0.9}
URGENT = ("driver", "executor")


def up(setup: Setup) -> int:
    """Run the graph until a signal, or until its learner has finished. Gives the exit code."""
    address = Address.of(setup.namespace)
    names = sorted(graph.node_names(setup), key=lambda name: name != "driver")
    with ExitStack() as cleanup:
        claims = {name: cleanup.enter_context(claim(address, name)) for name in names}
        stop = StopRequest()
        stop.listen()
        outlive_terminal()
        scratch = Scratch.create(setup.model_dump_json())
        cleanup.callback(scratch.remove_once_deserted, wait_s=1.0)
        supervisor = Supervisor(stop)
        cleanup.callback(supervisor.shut_down)
        cleanup.callback(scratch.leave)  # the driver waits for all who hold the folder
        nodes = []
        for name in names:
            command = [sys.executable, "-m", "foal.console.node", name, str(scratch.path)]
            if name == names[0]:
                command.append("--leaves-last")
            nodes.append(Node(name, command, [claims[name].fileno()], optional=name == "viewer"))
        return supervisor.run(nodes)


def run_part(name: str, setup: Setup, scratch: Scratch, lifeline: Lifeline) -> None:
    latch = _stored_latch(Address.of(setup.namespace)) if name == "driver" else Latch()
    part = graph.build_part(name, setup, scratch.path, latch)
    lifeline.begin_work()
    discovery.use_own_transport(setup.settings.ros, scratch.path)
    ticker = Ticker(part.period_s, PHASES.get(name, 0.0), scratch.boot_time_ns)
    host(part, setup.namespace, setup.settings.ros, ticker, lifeline.stop, name in URGENT)


def run_learner(setup: Setup, scratch: Scratch, lifeline: Lifeline) -> None:
    # Imported here, because no other node may load torch.
    from foal.nodes.learner import learn
    from foal.runtime.robot import READS, WRITES

    lifeline.begin_work()
    discovery.use_own_transport(setup.settings.ros, scratch.path)
    link = RosLink(setup.namespace, setup.settings.ros, READS, WRITES, "learner", lifeline.stop)
    priority.make_idle()  # after the link, whose threads must keep up with the executor
    with closing(link):
        learn(setup, link, restarted=scratch.note_start("learner"))


def run_viewer(setup: Setup, scratch: Scratch, lifeline: Lifeline) -> None:
    graph.view(setup, scratch.path, lambda: lifeline.stop.level is not Stop.NO)


def _stored_latch(address: Address) -> Latch:
    path = address.state_folder / "latch"
    try:
        latch = Latch(path)
    except OSError as error:
        raise FoalError(
            f"{path}: cannot keep the e-stop there: {error.strerror}."
            " Set FOAL_STATE_DIR to a folder that can be written."
        ) from None
    threading.Thread(target=_keep_on_disk, args=(latch, path), daemon=True).start()
    return latch


def _keep_on_disk(latch: Latch, path: Path) -> None:
    """So that an e-stop also outlives a power cut."""
    stored = latch.mode
    with path.open("rb") as file:
        while True:
            time.sleep(0.1)
            if latch.mode is not stored:
                stored = latch.mode
                os.fsync(file)  # mmap.flush would hold the GIL, and so the loop, while it waits
