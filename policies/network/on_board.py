"""Runs a small actor in the executor itself, so that no other node can make it late."""

from collections.abc import Sequence
from enum import Enum, auto
from math import exp, inf, sqrt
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
from foal.policies.escort import ESCORT_LIMITS, Escort
from foal.policies.network.pacer import Pacer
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


class Role(Enum):
    """Who chooses the actions."""

    DRIVEN = auto()  # the run's own actor, for a person
    EXPLORING = auto()  # the learner's actor, with noise
    OBEYING = auto()  # a client, one action at a time
    ESCORTED = auto()  # the escort: in a trial without exploration, and for a person while learning


PUPILS = Role.EXPLORING, Role.OBEYING


class OnBoard:
    """Acts while there is somewhere to go, and otherwise stands. It halts between two roles."""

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
        self._legs, self._escort, self._view, self._config = legs, escort, View(legs), config
        self._own_actor = self._actor = actor
        self._trim = Trim(config.step_s, MOST_TRIM * np.abs(config.limits.rows()).min(axis=0))
        self._reins, self._rng = Reins(robot), np.random.default_rng(seed)
        self._memory = exp(-config.step_s / config.noise_memory_s) if config.noise_memory_s else 0.0
        self._noise = self._rng.standard_normal(legs.actions)
        self._told: Array | None = None  # a client's action, unless weights have come since
        self._told_s = self._now_s = -inf
        self._rows: list[Arrays] = []
        self.exploration: float | None = None
        self.done, self.failure, self._finishing = True, "", False
        self._leading, self._stamp_s, self._idle_s = False, 0.0, 0.0
        for role in Role:  # compile now
            self._prepare(role)

    @property
    def moving(self) -> bool:
        return self._leading or self._reins.moving

    def obstacle(self, now_s: float) -> str:
        return ""

    def start(self, state: RobotState) -> None:
        self.done = self._finishing = self._leading = False
        self._stamp_s = state.stamp_s
        self._reins.drop()

    def finish(self) -> None:
        self._finishing = True

    def take_steps(self) -> list[Arrays]:
        rows, self._rows = self._rows, []
        return rows

    def exchange(self, now_s: float, inbox: Inbox, outbox: Outbox) -> None:
        self._now_s = now_s
        try:
            if weights := inbox.latest(topics.WEIGHTS):
                self._actor = Actor(weights.arrays, self._view.size, self._legs.actions)
                self._told = None
            if action := inbox.latest(topics.ACTION):
                self._hear(action.values)
        except ValueError as error:
            outbox.send(topics.DIAGNOSTICS, Status("actor", Level.ERROR, f"ignored: {error}"))

    def step(self, state: RobotState, command: Velocity, now_s: float) -> Targets:
        dt_s, self._stamp_s = min(max(now_s - self._stamp_s, 0.0), self._config.step_s), now_s
        wanted = self._wanted(command)
        if wanted and not self.moving:
            self._prepare(wanted)
            self._ramp.start(state)
            self._leading = True
        self._idle_s = 0.0 if wanted else self._idle_s + dt_s
        self._leading &= self._may_go_on(wanted)
        if self._leading and (motion := self._pacer.watch(state, dt_s)) is not None:
            braked = self._ramp.advance(command if wanted else STILL, state)
            self._leading = bool(wanted) or not braked
            self._act(motion)
        policy = self._pacer.targets(dt_s) if self._leading or self._reins.share else None
        targets = self._reins.step(state, policy, self._leading, dt_s)
        self.done = self._finishing and not self.moving
        return targets

    @property
    def _unheard(self) -> bool:
        return self._now_s - self._told_s > ACTION_LIFE_S

    def _hear(self, action: Array) -> None:
        if action.shape != (self._legs.actions,) or not np.isfinite(action).all():
            raise ValueError(f"an action must be {self._legs.actions} finite numbers")
        self._told, self._told_s = action.clip(-1, 1)[None], self._now_s
        if self._role is Role.OBEYING:
            self._pacer.action = self._told

    def _wanted(self, command: Velocity) -> Role | None:
        if self._finishing or (self.exploration is None and command == STILL):
            return None
        if self.exploration is None:
            return Role.DRIVEN if self._actor and self._actor is self._own_actor else Role.ESCORTED
        if not self.exploration:
            return Role.ESCORTED
        if self._told is None:
            return Role.EXPLORING
        return None if self._unheard else Role.OBEYING

    def _may_go_on(self, wanted: Role | None) -> bool:
        if wanted:
            return wanted is self._role
        if self._role is Role.OBEYING and self._unheard:
            return False
        return self._role not in PUPILS or self._idle_s <= NEXT_TRIAL_S

    def _prepare(self, role: Role) -> None:
        config, escorted = self._config, role is Role.ESCORTED
        legs = self._escort.legs if escorted else self._legs
        limits = ESCORT_LIMITS if escorted else config.limits.rows()
        self._role, self._pacer = role, Pacer(legs, config.step_s, config.filter_hz)
        self._ramp = Ramp(limits, config.limits.acceleration, config.step_s)
        self._trim.reset()
        self._escort.trim.reset()

    def _act(self, motion: Array) -> None:
        role, pacer, command = self._role, self._pacer, self._ramp.command
        if role is Role.ESCORTED:
            pacer.action = self._escort(motion, command)
            return
        if role is Role.DRIVEN and command.any():
            command = self._trim(motion, command)
        else:
            self._trim.reset()
        observation = self._view(motion, pacer.filtered, pacer.phase, command[None])
        if self._actor and role is not Role.OBEYING:
            pacer.action = self._actor(observation, self._draw() if self.exploration else 0.0)
        if self.exploration and self._reins.share == 1:
            self._rows.append({"observation": observation[0], "action": pacer.action[0]})

    def _draw(self) -> Array:
        fresh = self._rng.standard_normal(self._legs.actions)
        self._noise = self._memory * self._noise + sqrt(1 - self._memory**2) * fresh
        noise: Array = (self.exploration or 0.0) * self._noise
        return noise
