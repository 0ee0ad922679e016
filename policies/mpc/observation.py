"""What the walking model sees and predicts, defined once for running and for training."""

import numpy as np

from foal.core.jit import jit
from foal.core.protocols import RobotState
from foal.core.values import Array
from foal.policies.gait import MIRROR_FEET

# name: (typical size, sign in a mirror)
BASE = {
    "roll_rad": (0.1, -1),
    "pitch_rad": (0.1, 1),
    "roll_rad_s": (1.0, -1),
    "pitch_rad_s": (1.0, 1),
    "yaw_rad_s": (0.5, -1),
    "forward_m_s": (0.3, 1),
    "left_m_s": (0.2, -1),
    "up_m_s": (0.2, 1),
}
INDEX = {name: index for index, name in enumerate(BASE)}
COMMANDED = [INDEX["forward_m_s"], INDEX["left_m_s"], INDEX["yaw_rad_s"]]
FEET, FOOT_SPEEDS = slice(8, 20), slice(20, 32)  # positions are relative to the stance
SIZE = 32

_sizes, _signs = np.array(list(BASE.values())).T
SCALES = np.concatenate([_sizes, [0.05, 0.03, 0.03] * 4, [0.8, 0.4, 0.6] * 4])
IMPORTANCE = np.repeat([3.0, 1.0, 0.5], [8, 12, 12])
MIRROR = np.diag(np.pad(_signs, (0, 24)))
MIRROR[8:, 8:] = np.kron(np.eye(2), MIRROR_FEET)


@jit
def observe(
    roll_pitch_yaw_rad: Array,
    gyro_rad_s: Array,
    velocity_m_s: Array,
    feet_m: Array,
    foot_speeds_m_s: Array,
    stance_m: Array,
) -> Array:
    """One tick of N robots as [N, SIZE]. A step's observation is the mean over its ticks."""
    robots = len(feet_m)
    feet = (feet_m - stance_m).reshape(robots, 12), foot_speeds_m_s.reshape(robots, 12)
    return np.concatenate((roll_pitch_yaw_rad[:, :2], gyro_rad_s, velocity_m_s, *feet), axis=1)


def observe_one(state: RobotState, stance_m: Array) -> Array:
    """One tick of the live robot, as [1, SIZE]."""
    return observe(
        state.roll_pitch_yaw_rad[None],
        state.angular_velocity_rad_s[None],
        state.velocity_m_s[None],
        state.foot_position_m[None],
        state.foot_velocity_m_s[None],
        stance_m,
    )
