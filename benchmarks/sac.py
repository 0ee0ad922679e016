"""foal's SAC beside Stable-Baselines3's: updates per second, and scores on Gymnasium's tasks."""

import time
from importlib.util import find_spec
from itertools import chain, count, islice

import gymnasium
import harness
import numpy as np
import torch
from gymnasium.spaces import Box
from stable_baselines3 import SAC
from stable_baselines3.common.logger import Logger
from torch import nn

from foal.policies.sac.settings import SacConfig
from foal.policies.sac.training import Trainer

OBSERVATIONS, ACTIONS, STORED_STEPS = 60, 12, 10_000
ROUNDS, ROUND_UPDATES = 15, 16
SCORED_EPISODES, FRESH_SEEDS = 20, 1_000_000


class Shapes(gymnasium.Env):
    """A quadruped's sizes. It is never stepped."""

    observation_space = Box(-np.inf, np.inf, (OBSERVATIONS,))
    action_space = Box(-1, 1, (ACTIONS,))


def stored_steps(seed):
    rng = np.random.default_rng(seed)
    for _ in range(STORED_STEPS):
        observation, following = rng.standard_normal((2, OBSERVATIONS))
        yield observation, following, rng.uniform(-1, 1, ACTIONS), rng.normal(), rng.random() < 0.01


def our_updates(config, seed):
    trainer = Trainer(Shapes(), config, seed)
    for observation, following, action, reward, terminal in stored_steps(seed):
        trainer.replay.add(
            observation=observation,
            action=action,
            reward=reward,
            margin=reward,
            next_observation=following,
            terminal=terminal,
        )
    return trainer.learn


def their_updates(config, seed, droq=False):
    """Its critics do less than ours, unless `droq` gives them dropout and LayerNorm too."""
    sizes = {"batch_size": config.batch, "policy_kwargs": {"net_arch": config.hidden}}
    model = SAC("MlpPolicy", Shapes(), buffer_size=STORED_STEPS, seed=seed, device="cpu", **sizes)
    model.set_logger(Logger(None, []))
    if droq:
        for critic in model.critic.q_networks + model.critic_target.q_networks:
            for n, width in enumerate(config.hidden):
                norm = nn.LayerNorm(width, elementwise_affine=False)
                critic[2 * n + 1] = nn.Sequential(nn.Dropout(config.dropout), norm, nn.ReLU())
    for step in stored_steps(seed):
        model.replay_buffer.add(*step, [{}])
    return lambda updates: model.train(updates, config.batch)


def updates_per_second(*learners):
    """Of CPU time, with replay sampling. Taken in turns, so that a busy moment hits them all."""
    times = [[] for _ in learners]
    for _ in range(ROUNDS):
        for learn, taken in zip(learners, times, strict=True):
            started_s = time.process_time()
            learn(ROUND_UPDATES)
            taken.append(time.process_time() - started_s)
    return [ROUND_UPDATES / float(np.median(taken)) for taken in times]


def speed(seed, _):
    """Except as shipped, an update is of the critics, actor, temperature and targets alike."""
    torch.set_num_threads(1)
    default = SacConfig(actor_every=1)
    large = SacConfig(actor_every=1, hidden=[256, 256], batch=256)
    ours, theirs, theirs_droq, shipped, ours_large, theirs_large = updates_per_second(
        our_updates(default, seed),
        their_updates(default, seed),
        their_updates(default, seed, droq=True),
        our_updates(SacConfig(), seed),
        our_updates(large, seed),
        their_updates(large, seed),
    )
    return {
        "updates_per_s": ours,
        "sb3_updates_per_s": theirs,
        "update_speedup": ours / theirs,
        "update_speedup_sb3_with_droq_critics": ours / theirs_droq,
        "shipped_updates_per_s": shipped,
        "shipped_update_speedup": shipped / theirs,
        "large_updates_per_s": ours_large,
        "large_sb3_updates_per_s": theirs_large,
        "large_update_speedup": ours_large / theirs_large,
    }


def score(task, act, seed):
    """The mean return, without noise, from starts that training has not seen."""
    env, total = gymnasium.make(task), 0.0
    for episode in range(SCORED_EPISODES):
        observation, _ = env.reset(seed=FRESH_SEEDS + seed * SCORED_EPISODES + episode)
        ended = False
        while not ended:
            observation, reward, terminated, truncated, _ = env.step(act(observation))
            total, ended = total + float(reward), terminated or truncated
    return total / SCORED_EPISODES


def our_scores(task, steps, seed):
    env = gymnasium.make(task)
    env.reset(seed=seed)
    trainer = Trainer(env, SacConfig(), seed)
    untrained, started_s = score(task, trainer.act, seed), time.process_time()
    list(islice(chain.from_iterable(trainer.episode() for _ in count()), steps))
    cpu_s = time.process_time() - started_s
    return {"untrained_return": untrained, "return": score(task, trainer.act, seed), "cpu_s": cpu_s}


def their_scores(task, steps, seed):
    """Its defaults, with the quicker learning rate that its RL Zoo uses for Pendulum."""
    model = SAC("MlpPolicy", gymnasium.make(task), learning_rate=1e-3, seed=seed, device="cpu")
    started_s = time.process_time()
    model.learn(steps)
    cpu_s = time.process_time() - started_s
    found = score(task, lambda x: model.predict(x, deterministic=True)[0], seed)
    return {"sb3_return": found, "sb3_cpu_s": cpu_s}


def beside(name, task, steps, seed):
    """Both get the same number of steps."""
    torch.set_num_threads(1)
    found = our_scores(task, steps, seed) | their_scores(task, steps, seed)
    return {f"{name}_{key}": value for key, value in found.items()}


def outside(seed, _):
    return beside("pendulum", "Pendulum-v1", 6000, seed)


def outside_mujoco(seed, _):
    if not find_spec("imageio"):
        raise SystemExit('Gymnasium\'s MuJoCo tasks need: pip install "gymnasium[mujoco]"')
    return beside("double_pendulum", "InvertedDoublePendulum-v5", 9000, seed)


if __name__ == "__main__":
    harness.main({"speed": speed, "outside": outside, "outside_mujoco": outside_mujoco})
