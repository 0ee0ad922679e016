"""The one description of the graph, for `foal up`, the launch files and lock-step."""

from collections.abc import Callable
from pathlib import Path

from foal.core import plugins
from foal.core.latch import Latch
from foal.core.part import Part
from foal.nodes.driver import Driver
from foal.nodes.executor import Executor
from foal.nodes.setup import Setup
from foal.nodes.skill import skill_of
from foal.runtime.lockstep import Lockstep
from foal.runtime.robot import READS

PERIOD_S = 0.002


def part_names(setup: Setup) -> tuple[str, ...]:
    return "driver", "executor", *(plugins.load("skill", setup.skill).nodes if setup.skill else ())


def all_node_names(setup: Setup) -> tuple[str, ...]:
    return *part_names(setup), *["learner"] * bool(setup.out), *["viewer"] * setup.view


def node_names(setup: Setup) -> tuple[str, ...]:
    """The nodes that run on this computer."""
    wanted = (*setup.nodes, "viewer")
    return tuple(name for name in all_node_names(setup) if not setup.nodes or name in wanted)


def build_part(name: str, setup: Setup, folder: Path | None, latch: Latch) -> Part:
    settings = setup.settings
    if name == "driver":
        kind = plugins.load("backend", setup.backend)
        config = kind.Config.model_validate(setup.backend_config)
        backend = kind(setup.robot, config, setup.seed, folder)
        return Driver(setup.robot, backend, latch, settings.driver, settings.gamepad)
    if name == "executor":
        controller = skill_of(setup).controller() if setup.skill else None
        silence_s = settings.driver.command_timeout_s
        return Executor(
            setup.robot, controller, settings.executor, PERIOD_S, silence_s, bool(setup.out)
        )
    return skill_of(setup).part(name)


def lockstep(setup: Setup, folder: Path | None = None) -> Lockstep:
    """The same parts in one process, as the link of a `Robot`."""
    parts = [build_part(name, setup, folder, Latch()) for name in part_names(setup)]
    return Lockstep(parts, setup.settings.lockstep, READS)


def view(setup: Setup, folder: Path, should_stop: Callable[[], bool]) -> None:
    from foal.sim import settings, viewer  # only the driver and the viewer pay for MuJoCo

    config = settings.SimConfig.model_validate(setup.backend_config)
    viewer.show(setup.robot, config, folder, should_stop)
