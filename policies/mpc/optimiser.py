"""CEM and MPPI. They see only a score function, so every planner in foal shares them."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from foal.core.jit import jit
from foal.core.values import Array
from foal.policies.mpc.settings import OptimiserConfig

Score = Callable[[Array], Array]  # actions [K, H, A] to scores [K]; higher is better

NOISE_BANK = 2048
LEAST_SPREAD = 0.3  # CEM narrows its search no further than this share


@jit
def _sample(
    mean: Array, spread: Array, noise: Array, picks: NDArray[np.int_], count: int, limit: float
) -> Array:
    """The mean itself, then pairs on opposite sides of it, all within the limit."""
    samples, one, most = np.empty((count, len(mean)), np.float32), np.float32(1), np.float32(limit)
    samples[0] = mean
    for k in range(1, count):
        sign, drawn, sample = (one if k % 2 else -one), noise[picks[(k - 1) // 2]], samples[k]
        for i in range(len(mean)):
            sample[i] = min(max(mean[i] + sign * spread[i] * drawn[i], -most), most)
    return samples


class Optimiser:
    def __init__(self, config: OptimiserConfig, actions: int, rng: np.random.Generator) -> None:
        self._config, self._rng = config, rng
        self.samples = config.samples
        # Drawing noise costs a third as much as using it, so it is drawn once. It is linear
        # between knots, plus a part that is constant over the horizon.
        steps, knots = np.linspace(0, 1, config.horizon_steps), np.linspace(0, 1, config.knots)
        shapes = [0.8 * np.interp(steps, knots, row) for row in np.eye(config.knots)]
        basis = np.stack([*shapes, np.full(len(steps), 0.6)], axis=1)
        bank = max(NOISE_BANK, config.samples)
        noise = basis @ rng.standard_normal((bank, config.knots + 1, actions))
        self._noise = noise.reshape(bank, -1).astype(np.float32)

    def improve(self, plan: Array, score: Score, limit: float = 1.0) -> Array:
        """A better plan [H, A] near this one, with no action further than `limit` from zero."""
        config = self._config
        mean: Array = plan.astype(np.float32).ravel()
        spread: Array = np.full_like(mean, config.spread * limit)
        for _ in range(config.iterations):
            picks = self._rng.integers(len(self._noise), size=self.samples // 2)
            samples = _sample(mean, spread, self._noise, picks, self.samples, limit)
            weights = self._weigh(score(samples.reshape(-1, *plan.shape)))
            mean = weights @ samples
            if config.method == "cem":
                deviation = np.sqrt(weights @ (samples - mean) ** 2)
                spread = np.maximum(deviation, np.float32(LEAST_SPREAD * config.spread * limit))
        return mean.reshape(plan.shape)

    def _weigh(self, scores: Array) -> Array:
        usable = np.isfinite(scores)
        ranked = np.sort(scores[usable])
        if not len(ranked):
            raise FloatingPointError("no sampled plan has a finite score")
        shortfall = np.where(usable, ranked[-1] - scores, np.inf)
        if self._config.method == "cem":
            elites = min(len(ranked), max(2, round(self._config.elite_share * len(scores))))
            weights = shortfall <= ranked[-1] - ranked[-elites]
        else:
            gap = ranked[-1] - ranked[len(ranked) // 2]
            weights = np.exp(-np.minimum(shortfall / (self._config.temperature * gap + 1e-12), 40))
        shares: Array = (weights / weights.sum()).astype(np.float32)
        return shares
