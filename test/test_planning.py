"""The kernel, the optimisers, the gait that they steer, and the planner's timing."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from rig import Rig

from foal.console.options import Options, prepare
from foal.core import topics
from foal.core.part import Inbox
from foal.core.run import Run, read_arrays
from foal.core.values import Level, PlanRequest, Weights
from foal.nodes.skill import skill_of
from foal.policies.mpc import observation as seen
from foal.policies.mpc.dynamics import STEP_SIZE, load_dynamics
from foal.policies.mpc.kernel import LANES
from foal.policies.mpc.network import Network
from foal.policies.mpc.optimiser import Optimiser
from foal.policies.mpc.planner import Mpc, extend
from foal.policies.mpc.settings import PlannerConfig

CONFIG = PlannerConfig(
    **{"method": "mppi", "iterations": 6, "samples": 192, "horizon_steps": 8, "knots": 3},
    **{"spread": 0.3, "temperature": 0.15, "elite_share": 0.1, "replan_steps": 3},
    **{"budget_s": 0.02, "compensate_latency": True, "exploration_memory_s": 0.5},
)


def random_network(features, inputs, hidden, history):
    torch.manual_seed(0)
    of_state, of_inputs = np.split(
        np.random.default_rng(0).uniform(0.1, 2, features + inputs), [features]
    )
    network = Network(np.concatenate([*[of_state] * history, of_inputs]), features, hidden)
    for parameter in network.parameters():  # a new network's last layer is all but zero
        torch.nn.init.normal_(parameter, std=0.7 / parameter.shape[-1] ** 0.5)
    return network


@pytest.mark.parametrize("history", [1, 2, 3])
@pytest.mark.parametrize(
    ("features", "inputs", "hidden"),
    [(1, 1, [1]), (5, 3, [7]), (7, 2, [13, 6]), (3, 9, [5, 17, 2]), (32, 33, [128, 128])],
)
def test_the_kernel_agrees_with_the_torch_module(features, inputs, hidden, history):
    network, rng = random_network(features, inputs, hidden, history), np.random.default_rng(1)
    kernel = load_dynamics(network.to_arrays())
    for samples in (3 * LANES + 5, 1, LANES - 1, LANES, LANES + 1):
        state = rng.standard_normal(features * history)
        given = rng.standard_normal((samples, 6, inputs)).astype(np.float32)
        expected = network.predict(state, given)
        np.testing.assert_allclose(kernel(state, given), expected, rtol=1e-4, atol=1e-4)


def test_the_torch_module_is_the_plain_residual_network():
    network, rng = random_network(3, 2, [5], 2), np.random.default_rng(1)
    w, state, given = network.to_arrays(), rng.standard_normal(6), rng.standard_normal((1, 4, 2))
    for step, predicted in zip(given[0], network.predict(state, given)[0], strict=True):
        z = np.concatenate([state, step]) / w["scales"]
        units = np.maximum(w["hidden.0.weight"] @ z + w["hidden.0.bias"], 0)
        change = w["output.weight"] @ units + w["output.bias"] + w["skip.weight"] @ z
        state = np.concatenate([state[:3] + STEP_SIZE * w["scales"][:3] * change, state[:3]])
        assert predicted == pytest.approx(state[:3], abs=1e-5)


def test_the_kernel_refuses_wrong_sizes_and_forgets_a_nan():
    network, given = random_network(3, 2, [5], 1), np.ones((4, 3, 2), np.float32)
    kernel = load_dynamics(network.to_arrays())
    with pytest.raises(ValueError, match="do not fit"):
        kernel(np.zeros(6), given)
    assert np.isnan(kernel(np.full(3, np.nan), given)).all()
    assert np.allclose(kernel(np.ones(3), given), network.predict(np.ones(3), given), atol=1e-5)


@pytest.fixture(params=["cem", "mppi"])
def optimiser(request):
    config = CONFIG.model_copy(update={"method": request.param})
    return Optimiser(config, 2, np.random.default_rng(0))


def towards(goal):
    return lambda tried: -((tried - goal) ** 2).sum(axis=(1, 2))


@pytest.mark.parametrize("scale", [1e-4, 1, 1e6])
def test_optimisers_find_the_top_of_a_bowl_of_any_depth(optimiser, scale):
    goal = np.linspace([-0.5, 0.6], [0.4, 0.1], 8)
    plan = optimiser.improve(np.zeros((8, 2)), lambda tried: scale * towards(goal)(tried))
    assert np.abs(plan - goal).max() < 0.1


def test_optimisers_keep_within_the_limit(optimiser):
    plan = optimiser.improve(np.zeros((8, 2)), towards(5), limit=0.4)
    assert 0.25 < plan.min() <= plan.max() <= 0.4 + 1e-6


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_optimisers_pass_over_scores_that_are_not_finite(optimiser, bad):
    def score(tried):
        return np.where(tried[:, 0, 0] > 0.2, bad, towards(0.6)(tried))

    assert optimiser.improve(np.zeros((8, 2)), score)[0, 0] <= 0.2
    with pytest.raises(FloatingPointError):
        optimiser.improve(np.zeros((8, 2)), lambda tried: np.full(len(tried), bad))


def test_a_plan_is_extended_by_repeating_its_last_period():
    assert extend(np.arange(5), 3, 3, 7).tolist() == [3, 4, 2, 3, 4, 2, 3]
    assert extend(np.arange(5), 1, 3, 4).tolist() == [3, 4, 4, 4]


class Cart:
    """Problem and model in one: each action moves a cart, which should be at zero."""

    step_s, actions, action_limit = 0.02, 1, 1.0

    def rollout(self, state, actions):
        return state + actions.cumsum(axis=1)

    def advance(self, state, actions):
        return state + actions.sum()

    def score(self, features, actions, previous, request):
        return -(features**2).sum(axis=(1, 2))

    def period_steps(self, actions):
        return 1


def cart_planner(**changes):
    mpc = Mpc(Cart(), CONFIG.model_copy(update=changes), 0)
    mpc.model = Cart()
    return mpc


def request(step=10, latency_s=0.0):
    """The cart is at +1, and three steps from now will be at -2."""
    return PlanRequest(step, np.ones(1), -np.ones((10, 1)), np.zeros(6), 0.0, False, latency_s)


@pytest.mark.parametrize(("compensate", "direction"), [(True, 1), (False, -1)])
def test_it_plans_from_where_the_robot_will_be_when_the_plan_arrives(compensate, direction):
    plan = cart_planner(compensate_latency=compensate).plan(request(latency_s=0.05))
    assert (plan.from_step, plan.start_step) == (10, 13)
    assert direction * plan.actions[0, 0] > 0.2


def test_one_late_plan_does_not_set_the_delay_but_many_do():
    mpc = cart_planner(iterations=1)
    latencies_s = [0.01] * 25 + [0.09] * 5 + [9.0] * 5
    delays = [mpc.plan(request(0, latency_s)).start_step for latency_s in latencies_s]
    assert (delays[25], delays[29], delays[-1]) == (1, 5, 10)


@pytest.mark.parametrize("plan_s", [0.004, 0.05, 0.09])
def test_the_delay_is_measured_and_plans_arrive_before_they_start(learned, tmp_path, plan_s):
    setup = prepare(Options(run=(learned,), set=(f"lockstep.plan_s={plan_s}",)))
    rig = Rig(setup, tmp_path).reach("walking")
    rig.drive(1, 0.5)
    requests, margins = rig.heard[topics.PLAN_REQUEST], []
    rig.link.listen(topics.PLAN, lambda plan: margins.append(plan.start_step - requests[-1].step))
    rig.drive(1, 0.5)
    assert plan_s <= requests[-1].latency_s <= plan_s + 0.01
    assert set(margins) <= {1, 2}
    assert rig.speed_m_s > 0.2


def test_a_slow_computer_samples_less_and_recovers():
    mpc = cart_planner()
    for sample_s, fewest, most in ((2e-4, 100 - LANES, 100), (1.0, 1, LANES), (1e-6, 192, 192)):
        for _ in range(12):
            mpc.took(sample_s * mpc.optimiser.samples)
        assert fewest <= mpc.optimiser.samples <= most
    mpc.took(1.0)
    assert mpc.optimiser.samples == 192


def test_the_planner_is_sized_for_this_computer_before_it_says_it_is_ready(rig):
    planner = skill_of(rig.setup).part("planner")
    sent = [planner.step(0.2 * tick, Inbox(busy_s=10.0)).messages for tick in range(8)]
    readiness = [dict(messages)[topics.PLANNER_STATE].ready for messages in sent]
    assert (readiness[0], readiness[-1]) == (False, True)
    assert dict(sent[readiness.index(True)])[topics.DIAGNOSTICS].values["samples"] <= LANES


def test_new_weights_are_swapped_in_without_a_pause(rig, learned):
    rig.reach("walking").trial(4, 0.6)
    rig.run(1)
    assert rig.speed_m_s < 0.2
    rig.send(topics.WEIGHTS, Weights(7, read_arrays(Run(learned).weights_path("best"))))
    rig.run(2)
    assert rig.speed_m_s > 0.35
    gaps = np.diff([plan.from_step for plan in rig.heard[topics.PLAN]])
    assert gaps.max() == rig.setup.skill_config["planner"]["replan_steps"]
    assert rig.statuses("planner")[-1].values["weights_version"] == 7


@pytest.mark.parametrize(
    "spoil",
    [
        lambda w: w | {"output.bias": w["output.bias"] * np.nan},
        lambda w: w | {"output.bias": w["output.bias"][1:]},
        lambda w: w | {"scales": w["scales"] * 0},
        lambda w: {},
    ],
)
def test_bad_weights_are_kept_out_and_reported(walker, spoil):
    walker.drive(0.5, 0.6)
    walker.send(topics.WEIGHTS, Weights(7, spoil(read_arrays(walker.setup.weights))))
    walker.drive(1.2, 0.6)
    status = walker.statuses("planner")[-1]
    assert (status.level, status.values["weights_version"]) == (Level.ERROR, 0)
    assert "kept the previous weights" in status.message
    assert walker.speed_m_s > 0.35


def test_a_senseless_request_does_not_end_the_planner(walker):
    walker.drive(0.5, 0.6)
    last = walker.heard[topics.PLAN_REQUEST][-1]
    walker.kill("executor")
    walker.run(0.05)
    walker.send(topics.PLAN_REQUEST, replace(last, step=last.step + 9, state=last.state * np.nan))
    walker.run(0.05)
    assert "cannot plan" in walker.statuses("planner")[-1].message
    walker.send(topics.PLAN_REQUEST, replace(last, step=last.step + 10))
    walker.run(0.05)
    assert walker.heard[topics.PLAN][-1].from_step == last.step + 10


@pytest.fixture(params=["stride", "feet"])
def setup(request, tmp_path):
    settings = (f"walk.action_space={request.param}",)
    return prepare(Options(skill="walk", out=tmp_path / "unused", set=settings))


def test_mirrored_inputs_are_those_of_the_mirrored_gait(setup):
    gait, rng = skill_of(setup).gait, np.random.default_rng(0)
    mirror, phases = gait.mirror_inputs(), rng.uniform(0, 1, 20)
    actions = rng.uniform(-1, 1, (20, 5, gait.actions))
    swapped = actions @ mirror[-gait.actions :, -gait.actions :]
    inputs = gait.inputs(phases, actions[:, 0], actions)
    expected = gait.inputs(phases + 0.5, swapped[:, 0], swapped)
    expected[..., 26] = -1  # the flag that says so
    assert np.allclose(inputs @ mirror, expected, atol=1e-5)
    feet = gait.feet_m(phases, actions[:, 0])[:, [1, 0, 3, 2]] * [1, -1, 1]
    assert np.allclose(gait.feet_m(phases + 0.5, swapped[:, 0]), feet)


def test_a_mirrored_observation_is_what_the_mirrored_robot_would_see(setup):
    stance, rng = skill_of(setup).gait.stance_m, np.random.default_rng(0)
    (angles, gyro, velocity), feet = rng.normal(size=(3, 1, 3)), rng.normal(size=(2, 1, 4, 3))
    flip = np.array([1.0, -1, 1])  # and the opposite for rotations
    other = np.ascontiguousarray(feet[:, :, [1, 0, 3, 2]] * flip)
    expected = seen.observe(-flip * angles, -flip * gyro, flip * velocity, *other, stance)
    assert np.allclose(seen.observe(angles, gyro, velocity, *feet, stance) @ seen.MIRROR, expected)


def test_with_no_model_it_steps_in_place_whatever_the_command(setup, tmp_path):
    rig = Rig(setup, tmp_path).reach("walking")
    rig.trial(4, 1.0)
    rig.run(1)
    before_m = rig.world.position_m.copy()
    rig.run(3)
    contact = np.concatenate([s.columns["contact"] for s in rig.heard[topics.STEPS] if s.columns])
    assert ((contact < 0.1).mean(axis=0) > 0.1).all()
    assert np.linalg.norm(rig.world.position_m - before_m) / 3 < 0.15


def test_zero_action_moves_the_feet_only_up_and_down(setup):
    gait = skill_of(setup).gait
    feet = gait.feet_m(np.linspace(0, 1, 50), np.zeros((50, gait.actions)))
    assert not feet[..., :2].any()
    assert feet[..., 2].max(axis=0).min() > 0.02
