"""Scores the four tasks in simulation, on open ground."""

from functools import partial

import numpy as np

from foal.core.parallel import Map
from foal.core.values import Velocity
from foal.nodes.setup import Setup
from foal.skills.outing import Outing, mean_velocity
from foal.skills.safe_walk.task import DIRECTIONS, TASKS
from foal.skills.walk.evaluate import MEASURED_S, RUN_UP_S, sprint

COMMAND_M_S, COMMAND_RAD_S = 0.5, 1.0


def pace(setup: Setup, task: int) -> float | None:
    """Its speed, or its rate of turning, in the task's own direction. None after a fall."""
    forward, _, turn = DIRECTIONS[task].tolist()
    if forward:
        speed_m_s = sprint(setup, forward * COMMAND_M_S)
        return speed_m_s and forward * speed_m_s
    outing, command = Outing(setup, 50 + task), Velocity(yaw_rad_s=turn * COMMAND_RAD_S)
    states = outing.drive(command, RUN_UP_S) and outing.drive(command, MEASURED_S)
    return turn * float(mean_velocity(states)[2]) if states else None
