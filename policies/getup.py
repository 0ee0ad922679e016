"""Gets up after a fall, by a script that looks at how the robot lies before each move.

On its back, the legs of the higher side reach behind it and push, while the lower ones swing
clear. So it rolls the way that it already leans, which on a slope is downhill.
"""

from collections.abc import Iterator
from dataclasses import replace
from math import sin

import numpy as np

from foal.core.description import DAMPED, Description, pose_rad
from foal.core.estimator import GRAVITY_M_S2
from foal.core.protocols import RobotState, Targets
from foal.core.values import STILL, Velocity
from foal.policies.legwork import NEAR_RAD, STILL_S, Legwork, Test, bent, lasting, still, under
from foal.policies.postures import Move

TRIES, LONGEST_S = 8, 19.5
PATIENCE_S = 3.0  # for it to come to rest
STAND_S = 0.6
SLACK_NM, UNMOVED_RAD = 3.0, 0.2  # a push that needs and does no more has touched nothing
OFF_THE_GROUND = "it is off the ground"
LOADED, SIDE_LOADED = 0.35, 0.1  # of the usual load: on all its feet, and on those of each side

# Tilts.
STEADY_RAD = 0.3
LEVEL_RAD, BELLY_RAD, TOPPLING_RAD, SIDE_RAD, BACK_RAD = 0.5, 1.1, 1.6, 1.95, 2.4
LEAD_S = 0.04  # a roll goes on for this long after the push has ended


class GetUp(Legwork):
    """Waits out the fall, rolls onto its belly if it must, stands, and checks that it does."""

    def __init__(self, robot: Description) -> None:
        super().__init__(robot)
        self.failure = ""  # why it is done without standing
        self.tries, self._began_s, self._toward = 0, 0.0, STILL
        self._gains = robot.gains
        self._tuck, self._stand = pose_rad(self.poses.tuck), pose_rad(self.poses.stand)
        self._drag_nm_s = robot.gains["stand"].kd + robot.joints[2].damping_nm_s
        foot_n = GRAVITY_M_S2 * (robot.bodies.trunk.mass_kg / 4 + robot.bodies.leg_kg)
        self._knee_nm = foot_n * robot.geometry.calf_m * abs(sin(sum(self.poses.stand[1:])))

    def step(self, state: RobotState, command: Velocity, now_s: float) -> Targets:
        """`command` points to where there is most room, in the level frame of its heading."""
        self._toward = command
        targets = super().step(state, command, now_s)
        if not self.done and now_s - self._began_s > LONGEST_S:
            self.done, self.failure = True, f"it is still down after {self.tries} tries"
        return targets

    def moves(self) -> Iterator[Move]:
        self.failure, self.tries, self._began_s, blocked = "", 0, self.state.stamp_s, 0
        yield Move(self._tuck, 0.0, PATIENCE_S, DAMPED, rested := lasting(still))
        if not rested(self.state):
            self.failure = "it does not come to rest"
        while not self.failure:
            self.tries += 1
            yield from self._turn_over(blocked)
            if self.failure:
                return
            if self.state.tilt_rad < SIDE_RAD and self._gap_rad(self._tuck) > NEAR_RAD:
                remedy = self._untangle()
            elif self.state.tilt_rad < LEVEL_RAD:
                yield (rising := Move(self._stand, STAND_S, 0.6, until=self._settled_or_tipping()))
                if self._in_stance(self.state) and self._loaded(self.state):
                    return
                if self._slack(rising):
                    self.failure = OFF_THE_GROUND
                    return
                remedy = iter([self._go(self.poses.clear, self.poses.clear, least_s=STAND_S)])
            else:
                remedy = self._push_off()
                blocked = self._side
            if self.tries == TRIES:
                self.failure = f"it is still down after {self.tries} tries"
            else:
                yield from remedy

    def _turn_over(self, blocked: int) -> Iterator[Move]:
        """Onto its belly, with legs tucked in. `blocked` is the side that pushed in vain."""
        poses = self.poses
        if self.state.tilt_rad < SIDE_RAD:
            yield self._fold()
        if LEVEL_RAD < self.state.tilt_rad < SIDE_RAD:
            yield self._wait(0.3, lasting(still))
        if self.state.tilt_rad > (TOPPLING_RAD if blocked else SIDE_RAD):
            self._side = -blocked or self._roomier or self._higher
            yield from self._roll()
        if LEVEL_RAD < self.state.tilt_rad < SIDE_RAD and not self.failure:
            self._side = self._higher  # on its side, the weight of the upper legs tips it
            lower = bent(poses.tuck, hip=-0.8)
            yield self._go(bent(poses.stand, 0.3, 0, -0.4), lower, 0.3, 0.3, under(0.6))
            yield self._fold()
        if LEVEL_RAD < self.state.tilt_rad < BELLY_RAD:
            yield self._wait(0.2, under(LEVEL_RAD))

    def _roll(self) -> Iterator[Move]:
        """The first try goes lightly, and travels least. Later ones can roll it uphill."""
        poses, side, first = self.poses, self._side, self.tries == 1
        up = self.state.up

        def toppling(state: RobotState) -> bool:
            soon_rad = state.tilt_rad + LEAD_S * side * state.angular_velocity_rad_s[0]
            return bool(soon_rad < TOPPLING_RAD and side * state.up[1] > 0)

        clear = bent(poses.clear, 0.1, -0.2 if first else 0.2, -0.05)
        push = bent(poses.push, 0.1, 0.2, 0.3)
        reach = bent(poses.reach, -0.3, -1.0) if first else bent(poses.reach, 0.3, -0.8)
        if side * self.state.up[1] < -0.25:  # it leans the other way
            reach = poses.reach
        yield self._reach(reach, bent(clear, -0.3 * first), toppling)
        if not toppling(self.state):
            far = push if first else bent(push, thigh=0.9)
            yield (pushing := self._go(far, clear, 0.3, 0.2 if first else 0.05, toppling))
            if self.state.tilt_rad > BACK_RAD:
                yield replace(pushing, move_s=0.0, hold_s=0.3)
                if self._slack(pushing) and np.linalg.norm(self.state.up - up) < UNMOVED_RAD:
                    self.failure = OFF_THE_GROUND
                    return
        stalled = not toppling(self.state)
        if stalled:  # lower the trunk, so that the same push tips it farther
            yield self._go(push, bent(poses.tuck, 0.3), 0.2, 0.1, under(BELLY_RAD))
        if self.state.tilt_rad < SIDE_RAD and (stalled or not first):
            yield self._go(bent(poses.tuck, 0, 0.3, 0.7), bent(poses.tuck, 0.5))
        yield self._fold()

    def _push_off(self) -> Iterator[Move]:
        """Something is in the way: make room, and end on its back."""
        poses = self.poses
        if abs(self.state.up[0]) > 0.5:  # it leans on its nose or its tail
            kick = poses.push if self.tries % 2 else bent(poses.stand, 0.5, -0.45, 0.6)
            yield self._go(kick, kick, 0.5, 0.1)
            yield self._fold()
        elif self.state.tilt_rad < BACK_RAD:
            lower = bent(poses.stand, 0.8)
            yield self._go(poses.stand, lower, 0.5, 0.1, lambda state: state.tilt_rad > BACK_RAD)
            yield self._fold()
        yield self._wait(0.5, lasting(still))

    def _untangle(self) -> Iterator[Move]:
        """Legs are hooked or pinned: back them out, or spread the front from the rear."""
        if self.tries % 3 == 0:
            pose = self.state.joint_position_rad.copy()
            pose[1::3] += np.clip(pose - self._tuck, -0.8, 0.8)[1::3]
            pose[0::3], pose[2::3] = -0.5 * pose[0::3], self._stand[2::3] + 0.6
            yield Move(self._within(pose), 0.5, 0.1, "get_up")
            return
        hip = 0.6 * (-1) ** self.tries
        front = pose_rad(bent(self.poses.stand, hip, -0.35, 0.2))
        rear = pose_rad(bent(self.poses.stand, -hip, 1.25, 0.2))
        yield Move(self._within(np.concatenate([front[:6], rear[6:]])), 0.5, 0.1, "get_up")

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

        def steady(state: RobotState) -> bool:
            # One that leans more may be balancing on two legs, so it is watched to the end.
            level = state.stamp_s >= risen_s and state.tilt_rad < STEADY_RAD
            return level and self._in_stance(state) and self._loaded(state, self._drag_nm_s)

        stands = lasting(steady)
        return lambda state: stands(state) or state.tilt_rad > LEVEL_RAD + 0.2

    def _in_stance(self, state: RobotState) -> bool:
        return state.tilt_rad < LEVEL_RAD and still(state) and self._gap_rad(self._stand) < 0.3

    def _slack(self, move: Move) -> bool:
        return self._gap_rad(move.pose_rad) * self._gains[move.gain_set].kp < SLACK_NM

    def _loaded(self, state: RobotState, drag_nm_s: float = 0.0) -> bool:
        """By how far the knees give, since foot sensors wear out. Moving ones lag by their drag."""
        drag_nm = drag_nm_s * max(state.joint_velocity_rad_s[2::3].mean(), 0.0)
        sag_rad = (self._stand - state.joint_position_rad)[2::3].reshape(2, 2).mean(axis=0)
        left, right = (self._gains["stand"].kp * sag_rad - drag_nm) / self._knee_nm
        on_both = state.tilt_rad < STEADY_RAD or min(left, right) > SIDE_LOADED
        return bool((left + right) / 2 > LOADED and on_both)
