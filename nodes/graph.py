"""The one description of the graph, for `foal up`, the launch files and lock-step."""

import os
import socket
from collections.abc import Callable
from pathlib import Path

from foal.core import plugins
from foal.core.latch import Latch
from foal.core.part import Part
from foal.core.protocols import LearnedController
from foal.core.pulse import Pulse
from foal.nodes.anchor import AnchorStore
from foal.nodes.consent import Consent
from foal.nodes.driver import Driver
from foal.nodes.executor import Executor
from foal.nodes.repertoire import Repertoire
from foal.nodes.setup import Setup
from foal.nodes.skill import skill_of
from foal.nodes.slots import SlottedPart, slot_name
from foal.nodes.teleop import Teleop
from foal.runtime.lockstep import Lockstep
from foal.runtime.robot import READS

PERIOD_S = 0.002


def part_names(setup: Setup) -> tuple[str, ...]:
    """The nodes that run in lock-step too."""
    if setup.checking:
        return "driver", "checker"
    return "driver", "executor", *_skill_nodes(setup), "teleop"


def all_node_names(setup: Setup) -> tuple[str, ...]:
    others = {
        "watchdog": setup.place,
        "gamepad": setup.settings.gamepad.sdl,
        "learner": setup.out,
        "viewer": setup.view,
    }
    return *part_names(setup), *(name for name, wanted in others.items() if wanted)


def node_names(setup: Setup) -> tuple[str, ...]:
    """The nodes that run on this computer. No driver is without its watchdog."""
    wanted = {*(setup.nodes or all_node_names(setup)), "viewer"} - {"watchdog"}
    wanted |= {"watchdog"} if "driver" in wanted else set()
    wanted |= {"teleop", "gamepad"} if "executor" in wanted else set()
    return tuple(name for name in all_node_names(setup) if name in wanted)


def build_part(
    name: str, setup: Setup, folder: Path | None, latch: Latch, restarted: bool = False
) -> Part:
    settings = setup.settings
    if name == "driver":
        return _driver(setup, folder, latch)
    if name == "executor":
        timing = PERIOD_S, settings.driver.command_timeout_s
        consent = _consent(setup, folder, restarted)
        return Executor(
            setup.robot, _controller(setup), settings.executor, *timing, bool(setup.out), consent
        )
    if name == "teleop":
        return Teleop(settings.gamepad)
    if name == "gamepad":
        from foal.nodes.gamepad import Gamepad  # loads SDL

        return Gamepad()
    if name == "checker":
        from foal.nodes.checker import Checker

        return Checker(setup.robot, PERIOD_S)
    node, run = _skill_nodes(setup)[name]
    part = skill_of(run).part(node)
    return SlottedPart(part, run.slot) if run.slot else part


def pulse(folder: Path | None) -> Pulse:
    return Pulse(folder and folder / "pulse")


def lockstep(setup: Setup, folder: Path | None = None) -> Lockstep:
    """The same parts in one process, as the link of a `Robot`."""
    parts = [build_part(name, setup, folder, Latch()) for name in part_names(setup)]
    return Lockstep(parts, setup.settings.lockstep, READS)


def view(setup: Setup, folder: Path, should_stop: Callable[[], bool]) -> None:
    from foal.sim import settings, viewer  # only the driver and the viewer pay for MuJoCo

    config = settings.SimConfig.model_validate(setup.backend_config)
    viewer.show(setup.robot, config, folder, should_stop)


def _skill_nodes(setup: Setup) -> dict[str, tuple[str, Setup]]:
    """By its name in the graph: what the skill calls the node, and the run that it serves."""
    return {
        slot_name(node, run.slot): (node, run)
        for run in setup.runs
        for node in plugins.load("skill", run.skill or "").nodes
    }


def _driver(setup: Setup, folder: Path | None, latch: Latch) -> Driver:
    kind, settings = plugins.load("backend", setup.backend), setup.settings
    config = kind.Config.model_validate(setup.backend_config)
    return Driver(
        setup.robot,
        kind(setup.robot, config, setup.seed, folder),
        latch,
        settings.driver,
        settings.gamepad,
        {name: gains for run in setup.runs for name, gains in run.gain_sets.items()},
        pulse(folder if setup.place else None),
        f"the {setup.backend} driver on {socket.gethostname()} (process {os.getpid()})",
    )


def _consent(setup: Setup, folder: Path | None, restarted: bool) -> Consent:
    """A real robot's pen is kept with its run. A simulated one's lasts as long as its world."""
    config, real = setup.settings.consent, bool(setup.place)
    folder = setup.out if real and setup.out else folder
    store = AnchorStore(folder / ".pen" if folder and config.position == "pose" else None)
    return Consent(config, real, setup.unattended, restarted, store)


def _controller(setup: Setup) -> LearnedController | None:
    controllers = {run.run_name: skill_of(run).controller() for run in setup.runs}
    return Repertoire(controllers) if setup.more_runs else next(iter(controllers.values()), None)
