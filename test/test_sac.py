import subprocess
import sys
from itertools import pairwise

import gymnasium
import numpy as np
import pytest
import safetensors.numpy
import torch
from torch.distributions import Normal
from torch.nn.functional import layer_norm, mse_loss

from foal.policies.sac.actor import LOG_SPREAD, MOST_LAYERS, MOST_NORM, MOST_WIDTH, Actor
from foal.policies.sac.adam import FLUSH_STEPS, Adam
from foal.policies.sac.agent import Sac
from foal.policies.sac.ensemble import DroqEnsemble, Layer
from foal.policies.sac.replay import FIRST_ROWS, Replay
from foal.policies.sac.settings import SacConfig, SafetyConfig
from foal.policies.sac.training import Trainer

OBSERVATIONS, ACTIONS, ROWS = 5, 3, 32
DEVICES = ["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"]


def make(observations=OBSERVATIONS, actions=ACTIONS, seed=0, device="cpu", **settings):
    config = SacConfig(**{"hidden": [24, 16], "actor_every": 1} | settings)
    return Sac(observations, actions, config, seed, device)


def random_batch(seed):
    rng = np.random.default_rng(seed)
    return {
        "observation": rng.normal(size=(ROWS, OBSERVATIONS)),
        "action": rng.uniform(-1, 1, (ROWS, ACTIONS)),
        "reward": rng.normal(size=ROWS),
        "margin": rng.normal(size=ROWS),
        "next_observation": rng.normal(size=(ROWS, OBSERVATIONS)),
        "terminal": rng.integers(2, size=ROWS),
    }


def train(agent, seeds):
    for seed in seeds:
        agent.update(random_batch(seed))
    return agent


def assert_same(arrays, others):
    assert arrays.keys() == others.keys()
    for name, x in arrays.items():
        np.testing.assert_array_equal(x, others[name], name)


class Textbook:
    """The same algorithm from its losses, by autograd and torch's own Adam."""

    def __init__(self, arrays, config, noise):
        self.config, self.noise, self.multiplier = config, noise, float(arrays["multiplier"][0])
        names = "actor", "critics", "targets", "log_temperature"
        self.weights = {
            k: torch.tensor(x, requires_grad=True) for k, x in arrays.items() if k.startswith(names)
        }
        self.adams = {k: torch.optim.Adam(self.named(k), config.learning_rate) for k in names}

    def named(self, prefix):
        return [x for name, x in self.weights.items() if name.startswith(prefix)]

    def network(self, name, x):
        for n in range(len(self.config.hidden) + 1):
            if n:
                x = (x if name == "actor" else layer_norm(x, x.shape[-1:])).relu()
            x = x @ self.weights[f"{name}.{n}.weight"] + self.weights[f"{name}.{n}.bias"]
        return x

    def act(self, observation):
        mean, log_spread = self.network("actor", observation).chunk(2, 1)
        policy = Normal(mean, log_spread.clamp(*LOG_SPREAD).exp())
        self.drawn = drawn = mean + policy.scale * self.noise
        log_p = policy.log_prob(drawn) - torch.log(1 - drawn.tanh() ** 2 + 1e-6)
        return drawn.tanh(), log_p.sum(1)

    def heads(self, name, observation, action):
        return self.network(name, torch.cat([observation, action], 1)).unbind(2)

    def descend(self, name, loss):
        self.adams[name].zero_grad()
        loss.backward()
        self.adams[name].step()

    def update(self, batch, actor_too):
        b = {k: torch.tensor(x, dtype=torch.float32) for k, x in batch.items()}
        discount, log_temperature = self.config.discount, self.weights["log_temperature"]
        temperature, fell = log_temperature.exp().item(), b["terminal"] == 1
        with torch.no_grad():
            action, log_p = self.act(b["next_observation"])
            values, safeties = self.heads("targets", b["next_observation"], action)
            value = b["reward"] + discount * (torch.minimum(*values) - temperature * log_p)
            value[fell] = b["reward"][fell]
            safety = b["margin"] + discount * torch.minimum(*safeties)
            safety[fell] = b["margin"][fell] / (1 - discount)
        said = torch.stack(self.heads("critics", b["observation"], b["action"]), 1)
        self.descend("critics", mse_loss(said, torch.stack([value, safety]).expand_as(said)))
        for target, critic in zip(self.named("targets"), self.named("critics"), strict=True):
            target.data += self.config.target_rate * (critic.data - target.data)
        if actor_too:
            action, log_p = self.act(b["observation"])
            values, safeties = self.heads("critics", b["observation"], action)
            pull = (
                self.config.caution * temperature + self.config.safety.restraint * self.multiplier
            )
            cost = temperature * log_p + pull * self.drawn.square().sum(1)
            loss = (
                cost - torch.minimum(*values) - self.multiplier * torch.minimum(*safeties)
            ).mean()
            self.descend("actor", loss / (1 + self.multiplier))
            excess = log_p.detach() + self.config.entropy * ACTIONS
            self.descend("log_temperature", -(log_temperature * excess).mean())


def lively(arrays):
    """Its actor heeds the observation, and its spreads lie below, within and above their limits."""
    arrays["actor.2.weight"] *= 100
    arrays["actor.2.bias"][ACTIONS:] = LOG_SPREAD[0], -1, LOG_SPREAD[1]
    return arrays


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("actor_every", [1, 2])
def test_updates_match_autograd(actor_every, device, monkeypatch):
    config = SacConfig(
        hidden=[24, 16],
        dropout=0,
        discount=0.8,
        target_rate=0.3,
        learning_rate=0.01,
        actor_every=actor_every,
        warm_up_updates=1,
        caution=2,
        safety=SafetyConfig(multiplier=2.5, restraint=0.1),
    )
    agent = Sac(OBSERVATIONS, ACTIONS, config, 0, device)
    agent.load(first := lively(agent.to_arrays()))
    noise = torch.tensor(np.random.default_rng(0).uniform(-1, 1, (ROWS, ACTIONS))).float()
    monkeypatch.setattr(torch.Tensor, "normal_", lambda x, **_: x.copy_(noise))
    textbook = Textbook(first, config, noise)
    for update in range(1, 7):
        agent.update(random_batch(update))
        textbook.update(random_batch(update), actor_too=update > 1 and update % actor_every == 0)
    found = agent.to_arrays()
    for name, expected in textbook.weights.items():
        assert np.abs(found[name] - first[name]).max() > 2e-3, name
        np.testing.assert_allclose(found[name], expected.detach(), atol=1e-4, err_msg=name)


@pytest.mark.parametrize("device", DEVICES)
def test_gradients_through_dropout_match_autograd(device):
    random = torch.Generator(device).manual_seed(0)
    ensemble = DroqEnsemble([7, 24, 16, 2], 2, random, dropout=0.3)
    ensemble.layers = [Layer(*(x.clone().requires_grad_() for x in y)) for y in ensemble.layers]
    x = torch.randn(ROWS, 7, generator=random, device=device, requires_grad=True)
    by_outputs = torch.randn(2, ROWS, 2, generator=random, device=device)
    leaves = [x, *(leaf for layer in ensemble.layers for leaf in layer)]
    by_x, *by_weights = torch.autograd.grad(ensemble(x), leaves, by_outputs)
    with torch.no_grad():
        ensemble.backward(by_outputs)
        torch.testing.assert_close(ensemble.gradient, torch.cat([g.flatten() for g in by_weights]))
        torch.testing.assert_close(ensemble.input_gradient(by_outputs, last=3), by_x[:, -3:])


@pytest.mark.parametrize("dropout", [0, 0.01, 0.5])
def test_dropout_drops_its_share_of_units_afresh_in_each_call(dropout):
    ensemble = DroqEnsemble([1, 100, 100], 2, torch.Generator().manual_seed(0), dropout)
    ensemble.layers[0].weight.fill_(1)[:, 0] = -1  # the other units then stay above the mean
    ensemble.layers[1].weight.copy_(torch.eye(100))
    first, second = (ensemble(torch.ones(500, 1))[..., 1:] == 0 for _ in range(2))
    assert first.float().mean() == pytest.approx(dropout, rel=0.1)
    assert (first & second).float().mean() == pytest.approx(dropout**2, abs=0.05 * dropout)


def test_a_dead_units_moments_never_become_denormal():
    adam = Adam(torch.ones(1), 1e-3)
    adam.step(torch.tensor([1e-16]))
    for _ in range(10 * FLUSH_STEPS):
        adam.step(torch.zeros(1))
        assert not 0 < adam.state["mean"].item() < torch.finfo().tiny


class OneStep(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Box(-1, 1, (1,))

    def __init__(self, terminated):
        self.terminated = terminated

    def reset(self, **_):
        return np.ones(1), {}

    def step(self, action):
        return np.ones(1), 1.0, self.terminated, not self.terminated, {"margin": -0.3}


@pytest.mark.parametrize(("terminated", "value"), [(False, 2), (True, 1)])
def test_truncation_bootstraps_but_a_fall_ends_the_rewards_and_keeps_its_margin(terminated, value):
    quick = {"batch": ROWS, "first_steps": 1, "learning_rate": 0.02, "target_rate": 0.5}
    plain = {"dropout": 0, "temperature": 1e-6, "actor_every": 100, "updates_per_step": 4}
    config = SacConfig(hidden=[24, 16], discount=0.5, **quick, **plain)
    trainer = Trainer(OneStep(terminated), config, seed=0)
    for _ in range(50):
        list(trainer.episode())
    textbook = Textbook(trainer.agent.to_arrays(), config, 0)
    values, safeties = textbook.heads("critics", torch.ones(1, 1), torch.zeros(1, 1))
    assert values.mean().item() == pytest.approx(value, abs=0.05)
    assert safeties.mean().item() == pytest.approx(-0.6, abs=0.05)


@pytest.mark.parametrize("device", DEVICES)
def test_it_learns_to_earn_a_reward_that_comes_a_step_later(device):
    agent = make(1, 1, device=device, learning_rate=0.01, discount=0.7, target_rate=0.2, entropy=-1)
    rng, places = np.random.default_rng(0), np.array([[-0.6], [0.0], [0.6]])

    def miss():
        return np.abs(places + Actor(agent.actor_arrays(), 1, 1)(places)).max()

    assert miss() > 0.5
    for _ in range(500):
        place, push = rng.uniform(-1, 1, (2, 64, 1))
        step = {
            "observation": place,
            "action": push,
            "next_observation": (place + push).clip(-1, 1),
        }
        zeros = np.zeros(64)
        agent.update(step | {"reward": -np.abs(place[:, 0]), "margin": zeros, "terminal": zeros})
    assert miss() < 0.2
    assert agent.temperature < 0.1


@pytest.mark.parametrize(("enabled", "low", "high"), [(True, 0.1, 0.3), (False, 0.7, 1)])
def test_the_constraint_holds_a_greedy_action_at_its_limit(enabled, low, high):
    safety = SafetyConfig(enabled=enabled, multiplier=0, rate=0.03)
    agent = make(1, 1, learning_rate=0.01, discount=0, safety=safety)
    rng, here, actions = np.random.default_rng(0), np.ones((ROWS, 1)), []

    def margin(action):
        return 0.04 - np.maximum(action, 0) ** 2 + 0.2 * (0.2 - action)

    for _ in range(600):
        action = rng.uniform(-1, 1, ROWS)
        outcome = {"reward": action, "margin": margin(action), "terminal": np.zeros(ROWS)}
        agent.update(
            {"observation": here, "action": action[:, None], "next_observation": here} | outcome
        )
        actions.append(Actor(agent.actor_arrays(), 1, 1)(np.ones((1, 1))).item())
        agent.constrain(margin(actions[-1]))
    assert low < np.mean(actions[-200:]) <= high
    assert (agent.multiplier > 0) == enabled


def test_the_multiplier_rises_past_the_limit_and_falls_within_it():
    agent, found = make(safety=SafetyConfig(multiplier=1, rate=0.5, most=3)), []
    for margin in -2, -9, 1, 9:
        agent.constrain(margin)
        found.append(agent.multiplier)
    assert found == [2, 3, 2.5, 0]


@pytest.mark.parametrize("device", DEVICES)
def test_a_saved_run_goes_on_exactly(device):
    agent = train(make(device=device, actor_every=2), range(3))
    agent.constrain(-0.3)
    resumed = make(device=device, actor_every=2)
    resumed.load(safetensors.numpy.load(safetensors.numpy.save(agent.to_arrays())))
    assert (resumed.updates, resumed.multiplier) == (3, agent.multiplier)
    assert_same(train(resumed, range(4)).to_arrays(), train(agent, range(4)).to_arrays())


@pytest.mark.parametrize(("enabled", "expected"), [(True, 2), (False, 0)])
def test_a_loaded_multiplier_obeys_the_settings(enabled, expected):
    agent = make(safety=SafetyConfig(enabled=enabled, most=2))
    agent.load(make(safety=SafetyConfig(multiplier=5)).to_arrays())
    assert agent.multiplier == expected


@pytest.mark.parametrize(
    "spoil", [lambda x: None, lambda x: x[None], lambda x: x * np.nan, lambda x: x.astype(int)]
)
def test_load_refuses_any_unsound_array_and_changes_nothing(spoil):
    agent, saved = make(), train(make(seed=1), range(1)).to_arrays()
    before = agent.to_arrays()
    for name, x in saved.items():
        with pytest.raises(ValueError, match=name):
            agent.load({k: y for k, y in (saved | {name: spoil(x)}).items() if y is not None})
    assert_same(agent.to_arrays(), before)


def test_load_refuses_a_negative_square_and_a_deeper_network():
    saved = make().to_arrays()
    with pytest.raises(ValueError, match="negative"):
        make().load(saved | {"adam.actor.square": saved["adam.actor.square"] - 1})
    with pytest.raises(ValueError, match="shape"):
        make().load(make(hidden=[24, 16, 2 * ACTIONS]).to_arrays())


def test_the_seed_alone_decides_a_run_and_torch_is_left_alone():
    before = torch.get_rng_state()
    first, again, other = (train(make(seed=x), range(2)).to_arrays() for x in (0, 0, 1))
    assert_same(first, again)
    assert not np.allclose(first["actor.0.weight"], other["actor.0.weight"])
    assert torch.equal(torch.get_rng_state(), before)
    assert torch.is_grad_enabled()


def test_arrays_that_were_handed_out_do_not_follow_training():
    agent = make()
    arrays = agent.actor_arrays()
    train(agent, range(1))
    assert_same(arrays, make().actor_arrays())


@pytest.mark.parametrize("scale", [0, 1])
def test_the_actor_equals_the_one_in_torch(scale):
    agent, rng = make(), np.random.default_rng(0)
    agent.load(arrays := lively(agent.to_arrays()))
    seen, noise = rng.normal(size=(ROWS, OBSERVATIONS)), scale * rng.normal(size=(ROWS, ACTIONS))
    textbook = Textbook(arrays, SacConfig(hidden=[24, 16]), torch.tensor(noise))
    expected = textbook.act(torch.tensor(seen).float())[0].detach()
    for source in agent.actor_arrays(), arrays:
        found = Actor(source, OBSERVATIONS, ACTIONS)(seen, noise)
        np.testing.assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda x: None,
        lambda x: x[1:],
        lambda x: x[..., 1:],
        lambda x: x[None],
        lambda x: x.sum(),
        lambda x: x.astype(float),
        lambda x: x.astype(np.int32),
        *(
            lambda x, bad=bad: np.append(x.ravel()[1:], np.float32(bad)).reshape(x.shape)
            for bad in (np.nan, -np.inf, 1e30, 1.01 * MOST_NORM)
        ),
    ],
)
def test_the_actor_refuses_any_unsound_array(spoil):
    arrays = make().actor_arrays()
    for name, x in arrays.items():
        spoilt = {k: y for k, y in (arrays | {name: spoil(x)}).items() if y is not None}
        with pytest.raises(ValueError, match="actor"):
            Actor(spoilt, OBSERVATIONS, ACTIONS)


def blank_actor(*sizes):
    return {
        f"actor.{n}.{name}": np.zeros(shape, np.float32)
        for n, (inputs, outputs) in enumerate(pairwise(sizes))
        for name, shape in (("weight", (inputs, outputs)), ("bias", outputs))
    }


@pytest.mark.parametrize(
    "sizes", [[], [3, 2], [2, 4], [2, 0, 2], [2, MOST_WIDTH + 1, 2], [2] * (MOST_LAYERS + 2)]
)
def test_the_actor_refuses_a_network_of_the_wrong_size(sizes):
    with pytest.raises(ValueError, match="actor"):
        Actor(blank_actor(*sizes), 2, 1)


def test_the_actor_takes_the_widest_and_deepest_that_the_settings_allow():
    hidden = [MOST_WIDTH] + [2] * (MOST_LAYERS - 2)
    assert Actor(make(2, 1, hidden=hidden).actor_arrays(), 2, 1)(np.ones((4, 2))).shape == (4, 1)
    for larger in [MOST_WIDTH + 1], [*hidden, 2]:
        with pytest.raises(ValueError, match="hidden"):
            SacConfig(hidden=larger)


def test_the_actor_needs_no_torch():
    code = "import sys, foal.policies.sac.actor; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True, timeout=60)


@pytest.mark.parametrize(
    ("capacity", "added"), [(5, 3), (5, 5), (5, 13), (9999, FIRST_ROWS + 1), (1500, 1700)]
)
def test_replay_keeps_the_newest_rows_whole(capacity, added):
    replay = Replay(capacity)
    for n in range(added):
        replay.add(number=n, pair=[n, -n])
    rows = replay.sample(np.random.default_rng(0), 30 * added)
    assert len(replay) == min(capacity, added)
    assert set(rows["number"]) == set(range(added)[-capacity:])
    np.testing.assert_array_equal(rows["pair"], np.outer(rows["number"], [1, -1]))


@pytest.mark.parametrize("row", [{"a": 1}, {"a": 1, "b": 2, "c": 3}])
def test_replay_refuses_a_row_with_other_columns(row):
    replay = Replay(5)
    replay.add(a=1, b=2)
    with pytest.raises(ValueError, match="must hold"):
        replay.add(**row)
    assert len(replay) == 1
