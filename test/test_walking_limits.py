"""What keeps a walking robot, and a slow learner, within what they can do."""

import numpy as np
import pytest
from rig import Rig, learn

from foal.console.options import Options, prepare
from foal.core.run import Run
from foal.core.values import Velocity
from foal.policies.mpc import observation as seen
from foal.policies.mpc.fit import Fitter
from foal.policies.mpc.network import Network
from foal.policies.mpc.reference import LimitsConfig, Reference
from foal.policies.mpc.settings import FitConfig

LIMITS = LimitsConfig(
    forward_m_s=2.0,
    backward_m_s=0.5,
    sideways_m_s=0.4,
    yaw_rad_s=1.0,
    acceleration=(2, 1, 4),
    lead_m_s=0.7,
    cornering_m_s2=0.5,
    drift=(0.1, 0.1, 0.3),
)


def goal_after(steps, command, going_m_s, top_m_s=9.0):
    reference, observation = Reference(LIMITS, 0.02), np.zeros(seen.SIZE)
    observation[seen.INDEX["forward_m_s"]] = going_m_s
    for _ in range(steps):
        reference.advance(Velocity(*command), top_m_s, observation, 0.0)
    return reference.goal()


@pytest.mark.parametrize(
    ("steps", "command", "going_m_s", "expected"),
    [
        (5, (9, 9, 9), 0.0, (0.2, 0.1, 0.4)),  # ramped
        (200, (-9, -9, -9), 0.0, (-0.5, -0.4, -1.0)),
        (200, (9, 0, 0), 2.0, (2.0, 0, 0)),
        (200, (9, 0, 0), 0.5, (1.2, 0, 0)),  # it waits for a slow robot
        (200, (9, 9, 9), 2.0, (2.0, 0.2, 0.25)),  # it corners gently at speed
        (200, (0, 0, 9), 2.0, (0, 0, 0.25)),  # also while the robot has yet to slow down
    ],
)
def test_a_command_is_limited_and_ramped(steps, command, going_m_s, expected):
    assert goal_after(steps, command, going_m_s)[:3] == pytest.approx(expected)


def test_a_robot_that_is_held_back_owes_no_more_than_the_drift_limit():
    assert goal_after(500, (0.5, -0.3, 0.5), 0.0)[3:] == pytest.approx((-0.1, 0.1, -0.3))


def test_a_run_that_was_cut_short_goes_no_faster_than_it_practised(tmp_path):
    run = learn(tmp_path / "run", "walk.robot_seconds=14")
    fastest_m_s = max(line.get("speed_m_s", 0) for line in Run(run).metrics())
    rig = Rig(prepare(Options(run=(run,))), tmp_path).reach("walking")
    rig.drive(3, 2.5)
    start_m = rig.world.position_m.copy()
    rig.drive(3, 2.5)
    assert 0.1 < np.linalg.norm(rig.world.position_m - start_m) / 3 < fastest_m_s + 0.15


@pytest.mark.parametrize(("updates_in_time", "expected"), [(1000, 50), (30, 30), (1, 20)])
def test_a_slow_computer_makes_fewer_updates_down_to_a_floor(updates_in_time, expected):
    config = FitConfig(unroll_steps=2, updates=50, batch=4, learning_rate=1e-3, weight_decay=0)
    network, passes = Network(np.ones(3), 2, [4]), []
    network.register_forward_hook(lambda *_: passes.append(None))
    fitter = Fitter(network, np.ones(2), config, seed=0)
    fitter.add(np.ones((9, 2)), np.ones((9, 1)))
    fitter.fit(lambda: len(passes) / updates_in_time)
    assert len(passes) == expected
