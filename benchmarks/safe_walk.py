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
JOINTS, JOINT_SEEDS = "safe-walk.action_space=joints", 4
UNCONSTRAINED = "safe-walk.sac.safety.enabled=false"
PACES = "forward_m_s", "backward_m_s", "left_rad_s", "right_rad_s"
MOST_RESETS = 100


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
    while not _sitting(plan, folder, figures) and figures["resets"] < MOST_RESETS:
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
    found = local_map(partial(_ground, seed, options), GROUNDS[1:])
    return {key: value for figures in found for key, value in figures.items()}


def _ground(seed, options, ground):
    plan = Plan(seed, (f"sim.terrain={ground}",))
    minutes = minutes_to_learn(plan, options, SOFT_GROUND_M_S)
    final = evaluate.directions(plan.deployed(options), map)
    return {f"robot_minutes_{ground}": minutes} | named(ground, final)


def resets(seed, options):
    """An hour on level ground, as 20 lessons from nothing: it is young policies that stray."""
    plans = [plan for ground in GROUNDS if ground != "slope" for plan in _varied(seed, ground)]
    plans += _varied(seed + 20, "flat")
    return _help_needed(list(local_map(partial(taught, options=options), plans)))


def slope_resets(seed, options):
    lessons = local_map(partial(taught, options=options), _varied(seed, "slope"))
    return named("slope", _help_needed(list(lessons)))


def _varied(seed, ground):
    first = Plan(seed, (f"sim.terrain={ground}",))
    loose = replace(first, settings=(*first.settings, LOW_DAMPING))
    return [first, replace(first, seed=seed + 10), replace(first, robot="a1"), loose]


def no_scheduler(seed, options):
    """Each takes away more. Without the scheduler the tasks take turns. Flat ground only."""
    no_escort = "safe-walk.practice.escort=false"
    variants = {
        "no_escort": Plan(seed, (no_escort,)),
        "no_scheduler": Plan(seed, (no_escort, "safe-walk.practice.schedule=false")),
        "no_pen": Plan(seed, ("consent.area_m=null",), unattended=False),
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
    """On plain joint targets. There is no ratio for too few falls, or for unlike speeds."""
    figures = _arm("constrained", seed, options) | _arm(
        "unconstrained", seed, options, UNCONSTRAINED
    )
    with_it, without = figures["constrained_falls"], figures["unconstrained_falls"]
    alike = all(figures[f"constrained_{k}"] >= 0.9 * figures[f"unconstrained_{k}"] for k in PACES)
    return figures | {"fall_ratio": with_it / without if alike and without >= 20 else None}


def _arm(name, seed, options, *settings):
    """Counts are sums over its seeds, and speeds are means."""
    plans = [Plan(seed + n, (JOINTS, *settings)) for n in range(JOINT_SEEDS)]
    lessons = list(local_map(partial(scored, options=options), plans))
    counts = {k: sum(x[k] for x in lessons) for k in ("falls", "resets", "tasks_learned")}
    return named(name, counts | {k: sum(x[k] for x in lessons) / len(lessons) for k in PACES})


def unrestrained(seed, options):
    """The safety critic alone, with no pull toward standing."""
    return _arm("unrestrained", seed, options, "safe-walk.sac.safety.restraint=0")


def fixed_bonus(seed, options):
    """A reward for staying up, in the constraint's place."""
    return _arm("fixed_bonus", seed, options, UNCONSTRAINED, "safe-walk.upright_reward=0.3")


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
    "slope_resets": slope_resets,
    "no_scheduler": no_scheduler,
    "constraint": constraint,
    "unrestrained": unrestrained,
    "fixed_bonus": fixed_bonus,
    "speed": sac.speed,
    "walk_pen": pen.walk_pen,
    "live": live,
}

if __name__ == "__main__":
    harness.main(CASES)
