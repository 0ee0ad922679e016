"""How well, and from how little robot time, a simulated quadruped learns to walk."""

import argparse
import contextlib
import io
import os
import shutil
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import controls
import harness
import numpy as np

from foal.console.options import Options, prepare
from foal.core import topics
from foal.core.errors import FoalError
from foal.core.parallel import local_map
from foal.core.run import Run
from foal.core.values import Push, Velocity
from foal.nodes.fast import learn_fast
from foal.nodes.graph import lockstep
from foal.nodes.setup import Setup
from foal.skills.walk import Walk, evaluate

ROUGH = (
    "sim.payload_kg=2",
    "sim.payload_at_m=[0.08, 0.05, 0.08]",
    "sim.sensors.imu_tilt_deg=2",
    "sim.delay_s=0.025",
    "sim.jitter_s=0.01",
    "sim.friction=0.5",
    "sim.sensors.dead_feet=[FR]",
)
FEET = ("walk.action_space=feet",)
FEET_SEEDS = 5
LATE = ("lockstep.plan_s=0.07",)  # plans take effect 80 ms after their state, rather than 20 ms
ABLATIONS = {
    "no_compensation": "walk.planner.compensate_latency=false",
    "one_step_loss": "walk.fit.unroll_steps=1",
}
KICKS, KICK_S, KICKED_AT_M_S = 40, 0.01, 0.5
KICKS_M_S = {"push": 1.0, "hard_push": 1.5}
SEARCH_TRIAL_S = 2.5


def learned(name, seed, options, settings=(), robot="go2") -> tuple[Setup, harness.Figures]:
    """Learn in lock-step, unless an earlier case has. Gives the run's setup and its summary."""
    out = options.folder / name
    common = {"robot": robot, "seed": seed, "set": settings, "mjcf": mjcf(options, robot)}
    if options.again or not (out / "done").exists():
        shutil.rmtree(out, ignore_errors=True)
        # A robot that cannot get up has stopped learning, and is scored as it is.
        with contextlib.redirect_stderr(io.StringIO()), contextlib.suppress(FoalError):
            learn_fast(prepare(Options(skill="walk", out=out, **common)))
        (out / "done").touch()
    return prepare(Options(run=(out,), **common)), Walk.summary(Run(out))


def mjcf(options, robot):
    return options.models and options.models / f"{robot}.xml"


def top_speed(setup, map=local_map, graph=lockstep):
    return evaluate.top_speed(setup, map, graph)["top_speed_m_s"]


def scored(prefix, setup, graph=lockstep):
    figures = evaluate.top_speed(setup, local_map, graph) | evaluate.tracking(
        setup, local_map, graph
    )
    return {prefix + key: value for key, value in figures.items()}


def variant(name, seed, options, settings=(), robot="go2"):
    setup, summary = learned(name, seed, options, settings, robot)
    figures = scored(f"{name}_", setup)
    figures[f"{name}_speed_m_s"] = figures.pop(f"{name}_top_speed_m_s")
    return figures | {f"{name}_falls": summary["falls"]}


def default(seed, options):
    setup, summary = learned("default", seed, options)
    return scored("", setup) | {key: summary[key] for key in ("robot_seconds", "falls")}


def a1(seed, options):
    figures = variant("a1", seed, options, robot="a1")
    go2_m_s = top_speed(learned("default", seed, options)[0])
    return figures | {"a1_speed_share": ratio(figures["a1_speed_m_s"], go2_m_s)}


def feet(seed, options):
    results = list(local_map(partial(_feet, options=options), range(seed, seed + FEET_SEEDS)))
    speeds, falls, seconds = zip(*results, strict=True)
    return {
        "feet_speed_m_s": min(speeds),
        "feet_median_speed_m_s": float(np.median(speeds)),
        "feet_falls": max(falls),
        "feet_robot_seconds": max(seconds),
    }


def _feet(seed, options):
    setup, summary = learned(f"feet-{seed}", seed, options, FEET)
    return top_speed(setup, map), summary["falls"], summary["robot_seconds"]


def push(seed, options):
    setup, _ = learned("default", seed, options)
    setup = setup.model_copy(update={"backend_config": setup.backend_config | {"push_s": KICK_S}})
    figures = {}
    for prefix, kick_m_s in KICKS_M_S.items():
        for name, graph in (
            ("falls", lockstep),
            ("falls_hand_written", controls.hand_written_slow_trot),
            ("falls_hand_written_same_prior", controls.hand_written),
        ):
            fell = local_map(partial(_kick, setup, graph, kick_m_s), range(KICKS))
            figures[f"{prefix}_{name}"] = sum(fell)
    falls = figures["push_falls"], figures["push_falls_hand_written"]
    return figures | {"push_fall_ratio": ratio(*falls)}


def _kick(setup, graph, kick_m_s, number):
    """Whether a kick from the side, at a random moment of the cycle, fells it."""
    outing, command = evaluate.Outing(setup, 200 + number, graph), Velocity(KICKED_AT_M_S)
    outing.drive(command, np.random.default_rng([setup.seed, number]).uniform(2.0, 2.5))
    mass_kg = outing.link.part("driver").backend.world.model.body_mass.sum()
    force_n = np.array([0, (-1) ** number * mass_kg * kick_m_s / KICK_S, 0])
    outing.link.send(topics.PUSH, Push(force_n, np.zeros(3), in_base=True))
    return outing.drive(command, 2.5) is None


def live(seed, options):
    """Launch to finish, as a user would start it. Compiled code is cached by then."""
    lockstep_m_s = top_speed(learned("default", seed, options)[0])
    shutil.rmtree(out := options.folder / "live", ignore_errors=True)
    command = ["learn", "walk", "--seed", str(seed), "--out", str(out)]
    command += ["--mjcf", str(model)] if (model := mjcf(options, "go2")) else []
    command += ["--namespace", f"benchmark_{os.getpid()}"]
    environment = os.environ | {"ROS_DOMAIN_ID": "87", "FOAL_STATE_DIR": str(options.folder)}
    started_s = time.monotonic()
    subprocess.run([sys.executable, "-m", "foal", *command], env=environment, stdout=sys.stderr)
    wall_s = time.monotonic() - started_s
    speed_m_s = top_speed(prepare(Options(run=(out,), seed=seed, mjcf=model)))
    summary = Walk.summary(Run(out))
    return {
        "live_speed_m_s": speed_m_s,
        "live_speed_share": ratio(speed_m_s, lockstep_m_s),
        "live_wall_seconds": wall_s,
        "live_robot_seconds": summary["robot_seconds"],
        "live_falls": summary["falls"],
    }


def no_data(seed, options):
    setup, _ = learned("default", seed, options)
    return (
        scored("prior_", setup, controls.Constant())
        | scored("untrained_", setup, controls.untrained)
        | scored("hand_written_", setup, controls.hand_written_slow_trot)
        | scored("hand_written_same_prior_", setup, controls.hand_written)
    )


def constant_gait(seed, options):
    """Random search over symmetric constant gaits, on the robot's estimate, with free resets."""
    setup, summary = learned("default", seed, options)
    rng, best, best_m_s, falls = np.random.default_rng(seed), np.zeros(6), -np.inf, 0
    for number in range(int(summary["robot_seconds"] / SEARCH_TRIAL_S)):
        action = np.clip(best + rng.normal(0, 0.4, 6) * (1, 1, 0, 0, 1, 1), -1, 1)
        action[1] = abs(action[1])
        outing = evaluate.Outing(setup, 300 + number, controls.Constant(tuple(action)))
        outing.link.listen(topics.ODOM, (estimates := []).append)
        if outing.drive(Velocity(1.0), SEARCH_TRIAL_S) is None:
            falls += 1
        elif (m_s := np.mean([e.velocity_in_base_m_s[0] for e in estimates[-50:]])) > best_m_s:
            best, best_m_s = action, m_s
    speed_m_s = evaluate.sprint(setup, 1.0, controls.Constant(tuple(best)))
    return {"constant_gait_speed_m_s": speed_m_s or 0.0, "constant_gait_falls": falls}


def ratio(ours, theirs):
    return ours / theirs if theirs else None


CASES = {
    "default": default,
    "a1": a1,
    "feet": feet,
    "push": push,
    "rough": partial(variant, "rough", settings=ROUGH),
    "late": partial(variant, "late", settings=LATE),
    "live": live,
    "no_data": no_data,
    "constant_gait": constant_gait,
} | {
    prefix + name: partial(variant, prefix + name, settings=(*space, setting))
    for prefix, space in (("", ()), ("feet_", FEET), ("late_", LATE))
    for name, setting in ABLATIONS.items()
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", type=Path, help="simulate go2.xml and a1.xml from this folder")
    harness.main(CASES, parser)
