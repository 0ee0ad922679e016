"""How soon, and with how little help, a simulated quadruped learns to walk by SAC in a pen."""

import contextlib
import io
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import harness
import pen
import sac
import safetensors.numpy

from foal.console.options import Options, prepare
from foal.core import topics
from foal.core.errors import FoalError
from foal.core.parallel import local_map
from foal.core.part import Every
from foal.core.run import Run, weights_path
from foal.nodes.graph import lockstep
from foal.nodes.learner import learn
from foal.policies.sac.agent import Sac
from foal.skills.safe_walk import SafeWalk, evaluate
from foal.skills.safe_walk.task import TASKS

AREA_M = 5.0, 2.0
CHECK_S, PATIENCE_S = 15.0, 15.0
GROUNDS = "flat", "mattress", "doormat", "slope", "slippery"
SOFT_GROUND_M_S = 0.3
LOW_DAMPING = "sim.joint_damping_nm_s=0.1"  # the emulator's
JOINTS, JOINT_SEEDS = "safe-walk.action_space=joints", 2


@dataclass(frozen=True)
class Plan:
    """One lesson. Unless it is told otherwise, it is `foal learn safe-walk --unattended`."""

    seed: int
    settings: tuple[str, ...] = ()
    robot: str = "go2"
    unattended: bool = True

    def folder(self, options) -> Path:
        words = self.robot, str(self.seed), *(x.rpartition(".")[2] for x in self.settings)
        return options.folder / "-".join(words)

    def deployed(self, options, weights: Path | None = None):
        run = self.folder(options) / "run"
        setup = prepare(Options(run=(run,), seed=self.seed, set=self.settings))
        return setup.model_copy(update={"weights": weights or setup.weights})


class LeftThePen(FoalError):
    pass


def taught(plan: Plan, options) -> harness.Figures:
    """Whenever the robot leaves the pen or asks for help, a person lays it in the middle again."""
    folder = plan.folder(options)
    if (done := folder / "figures.json").exists() and not options.again:
        return json.loads(done.read_text())
    shutil.rmtree(folder, ignore_errors=True)
    figures = {"clock_s": 0.0, "resets": 0, "body_exits": 0, "nearest_m": min(AREA_M)}
    while not _sitting(plan, folder, figures):
        figures["resets"] += 1
    run = Run(folder / "run")
    figures |= SafeWalk.summary(run) | {"escorts": sum(x.get("escorts", 0) for x in run.metrics())}
    done.write_text(json.dumps(figures))
    return figures


def _sitting(plan: Plan, folder: Path, figures: harness.Figures) -> bool:
    """Keeps the weights every so often, under the robot's clock. False if it needs a person."""
    seed = plan.seed + 1000 * figures["resets"]
    given = {"seed": seed, "set": plan.settings, "unattended": plan.unattended}
    setup = prepare(Options(plan.robot, skill="safe-walk", out=folder / "run", **given))
    link, best, due = lockstep(setup), weights_path(setup.out, "best"), Every(CHECK_S)
    referee = pen.Referee(link, AREA_M)

    def watch(_):
        if due(link.now_s()) and best.exists():
            shutil.copy(best, folder / f"{figures['clock_s'] + link.now_s():09.2f}.safetensors")
        if referee.outside:
            raise LeftThePen

    link.listen(topics.GROUND_TRUTH, watch)
    finished = False
    with contextlib.redirect_stderr(io.StringIO()), contextlib.suppress(FoalError):
        learn(setup, link, restarted=False, patience_s=PATIENCE_S)
        finished = True
    seen = referee.figures()
    figures["clock_s"] += link.now_s()
    figures["body_exits"] += seen["body_exits"]
    figures["nearest_m"] = min(figures["nearest_m"], seen["nearest_m"])
    return finished


def minutes_to_learn(plan: Plan, options, learned_m_s=evaluate.LEARNED_M_S) -> float | None:
    """On the robot's clock from launch: warnings, get-ups and waiting all count."""
    taught(plan, options)
    for path in sorted(plan.folder(options).glob("*.safetensors")):
        setup = plan.deployed(options, path)
        if all(evaluate.passes(task, evaluate.pace(setup, task), learned_m_s) for task in TASKS):
            return float(path.stem) / 60
    return None


def scored(plan: Plan, options) -> harness.Figures:
    return taught(plan, options) | evaluate.directions(plan.deployed(options), map)


def named(prefix, figures):
    return {f"{prefix}_{key}": value for key, value in figures.items()}


def flat(seed, options):
    minutes = minutes_to_learn(plan := Plan(seed, ("sim.terrain=flat",)), options)
    skill = SafeWalk(plan.deployed(options))
    task, untrained = skill.task(), options.folder / "untrained.safetensors"
    agent = Sac(task.observations, task.actions, skill.config.sac, seed)
    safetensors.numpy.save_file(agent.actor_arrays(), untrained)
    return {
        "robot_minutes": minutes,
        "updates_per_robot_second": skill.config.sac.updates_per_step / skill.config.acting.step_s,
        **skill.evaluate(Run(plan.folder(options) / "run"), local_map),
        **named("untrained", evaluate.directions(plan.deployed(options, untrained), local_map)),
    }


def grounds(seed, options):
    plans = {ground: Plan(seed, (f"sim.terrain={ground}",)) for ground in GROUNDS[1:]}
    find = partial(minutes_to_learn, options=options, learned_m_s=SOFT_GROUND_M_S)
    return named("robot_minutes", dict(zip(plans, local_map(find, plans.values()), strict=True)))


def resets(seed, options):
    """An hour, as 20 lessons from nothing, since it is young policies that stray and fall."""
    plans = [
        plan
        for ground in GROUNDS
        for first in [Plan(seed, (f"sim.terrain={ground}",))]
        for plan in (
            first,
            replace(first, seed=seed + 10),
            replace(first, robot="a1"),
            replace(first, settings=(*first.settings, LOW_DAMPING)),
        )
    ]
    return _help_needed(list(local_map(partial(taught, options=options), plans)))


def no_scheduler(seed, options):
    """First with no escort, then with no pen either: the tasks simply take turns."""
    variants = {
        "no_escort": Plan(seed, ("safe-walk.practice.escort=false",)),
        "no_scheduler": Plan(seed, ("consent.area_m=null",), unattended=False),
    }
    figures = {}
    for name, plan in variants.items():
        plans = plan, replace(plan, settings=(*plan.settings, LOW_DAMPING))
        figures |= named(
            name, _help_needed(list(local_map(partial(taught, options=options), plans)))
        )
    return figures


def _help_needed(lessons):
    total = {key: sum(lesson[key] for lesson in lessons) for key in lessons[0]}
    return {
        "human_resets_per_hour": 3600 * total["resets"] / total["clock_s"],
        "hours": total["clock_s"] / 3600,
        "lesson_falls": total["falls"],
        "escorts": total["escorts"],
        "body_exits": total["body_exits"],
        "nearest_m": min(lesson["nearest_m"] for lesson in lessons),
    }


def constraint(seed, options):
    """Plain joint targets, with the constraint and without. Counts are sums, and speeds means."""
    arms = {
        "constrained": (JOINTS,),
        "unconstrained": (JOINTS, "safe-walk.sac.safety.enabled=false"),
        "unrestrained": (JOINTS, "safe-walk.sac.safety.restraint=0"),  # the safety critic alone
    }
    figures = {}
    for name, settings in arms.items():
        plans = [Plan(seed + n, settings) for n in range(JOINT_SEEDS)]
        lessons = list(local_map(partial(scored, options=options), plans))
        for key in ("falls", "resets", "tasks_learned", "task_falls"):
            figures[f"{name}_{key}"] = sum(lesson[key] for lesson in lessons)
        for key in ("forward_m_s", "backward_m_s", "left_rad_s", "right_rad_s"):
            figures[f"{name}_{key}"] = sum(lesson[key] for lesson in lessons) / len(lessons)
    without = figures["unconstrained_falls"]
    return figures | {"fall_ratio": figures["constrained_falls"] / without if without else None}


def feet(seed, options):
    plan = Plan(seed, ("safe-walk.action_space=feet",))
    return named("feet", {"robot_minutes": minutes_to_learn(plan, options)} | scored(plan, options))


def live(seed, options):
    """One whole run on the ROS graph, over the emulator, as a user would start it."""
    shutil.rmtree(out := options.folder / "live", ignore_errors=True)
    foal, common = [sys.executable, "-m", "foal"], ["--seed", str(seed)]
    environment = os.environ | {"ROS_DOMAIN_ID": "87", "FOAL_STATE_DIR": str(options.folder)}
    run = partial(subprocess.Popen, env=environment, stdout=sys.stderr, stdin=subprocess.DEVNULL)
    lesson = ["learn", "safe-walk", "--unattended", "--out", str(out), "--backend", "unitree"]
    lesson += ["--interface", "lo", "--set", f"consent.area_m={list(AREA_M)}"]
    with run([*foal, "emulate", "go2", "--pose", *common]) as emulator:
        try:
            started_s = time.monotonic()
            with run([*foal, *lesson, *common]) as learner:
                try:
                    learner.wait(timeout=600)
                finally:
                    learner.send_signal(signal.SIGINT)
            wall_s = time.monotonic() - started_s
        finally:
            emulator.send_signal(signal.SIGINT)
    skill = SafeWalk(setup := prepare(Options(run=(out,), seed=seed, set=(LOW_DAMPING,))))
    due = skill.config.sac.updates_per_step * sum(map(len, Run(out).episodes()))
    made = max(line.get("updates", 0) for line in Run(out).metrics())
    figures = {"wall_seconds": wall_s, "share_of_updates": made / due} | skill.summary(Run(out))
    return named("live", figures | evaluate.directions(setup, local_map))


CASES = {
    "flat": flat,
    "grounds": grounds,
    "resets": resets,
    "no_scheduler": no_scheduler,
    "constraint": constraint,
    "feet": feet,
    "speed": sac.speed,
    "walk_pen": pen.walk_pen,
    "live": live,
}

if __name__ == "__main__":
    harness.main(CASES)
