"""Getting up from random falls, simulated, through the real driver and executor in lock-step.

Only the start of a fall is placed. The robot has stood if it is still standing a second later.
"""

import argparse
from dataclasses import dataclass
from functools import cache, partial
from itertools import product
from typing import NamedTuple, get_args

import harness
import numpy as np

from foal.console.options import Options, prepare
from foal.core import topics
from foal.core.parallel import local_map
from foal.core.values import Mode
from foal.hardware.sim_bridge import SimBridge
from foal.nodes import graph
from foal.nodes.driver import Driver
from foal.nodes.setup import Setup
from foal.sim.falls import throw
from foal.sim.settings import Terrain
from foal.sim.world import World

WALLS_M = (5, 2)
LIE_S, FALLING_S, STILL_FALLING = 1.5, 0.2, 0.25  # until the request; the share of early ones
LONGEST_S = 20.0
BACK_RAD, BELLY_RAD = 2.4, 0.8


class Scene(NamedTuple):
    robot: str
    terrain: str
    walls: bool
    loose: bool  # with the emulator's joint damping


@dataclass(frozen=True)
class Result:
    scene: Scene
    lay: str  # when it was asked
    claimed: bool  # by the mode
    stood: bool  # in truth
    seconds: float
    travel_m: float
    torque_share: float  # this and the rest are peaks
    power_w: float
    roll_rad_s: float


@cache
def setup_of(scene: Scene) -> Setup:
    settings = [f"sim.terrain={scene.terrain}"]
    settings += [f"sim.walls_m={list(WALLS_M)}"] * scene.walls
    settings += ["sim.joint_damping_nm_s=0.1"] * scene.loose
    return prepare(Options(robot=scene.robot, set=tuple(settings)))


def stands(world: World, setup: Setup) -> bool:
    """Upright, at height, at rest, and with its weight on its feet."""
    size, weight_n = setup.robot.geometry, 9.81 * world.model.body_subtreemass[world.trunk]
    return bool(
        world.rotation[2, 2] > 0.9
        and world.height_m > 0.45 * (size.thigh_m + size.calf_m)
        and np.linalg.norm(world.velocity_m_s) < 0.2
        and world.data.sensordata[3:].sum() > 0.8 * weight_n
    )


def fall(service: str, seed: int, numbered: tuple[int, Scene]) -> Result:
    number, scene = numbered
    rng = np.random.default_rng([seed, number])
    setup = setup_of(scene).model_copy(update={"seed": int(rng.integers(2**32))})
    link, modes = graph.lockstep(setup), [Mode.DAMPED]
    link.listen(topics.MODE, modes.append)
    driver = link.part("driver")
    assert isinstance(driver, Driver)
    assert isinstance(driver.backend, SimBridge)
    world, limit_nm = driver.backend.world, setup.robot.per_joint("torque_nm")
    link.run(0.2)
    throw(world, WALLS_M if scene.walls else None, rng)
    link.run(FALLING_S if rng.random() < STILL_FALLING else LIE_S)

    tilt_rad, from_m = np.arccos(world.rotation[2, 2]), world.position_m.copy()
    asked_s, peaks, dofs = link.now_s(), np.zeros(3), world.addresses[:, 1]
    accepted = link.ask(service).accepted
    while accepted and link.now_s() - asked_s < LONGEST_S:
        link.run(0.01)
        torque_nm = world.torque_nm[dofs]
        power_w = np.maximum(torque_nm * world.qvel[dofs], 0).sum()
        position, velocity, kp, kd = driver.backend.machine.motors
        error_rad = position - world.qpos[world.addresses[:, 0]]
        asked_nm = kp * error_rad + kd * (velocity - world.qvel[dofs])  # the motors clip this
        now = np.abs(asked_nm / limit_nm).max(), power_w, abs(world.gyro_rad_s[0])
        peaks = np.maximum(peaks, now)
        if modes[-1] not in (Mode.GETTING_UP, Mode.RISING):
            break
    seconds, claimed = link.now_s() - asked_s, modes[-1] is Mode.STANDING
    link.run(1.0 * claimed)
    stood = claimed and modes[-1] is Mode.STANDING and stands(world, setup)
    lay = "back" if tilt_rad > BACK_RAD else "side" if tilt_rad > BELLY_RAD else "belly"
    travel_m = float(np.linalg.norm((world.position_m - from_m)[:2]))
    return Result(scene, lay, claimed, stood, seconds, travel_m, *peaks)


def falls(count: int, seed: int, robots: tuple[str, ...], service: str = "get_up") -> list[Result]:
    both = False, True
    scenes = [Scene(*kind) for kind in product(robots, get_args(Terrain), both, both)]
    numbered = [(number, scenes[number % len(scenes)]) for number in range(count)]
    return list(local_map(partial(fall, service, seed), numbered))


def success(results: list[Result]) -> float:
    return float(np.mean([result.stood for result in results]))


def seconds(results: list[Result], lay: str = "back") -> float:
    """The median, in which a failure counts as the longest wait."""
    return float(np.median([x.seconds if x.stood else LONGEST_S for x in results if x.lay == lay]))


def get_up(seed: int, options: argparse.Namespace) -> harness.Figures:
    results = falls(options.falls, seed, ("go2", "a1"))
    figures = {"success": success(results), "seconds": seconds(results), "falls": len(results)}
    figures["false_claims"] = sum(result.claimed and not result.stood for result in results)
    groups: dict[str, list[Result]] = {}
    for result in results:
        robot, terrain, walls, loose = result.scene
        for name in (robot, terrain, result.lay, "walls" if walls else "open", *["loose"] * loose):
            groups.setdefault(name, []).append(result)
    figures |= {f"success_{name}": success(group) for name, group in sorted(groups.items())}
    figures |= {f"seconds_{lay}": seconds(results, lay) for lay in ("side", "belly")}
    figures["seconds_open"] = seconds(groups["open"])
    figures["seconds_longest"] = max(result.seconds for result in results)
    for key in ("travel_m", "torque_share", "power_w", "roll_rad_s"):
        middle, high = np.percentile([getattr(result, key) for result in groups["back"]], [50, 95])
        figures |= {f"back_{key}": middle, f"back_{key}_p95": high}
    return figures


def go1(seed: int, options: argparse.Namespace) -> harness.Figures:
    """A robot that the script was not tuned on."""
    results = falls(options.falls // 5, seed, ("go1",))
    return {"success_go1": success(results), "seconds_go1": seconds(results)}


def control(seed: int, options: argparse.Namespace) -> harness.Figures:
    """The first of the same falls, answered with `stand`."""
    return {"success_stand": success(falls(options.falls // 5, seed, ("go2", "a1"), "stand"))}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--falls", type=int, default=1000, choices=(200, 1000, 5000))
    harness.main({"get_up": get_up, "go1": go1, "control": control}, parser)
