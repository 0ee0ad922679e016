"""Rewards for a model that has already learned to walk. They need no new data:

    foal up --run RUN --reward examples/rewards.py:circle
    foal ask stand walk

Each field holds one value for each step, and so must the result. docs/walking.md lists the fields.
"""


def circle(steps):
    """Walk a circle of about 1 m radius. It reads no command: `walk` starts, `stand` stops."""
    return -4 * (steps.forward_m_s - 0.6) ** 2 - steps.left_m_s**2 - (steps.yaw_rad_s - 0.6) ** 2


def crouch(steps):
    """Follow cmd_vel with the body held low."""
    forward = steps.forward_m_s - steps.command_forward_m_s
    left = steps.left_m_s - steps.command_left_m_s
    off_course = forward**2 + 2 * left**2 + steps.drift_yaw_rad**2
    return -off_course - 100 * (steps.height_m - 0.24) ** 2
