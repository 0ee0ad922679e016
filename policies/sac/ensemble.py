"""Small networks that run side by side, with their backward pass written out.

At these sizes, keeping a graph for autograd takes a large share of the time.
"""

from collections.abc import Iterator
from itertools import pairwise
from math import log
from typing import NamedTuple

import torch
from torch import Tensor

EPSILON = 1e-5  # LayerNorm's
_relu_backward = torch.ops.aten.threshold_backward.grad_input
_norm_backward = torch.ops.aten.native_layer_norm_backward.default


class Layer(NamedTuple):
    weight: Tensor  # [copies, outputs, inputs], the order in which a narrow layer is quickest
    bias: Tensor  # [copies, 1, outputs]


class Ensemble:
    """Copies of a ReLU network. All their weights lie in `values`, and `layers` are views of it."""

    def __init__(self, sizes: list[int], copies: int, random: torch.Generator) -> None:
        self._copies, self._random = copies, random
        shapes = [(copies, *x) for a, b in pairwise(sizes) for x in ((b, a), (1, b))]
        counts = [torch.Size(shape).numel() for shape in shapes]

        def layers(flat: Tensor) -> list[Layer]:
            views = [x.view(y) for x, y in zip(torch.split(flat, counts), shapes, strict=True)]
            return list(map(Layer, views[::2], views[1::2]))

        self.values = torch.zeros(sum(counts), dtype=torch.float32, device=random.device)
        self.gradient = torch.zeros_like(self.values)
        self.layers, self._gradients = layers(self.values), layers(self.gradient)
        for weight, _ in self.layers:
            reach = weight.shape[2] ** -0.5
            weight.uniform_(-reach, reach, generator=random)
        self._inputs: list[Tensor] = []  # of each layer, in the last call

    def __call__(self, x: Tensor) -> Tensor:
        """[N, inputs] to [copies, N, outputs]."""
        x, self._inputs = x.expand(self._copies, -1, -1), []
        for n, (weight, bias) in enumerate(self.layers):
            if n:
                x = self._normalise(n, x).relu_()
            self._inputs.append(x)
            x = torch.baddbmm(bias, x, weight.mT)
        return x

    def backward(self, gradient: Tensor) -> None:
        """Fill `gradient`, given a loss's gradient in the outputs of the last call."""
        for n, outputs in self._back(gradient):
            torch.bmm(outputs.mT, self._inputs[n], out=self._gradients[n].weight)
            torch.sum(outputs, 1, keepdim=True, out=self._gradients[n].bias)

    def input_gradient(self, gradient: Tensor, last: int) -> Tensor:
        """[N, last]: the same loss's gradient in the last few inputs."""
        *_, (_, outputs) = self._back(gradient)
        return torch.bmm(outputs, self.layers[0].weight[..., -last:]).sum(0)

    def _back(self, gradient: Tensor) -> Iterator[tuple[int, Tensor]]:
        """Each layer's number and the gradient in its outputs, from the last to the first."""
        for n in range(len(self.layers) - 1, 0, -1):
            yield n, gradient
            gradient = torch.bmm(gradient, self.layers[n].weight)
            _relu_backward(gradient, self._inputs[n], 0, grad_input=gradient)
            gradient = self._normalise_backward(n, gradient)
        yield 0, gradient

    def _normalise(self, n: int, x: Tensor) -> Tensor:
        return x

    def _normalise_backward(self, n: int, gradient: Tensor) -> Tensor:
        return gradient


class DroqEnsemble(Ensemble):
    """With dropout and then LayerNorm before each ReLU."""

    def __init__(
        self, sizes: list[int], copies: int, random: torch.Generator, dropout: float
    ) -> None:
        super().__init__(sizes, copies, random)
        self._draws = -log(1 - dropout)  # for each unit, as some are drawn twice
        # LayerNorm learns no scale or shift here, but its kernel is quicker when given them.
        self._plain = [(self.values.new_ones(x), self.values.new_zeros(x)) for x in sizes]
        self._kept: dict[int, tuple[Tensor, ...]] = {}

    def _normalise(self, n: int, x: Tensor) -> Tensor:
        # Drawing the few units to drop is far cheaper than a coin for each. LayerNorm rescales.
        draws = (round(self._draws * x.numel()),)
        dropped = torch.randint(x.numel(), draws, generator=self._random, device=x.device)
        x.view(-1).index_fill_(0, dropped, 0)
        normalised, mean, scale = torch.native_layer_norm(x, x.shape[2:], *self._plain[n], EPSILON)
        self._kept[n] = x, mean, scale, dropped
        return normalised

    def _normalise_backward(self, n: int, gradient: Tensor) -> Tensor:
        x, mean, scale, dropped = self._kept[n]
        wanted = True, False, False  # the gradient in x, but none in a scale or shift
        by_x: Tensor = _norm_backward(gradient, x, x.shape[2:], mean, scale, None, None, wanted)[0]
        by_x.view(-1).index_fill_(0, dropped, 0)
        return by_x
