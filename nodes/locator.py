"""Where the robot is, by a pose from outside: filtered, and held against the robot's own senses.

Points and directions on the floor are complex numbers: x + iy.
"""

from cmath import rect
from collections.abc import Sequence
from math import acos, atan2, exp, hypot, inf, isfinite, remainder, tau

from foal.core.protocols import RobotState
from foal.core.values import Pose

STEADY_S = 1.0  # how long a pose must make sense before it is trusted
SMOOTH_S, SMOOTH_YAW_S = 0.2, 1.0
TUMBLING_SMOOTH_S = 0.05  # off its feet, odometry does not carry the estimate along
JUMP_M, JUMP_RAD = 0.5, 0.8
FROZEN_M, FROZEN_RAD = 0.05, 0.1
HIGHEST_M = 20.0
TILT_GAP_RAD = 0.5
UPRIGHT_RAD = 1.0  # a robot that is tilted further may point straight up, and so have no heading
RECENT_S, LONG_S, TELLING_M = 2.0, 20.0, 0.5

NEVER_HEARD = "no pose has come: publish the base's PoseStamped on pose"


class Locator:
    """Odometry carries the estimate from one pose to the next, and each pose corrects it."""

    def __init__(self, timeout_s: float, frame: str | None = None) -> None:
        """With no `frame`, it keeps to that of the first sound pose."""
        self._timeout_s, self.frame = timeout_s, frame
        self.at_m, self.height_m, self.turn_rad = 0j, 0.0, 0.0  # the turn is from odometry's frame
        self._odometry_m, self._found = 0j, False
        self._good_s, self._steady_since_s, self._flaw = -inf, inf, NEVER_HEARD
        self._last: tuple[list[float], complex, float] = ([], 0j, 0.0)  # the last that differed
        self._travel = _Travel()

    def doubt(self, now_s: float) -> str:
        """Why the position cannot be trusted now."""
        if self._travel.disagrees:
            return (
                "the pose does not move as the legs do: its x axis must point forward, z up,"
                " in metres. Then call resume"
            )
        if now_s - self._good_s > self._timeout_s:
            return self._flaw or "the pose has stopped coming"
        return "waiting for a steady pose" if now_s - self._steady_since_s < STEADY_S else ""

    def believe(self, now_s: float) -> None:
        """A person vouches for a pose that is in doubt: start again from the next."""
        if self.doubt(now_s):
            self._found, self._travel = False, _Travel()

    def hear(
        self, poses: Sequence[Pose], state: RobotState, on_its_legs: bool, now_s: float
    ) -> None:
        before_m, self._odometry_m = self._odometry_m, complex(*state.position_m[:2].tolist())
        if on_its_legs:
            step_m = (self._odometry_m - before_m) * rect(1, self.turn_rad)
            self.at_m += step_m
            self._travel.by_legs_m += step_m
        elif now_s - self._good_s > self._timeout_s:
            self._found = False  # unseen and off its feet, it may end up anywhere
        for pose in poses[-1:]:
            numbers = [*pose.position_m.tolist(), *pose.quat_to_world_wxyz.tolist()]
            self._flaw = (
                self._nonsense(pose.frame, numbers, state)
                or self._frozen(numbers, state)
                or self._take(pose.frame, numbers, state, on_its_legs, now_s)
            )

    def _nonsense(self, frame: str, numbers: list[float], state: RobotState) -> str:
        if not all(map(isfinite, numbers)):
            return "the pose is not finite"
        if not 0.9 < hypot(*numbers[3:]) < 1.1:
            return "the pose's orientation is not a rotation"
        if self.frame not in (None, frame):
            return f"the pose's frame_id is not {self.frame!r}, in which the pen lies"
        if abs(numbers[2]) > HIGHEST_M:
            return f"the pose is over {HIGHEST_M:g} m from the floor: it must be in metres"
        w, x, y, z = numbers[3:]
        up = 2 * (x * z - w * y), 2 * (y * z + w * x), w * w - x * x - y * y + z * z
        if acos(min(max(float(state.up @ up) / hypot(*up), -1.0), 1.0)) > TILT_GAP_RAD:
            return "the pose's tilt is not the IMU's: its z axis must point up, as the robot's does"
        return ""

    def _frozen(self, numbers: list[float], state: RobotState) -> str:
        """Trackers repeat their last pose when they lose sight of the robot."""
        last, then_m, then_rad = self._last
        yaw_rad = float(state.roll_pitch_yaw_rad[2])
        if numbers != last:
            self._last = numbers, self._odometry_m, yaw_rad
        elif abs(self._odometry_m - then_m) > FROZEN_M or _apart(yaw_rad, then_rad) > FROZEN_RAD:
            self._last = last, complex(inf), then_rad  # coming back to the spot does not thaw it
            return "the pose is frozen: it repeats while the robot moves"
        return ""

    def _take(
        self, frame: str, numbers: list[float], state: RobotState, on_its_legs: bool, now_s: float
    ) -> str:
        at_m, (w, x, y, z) = complex(*numbers[:2]), numbers[3:]
        yaw_rad = atan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z)
        turn_rad = remainder(yaw_rad - float(state.roll_pitch_yaw_rad[2]) - self.turn_rad, tau)
        if self._found and state.tilt_rad > UPRIGHT_RAD:
            turn_rad = 0.0
        jumped = abs(at_m - self.at_m) > JUMP_M or abs(turn_rad) > JUMP_RAD
        if jumped and self._found and on_its_legs:
            return "the pose has jumped. If it is right now, call resume"
        elapsed_s = now_s - self._good_s
        if jumped or not self._found:  # a robot that lies may have been carried
            elapsed_s = inf
        if elapsed_s > self._timeout_s:
            self._steady_since_s = now_s
        smooth_s = SMOOTH_S if on_its_legs else TUMBLING_SMOOTH_S
        self.at_m += (1 - exp(-elapsed_s / smooth_s)) * (at_m - self.at_m)
        self.turn_rad += (1 - exp(-elapsed_s / SMOOTH_YAW_S)) * turn_rad
        self._travel.hear(at_m, elapsed_s if on_its_legs else inf)
        self.frame, self.height_m, self._found, self._good_s = frame, numbers[2], True, now_s
        return ""


class _Travel:
    """Compares the way made by the legs' account with that by the pose's.

    Feet slip, so it takes a disagreement both of late and over a long while.
    """

    def __init__(self) -> None:
        self.by_legs_m = self._by_pose_m = self._at_m = self._product = 0j
        self._square, self.disagrees = 0.0, False

    def hear(self, at_m: complex, elapsed_s: float) -> None:
        kept, step_m, self._at_m = exp(-elapsed_s / RECENT_S), at_m - self._at_m, at_m
        self.by_legs_m = legs_m = kept * self.by_legs_m
        self._by_pose_m = pose_m = kept * (self._by_pose_m + step_m)
        new = 1 - exp(-min(elapsed_s, RECENT_S) / LONG_S)
        self._product += new * (pose_m * legs_m.conjugate() - self._product)
        self._square += new * (abs(legs_m) ** 2 - self._square)
        if abs(legs_m) > TELLING_M:
            ratios = pose_m / legs_m, self._product / self._square  # 1 if they agree
            self.disagrees |= all(ratio.real < 0.25 or abs(ratio) > 4 for ratio in ratios)


def _apart(a_rad: float, b_rad: float) -> float:
    return abs(remainder(a_rad - b_rad, tau))
