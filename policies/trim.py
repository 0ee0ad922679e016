"""Makes up for a gait that is steadily slower, faster or more crooked than it is told to be."""

import numpy as np

from foal.core.values import Array
from foal.policies.mpc.observation import COMMANDED

RATE_PER_S = 1.5


class Trim:
    def __init__(self, step_s: float, most: Array) -> None:
        self._rate, self._most = RATE_PER_S * step_s, most
        self.reset()

    def reset(self) -> None:
        self._missed: Array = np.zeros(3)

    def __call__(self, motion: Array, command: Array) -> Array:
        """The command, plus what one robot's motion has lately missed of it."""
        missed = self._missed + self._rate * (command - motion[0, COMMANDED])
        self._missed = missed.clip(-self._most, self._most)
        trimmed: Array = command + self._missed
        return trimmed
