"""The pictures of a safe-walk run's report."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from foal.core.run import Run
from foal.core.values import Arrays
from foal.skills.safe_walk.task import TASKS

NAMES = "robot_seconds", "falls", "task", "forward_m_s", "yaw_rad_s", "margin_rad", "multiplier"


def panels(run: Run) -> dict[str, Figure]:
    if not (lines := [line for line in run.metrics() if "episode" in line]):
        return {}
    trials = {n: np.array([x.get(n, np.nan) for x in lines]) for n in (*NAMES, "x_m", "y_m")}
    trials["minutes"], trials["fell"] = (
        trials["robot_seconds"] / 60,
        np.diff(trials["falls"], prepend=0),
    )
    figures = {"Learning curve": _curve(trials), "Safety": _safety(trials)}
    if area_m := run.manifest.config["consent"]["area_m"]:
        figures["Where each trial ended"] = _pen(trials, *area_m)
    return figures


def _curve(trials: Arrays) -> Figure:
    figure = Figure(figsize=(9, 3.4), layout="constrained")
    speed, turning = figure.add_subplot(1, 2, 1), figure.add_subplot(1, 2, 2)
    for task, (name, (forward, _, _)) in enumerate(TASKS.items()):
        axes, made = (speed, "forward_m_s") if forward else (turning, "yaw_rad_s")
        own = trials["task"] == task
        axes.plot(trials["minutes"][own], trials[made][own], f"C{task}.", label=name)
        axes.legend(frameon=False)
    speed.set(xlabel="robot time, minutes", ylabel="forward speed in each trial, m/s")
    turning.set(xlabel="robot time, minutes", ylabel="rate of turning in each trial, rad/s")
    return figure


def _safety(trials: Arrays) -> Figure:
    figure = Figure(figsize=(9, 3), layout="constrained")
    margin, multiplier = figure.add_subplot(1, 2, 1), figure.add_subplot(1, 2, 2)
    minutes, fell = trials["minutes"], trials["fell"] > 0
    margin.axhline(0, color="grey", linewidth=1)
    margin.plot(minutes, trials["margin_rad"], ".")
    margin.plot(minutes[fell], trials["margin_rad"][fell], "rx", markersize=10, label="fell")
    margin.set(xlabel="robot time, minutes", ylabel="mean margin in each trial, rad")
    margin.legend(frameon=False)
    multiplier.plot(minutes, trials["multiplier"])
    multiplier.set(xlabel="robot time, minutes", ylabel="Lagrange multiplier")
    return figure


def _pen(trials: Arrays, length_m: float, width_m: float) -> Figure:
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    axes = figure.add_subplot()
    axes.add_patch(Rectangle((-length_m / 2, -width_m / 2), length_m, width_m, fill=False))
    axes.plot(trials["x_m"], trials["y_m"], color="lightgrey", linewidth=1, zorder=0)
    dots = axes.scatter(trials["x_m"], trials["y_m"], s=12, c=trials["minutes"])
    figure.colorbar(dots, label="robot time, minutes")
    axes.set(xlabel="along the pen, m", ylabel="across it, m", aspect="equal")
    return figure
