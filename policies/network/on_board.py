"""Runs a small actor in the executor itself, so that no other node can make it late."""

from collections.abc import Sequence
from math import exp, inf, pi, sqrt
from typing import Any

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat

from foal.core import topics
from foal.core.config import Config
from foal.core.description import Description
from foal.core.part import Inbox, Outbox, Topic
from foal.core.protocols import RobotState, Targets
from foal.core.values import STILL, Array, Arrays, Level, Status, Velocity
from foal.policies.action_spaces import Legs
from foal.policies.escort import Escort
from foal.policies.mpc.observation import SIZE, observe
from foal.policies.network.reins import Ramp, Reins
from foal.policies.network.view import View
from foal.policies.sac.actor import Actor
from foal.policies.trim import Trim

ACTION_LIFE_S = 0.25  # of one that a client has sent
MOST_TRIM = 0.3  # of the limits
NEXT_TRIAL_S = 0.12  # it halts if none follows: a policy that is learning is not trusted to brake


class Limits(Config):
    forward_m_s: float = Field(gt=0, le=3)
    backward_m_s: float = Field(gt=0, le=3)
    sideways_m_s: float = Field(ge=0, le=3)
    yaw_rad_s: float = Field(gt=0, le=6)
    acceleration: tuple[PositiveFloat, PositiveFloat, PositiveFloat]

    def rows(self) -> Array:
        """The lowest commands, and the highest."""
        rest = self.sideways_m_s, self.yaw_rad_s
        return np.array([np.negative([self.backward_m_s, *rest]), [self.forward_m_s, *rest]])


class ActingConfig(Config):
    step_s: float = Field(ge=0.01, le=0.1)
    filter_hz: float = Field(ge=0.5, le=50)
    noise_memory_s: NonNegativeFloat
    limits: Limits


class OnBoard:
    """Acts while there is somewhere to go, and otherwise stands.

    In a trial, whichever came last decides: weights for the actor, or an action from a client.
    A trial without exploration would teach nothing, so the escort walks it instead.
    """

    reads: Sequence[Topic[Any]] = (topics.WEIGHTS, topics.ACTION)
    writes: Sequence[Topic[Any]] = (topics.DIAGNOSTICS,)

    def __init__(
        self,
        robot: Description,
        legs: Legs,
        escort: Escort,
        config: ActingConfig,
        actor: Actor | None,
        seed: int,
    ) -> None:
        self._own_legs, self._escort, self._view = legs, escort, View(legs)
        self._config, self._actor = config, actor
        self._ramp = Ramp(config.limits.rows(), config.limits.acceleration, config.step_s)
        self._trim = Trim(config.step_s, MOST_TRIM * np.abs(config.limits.rows()).min(axis=0))
        self._reins, self._rng = Reins(robot), np.random.default_rng(seed)
        self._memory = exp(-config.step_s / config.noise_memory_s) if config.noise_memory_s else 0.0
        self._noise = self._rng.standard_normal(legs.actions)
        self._told: Array | None = None
        self._told_s = self._now_s = -inf
        self._rows: list[Arrays] = []
        self.exploration: float | None = None
        self.done, self.failure, self._finishing = True, "", False
        self._stamp_s = 0.0
        self._rest(escort.legs)  # compile both now
        self._rest(legs)

    def _rest(self, legs: Legs) -> None:
        self._legs = legs
        self._reins.drop()
        self._trim.reset()
        self._escort.trim.reset()
        self._pupil, self._idle_s = False, 0.0  # whether a trial moved it last, and how long ago
        self._leading, self._phase = False, np.zeros(1)
        self._action = self._filtered = np.zeros((1, self._legs.actions))
        self._angles_rad = self._legs.angles_rad(self._phase, self._filtered)[0]
        self._seen, self._ticks, self._elapsed_s = np.zeros((1, SIZE)), 0, 0.0

    @property
    def moving(self) -> bool:
        return self._leading or self._reins.moving

    def obstacle(self, now_s: float) -> str:
        return ""

    def start(self, state: RobotState) -> None:
        self.done, self._finishing, self._stamp_s = False, False, state.stamp_s
        self._rest(self._own_legs)

    def finish(self) -> None:
        self._finishing = True

    def take_steps(self) -> list[Arrays]:
        rows, self._rows = self._rows, []
        return rows

    def exchange(self, now_s: float, inbox: Inbox, outbox: Outbox) -> None:
        self._now_s = now_s
        try:
            if weights := inbox.latest(topics.WEIGHTS):
                self._actor = Actor(weights.arrays, self._view.size, self._own_legs.actions)
                self._told = None
            if action := inbox.latest(topics.ACTION):
                self._hear(action.values)
        except ValueError as error:
            outbox.send(topics.DIAGNOSTICS, Status("actor", Level.ERROR, f"ignored: {error}"))

    def step(self, state: RobotState, command: Velocity, now_s: float) -> Targets:
        dt_s, self._stamp_s = min(max(now_s - self._stamp_s, 0.0), self._config.step_s), now_s
        in_trial, escorted = self.exploration is not None, self.exploration == 0
        unheard = self._obeying and self._now_s - self._told_s > ACTION_LIFE_S
        wanted = (in_trial or command != STILL) and not (self._finishing or unheard)
        if wanted and not self.moving:
            self._rest(self._escort.legs if escorted else self._own_legs)
            self._ramp.start(state)
            self._leading = True
        self._idle_s = 0.0 if wanted else self._idle_s + dt_s
        self._pupil = bool(self.exploration) or (self._pupil and not wanted)
        unfit = wanted and escorted != self._escorting
        if unheard or unfit or (self._pupil and self._idle_s > NEXT_TRIAL_S):
            self._leading = False
        if self._leading:
            self._watch(state, command if wanted else STILL, wanted, dt_s)
        policy = self._targets(dt_s) if self._leading or self._reins.share else None
        targets = self._reins.step(state, policy, self._leading, dt_s)
        self.done = self._finishing and not self.moving
        return targets

    @property
    def _escorting(self) -> bool:
        return self._legs is self._escort.legs

    @property
    def _obeying(self) -> bool:
        return bool(self.exploration) and self._told is not None

    def _hear(self, action: Array) -> None:
        if action.shape != (actions := self._own_legs.actions,) or not np.isfinite(action).all():
            raise ValueError(f"an action must be {actions} finite numbers")
        self._told, self._told_s = action.clip(-1, 1)[None], self._now_s
        if self._obeying and not self._escorting:
            self._action = self._told

    def _watch(self, state: RobotState, command: Velocity, wanted: bool, dt_s: float) -> None:
        """A step sees the mean of its ticks, so its velocity is the way that it made."""
        self._seen += observe(
            state.roll_pitch_yaw_rad[None],
            state.angular_velocity_rad_s[None],
            state.velocity_m_s[None],
            state.foot_position_m[None],
            state.foot_velocity_m_s[None],
            self._legs.stance_m,
        )
        self._ticks += 1
        self._elapsed_s += dt_s
        if self._elapsed_s > self._config.step_s - 1e-4:
            self._elapsed_s -= self._config.step_s
            self._leading = not self._ramp.advance(command, state) or wanted
            self._act(self._seen / self._ticks)
            self._seen, self._ticks = np.zeros((1, SIZE)), 0

    def _act(self, motion: Array) -> None:
        if self._escorting:
            self._action = self._escort(motion, self._ramp.command)
            return
        command = self._ramp.command
        if self._pupil or not command.any():
            self._trim.reset()
        else:
            command = self._trim(motion, command)
        observation = self._view(motion, self._filtered, self._phase, command[None])
        if self.exploration:
            fresh = self._rng.standard_normal(self._legs.actions)
            self._noise = self._memory * self._noise + sqrt(1 - self._memory**2) * fresh
        if self._actor and not self._obeying:
            self._action = self._actor(observation, (self.exploration or 0.0) * self._noise)
        if self.exploration and self._reins.share == 1:
            self._rows.append({"observation": observation[0], "action": self._action[0]})

    def _targets(self, dt_s: float) -> Targets:
        legs, share = self._legs, 1 - exp(-2 * pi * self._config.filter_hz * dt_s)
        self._filtered = self._filtered + share * (self._action - self._filtered)
        self._phase = (self._phase + dt_s * legs.frequency_hz(self._filtered)) % 1.0
        before_rad = self._angles_rad
        self._angles_rad = legs.angles_rad(self._phase, self._filtered)[0]
        speeds_rad_s = (self._angles_rad - before_rad) * (legs.stepping / max(dt_s, 1e-3))
        return Targets(self._angles_rad, speeds_rad_s, "walk")
