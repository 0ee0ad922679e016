"""Scores walking in simulation."""

from functools import partial

import numpy as np

from foal.core.parallel import Map
from foal.core.values import Array, Velocity
from foal.nodes.graph import lockstep
from foal.nodes.setup import Setup
from foal.skills.outing import Graph, Outing, mean_velocity

RUN_UP_S, MEASURED_S = 2.0, 10.0
SPRINTS_M_S = (1.0, 1.5, 2.0, 2.5, 3.0)
COMMANDS, TRACKED_S = 12, 4.0
COMMAND_RANGE = np.array([(-0.5, -0.3, -1.0), (1.0, 0.3, 1.0)])


def sprint(setup: Setup, command_m_s: float, graph: Graph = lockstep) -> float | None:
    """Speed along the starting heading; None after a fall."""
    outing, command = Outing(setup, round(10 * command_m_s), graph), Velocity(command_m_s)
    states = outing.drive(command, RUN_UP_S) and outing.drive(command, MEASURED_S)
    if not states:
        return None
    x_m, y_m, _ = states[-1].position_m - states[0].position_m
    along_m = x_m * np.cos(outing.heading_rad) + y_m * np.sin(outing.heading_rad)
    return float(along_m / (states[-1].stamp_s - states[0].stamp_s))


def track(
    setup: Setup, number: int, graph: Graph = lockstep, commands: Array = COMMAND_RANGE
) -> tuple[float, float, bool]:
    """The errors of the mean velocity and yaw rate under one random command, and whether it fell.

    A fall counts as standing still, so its error is the whole command.
    """
    command = np.random.default_rng([setup.seed, number]).uniform(commands[0], commands[1], 3)
    outing, velocity = Outing(setup, 100 + number, graph), Velocity(*command)
    states = outing.drive(velocity, RUN_UP_S) and outing.drive(velocity, TRACKED_S)
    error = (mean_velocity(states) if states else np.zeros(3)) - command
    return float(np.hypot(*error[:2])), float(abs(error[2])), not states


def top_speed(setup: Setup, map: Map, graph: Graph = lockstep) -> dict[str, float]:
    """The best speed over ever higher commands, up to the first that fells it."""
    speeds = list(map(partial(sprint, setup, graph=graph), SPRINTS_M_S))
    held = [speed for speed in speeds[: [*speeds, None].index(None)] if speed is not None]
    return {"top_speed_m_s": max(held, default=0.0), "sprint_falls": speeds.count(None)}


def tracking(
    setup: Setup, map: Map, graph: Graph = lockstep, commands: Array = COMMAND_RANGE
) -> dict[str, float]:
    tracked = map(partial(track, setup, graph=graph, commands=commands), range(COMMANDS))
    linear, yaw, fell = np.array(list(tracked)).T
    return {
        "tracking_error_m_s": float(linear.mean()),
        "yaw_error_rad_s": float(yaw.mean()),
        "tracking_falls": int(fell.sum()),
    }
