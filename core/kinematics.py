"""Kinematics of three-joint legs, for N robots at once. `legs` is `Geometry.legs()`."""

from math import acos, atan2, cos, hypot, sin, sqrt

import numpy as np

from foal.core.jit import jit
from foal.core.values import Array


@jit
def foot_motion(legs: Array, angles_rad: Array, speeds_rad_s: Array) -> tuple[Array, Array, Array]:
    """Joints [N, 12] to each foot's position, velocity and spin [N, 4, 3] relative to the base."""
    shape = (len(angles_rad), 4, 3)
    position, velocity, spin = np.empty(shape), np.empty(shape), np.empty(shape)
    for n in range(len(angles_rad)):
        for leg in range(4):
            hip_x, hip_y, thigh_y, thigh_m, calf_m = legs[leg]
            hip, thigh, knee = angles_rad[n, 3 * leg : 3 * leg + 3]
            d_hip, d_thigh, d_knee = speeds_rad_s[n, 3 * leg : 3 * leg + 3]
            # First within the plane of the leg, then turned about x by the hip.
            calf_x, calf_z = -calf_m * sin(thigh + knee), -calf_m * cos(thigh + knee)
            x, down = calf_x - thigh_m * sin(thigh), calf_z - thigh_m * cos(thigh)
            d_x, d_down = down * d_thigh + calf_z * d_knee, -x * d_thigh - calf_x * d_knee
            c, s = cos(hip), sin(hip)
            y, z = c * thigh_y - s * down, s * thigh_y + c * down
            position[n, leg] = hip_x + x, hip_y + y, z
            velocity[n, leg] = d_x, -z * d_hip - s * d_down, y * d_hip + c * d_down
            spin[n, leg] = d_hip, c * (d_thigh + d_knee), s * (d_thigh + d_knee)
    return position, velocity, spin


@jit
def joint_angles(legs: Array, feet_m: Array) -> Array:
    """Feet [N, 4, 3] to joints [N, 12], knees back. A leg points at a foot that it cannot reach."""
    angles = np.empty((len(feet_m), 12))
    for n in range(len(feet_m)):
        for leg in range(4):
            hip_x, hip_y, thigh_y, thigh_m, calf_m = legs[leg]
            x, y, z = feet_m[n, leg, 0] - hip_x, feet_m[n, leg, 1] - hip_y, feet_m[n, leg, 2]
            down = sqrt(max(y * y + z * z - thigh_y * thigh_y, 1e-6))
            bend = (hypot(x, down) ** 2 - thigh_m**2 - calf_m**2) / (2 * thigh_m * calf_m)
            knee = -acos(min(max(bend, -1.0), 1.0))
            thigh = atan2(-x, down) - atan2(calf_m * sin(knee), thigh_m + calf_m * cos(knee))
            angles[n, 3 * leg : 3 * leg + 3] = atan2(y, -z) - atan2(thigh_y, down), thigh, knee
    return angles


@jit
def attitude(quat_wxyz: Array) -> tuple[Array, Array]:
    """Quaternions [N, 4] to rotation matrices [N, 3, 3], and roll, pitch and yaw [N, 3]."""
    rotation, angles = np.empty((len(quat_wxyz), 3, 3)), np.empty((len(quat_wxyz), 3))
    for n in range(len(quat_wxyz)):
        w, x, y, z = quat_wxyz[n]
        k, r = 2 / (w * w + x * x + y * y + z * z), rotation[n]
        r[0] = 1 - k * (y * y + z * z), k * (x * y - w * z), k * (x * z + w * y)
        r[1] = k * (x * y + w * z), 1 - k * (x * x + z * z), k * (y * z - w * x)
        r[2] = k * (x * z - w * y), k * (y * z + w * x), 1 - k * (x * x + y * y)
        pitch = atan2(-r[2, 0], hypot(r[2, 1], r[2, 2]))
        angles[n] = atan2(r[2, 1], r[2, 2]), pitch, atan2(r[1, 0], r[0, 0])
    return rotation, angles
