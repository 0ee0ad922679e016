"""Scores the four tasks in simulation, on open ground."""

from functools import partial

from foal.core.parallel import Map
from foal.core.values import Velocity
from foal.nodes.setup import Setup
from foal.skills.outing import Outing, mean_velocity
from foal.skills.safe_walk.task import TASKS
from foal.skills.walk.evaluate import MEASURED_S, RUN_UP_S, sprint

COMMAND_M_S, COMMAND_RAD_S = 0.5, 1.0
LEARNED_M_S, LEARNED_RAD_S = 0.4, 0.8


def pace(setup: Setup, task: str) -> float | None:
    """Its speed, or its rate of turning, in the task's own direction. None after a fall."""
    forward, _, turn = TASKS[task]
    if forward:
        speed_m_s = sprint(setup, forward * COMMAND_M_S)
        return speed_m_s and forward * speed_m_s
    outing, command = Outing(setup, 50 + turn), Velocity(yaw_rad_s=turn * COMMAND_RAD_S)
    states = outing.drive(command, RUN_UP_S) and outing.drive(command, MEASURED_S)
    return turn * float(mean_velocity(states)[2]) if states else None


def passes(task: str, pace: float | None, learned_m_s: float = LEARNED_M_S) -> bool:
    return (pace or 0.0) >= (learned_m_s if TASKS[task][0] else LEARNED_RAD_S)


def directions(setup: Setup, map: Map) -> dict[str, float]:
    """A fall counts as standing still."""
    paces = dict(zip(TASKS, map(partial(pace, setup), TASKS), strict=True))
    figures = {f"{t}_{'m' if TASKS[t][0] else 'rad'}_s": x or 0.0 for t, x in paces.items()}
    return figures | {
        "tasks_learned": sum(passes(*item) for item in paces.items()),
        "task_falls": list(paces.values()).count(None),
    }
