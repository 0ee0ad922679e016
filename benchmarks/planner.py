"""The planner's speed on one core: against pytorch_mppi, and against the core's own peak."""

import tempfile
import time
from pathlib import Path

import harness
import numpy as np
import torch
from pytorch_mppi import MPPI

from foal.console.options import Options, prepare
from foal.policies.gait import FORWARD, FREQUENCY, HEIGHT, LEFTWARD, LIFT, TURN
from foal.policies.mpc import observation as seen
from foal.policies.mpc.dynamics import fold
from foal.policies.mpc.planner import Mpc
from foal.skills.walk import Walk
from foal.skills.walk.learn import untrained

SIZES = {
    "default": {},
    "large": {"iterations": 5, "samples": 400, "horizon_steps": 75},
    "tenfold": {"samples": 960},
}
ROUNDS, ROUND_S = 15, 0.15


class Peer:
    """The same model and cost for pytorch_mppi, written to be as quick as eager torch allows.

    Its state is the observation, the phase, the feet's last targets, and the drift.
    """

    def __init__(self, walk, weights, request):
        self.walk, self.gait = walk, walk.config.gait
        self.layers = [[torch.tensor(a, dtype=torch.float32) for a in x] for x in fold(weights)]
        self.command, drift = torch.tensor(request.goal, dtype=torch.float32).split(3)
        neutral, _, reach = walk.gait._space
        self.neutral, self.reach = (
            torch.tensor(a[:6], dtype=torch.float32) for a in (neutral, reach)
        )
        x, y, _ = torch.tensor(walk.gait.stance_m, dtype=torch.float32).T
        self.x, self.y, self.offsets = x, y, torch.tensor([0, 0.5, 0.5, 0])
        observation = torch.tensor(request.state[: seen.SIZE + 1], dtype=torch.float32)
        feet = self.feet(observation[None, -1:], self.neutral[None])[0]
        self.state = torch.cat([observation, feet, drift])

    def feet(self, phase, p):
        cycle, duty = (phase + self.offsets) % 1, self.gait.duty
        swung = (cycle / (1 - duty)).clamp(max=1)
        along = swung * swung * (3 - 2 * swung) - 0.5
        lift = 4 * swung * (1 - swung) * (1 + 2 * self.gait.lateness * along)
        along = torch.where(swung < 1, along, (1 - cycle) / duty - 0.5)
        x = along * (p[:, FORWARD, None] - p[:, TURN, None] * self.y)
        y = along * (p[:, LEFTWARD, None] + p[:, TURN, None] * self.x)
        return torch.stack([x, y, lift * p[:, LIFT, None] - p[:, HEIGHT, None]], 2).flatten(1)

    def dynamics(self, state, action):
        observation, phase, before, drift = state.split([seen.SIZE, 1, 12, 3], 1)
        parameters = self.neutral + self.reach * action
        phase = phase + parameters[:, FREQUENCY, None] * self.gait.step_s
        feet, angle = self.feet(phase, parameters), 2 * torch.pi * phase
        clock = angle.sin(), angle.cos(), torch.ones_like(angle)
        units = given = torch.cat([observation, feet, feet - before, *clock, action], 1)
        for weight, bias in self.layers[:-1]:
            units = torch.nn.functional.linear(units, weight, bias).relu_()
        observation = torch.nn.functional.linear(torch.cat([given, units], 1), *self.layers[-1])
        drift = drift + (observation[:, seen.COMMANDED] - self.command) * self.gait.step_s
        return torch.cat([observation, phase, feet, drift], 1)

    def cost(self, state, action):
        costs, drift = self.walk.config.steadiness, state[:, -3:]
        error = state[:, seen.COMMANDED] - self.command
        forward, left = ((error[:, :2] + 1.5 * drift[:, :2]) ** 2).T
        cost = 0.5 * ((1 + 4 * forward).sqrt() - 1) + 2 * left
        cost += 0.15 * error[:, 2] ** 2 + drift[:, 2] ** 2
        tilt, tilt_rate = (state[:, :4] ** 2).view(-1, 2, 2).sum(2).T
        return (
            cost
            + costs.tilt * tilt
            + costs.tilt_rate * tilt_rate
            + costs.action * (action**2).mean(1)
        )

    def check(self, problem, model, request, steps):
        """Both sides must give the same plans the same cost, or the race means nothing."""
        actions = np.random.default_rng(0).uniform(-1, 1, (8, steps, 6)).astype(np.float32)
        actions[:, 0] = 0  # pytorch_mppi's running cost cannot see the jump to the first action
        ours = problem.score(model.rollout(request.state, actions), actions, np.zeros(6), request)
        state, cost = self.state.expand(8, -1), 0
        for action in torch.tensor(actions).unbind(1):
            state = self.dynamics(state, action)
            cost += self.cost(state, action) / steps
        np.testing.assert_allclose(-ours, cost.numpy(), rtol=2e-3)


def race(name, seed, _):
    settings = tuple(f"walk.planner.{key}={value}" for key, value in SIZES[name].items())
    with tempfile.TemporaryDirectory() as folder:
        walk = Walk(prepare(Options(skill="walk", out=Path(folder), set=settings)))
    problem, config = walk.problem(), walk.config.planner
    blank, request = problem.rehearsal()
    weights = blank | untrained(problem, walk.config, seed).to_arrays()
    request.goal[0] = 1.0

    ours = Mpc(problem, config, seed)
    ours.model = problem.model(weights)
    peer = Peer(walk, weights, request)
    peer.check(problem, ours.model, request, config.horizon_steps)
    mppi = MPPI(
        peer.dynamics,
        peer.cost,
        len(peer.state),
        config.spread**2 * torch.eye(6),
        num_samples=config.samples,
        horizon=config.horizon_steps,
        u_min=-torch.ones(6),
        u_max=torch.ones(6),
    )

    @torch.inference_mode()
    def theirs():
        for iteration in range(config.iterations):
            mppi.command(peer.state, shift_nominal_trajectory=iteration == 0)

    square = np.ones((1024, 1024), np.float32)
    product, tensor = square.copy(), torch.tensor(square)
    ours_s, theirs_s, *sgemm_s = median_seconds(
        lambda: ours.plan(request),
        theirs,
        lambda: np.matmul(square, square, out=product),
        lambda: tensor @ tensor,
    )
    peak = 2 * len(square) ** 3 / min(sgemm_s)
    steps = config.iterations * config.samples * config.horizon_steps
    flops = 2 * steps * sum(weight.size for weight, _ in fold(weights))
    return {
        f"{name}_plan_ms": 1000 * ours_s,
        f"{name}_pytorch_mppi_ms": 1000 * theirs_s,
        f"{name}_speedup": theirs_s / ours_s,
        f"{name}_sgemm_share": flops / ours_s / peak,
        "sgemm_gflop_s": peak / 1e9,
    }


def median_seconds(*functions):
    """Taken in turns, so that a busy moment hits them all."""
    times = [[] for _ in functions]
    for _ in range(ROUNDS):
        for function, taken in zip(functions, times, strict=True):
            until_s = time.perf_counter() + ROUND_S
            while (started_s := time.perf_counter()) < until_s:
                function()
                taken.append(time.perf_counter() - started_s)
    return [float(np.median(taken)) for taken in times]


def speed(seed, options):
    figures = race("default", seed, options) | race("large", seed, options)
    return figures | {
        "speedup_pytorch_mppi": min(figures["default_speedup"], figures["large_speedup"]),
        "sgemm_share": min(figures["default_sgemm_share"], figures["large_sgemm_share"]),
    }


if __name__ == "__main__":
    torch.set_num_threads(1)
    harness.main({"speed": speed, "tenfold": lambda seed, options: race("tenfold", seed, options)})
