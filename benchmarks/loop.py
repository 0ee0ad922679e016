"""The 500 Hz loop while the live graph plans and learns: punctuality, CPU and memory."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from statistics import mean

import harness
import psutil

from foal.core import topics
from foal.core.values import Status
from foal.runtime.ros.link import RosLink
from foal.runtime.settings import RosConfig

NODES = ("driver", "executor")


def realtime(seed: int, options: argparse.Namespace) -> harness.Figures:
    return measure(seed, realtime=True)


def normal(seed: int, options: argparse.Namespace) -> harness.Figures:
    return {f"{key}_without_fifo": value for key, value in measure(seed, realtime=False).items()}


def safe_walk(seed: int, options: argparse.Namespace) -> harness.Figures:
    """The actor runs in the executor, and gets new weights, while SAC trains beside it."""
    lesson = "safe-walk", "--unattended", "--set=safe-walk.robot_minutes=0.7"
    return {f"{key}_safe_walk": value for key, value in measure(seed, True, lesson).items()}


def measure(seed: int, realtime: bool, lesson: tuple[str, ...] = ("walk",)) -> harness.Figures:
    """Over a whole `foal learn`."""
    namespace = f"benchmark_{os.getpid()}"
    os.environ["ROS_DOMAIN_ID"] = "87"
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(RosLink(namespace, RosConfig(), [topics.DIAGNOSTICS], [])) as link,
    ):
        os.environ["FOAL_STATE_DIR"] = folder
        command = [sys.executable, "-m", "foal", "learn", *lesson, f"--out={folder}/run"]
        command += [f"--seed={seed}", f"--namespace={namespace}", f"--set=ros.realtime={realtime}"]
        with psutil.Popen(command, stdout=subprocess.DEVNULL) as launcher:
            try:
                return watch(launcher, link)
            finally:
                if launcher.poll() is None:
                    launcher.terminate()


def watch(launcher: psutil.Popen, link: RosLink) -> harness.Figures:
    statuses = follow(launcher, link)
    next(status for status in statuses if (status.name, status.message) == ("driver", "walking"))
    nodes = [child for child in launcher.children() if child.cmdline()[3] in NODES]
    began_s, began_cpu_s = time.monotonic(), sum(map(cpu_s, nodes))

    loops, physics_shares = {}, []
    for status in statuses:
        if status.name == "driver" and status.message.startswith(("lowering", "damped")):
            break
        if status.name == "sim":
            physics_shares.append(status.values["physics_share"])
        elif status.name in [f"{node}/loop" for node in NODES]:
            loops[status.name] = status.values

    seconds = time.monotonic() - began_s
    return {
        "period_error_p999_us": max(loop["period_error_p999_us"] for loop in loops.values()),
        "cpu_share": (sum(map(cpu_s, nodes)) - began_cpu_s) / seconds - mean(physics_shares),
        "rss_mb": max(map(rss_mb_less_mujoco, nodes)),
        "sched_fifo": min(loop["realtime"] for loop in loops.values()),
        "walking_seconds": seconds,
    }


def follow(launcher: psutil.Popen, link: RosLink) -> Iterator[Status]:
    while launcher.poll() is None:
        time.sleep(0.1)  # the observer shares the cores that it measures
        yield from link.poll().all(topics.DIAGNOSTICS)
    raise SystemExit(f"foal learn ended early, with exit code {launcher.returncode}")


def cpu_s(node: psutil.Process) -> float:
    """Of all its threads, the middleware's too."""
    return sum(node.cpu_times()[:2])


def rss_mb_less_mujoco(node: psutil.Process) -> float:
    """MuJoCo's libraries are left out. What it has allocated still counts."""
    return sum(area.rss for area in node.memory_maps() if "mujoco" not in area.path) / 1e6


if __name__ == "__main__":
    harness.main({"realtime": realtime, "normal": normal, "safe_walk": safe_walk})
