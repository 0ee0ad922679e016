"""What the robot practises while it learns to walk."""

import numpy as np

from foal.core.protocols import Exercise, Reward
from foal.core.values import Place, Velocity
from foal.policies.mpc.reference import LimitsConfig
from foal.policies.scheduler import choose
from foal.skills.walk.settings import WalkConfig

# As shares of the limits. In turn, they try each direction both ways.
WANDER = ((0.6, 0.0, 0.0), (0.3, 0.6, -0.6), (-0.7, 0.0, 0.6), (-0.3, -0.6, 0.0), (0.8, 0.5, 0.6))
STROLL_M_S = 1.0
SLOWER = (1.0, 0.8, 0.65, 0.5, 0.35)


class Practice:
    """Every direction at a stroll, then ever faster forward, then any command at all."""

    def __init__(self, config: WalkConfig, reward: Reward) -> None:
        self.reward, self.trial_s = reward, config.practice.trial_s
        self._practice, self._limits = config.practice, config.limits
        self._wandered = 0

    def trial(self, robot_s: float, rng: np.random.Generator, place: Place | None) -> Exercise:
        candidates = _alternatives(self.command(robot_s, rng), self._limits)
        command = candidates[choose(place, self.trial_s, candidates)]
        return Exercise(command, self.trial_s, self._practice.exploration)

    def command(self, robot_s: float, rng: np.random.Generator) -> Velocity:
        practice, limits = self._practice, self._limits
        stroll_m_s = min(STROLL_M_S, limits.forward_m_s / 2)
        if robot_s < practice.wander_until_s:
            boldness = 0.5 + 0.5 * robot_s / practice.wander_until_s
            forward, left, yaw = boldness * np.array(WANDER[self._wandered % len(WANDER)])
            forward *= stroll_m_s if forward > 0 else limits.backward_m_s
            self._wandered += 1
        elif robot_s < practice.sprint_until_s:
            ends_s = practice.wander_until_s, practice.sprint_until_s - 2 * self.trial_s
            forward = np.interp(robot_s, ends_s, (stroll_m_s, limits.forward_m_s))
            left, yaw = rng.uniform(-0.3, 0.3, 2)
        else:
            forward = rng.uniform(-limits.backward_m_s, limits.forward_m_s)
            left, yaw = rng.uniform(-1, 1, 2)
        sideways_m_s, yaw_rad_s = left * limits.sideways_m_s, yaw * limits.yaw_rad_s
        return Velocity(float(forward), float(sideways_m_s), float(yaw_rad_s))


def _alternatives(wanted: Velocity, limits: LimitsConfig) -> list[Velocity]:
    """For the scheduler: the wanted command, then ever less like it, then every way home."""
    forward_m_s, left_m_s, yaw_rad_s = wanted
    stroll_m_s, turn_rad_s = min(STROLL_M_S, limits.forward_m_s), 0.8 * limits.yaw_rad_s
    like_it = [
        Velocity(share * forward_m_s, side * left_m_s, side * yaw_rad_s)
        for share in SLOWER
        for side in (1, -1)
    ]
    along = [Velocity(x * s) for s in SLOWER for x in (-limits.backward_m_s, stroll_m_s)]
    across = [Velocity(0, side * 0.8 * limits.sideways_m_s) for side in (1, -1)]
    return [*like_it, *along, *across, Velocity(0, 0, turn_rad_s), Velocity(0, 0, -turn_rad_s)]
