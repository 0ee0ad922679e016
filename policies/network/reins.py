"""How any network is given the legs of a standing robot, and how they are taken back."""

from math import hypot

import numpy as np
from numpy.typing import ArrayLike

from foal.core.description import Description
from foal.core.protocols import RobotState, Targets
from foal.core.values import STILL, Array, Velocity
from foal.policies.mixing import mix
from foal.policies.network.halt import Halt

TAKE_S, YIELD_S = 0.2, 0.06  # for the policy to take the legs, and to give them up
SETTLED_M_S, BRAKING_S = 0.2, 0.6  # it brakes to this speed, or for this long, before the halt


class Ramp:
    """The command as the policy hears it: within its limits, and never in a jump."""

    def __init__(self, limits: ArrayLike, acceleration: ArrayLike, step_s: float) -> None:
        """`limits` has a row of lowest commands, and a row of highest."""
        self._low, self._high = np.asarray(limits)
        self._most_change, self._step_s = np.multiply(acceleration, step_s), step_s
        self.command: Array = np.zeros(3)
        self._braked_s = 0.0

    def start(self, state: RobotState) -> None:
        """From the present speed, which another run may have given it."""
        self.command = np.clip([*state.velocity_m_s[:2], 0.0], self._low, self._high)
        self._braked_s = 0.0

    def advance(self, wanted: Velocity, state: RobotState) -> bool:
        """Whether the policy has braked as far as it can be expected to."""
        change = np.clip(wanted, self._low, self._high) - self.command
        self.command = self.command + change.clip(-self._most_change, self._most_change)
        braking = wanted == STILL and not self.command.any()
        self._braked_s = self._braked_s + self._step_s if braking else 0.0
        slow = hypot(*state.velocity_m_s[:2]) < SETTLED_M_S or self._braked_s > BRAKING_S
        return braking and slow


class Reins:
    """The policy's targets while it leads, and otherwise those of a halt that ends in a stand."""

    def __init__(self, robot: Description) -> None:
        self._halt = Halt(robot)
        self.drop()

    def drop(self) -> None:
        self.share, self._leading = 0.0, False  # the policy's, in the targets
        self._halt.done = True

    @property
    def halting(self) -> bool:
        return not self._halt.done

    @property
    def moving(self) -> bool:
        return self.share > 0 or self.halting

    def step(
        self, state: RobotState, policy: Targets | None, leading: bool, dt_s: float
    ) -> Targets:
        if self._leading and not leading and self._halt.done:
            self._halt.start(state)
        self._leading = leading
        self.share = min(max(self.share + dt_s / (TAKE_S if leading else -YIELD_S), 0.0), 1.0)
        self._halt.done |= leading and self.share == 1
        halting = self._halt.step(state, dt_s)
        return mix(halting, policy, self.share) if policy else halting
