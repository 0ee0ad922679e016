"""Adam on one flat tensor: torch's own kernel, without the optimiser that triples its cost."""

import torch
from torch import Tensor

FLUSH_STEPS, NEGLIGIBLE = 64, 1e-30


class Adam:
    def __init__(self, values: Tensor, learning_rate: float) -> None:
        self._values, self._learning_rate = values, learning_rate
        self._mean, self._square = torch.zeros_like(values), torch.zeros_like(values)
        self._steps = values.new_zeros(1)
        self.state = {"mean": self._mean, "square": self._square, "steps": self._steps}

    def step(self, gradient: Tensor) -> None:
        steps = int(self._steps) + 1
        torch._fused_adam_(
            [self._values],
            [gradient],
            [self._mean],
            [self._square],
            [],
            [self._steps.fill_(steps)],
            lr=self._learning_rate,
            beta1=0.9,
            beta2=0.999,
            weight_decay=0.0,
            eps=1e-8,
            amsgrad=False,
            maximize=False,
        )
        if steps % FLUSH_STEPS == 0:
            # A dead unit's moments would decay into denormal numbers, which many CPUs crawl on.
            for moment in (self._mean, self._square):
                moment.copy_(moment.hardshrink(NEGLIGIBLE))
