"""`foal emulate`: a simulated robot behind the real one's wire protocol."""

import gc
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from foal.console.arguments import ConfigFile, Mjcf, Namespace, Robot, Seed, Set, View, option
from foal.core.errors import FoalError

if TYPE_CHECKING:
    from foal.core.description import Description
    from foal.core.values import Pose
    from foal.hardware.unitree.settings import UnitreeConfig
    from foal.runtime.settings import RosConfig
    from foal.sim.settings import SimConfig

PRESS_S = 0.3
PATIENCE_S = 3.0
SLOWEST_HZ, REAL_HZ = 100, 500


def emulate(
    device: Annotated[str, typer.Argument(help="What to emulate: go2.", show_default=False)],
    robot: Robot = None,
    mjcf: Mjcf = None,
    config: ConfigFile = None,
    set: Set = None,
    seed: Seed = None,
    view: View = False,
    pose: Annotated[bool, option("Publish pose, as motion capture would.", None, "--pose")] = False,
    namespace: Namespace = "",
    rate: Annotated[int, option("States a second, if 500 take too much CPU.", "HZ")] = REAL_HZ,
    afflict: Annotated[
        bool, option("Give sim.trouble to the emulator that already runs.", None, "--afflict")
    ] = False,
    press: Annotated[str, option("Press these on that emulator's remote.", "L2+B")] = "",
) -> None:
    """Simulate a robot behind its real topics, on loopback."""
    from foal.console.options import Options, settings_of
    from foal.core.config import Layer, read_layer, setting_layer, unknown, validate
    from foal.core.description import load_description
    from foal.hardware.unitree.settings import LOOPBACK, UnitreeConfig
    from foal.sim.settings import SimConfig

    if device.lower() != "go2":
        raise FoalError(unknown("device", device, ["go2"]))
    if not 0 <= (seed or 0) < 2**32:
        raise FoalError(f"--seed {seed}: expected a number from 0 to {2**32 - 1}")
    if not SLOWEST_HZ <= rate <= REAL_HZ:
        raise FoalError(f"--rate {rate}: expected a number from {SLOWEST_HZ} to {REAL_HZ}")
    if namespace and not pose:
        raise FoalError("--namespace says where to publish pose, so it needs --pose")
    ros = settings_of(Options(config=config, set=tuple(set or ()))).ros
    layers = [Layer("the default", {"unitree": {"interface": LOOPBACK}})]
    layers += [read_layer(config)] if config else []
    layers += map(setting_layer, set or ())
    layers += [Layer("--mjcf", {"sim": {"mjcf": mjcf.resolve()}})] if mjcf else []
    unitree, sim = validate(UnitreeConfig, layers, "unitree"), validate(SimConfig, layers, "sim")
    description = load_description(robot or "go2")
    if afflict or press:
        _operate(description, unitree, sim if afflict else None, press)
        return
    with ExitStack() as cleanup:
        # Only when asked: a real robot that learns in this namespace would believe it.
        publish = _motion_capture(namespace, ros, cleanup) if pose else None
        _run(description, unitree, sim, seed or 0, view, rate, publish)


def _motion_capture(
    namespace: str, ros: "RosConfig", cleanup: ExitStack
) -> "Callable[[Pose], None]":
    from foal.core.topics import POSE
    from foal.runtime.ros import discovery
    from foal.runtime.ros.port import Port

    discovery.use_own_transport(ros, Path(cleanup.enter_context(tempfile.TemporaryDirectory())))
    port = cleanup.enter_context(closing(Port("motion_capture", namespace, ros, (), [POSE])))
    return partial(port.send, POSE)


def _operate(
    robot: "Description", unitree: "UnitreeConfig", sim: "SimConfig | None", press: str
) -> None:
    from foal.hardware.unitree.operator import Operator

    with closing(Operator(robot, unitree.dds_domain, PATIENCE_S, record=False)) as operator:
        if sim:
            operator.afflict(sim.trouble.model_dump(mode="json"))
        if press:
            operator.remote(*press.replace("+", " ").split())
            time.sleep(PRESS_S)
            operator.remote()


def _run(
    robot: "Description",
    unitree: "UnitreeConfig",
    sim: "SimConfig",
    seed: int,
    view: bool,
    rate_hz: int,
    publish: "Callable[[Pose], None] | None",
) -> None:
    from multiprocessing import get_context

    from foal.hardware.unitree.emulator import Emulator
    from foal.runtime import priority
    from foal.runtime.clock import Ticker
    from foal.runtime.stop import StopRequest
    from foal.sim import viewer

    with ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory())) if view else None
        emulator = cleanup.enter_context(closing(Emulator(robot, unitree, sim, seed, folder)))
        if folder:  # `bool` never says stop: the viewer ends with this process
            work = robot, sim, folder, bool
            get_context("spawn").Process(target=viewer.show, args=work, daemon=True).start()
        (stop := StopRequest()).listen()
        # Late in the period, so that each state is fresh when a driver on this computer looks.
        ticker = Ticker(1 / rate_hz, 0.7, 0)
        gc.freeze()
        realtime = "" if priority.make_realtime() else ", without real-time priority"
        print(f"emulating a Go2 in {unitree.where}{realtime}", flush=True)
        while not stop.level:
            emulator.step(ticker.wait())
            if publish and (pose := emulator.pose()):
                publish(pose)
