"""What the robot practises while it learns to walk."""

import numpy as np

from foal.core.protocols import Reward
from foal.core.values import Velocity
from foal.skills.walk.settings import WalkConfig

FIRST_SPEED_M_S = 0.4


class Practice:
    """Sprints that grow faster, mixed with commands in every direction."""

    def __init__(self, config: WalkConfig, reward: Reward) -> None:
        self.reward, self.trial_s = reward, config.practice.trial_s
        self._practice, self._limits = config.practice, config.limits
        self._sprints_owed = 0.0

    def command(self, progress: float, rng: np.random.Generator) -> Velocity:
        practice, limits = self._practice, self._limits
        reach = min(1.0, progress / 0.8)
        fastest_m_s = FIRST_SPEED_M_S + reach * (practice.top_speed_m_s - FIRST_SPEED_M_S)
        self._sprints_owed += practice.sprint_share
        if self._sprints_owed >= 0.5:
            self._sprints_owed -= 1
            return Velocity(fastest_m_s)
        boldness = min(1.0, 0.4 + progress)
        forward, left, yaw = boldness * rng.uniform(-1, 1, 3)
        return Velocity(
            float(forward * (limits.backward_m_s if forward < 0 else min(1.0, fastest_m_s))),
            float(left * limits.sideways_m_s),
            float(yaw * limits.yaw_rad_s),
        )
