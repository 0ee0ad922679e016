"""Scripted controllers: standing up, standing still and lying down."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from foal.core.description import DAMPED, Description, pose_rad
from foal.core.protocols import RobotState, Targets
from foal.core.values import Array, Velocity


def ease(share: float) -> float:
    """From 0 to 1, starting and ending at rest."""
    share = min(max(share, 0.0), 1.0)
    return share * share * (3 - 2 * share)


@dataclass(frozen=True, slots=True)
class Move:
    pose_rad: Array
    move_s: float
    hold_s: float = 0.0
    gain_set: str = "stand"
    until: Callable[[RobotState], bool] = lambda _: False  # ends the move early


class Script:
    """Plays `moves`, from the measured pose, then holds the last one."""

    def __init__(self, robot: Description) -> None:
        self.poses = robot.poses
        self.done = False
        self._still = np.zeros(len(robot.joints))

    def moves(self) -> Iterator[Move]:
        """Asked for one move at a time, so it may look at `self.state`."""
        yield Move(pose_rad(self.poses.stand), 0.4)

    def start(self, state: RobotState) -> None:
        self.state, self.done, self._moves = state, False, self.moves()
        self._from_rad = self._target_rad = state.joint_position_rad
        self._move, self._since_s = next(self._moves), state.stamp_s

    def step(self, state: RobotState, command: Velocity, now_s: float) -> Targets:
        self.state, move = state, self._move
        if move.gain_set == DAMPED:
            self._target_rad = state.joint_position_rad
        if not self.done and (
            now_s - self._since_s >= move.move_s + move.hold_s or move.until(state)
        ):
            following = next(self._moves, None)
            self.done = following is None
            if following:
                self._move = move = following
                self._from_rad, self._since_s = self._target_rad, now_s
        if now_s - self._since_s < move.move_s:
            share = ease((now_s - self._since_s) / move.move_s)
            self._target_rad = self._from_rad + share * (move.pose_rad - self._from_rad)
        elif move.gain_set != DAMPED:
            self._target_rad = move.pose_rad
        return Targets(self._target_rad, self._still, move.gain_set)


class Rise(Script):
    def moves(self) -> Iterator[Move]:
        lie = pose_rad(self.poses.lie)
        farthest_rad = np.abs(lie - self.state.joint_position_rad).max()
        yield Move(lie, 0.25 + 0.6 * float(farthest_rad))
        yield Move(pose_rad(self.poses.stand), 1.0)


class Lower(Script):
    def moves(self) -> Iterator[Move]:
        yield Move(pose_rad(self.poses.lie), 1.2)
