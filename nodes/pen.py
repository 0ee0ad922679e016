"""The floor that a robot may learn on: where it is in it, and when a trial has gone far enough.

Points and directions on the floor are complex numbers: x + iy.
"""

from cmath import rect
from collections.abc import Sequence
from math import exp, inf, remainder, tau
from typing import Annotated, Literal

from pydantic import Field, model_validator

from foal.core.config import ANY_CASE, Config
from foal.core.part import Every
from foal.core.protocols import RobotState
from foal.core.values import Place, Pose, Velocity
from foal.nodes.anchor import Anchor, AnchorStore
from foal.nodes.locator import Locator

BODY_M = 0.45  # trials end this far from a side: half a body, and a little more
EDGE_M = 0.1  # nearer than this to a side, nothing runs
REACTION_S, BRAKING_M_S2 = 0.3, 2.0
STUMBLE, LEAST_STUMBLE_M = 0.25, 0.05  # a share of the way that is left to the edge
OUTWARD_M_S = 0.05
PERIOD_S, SMOOTH_S = 0.02, 0.1
SIDES = (1, -1, 1j, -1j)  # the way out through each

Side = Annotated[float, Field(ge=2, le=100)]


class PenConfig(Config):
    area_m: tuple[Side, Side] | None = None  # length and width
    position: Annotated[Literal["odometry", "pose"], ANY_CASE] = "odometry"
    centre_m: tuple[float, float] | None = None  # by default, where it first walks
    heading_rad: float | None = Field(None, ge=-tau, le=tau)  # of its length
    pose_timeout_s: float = Field(0.5, ge=0.05, le=2)

    @model_validator(mode="after")
    def _check(self) -> "PenConfig":
        if (self.centre_m is None) != (self.heading_rad is None):
            raise ValueError("give centre_m and heading_rad together")
        return self


class Pen:
    def __init__(self, config: PenConfig, restarted: bool, store: AnchorStore) -> None:
        assert config.area_m
        self._halves_m = [side_m / 2 for side_m in config.area_m for _ in range(2)]
        self._store, (self._anchor, frame) = store, store.recall()
        if config.centre_m and config.position == "pose":
            self._anchor, frame = Anchor(complex(*config.centre_m), config.heading_rad or 0), None
        self.locator = Locator(config.pose_timeout_s, frame) if config.position == "pose" else None
        self._lost = restarted and not self.locator  # odometry has missed a move, or started anew
        self._kept, self._due, self._heard_s = False, Every(PERIOD_S), -inf
        self._velocity_m_s = 0j  # in the odometry's frame
        self._reach_m, self._limits_m = [0.0] * 4, [0.0] * 4  # toward each side
        self.place: Place | None = None
        self.blind = ""  # why it does not know where it is, for now
        self.astray = ""  # why it needs a person

    @property
    def overstepped(self) -> bool:
        """Whether the trial under way must end now, for the robot to stop in time."""
        return any(map(float.__gt__, self._reach_m, self._limits_m))

    def lose_place(self) -> None:
        self._lost = not self.locator

    def resume(self, now_s: float) -> None:
        if self.locator:
            self.locator.believe(now_s)
        elif self._lost:
            self._lost, self._anchor = False, None

    def begin(self, command: Velocity) -> None:
        """A trial that is not sent outward may still stumble that way: a young policy does."""
        assert self.place
        course_m_s = complex(*command[:2]) * rect(1, self.place.yaw_rad)
        self._limits_m = []
        for side, half_m, reach_m in zip(SIDES, self._halves_m, self._reach_m, strict=True):
            edge_m, outward = half_m - EDGE_M, (course_m_s / side).real > OUTWARD_M_S
            stumble_m = max(STUMBLE * (edge_m - reach_m), LEAST_STUMBLE_M)
            furthest_m = -inf if outward else min(reach_m + stumble_m, edge_m)
            self._limits_m.append(max(half_m - BODY_M, furthest_m))

    def hear(
        self,
        poses: Sequence[Pose],
        state: RobotState,
        on_its_legs: bool,
        walking: bool,
        now_s: float,
    ) -> None:
        if not (self._due(now_s) or poses or (walking and not self._anchor)):
            return
        yaw_rad, turn_rad = float(state.roll_pitch_yaw_rad[2]), 0.0
        velocity_m_s = complex(*state.velocity_m_s[:2].tolist()) * rect(1, yaw_rad)
        new, self._heard_s = 1 - exp((self._heard_s - now_s) / SMOOTH_S), now_s
        self._velocity_m_s += new * (velocity_m_s - self._velocity_m_s)
        at_m = complex(*state.position_m[:2].tolist())
        if locator := self.locator:
            locator.hear(poses, state, on_its_legs, now_s)
            at_m, turn_rad, self.blind = locator.at_m, locator.turn_rad, locator.doubt(now_s)
        self.place, self.astray = None, ""
        if self._lost:
            self.astray = "it has lost its place: put it in the middle of its area, and call resume"
        elif not self.blind and (self._anchor or walking):
            self._anchor = anchor = self._anchor or Anchor(at_m, yaw_rad + turn_rad)
            if locator and not self._kept:
                self._store.keep(anchor, locator.frame or "")
                self._kept = True
            turn_rad -= anchor.heading_rad
            at_m = (at_m - anchor.centre_m) * rect(1, -anchor.heading_rad)
            self._locate(at_m, yaw_rad + turn_rad, self._velocity_m_s * rect(1, turn_rad))

    def _locate(self, at_m: complex, yaw_rad: float, velocity_m_s: complex) -> None:
        half_x_m, half_y_m = self._halves_m[::2]
        room_m = half_x_m - BODY_M, half_y_m - BODY_M
        self.place = Place(at_m.real, at_m.imag, remainder(yaw_rad, tau), *room_m)
        self._reach_m = [(at_m / s).real + _stopping_m((velocity_m_s / s).real) for s in SIDES]
        if min(half_x_m - abs(at_m.real), half_y_m - abs(at_m.imag)) < EDGE_M:
            self.astray = "it is at the edge of consent.area_m, or outside: steer or carry it back"


def _stopping_m(outward_m_s: float) -> float:
    speed_m_s = max(outward_m_s, 0.0)
    return speed_m_s * (REACTION_S + speed_m_s / (2 * BRAKING_M_S2))
