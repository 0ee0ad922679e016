"""What an on-board actor sees, defined once for running and for training."""

from math import pi

import numpy as np

from foal.core.values import Array
from foal.policies.action_spaces import Legs
from foal.policies.mpc import observation as seen

COMMAND_SCALES = np.array([0.3, 0.3, 0.6])


class View:
    """The robot's motion, the filtered action, the phase if there is one, and the command.

    Each is divided by its typical size. The filter's state is all that earlier actions leave
    behind, so no history is needed.
    """

    def __init__(self, legs: Legs) -> None:
        self._waves = 2 * legs.stepping
        self.size = seen.SIZE + legs.actions + self._waves + 3
        self.filtered = slice(seen.SIZE, seen.SIZE + legs.actions)
        # A mirror also swaps the halves of the cycle.
        self.mirror = np.diag([-1.0] * (self.size - 3) + [1.0, -1.0, -1.0])
        self.mirror[: seen.SIZE, : seen.SIZE] = seen.MIRROR
        self.mirror[self.filtered, self.filtered] = legs.mirror

    def __call__(self, motion: Array, filtered: Array, phases: Array, commands: Array) -> Array:
        waves = np.sin(2 * pi * phases[:, None] + (0, pi / 2))[:, : self._waves]
        return np.hstack([motion / seen.SCALES, filtered, waves, commands / COMMAND_SCALES])

    @staticmethod
    def motion(observations: Array) -> Array:
        motion: Array = observations[..., : seen.SIZE] * seen.SCALES
        return motion

    @staticmethod
    def command(observations: Array) -> Array:
        command: Array = observations[..., -3:] * COMMAND_SCALES
        return command

    @staticmethod
    def set_command(observations: Array, commands: Array) -> None:
        observations[..., -3:] = commands / COMMAND_SCALES
