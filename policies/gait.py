"""The trajectory generator: a trot in place, which actions bend into a gait.

Its parameters are a frequency, a stride (forward, left, turn), a lift, a height and an offset for
each foot. An action space says how far each action moves which of them; at zero nothing travels.
"""

from math import cos, floor, pi, sin
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, NonNegativeFloat

from foal.core.config import ANY_CASE, Config
from foal.core.description import FRONT, LEFT, Geometry
from foal.core.jit import inline, jit
from foal.core.values import Array

ActionSpace = Annotated[Literal["stride", "feet"], ANY_CASE]
FREQUENCY, FORWARD, LEFTWARD, TURN, LIFT, HEIGHT, OFFSETS = range(7)
PARAMETERS = OFFSETS + 12

Shape = tuple[Array, float, float]  # stance [4, 3], duty, lateness
Space = tuple[Array, Array, Array]  # neutral parameters; which one each action moves, and how far

# Swaps left and right in the 12 coordinates of the feet.
MIRROR_FEET = np.kron(np.eye(4)[[1, 0, 3, 2]], np.diag([1.0, -1.0, 1.0]))


class Reach(Config):
    """How far an action of 1 moves each parameter."""

    frequency_hz: NonNegativeFloat
    stride: tuple[NonNegativeFloat, NonNegativeFloat, NonNegativeFloat]  # the last is in radians
    lift: NonNegativeFloat
    height: NonNegativeFloat
    foot: tuple[NonNegativeFloat, NonNegativeFloat, NonNegativeFloat]


class TrotConfig(Config):
    """Lengths are shares of the leg's length, so that one gait fits every robot."""

    frequency_hz: float = Field(ge=1, le=6)
    lift: float = Field(gt=0, le=0.5)
    duty: float = Field(ge=0.2, le=0.8)  # the share of the cycle in which a foot is not lifted
    lateness: float = Field(ge=-1, le=1)  # moves the top of the swing toward its end
    stance: tuple[float, float, float]  # of a foot from its thigh joint: forward, outward, up
    reach: Reach


class GaitConfig(TrotConfig):
    step_s: float = Field(ge=0.004, le=0.1)


@inline
def _place(feet: Array, shape: Shape, phase: float, parameters: Array) -> None:
    """Write the 12 coordinates of the feet, relative to the stance."""
    stance, duty, lateness = shape
    for pair in range(2):
        cycle = phase + 0.5 * pair
        cycle -= floor(cycle)
        if cycle < 1 - duty:
            swung = cycle / (1 - duty)
            along = swung * swung * (3 - 2 * swung) - 0.5
            lift = 4 * swung * (1 - swung) * (1 + 2 * lateness * along)
        else:
            along, lift = (1 - cycle) / duty - 0.5, 0.0
        for leg in (pair, 3 - pair):
            turn, at = parameters[TURN], 3 * leg
            feet[at] = along * (parameters[FORWARD] - turn * stance[leg, 1])
            feet[at + 1] = along * (parameters[LEFTWARD] + turn * stance[leg, 0])
            feet[at + 2] = lift * parameters[LIFT] - parameters[HEIGHT]
    for at in range(12):
        feet[at] += parameters[OFFSETS + at]


@inline
def _parameters(out: Array, action: Array, space: Space) -> None:
    neutral, moves, reach = space
    for p in range(PARAMETERS):
        out[p] = neutral[p]
    for a in range(len(moves)):
        out[moves[a]] += reach[a] * action[a]


@jit
def _feet(phases: Array, actions: Array, shape: Shape, space: Space) -> Array:
    feet, parameters = np.empty((len(phases), 12)), np.empty(PARAMETERS)
    for n in range(len(phases)):
        _parameters(parameters, actions[n], space)
        _place(feet[n], shape, phases[n], parameters)
    return feet.reshape(-1, 4, 3)


@jit
def _inputs(
    phases: Array,
    previous: Array,
    actions: Array,
    shape: Shape,
    space: Space,
    step_s: float,
) -> Array:
    samples, steps, size = actions.shape
    inputs = np.empty((samples, steps, 27 + size), np.float32)
    before, feet, parameters = np.empty(12), np.empty(12), np.empty(PARAMETERS)
    for k in range(samples):
        phase = phases[k % len(phases)]
        _parameters(parameters, previous[k % len(previous)], space)
        _place(before, shape, phase, parameters)
        for h in range(steps):
            _parameters(parameters, actions[k, h], space)
            phase += parameters[FREQUENCY] * step_s
            _place(feet, shape, phase, parameters)
            angle = np.float32(2 * pi * phase)
            inputs[k, h, 24], inputs[k, h, 25] = sin(angle), cos(angle)
            inputs[k, h, 26] = 1.0
            for at in range(12):
                inputs[k, h, at], inputs[k, h, 12 + at] = feet[at], feet[at] - before[at]
                before[at] = feet[at]
            for a in range(size):
                inputs[k, h, 27 + a] = actions[k, h, a]
    return inputs


class Gait:
    def __init__(self, geometry: Geometry, config: GaitConfig, space: ActionSpace) -> None:
        self.step_s, self.legs = config.step_s, geometry.legs()
        self.leg_m = leg_m = geometry.thigh_m + geometry.calf_m
        forward, outward, up = np.multiply(config.stance, leg_m)
        sideways = LEFT * (geometry.hip_y_m + geometry.thigh_y_m + outward)
        self.stance_m = np.stack([FRONT * geometry.hip_x_m + forward, sideways, [up] * 4], axis=1)

        neutral, most = np.zeros(PARAMETERS), config.reach
        neutral[[FREQUENCY, LIFT]] = config.frequency_hz, config.lift * leg_m
        reach = np.array([most.frequency_hz, *most.stride, most.lift, most.height, *most.foot * 4])
        reach[[FORWARD, LEFTWARD, *range(LIFT, PARAMETERS)]] *= leg_m
        moves = np.array(range(OFFSETS) if space == "stride" else [0, *range(OFFSETS, PARAMETERS)])
        self.actions = len(moves)
        self._shape = self.stance_m, config.duty, config.lateness
        self._space = neutral, moves, reach[moves]

    def frequency_hz(self, actions: Array) -> Array:
        frequency_hz: Array = self._space[0][FREQUENCY] + self._space[2][0] * actions[..., 0]
        return frequency_hz

    def strides(self, velocity: Array) -> Array:
        """The three stride actions that move the feet on the ground at this velocity."""
        stance_s = self._shape[1] / self._space[0][FREQUENCY]
        strides: Array = velocity * stance_s / self._space[2][FORWARD : TURN + 1].clip(1e-3)
        return strides

    def period_steps(self, actions: Array) -> int:
        """How many steps one cycle takes under actions [H, A], up to H."""
        return min(len(actions), round(1 / (self.frequency_hz(actions).mean() * self.step_s)))

    def feet_m(self, phases: Array, actions: Array) -> Array:
        """Phases [N], in cycles, and actions [N, A] to foot targets [N, 4, 3], from the stance."""
        return _feet(phases, actions, self._shape, self._space)

    def inputs(self, phases: Array, previous: Array, actions: Array) -> Array:
        """What a model is told about actions [K, H, A] that follow `previous` [K or 1, A].

        For each step: the foot targets, their change, sin and cos of the phase, a 1 that
        mirroring turns into -1, and the action itself.
        """
        return _inputs(phases, previous, actions, self._shape, self._space, self.step_s)

    def input_scales(self) -> Array:
        feet = np.tile([0.12, 0.07, 0.07], 4) * self.leg_m
        return np.concatenate([feet, feet / 2, [1, 1, 3], np.ones(self.actions)])

    def mirror_inputs(self) -> Array:
        """The matrix that swaps left and right, and with them the two halves of the cycle."""
        parameters = np.diag([1.0, 1, -1, -1, 1, 1, *[0] * 12])
        parameters[OFFSETS:, OFFSETS:] = MIRROR_FEET
        moves, mirror = self._space[1], -np.eye(27 + self.actions)
        mirror[:24, :24] = np.kron(np.eye(2), MIRROR_FEET)
        mirror[27:, 27:] = parameters[np.ix_(moves, moves)]
        return mirror
