"""Rewards: plain array functions over named fields, for planned and recorded steps alike."""

import runpy
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from foal.core.config import unknown
from foal.core.errors import FoalError
from foal.core.jit import jit
from foal.core.protocols import Reward
from foal.core.values import Array
from foal.policies.mpc import observation as seen

GOAL = (
    *("command_forward_m_s", "command_left_m_s", "command_yaw_rad_s"),
    *("drift_forward_m", "drift_left_m", "drift_yaw_rad"),
)
NAMES = (*seen.BASE, "height_m", *GOAL)


class Fields:
    """Every field has one value for each step: [samples, steps] in a plan, [steps] in a record."""

    def __init__(self, observations: Array, goal: Array, stance_m: Array, step_s: float) -> None:
        """A goal [steps, 6] was recorded with its steps. A goal [6] is where a plan starts from."""
        self._observations, self._goal = observations, goal.astype(observations.dtype)
        self._stance_m, self._step_s = stance_m, step_s

    def __getattr__(self, name: str) -> Array:
        if name not in NAMES:
            raise AttributeError(unknown("field", name, NAMES))
        value = self.__dict__[name] = self._compute(name)
        value.flags.writeable = False  # most are views of steps that are yet to be saved
        return value

    __getitem__ = __getattr__

    def _compute(self, name: str) -> Array:
        observations, goal = self._observations, self._goal
        if name in seen.INDEX:
            return observations[..., seen.INDEX[name]]
        if name == "height_m":  # of the base over its lowest foot
            lowest: Array = observations[..., seen.FEET][..., 2::3].min(axis=-1)
            return -float(self._stance_m[0, 2]) - lowest
        index = GOAL.index(name)
        if goal.ndim > 1:
            return goal[..., index]
        if index < 3:
            return np.full_like(observations[..., 0], goal[index])
        velocity = np.atleast_2d(observations[..., seen.COMMANDED[index - 3]]).T
        drift = _drift(velocity, goal[index - 3], goal[index], np.float32(self._step_s))
        return drift.T.reshape(observations.shape[:-1])


@jit
def _drift(velocity: Array, command: float, start: float, step_s: np.float32) -> Array:
    """A running sum down [steps, samples], several times faster than np.cumsum's."""
    drift = (velocity - command) * step_s
    drift[0] += start
    for step in range(1, len(drift)):
        for sample in range(drift.shape[1]):
            drift[step, sample] += drift[step - 1, sample]
    return drift


def follow_command(steps: Fields) -> Array:
    """Go at the commanded velocity, and win back what has been lost."""
    forward = steps.forward_m_s - steps.command_forward_m_s + 1.5 * steps.drift_forward_m
    left = steps.left_m_s - steps.command_left_m_s + 1.5 * steps.drift_left_m
    yaw = steps.yaw_rad_s - steps.command_yaw_rad_s
    # Past 0.5 m/s the pull stops growing, so a command out of reach never outweighs balance.
    pull = 0.5 * (np.sqrt(1 + 4 * forward**2) - 1)
    reward: Array = -(pull + 2 * left**2 + 0.15 * yaw**2 + steps.drift_yaw_rad**2)
    return reward


def load_reward(spec: str) -> tuple[Reward, bool]:
    """Load FILE.py:NAME and try it. Also says whether it follows the commanded velocity."""
    file, _, name = spec.rpartition(":")
    if not (file and name.isidentifier()):
        raise FoalError(f"--reward {spec}: expected FILE.py:NAME")
    if not Path(file).is_file():
        raise FoalError(f"{file}: no such file")
    with _blaming(file):
        functions = {key: f for key, f in runpy.run_path(file).items() if callable(f)}
    if name not in functions:
        raise FoalError(f"{file}: {unknown('function', name, functions)}")

    def reward(steps: Fields) -> Array:
        with _blaming(spec), np.errstate(all="ignore"):
            return np.asarray(functions[name](steps), dtype=float)

    rng, used = np.random.default_rng(0), set[str]()
    for shape, goal in (((8, 5), (6,)), ((7,), (7, 6))):
        observations = (seen.SCALES * rng.standard_normal((*shape, seen.SIZE))).astype(np.float32)
        steps = Fields(observations, rng.uniform(-1, 1, goal), np.full((4, 3), -0.3), 0.02)
        if (tried := reward(steps)).shape != shape:
            got = f"fields of shape {shape} gave a reward of shape {tried.shape}"
            raise FoalError(f"{spec}: {got}. Return one value for each step")
        if not np.isfinite(tried).all():
            raise FoalError(f"{spec}: gave a reward that is not finite")
        used |= set(vars(steps))
    return reward, bool(used & set(GOAL))


@contextmanager
def _blaming(source: str) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        raise FoalError(f"{source}: {type(error).__name__}: {error}") from None
