"""Kinematics and the estimator against MuJoCo, and generated models against published figures."""

import mujoco
import numpy as np
import pytest
from rig import Rig

from foal.console.options import Options, prepare
from foal.core import topics
from foal.core.description import LEGS, load_description
from foal.core.kinematics import attitude, foot_motion, joint_angles
from foal.sim.model import build_model
from foal.sim.settings import SimConfig


@pytest.fixture(params=["go2", "a1"])
def robot(request):
    return load_description(request.param)


def test_feet_match_the_simulator_across_the_joint_range(robot):
    model, rng = build_model(robot, SimConfig()), np.random.default_rng(0)
    data = mujoco.MjData(model)
    angles = rng.uniform(*robot.per_joint("range_rad").T, (100, 12))
    speeds = rng.uniform(-10, 10, (100, 12))
    mine = np.stack(foot_motion(robot.geometry.legs(), angles, speeds), axis=2)
    for n in range(100):
        data.qpos[7:], data.qvel[6:] = angles[n], speeds[n]
        mujoco.mj_forward(model, data)
        for leg, name in enumerate(LEGS):
            site, twist = data.site(f"foal_{name}"), np.empty(6)
            mujoco.mj_objectVelocity(model, data, mujoco.mjtObj.mjOBJ_SITE, site.id, twist, 0)
            assert np.allclose(mine[n, leg], [site.xpos, twist[3:], twist[:3]], atol=1e-9)


def test_inverse_kinematics_finds_the_angles_that_placed_the_foot(robot):
    legs = robot.geometry.legs()
    angles = np.random.default_rng(0).uniform([-0.8, 0, -2.4] * 4, [0.8, 1.5, -0.9] * 4, (300, 12))
    assert np.allclose(joint_angles(legs, foot_motion(legs, angles, angles)[0]), angles, atol=1e-8)


def test_a_leg_points_straight_at_a_foot_that_it_cannot_reach(go2):
    legs = go2.geometry.legs()
    far = np.column_stack([legs[:, 0] + 5, legs[:, 1] + legs[:, 2], np.full(4, -5.0)])
    assert joint_angles(legs, far[None])[0] == pytest.approx([0, -np.pi / 4, 0] * 4)
    assert np.isfinite(joint_angles(legs, np.column_stack([legs[:, :2], [0] * 4])[None])).all()


def test_attitude_matches_the_simulator_at_any_length_of_quaternion():
    quat, matrix = np.empty(4), np.empty(9)
    for angles in np.random.default_rng(0).uniform([-3, -1.5, -3], [3, 1.5, 3], (100, 3)):
        mujoco.mju_euler2Quat(quat, angles, "XYZ")
        mujoco.mju_quat2Mat(matrix, quat)
        rotation, found = attitude(-1.1 * quat[None])
        assert np.allclose(rotation.ravel(), matrix)
        assert np.allclose(found, angles)


@pytest.mark.parametrize(
    ("name", "mass_kg", "foot_m", "knee_nm"),
    [  # MuJoCo Menagerie's figures, with straight legs
        ("go2", 15.206, (0.1934, 0.142, -0.426), 45.43),
        ("a1", 12.453, (0.183, 0.13205, -0.4), 33.5),
    ],
)
def test_generated_models_have_the_published_mass_and_size(name, mass_kg, foot_m, knee_nm):
    robot = load_description(name)
    model = build_model(robot, SimConfig())
    mujoco.mj_forward(model, data := mujoco.MjData(model))
    assert model.body_mass.sum() == pytest.approx(mass_kg, abs=0.002)
    assert data.site("foal_FL").xpos == pytest.approx(foot_m)
    assert data.site("foal_RR").xpos == pytest.approx(np.multiply(foot_m, (-1, -1, 1)))
    assert robot.per_joint("torque_nm")[2::3] == pytest.approx(knee_nm)


def test_right_legs_are_mirror_images_of_left_ones(robot):
    model = build_model(robot, SimConfig())
    mujoco.mj_forward(model, data := mujoco.MjData(model))
    mirror = np.diag([1, -1, 1])

    def inertia(name):
        axes = data.body(name).ximat.reshape(3, 3)
        return axes * model.body(name).inertia @ axes.T

    for link in ("hip", "thigh", "calf"):
        assert np.allclose(mirror @ inertia(f"FL_{link}") @ mirror, inertia(f"FR_{link}"))
        assert np.allclose(mirror @ data.body(f"FL_{link}").xipos, data.body(f"FR_{link}").xipos)


@pytest.mark.parametrize("dead", ["[]", "[FL]"])
@pytest.mark.parametrize("command", [(0.8, 0, 0), (-0.4, 0.3, 0.6)])
def test_the_estimate_follows_the_true_velocity(learned, tmp_path, dead, command):
    setup = prepare(Options(run=(learned,), set=(f"sim.sensors.dead_feet={dead}",), seed=5))
    rig = Rig(setup, tmp_path).reach("walking")
    rig.drive(3, *command)
    estimate, truth = (rig.heard[topic][-100:] for topic in (topics.ODOM, topics.GROUND_TRUTH))
    true_m_s = np.array([state.velocity_in_base_m_s for state in truth])
    error = np.array([state.velocity_in_base_m_s for state in estimate]) - true_m_s
    assert np.linalg.norm(true_m_s.mean(axis=0)) > 0.3
    assert (np.abs(error.mean(axis=0)) < (0.05, 0.05, 0.1)).all()  # soft feet read as sinking
    assert error.std(axis=0).max() < 0.08
    assert np.linalg.norm(estimate[-1].position_m - truth[-1].position_m) < 0.2


def test_a_standing_robot_does_not_seem_to_drift(rig):
    rig.reach("standing").run(5)
    first, *_, last = rig.heard[topics.ODOM][-200:]
    assert np.linalg.norm(last.position_m - first.position_m) < 0.03
    assert last.position_m[2] == pytest.approx(rig.world.position_m[2], abs=0.025)
