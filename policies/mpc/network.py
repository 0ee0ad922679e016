"""The dynamics model as a torch module: this is what is trained, and what runs on CUDA."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from foal.core.values import Array, Arrays
from foal.policies.mpc.dynamics import STEP_SIZE


class Network(nn.Module):
    """An MLP beside a linear map. `scales` are those of the recent states, then of the inputs."""

    scales: Tensor

    def __init__(self, scales: Array, features: int, hidden: Sequence[int]) -> None:
        super().__init__()
        self.register_buffer("scales", torch.tensor(scales, dtype=torch.float32))
        self.hidden = nn.ModuleList(nn.Linear(*size) for size in pairwise([len(scales), *hidden]))
        self.output = nn.Linear(hidden[-1], features)
        self.skip = nn.Linear(len(scales), features, bias=False)
        with torch.no_grad():  # start by predicting that nothing changes
            self.output.weight *= 0.1
            self.output.bias.zero_()
            self.skip.weight.zero_()

    @classmethod
    def from_arrays(cls, weights: Arrays) -> "Network":
        count = sum(name.startswith("hidden.") for name in weights) // 2
        hidden = [len(weights[f"hidden.{i}.bias"]) for i in range(count)]
        network = cls(weights["scales"], len(weights["output.bias"]), hidden)
        network.load_state_dict(
            {name: torch.tensor(weights[name]) for name in network.state_dict()}
        )
        return network

    def to_arrays(self) -> Arrays:
        return {name: tensor.cpu().numpy().copy() for name, tensor in self.state_dict().items()}

    def forward(self, history: Tensor, inputs: Tensor) -> Tensor:
        """Recent states [B, n * S], newest first, and inputs [B, H, U] to states [B, H, S]."""
        first, *rest = self.hidden
        size, remembered = self.output.out_features, history.shape[1]
        # The first layer and the linear map read the same values, and every step's inputs are
        # known beforehand. That leaves one small product for each step.
        weight = torch.cat([first.get_parameter("weight"), self.skip.weight])
        bias = torch.cat([first.get_parameter("bias"), self.output.bias])
        of_history, of_inputs = torch.split(weight, [remembered, inputs.shape[2]], dim=1)
        given = linear((inputs / self.scales[remembered:]).transpose(0, 1), of_inputs, bias)
        of_history, of_hidden = of_history.T, self.output.weight.T

        history = history / self.scales[:remembered]
        recent, states = list(torch.split(history, size, dim=1)), []
        for step in given:
            summed = torch.addmm(step, history, of_history)
            units, direct = torch.split(summed, [summed.shape[1] - size, size], dim=1)
            for layer in rest:
                units = layer(units.relu())
            state = recent[0].add(torch.addmm(direct, units.relu(), of_hidden), alpha=STEP_SIZE)
            recent = [state, *recent[:-1]]
            history = torch.cat(recent, dim=1) if len(recent) > 1 else state
            states.append(state)
        return torch.stack(states, dim=1) * self.scales[:size]

    @torch.inference_mode()
    def predict(self, history: Array, inputs: Array) -> Array:
        """The same job as the kernel's, on whichever device the module is."""
        start = torch.as_tensor(history).to(self.scales).expand(len(inputs), -1)
        states: Array = self(start, torch.as_tensor(inputs).to(self.scales)).cpu().numpy()
        return states
