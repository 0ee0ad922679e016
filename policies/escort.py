"""A slow trot that needs no learning, to bring back a robot that has strayed."""

import numpy as np

from foal.core.values import Array
from foal.policies.action_spaces import SteppingPrior
from foal.policies.gait import FORWARD, TURN, Gait
from foal.policies.trim import Trim

ESCORT_M_S = 0.3
ESCORT_LIMITS = np.outer((-1, 1), (ESCORT_M_S, 0.25, 1.2))  # the lowest, and the highest
MOST_TRIM = np.full(3, 0.5)


class Escort:
    """Its stride is what would carry a robot that never slipped, trimmed by how it fares."""

    def __init__(self, gait: Gait) -> None:
        """The gait's actions are strides."""
        self.legs, self._gait, self.trim = SteppingPrior(gait), gait, Trim(gait.step_s, MOST_TRIM)

    def __call__(self, motion: Array, command: Array) -> Array:
        action = np.zeros((1, self.legs.actions))
        action[0, FORWARD : TURN + 1] = self._gait.strides(self.trim(motion, command))
        return action.clip(-1, 1)
