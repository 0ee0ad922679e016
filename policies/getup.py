"""Gets up after a fall, by a script that looks at how the robot lies before each move.

On its back, the legs of the higher side reach behind it and push, while the lower ones swing
clear. So it rolls the way that it already leans, which on a slope is downhill.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from math import inf, sin

import numpy as np

from foal.core.description import DAMPED, Description, LegPose, pose_rad
from foal.core.estimator import GRAVITY_M_S2
from foal.core.protocols import RobotState, Targets
from foal.core.values import STILL, Array, Velocity
from foal.policies.postures import Move, Script

Test = Callable[[RobotState], bool]

TRIES, LAST_TRY_S = 6, 14.0  # no try begins later than this, so all is over within 20 s
STILL_RAD_S, STILL_S, PATIENCE_S = 0.5, 0.1, 3.0
SPEED_RAD_S = 5.0  # of the joint that has farthest to go, on average
STAND_S = 0.6
NEAR_RAD, STOP_RAD = 0.4, 0.02  # a joint counts as there; it keeps off the end of its range
SLACK_NM = 3.0  # a leg that needs no more than this touches nothing
LOADED = 0.35  # of its weight, on its feet

# Tilts.
LEVEL_RAD, BELLY_RAD, TOPPLING_RAD, SIDE_RAD, BACK_RAD = 0.5, 1.1, 1.6, 1.95, 2.4
LEAD_S = 0.04  # a roll goes on for this long after the push has ended


class GetUp(Script):
    """Waits out the fall, rolls onto its belly if it must, stands, and checks that it does."""

    def __init__(self, robot: Description) -> None:
        super().__init__(robot)
        self.failure = ""  # why it is done without standing
        self.tries, self._toward = 0, STILL
        self._gains, self._range_rad = robot.gains, robot.per_joint("range_rad").T
        self._tuck, self._stand = pose_rad(self.poses.tuck), pose_rad(self.poses.stand)
        self._side = 1  # the left legs are the upper ones; -1 for the right
        self._drag_nm_s = robot.gains["stand"].kd + robot.joints[2].damping_nm_s
        foot_n = GRAVITY_M_S2 * (robot.bodies.trunk.mass_kg / 4 + robot.bodies.leg_kg)
        self._knee_nm = foot_n * robot.geometry.calf_m * abs(sin(sum(self.poses.stand[1:])))

    def step(self, state: RobotState, command: Velocity, now_s: float) -> Targets:
        """`command` points to where there is most room, in the level frame of its heading."""
        self._toward = command
        return super().step(state, command, now_s)

    def moves(self) -> Iterator[Move]:
        self.failure, self.tries, began_s, blocked = "", 0, self.state.stamp_s, 0
        yield Move(self._tuck, 0.0, PATIENCE_S, DAMPED, still := _lasting(_still))
        if not still(self.state):
            self.failure = "it does not come to rest"
        while not self.failure:
            self.tries += 1
            yield from self._turn_over(blocked)
            if self.failure:
                return
            if self.state.tilt_rad < SIDE_RAD and self._gap_rad(self._tuck) > NEAR_RAD:
                remedy = self._untangle()
            elif self.state.tilt_rad < LEVEL_RAD:
                yield Move(self._stand, STAND_S, 0.6, until=self._settled_or_tipping())
                if self._in_stance(self.state):
                    self.failure = "" if self._loaded(self.state) else "it is off the ground"
                    return
                remedy = iter([self._go(self.poses.clear, self.poses.clear, least_s=STAND_S)])
            else:
                remedy = self._push_off()
                blocked = self._side
            if self.tries == TRIES or self.state.stamp_s - began_s > LAST_TRY_S:
                self.failure = f"it is still down after {self.tries} tries"
            else:
                yield from remedy

    def _turn_over(self, blocked: int) -> Iterator[Move]:
        """Onto its belly, with legs tucked in. `blocked` is the side that pushed in vain."""
        poses = self.poses
        if self.state.tilt_rad < SIDE_RAD:
            yield self._fold()
        if LEVEL_RAD < self.state.tilt_rad < SIDE_RAD:
            yield self._wait(0.3, _lasting(_still))
        if self.state.tilt_rad > (TOPPLING_RAD if blocked else SIDE_RAD):
            self._side = -blocked or self._roomier or self._higher
            yield from self._roll()
        if LEVEL_RAD < self.state.tilt_rad < SIDE_RAD and not self.failure:
            self._side = self._higher  # on its side, the weight of the upper legs tips it
            lower = _bent(poses.tuck, hip=-0.8)
            yield self._go(_bent(poses.stand, 0.3, 0, -0.4), lower, 0.3, 0.3, _under(0.6))
            yield self._fold()
        if LEVEL_RAD < self.state.tilt_rad < BELLY_RAD:
            yield self._wait(0.2, _under(LEVEL_RAD))

    def _roll(self) -> Iterator[Move]:
        """The first try goes lightly, and travels least. Later ones can roll it uphill."""
        poses, side, first = self.poses, self._side, self.tries == 1

        def toppling(state: RobotState) -> bool:
            soon_rad = state.tilt_rad + LEAD_S * side * state.angular_velocity_rad_s[0]
            return bool(soon_rad < TOPPLING_RAD and side * state.up[1] > 0)

        clear = _bent(poses.clear, 0.1, -0.2 if first else 0.2, -0.05)
        push = _bent(poses.push, 0.1, 0.2, 0.3)
        reach = _bent(poses.reach, -0.3, -1.0) if first else _bent(poses.reach, 0.3, -0.8)
        if side * self.state.up[1] < -0.25:  # it leans the other way
            reach = poses.reach
        yield self._reach(reach, _bent(clear, -0.3 * first), toppling)
        if not toppling(self.state):
            far = push if first else _bent(push, thigh=0.9)
            yield (pushing := self._go(far, clear, 0.3, 0.2 if first else 0.05, toppling))
            if self.state.tilt_rad > BACK_RAD:
                yield replace(pushing, move_s=0.0, hold_s=0.3)
                need_nm = self._gap_rad(pushing.pose_rad) * self._gains["get_up"].kp
                if self.state.tilt_rad > BACK_RAD and need_nm < SLACK_NM:
                    self.failure = "it is off the ground"
                    return
        stalled = not toppling(self.state)
        if stalled:  # lower the trunk, so that the same push tips it farther
            yield self._go(push, _bent(poses.tuck, 0.3), 0.2, 0.1, _under(BELLY_RAD))
        if self.state.tilt_rad < SIDE_RAD and (stalled or not first):
            yield self._go(_bent(poses.tuck, 0, 0.3, 0.7), _bent(poses.tuck, 0.5))
        yield self._fold()

    def _push_off(self) -> Iterator[Move]:
        """Something is in the way: make room, and end on its back."""
        poses = self.poses
        if abs(self.state.up[0]) > 0.5:  # it leans on its nose or its tail
            kick = poses.push if self.tries % 2 else _bent(poses.stand, 0.5, -0.45, 0.6)
            yield self._go(kick, kick, 0.5, 0.1)
            yield self._fold()
        elif self.state.tilt_rad < BACK_RAD:
            lower = _bent(poses.stand, 0.8)
            yield self._go(poses.stand, lower, 0.5, 0.1, lambda state: state.tilt_rad > BACK_RAD)
            yield self._fold()
        yield self._wait(0.5, _lasting(_still))

    def _untangle(self) -> Iterator[Move]:
        """Legs are hooked together: spread the front from the rear, each time the other way."""
        hip = 0.6 * (-1) ** self.tries
        front = pose_rad(_bent(self.poses.stand, hip, -0.35, 0.2))
        rear = pose_rad(_bent(self.poses.stand, -hip, 1.25, 0.2))
        yield Move(self._within(np.concatenate([front[:6], rear[6:]])), 0.5, 0.1, "get_up")

    def _go(
        self,
        upper: LegPose,
        lower: LegPose,
        least_s: float = 0.15,
        hold_s: float = 0.0,
        until: Test = lambda _: False,
    ) -> Move:
        pose = self._within(pose_rad(*(upper, lower)[:: self._side]))
        move_s = float(np.abs(pose - self._target_rad).max()) / SPEED_RAD_S
        return Move(pose, max(move_s, least_s), hold_s, "get_up", until)

    def _reach(self, upper: LegPose, lower: LegPose, until: Test = lambda _: False) -> Move:
        """A move that ends when the legs are nearly there, even if they are late."""
        move = self._go(upper, lower, hold_s=0.4)
        due_s = self.state.stamp_s + 0.8 * move.move_s

        def there(state: RobotState) -> bool:
            return state.stamp_s >= due_s and self._gap_rad(move.pose_rad) < NEAR_RAD

        return replace(move, until=lambda state: until(state) or there(state))

    def _fold(self) -> Move:
        return self._reach(self.poses.tuck, self.poses.tuck)

    def _wait(self, hold_s: float, until: Test) -> Move:
        return self._go(self.poses.tuck, self.poses.tuck, hold_s=hold_s, until=until)

    def _within(self, pose: Array) -> Array:
        return np.clip(pose, self._range_rad[0] + STOP_RAD, self._range_rad[1] - STOP_RAD)

    def _gap_rad(self, pose: Array) -> float:
        return float(np.abs(self.state.joint_position_rad - pose).max())

    @property
    def _higher(self) -> int:
        return 1 if self.state.up[1] > 0 else -1

    @property
    def _roomier(self) -> int:
        """The side whose push rolls it toward the room, if it lies so that either will do."""
        left = self._toward.left_m_s
        return int(np.sign(left)) if abs(left) > 0.2 and abs(self.state.up[1]) < 0.5 else 0

    def _settled_or_tipping(self) -> Test:
        risen_s = self.state.stamp_s + STAND_S - STILL_S
        stands = _lasting(
            lambda x: (
                x.stamp_s >= risen_s and self._in_stance(x) and self._loaded(x, self._drag_nm_s)
            )
        )
        return lambda state: stands(state) or state.tilt_rad > LEVEL_RAD + 0.2

    def _in_stance(self, state: RobotState) -> bool:
        return state.tilt_rad < LEVEL_RAD and _still(state) and self._gap_rad(self._stand) < 0.3

    def _loaded(self, state: RobotState, drag_nm_s: float = 0.0) -> bool:
        """By how far the knees give, since foot sensors wear out. Moving ones lag by their drag."""
        drag_nm = drag_nm_s * max(state.joint_velocity_rad_s[2::3].mean(), 0.0)
        sag_rad = (self._stand - state.joint_position_rad)[2::3].mean()
        return bool(self._gains["stand"].kp * sag_rad - drag_nm > LOADED * self._knee_nm)


def _bent(pose: LegPose, hip: float = 0.0, thigh: float = 0.0, calf: float = 0.0) -> LegPose:
    return pose[0] + hip, pose[1] + thigh, pose[2] + calf


def _still(state: RobotState) -> bool:
    return bool(np.abs(state.angular_velocity_rad_s).max() < STILL_RAD_S)


def _under(tilt_rad: float) -> Test:
    return lambda state: state.tilt_rad < tilt_rad


def _lasting(test: Test) -> Test:
    """True once `test` has held for a moment."""
    since_s = inf

    def lasted(state: RobotState) -> bool:
        nonlocal since_s
        since_s = min(since_s, state.stamp_s) if test(state) else inf
        return state.stamp_s - since_s >= STILL_S

    return lasted
