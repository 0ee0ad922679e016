"""Fades out the jump from one controller's last targets to the next one's first."""

from foal.core.protocols import Targets
from foal.core.values import Array
from foal.policies.postures import ease

BLEND_S = 0.25


class Blend:
    def __init__(self, last: Targets | None = None, since_s: float = 0.0) -> None:
        self.last, self._since_s = last, since_s
        self._jump_rad: Array | None = None

    def __call__(self, targets: Targets, now_s: float) -> Targets:
        if self._jump_rad is None:
            self._jump_rad = (self.last or targets).position_rad - targets.position_rad
        if (share := (now_s - self._since_s) / BLEND_S) < 1:
            position_rad = targets.position_rad + (1 - ease(share)) * self._jump_rad
            targets = Targets(position_rad, targets.velocity_rad_s, targets.gain_set)
        self.last = targets
        return targets
