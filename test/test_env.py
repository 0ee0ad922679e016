"""The robot as a Gymnasium environment, and the controller in the executor behind it."""

import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import check_env

from foal.console.env import make_env
from foal.core import topics
from foal.core.errors import FoalError
from foal.core.protocols import Exercise
from foal.core.values import Level, Outcome, Push, Velocity
from foal.policies.network.view import View
from foal.policies.sac.settings import SacConfig
from foal.policies.sac.training import Trainer

FORWARD, LEFTWARD = np.eye(6)[1], np.eye(6)[2]
NO_SIDEWAYS = "safe-walk.acting.limits.sideways_m_s=0"


@pytest.fixture
def env():
    with make_env() as env:
        yield env


def world(env):
    return env.robot.link.part("driver").backend.world


def controller(env):
    return env.robot.link.part("executor")._skill


def play(env, action):
    """To the end of the episode."""
    steps = [env.step(action)]
    while not any(steps[-1][2:4]):
        steps.append(env.step(action))
    return steps


def test_it_passes_gymnasiums_checker(env):
    check_env(env)


def test_each_action_takes_one_step_of_the_robots_time_and_moves_it(env):
    env.reset(seed=0)
    began_s = env.robot.link.now_s()
    for _ in range(30):
        observation, *_, info = env.step(0.5 * FORWARD)
    assert env.robot.link.now_s() - began_s == pytest.approx(30 * 0.04, abs=0.011)
    assert world(env).position_m[0] > 0.25
    assert (info["action"] == 0.5 * FORWARD).all()
    assert info["margin"] > 0
    assert View.command(observation) == pytest.approx(env.command, abs=1e-6)


def test_the_edge_of_the_pen_truncates_and_the_escort_brings_it_back():
    env = make_env(settings=["safe-walk.practice.trial_s=10", "consent.area_m=[20, 2]"])
    while env.outcome is not Outcome.BOUNDARY:
        env.reset(seed=0)
        *_, terminated, truncated, _ = play(env, LEFTWARD)[-1]
        assert (terminated, truncated) == (False, True)
    with pytest.raises(ResetNeeded):
        env.step(LEFTWARD)
    while abs(world(env).position_m[1]) < 0.6:
        env.robot.drive(Velocity(0, 0.25), 0.1)
    env.robot.halt()
    env.robot.link.run(1)
    env.reset()
    assert env.task.escorts
    assert abs(world(env).position_m[1]) < 0.55


def test_a_robot_that_makes_no_headway_asks_for_a_person(env):
    env.task.trial = lambda *_: Exercise(Velocity(), 0.1, exploration=0.0)
    with pytest.raises(FoalError, match="no headway"):
        env.reset()


def test_the_stick_is_never_followed_by_a_clients_action_or_a_young_actor(env):
    env.reset(seed=0)
    play(env, 0.5 * FORWARD)
    ahead_m = world(env).position_m[0]
    env.robot.drive(Velocity(-0.6), 4)
    assert -1.4 < world(env).position_m[0] - ahead_m < -0.5  # the escort's pace
    env.robot.halt()
    env.reset()
    for bad in (np.full(6, np.nan), np.zeros(5)):
        with pytest.raises(ValueError, match="6 finite numbers"):
            env.step(bad)


def test_a_fall_terminates_and_reset_waits_for_the_get_up():
    env = make_env(settings=["consent.area_m=[9, 9]"])
    env.reset(seed=0)
    env.robot.link.send(topics.PUSH, Push(np.array([0, 100.0, 0]), np.array([-150.0, 0, 0]), True))
    _, reward, terminated, truncated, info = play(env, np.zeros(6))[-1]
    assert (reward, terminated, truncated) == (0, True, False)
    assert info["margin"] < 0
    env.reset()
    assert world(env).rotation[2, 2] > 0.9


@pytest.mark.parametrize(("silent_s", "leading"), [(0.24, True), (0.26, False)])
def test_a_clients_action_expires(env, silent_s, leading):
    env.reset(seed=0)
    env.robot.send_action(0.5 * FORWARD)
    env.robot.link.run(silent_s)
    assert controller(env)._leading is leading
    env.robot.link.run(1.5)
    assert controller(env).moving is False


@pytest.mark.parametrize(("after_s", "leading"), [(0.1, True), (0.14, False)])
def test_a_learning_actor_is_not_trusted_to_brake(env, after_s, leading):
    env.deploy(Trainer(env, SacConfig(), 0).agent.actor_arrays())
    env.reset(seed=0)
    env.robot.start_trial(Velocity(0.6), 0.6, exploration=1.0)
    while controller(env).exploration is not None:
        env.robot.link.run(0.002)
    env.robot.link.run(after_s)
    assert controller(env)._leading is leading


def test_a_clients_action_moves_nothing_outside_a_trial(env):
    for _ in range(20):
        env.robot.send_action(FORWARD)
        env.robot.link.run(0.05)
        assert not controller(env).moving


def test_the_deployed_actor_goes_on_while_the_learner_is_busy(env):
    trainer = Trainer(env, SacConfig(first_steps=1), 0)
    env.deploy(trainer.agent.actor_arrays())
    steps = trainer.episode(on_board=True)
    next(steps)
    updates = trainer.agent.updates
    env.robot.link.run(1.0)
    assert controller(env).moving
    late = [next(steps) for _ in range(20)]
    assert trainer.agent.updates == updates  # it catches up first
    assert len({row["action"].tobytes() for row in late}) == 20

    env.robot.link.run(4.0)  # and with no learner at all, it stands
    assert not controller(env).moving
    assert not any(row["terminal"] for row in steps)
    with pytest.raises(ValueError, match="None after deploy"):
        env.step(env.reset() and FORWARD)


def test_bad_weights_and_actions_are_named_and_ignored(env):
    heard, actor = [], Trainer(env, SacConfig(), 0).agent.actor_arrays()
    env.robot.link.listen(topics.DIAGNOSTICS, heard.append)
    env.deploy(actor)
    env.reset(seed=0)
    for send, bad in (
        (env.deploy, actor | {"actor.1.bias": np.full(128, np.nan, np.float32)}),
        (env.deploy, {}),
        (env.robot.send_action, np.full(6, np.nan)),
        (env.robot.send_action, np.zeros(5)),
    ):
        send(bad)
        assert np.isfinite(env.step(None)[4]["action"]).all()
    assert [s.level for s in heard if s.name == "actor"] == [Level.ERROR] * 4
    assert env.robot.executor.takes_trials


@pytest.mark.parametrize("course", [(0.3, 0), (-0.3, 0), (0, 0.3)])
def test_a_trial_without_exploration_is_walked_by_the_escort(course):
    env = make_env(settings=["safe-walk.action_space=joints", "consent.area_m=null", NO_SIDEWAYS])
    env.robot.wait_for_trials()
    env.robot.start_trial(Velocity(*course), 2.5, exploration=0.0)
    assert not len(env.robot.finish_trial())
    assert world(env).position_m[:2] == pytest.approx(np.multiply(course, 2.2), abs=0.2)
