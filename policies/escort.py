"""A slow trot that needs no learning, to bring back a robot that has strayed."""

import numpy as np

from foal.core.values import Array
from foal.policies.action_spaces import SteppingPrior
from foal.policies.gait import FORWARD, TURN, Gait
from foal.policies.mpc.observation import COMMANDED

SPEED_M_S = 0.3
CORRECTION_PER_S, MOST_CORRECTION = 2.0, 0.5


class Escort:
    """Its stride is what would carry a robot that never slipped, plus what has been missing."""

    def __init__(self, gait: Gait) -> None:
        """The gait's actions are strides."""
        self.legs, self._gait = SteppingPrior(gait), gait
        self.reset()

    def reset(self) -> None:
        self._correction: Array = np.zeros(3)

    def __call__(self, motion: Array, command: Array) -> Array:
        missing = (command - motion[0, COMMANDED]) * CORRECTION_PER_S * self._gait.step_s
        self._correction = (self._correction + missing).clip(-MOST_CORRECTION, MOST_CORRECTION)
        action = np.zeros((1, self.legs.actions))
        action[0, FORWARD : TURN + 1] = self._gait.strides(command + self._correction)
        return action.clip(-1, 1)
