"""Each ground is what it says, by measurement."""

from math import radians, tan

import numpy as np
import pytest
from test_sim_bridge import FLOOR, Sim, mjcf, pd

from foal.console.options import Options, prepare
from foal.core.description import LEGS, pose_rad
from foal.core.errors import FoalError
from foal.core.kinematics import foot_motion, joint_angles
from foal.core.values import Odometry
from foal.sim.settings import SimConfig, Trouble
from foal.skills.outing import fell

TERRAINS = ("flat", "mattress", "doormat", "slope", "slippery")


def feet_m(sim):
    return np.array([sim.world.data.site(f"foal_{leg}").xpos for leg in LEGS])


def shifted(sim, x_m, y_m=0.0):
    """Moves the lying robot, as a person would before the start."""
    sim.world.position_m[:2] += x_m, y_m
    sim.run(100)
    return sim


@pytest.mark.parametrize("terrain", TERRAINS)
def test_the_robot_starts_at_rest_on_its_belly(go2, terrain):
    sim = Sim(go2, terrain=terrain.upper())
    start_m = sim.world.position_m.copy()
    sim.run(250)
    assert np.linalg.norm(sim.world.position_m - start_m) < 0.005
    assert 0.05 < sim.world.height_m < 0.12


def test_feet_sink_into_the_mattress_at_once_and_then_go_on_sinking(go2):
    firm_m, sim = feet_m(Sim(go2).stand())[:, 2], Sim(go2, terrain="mattress").stand()
    sunk_m = firm_m - feet_m(sim)[:, 2]
    assert sunk_m.mean() > 0.025
    assert sunk_m.max() > 0.04
    sim.world.model.opt.gravity *= 1.5
    sim.run(100)
    soon_m = firm_m - feet_m(sim)[:, 2]
    assert soon_m.mean() > sunk_m.mean() + 0.005
    sim.run(500)
    assert (firm_m - feet_m(sim)[:, 2]).mean() > soon_m.mean() + 0.002


def test_a_dent_stays_where_it_was_made_and_takes_seconds_to_recover(go2):
    sim = Sim(go2, terrain="mattress").stand()
    world, floors_m = sim.world, sim.world.data.mocap_pos[:, 2]
    dents_m = -floors_m.copy()
    assert dents_m.min() > 0.015
    world.model.opt.gravity[:], world.qvel[:] = 0, 0
    world.position_m[:] += 0.2, 0, 0.3
    sim.run(25)
    assert not floors_m.any()
    world.position_m[0] -= 0.2
    sim.run(225)
    assert (-floors_m > 0.6 * dents_m).all()
    sim.run(2750)
    assert (-floors_m < 0.1 * dents_m).all()


def dragged_m(robot, terrain, at_m, lift_m):
    """How far the front feet follow a 12 cm pull, while hands hold the trunk."""
    sim = shifted(Sim(robot, terrain=terrain), at_m).stand()
    sim.bridge.machine.afflict(Trouble(lift_m=sim.world.height_m + 0.016))
    legs, stand = robot.geometry.legs(), pose_rad(robot.poses.stand)[None]
    home_m = foot_motion(legs, stand, stand)[0]
    sim.run(100)
    start_m = feet_m(sim)[0, 0]
    for way_m in [(0, 0, lift_m), *((x, 0, lift_m) for x in np.linspace(0, 0.12, 20))]:
        target_m = home_m + np.outer([1, 0, 0, 0], way_m)
        sim.run(100 if way_m[0] == 0 else 10, pd(joint_angles(legs, target_m)[0], 30, 1))
    return feet_m(sim)[0, 0] - start_m


@pytest.mark.parametrize("at_m", [0.05, -70.05])
def test_the_doormat_catches_a_foot_that_is_dragged_but_not_one_that_is_lifted(go2, at_m):
    assert dragged_m(go2, "flat", at_m, 0.01) > 0.07
    assert dragged_m(go2, "doormat", at_m, 0.01) < 0.04  # to the side of its hole
    assert dragged_m(go2, "doormat", at_m, 0.07) > 0.07


def pitch_deg(sim):
    x, _, z = np.mean([reading.imu.acceleration_m_s2 for reading in sim.run(200)], axis=0)
    return np.degrees(np.arctan2(x, z))


@pytest.mark.parametrize("slope_deg", [10, -5])
def test_the_slope_tilts_the_imu_and_heights_are_taken_from_it(go2, slope_deg):
    sim = Sim(go2, terrain="slope", slope_deg=slope_deg)
    sim.world.position_m[:] += -3, 0, -3 * tan(radians(slope_deg))
    assert pitch_deg(sim) - pitch_deg(Sim(go2)) == pytest.approx(slope_deg, abs=0.5)
    assert sim.stand().world.height_m == pytest.approx(0.28, abs=0.02)
    sim.bridge.machine.afflict(Trouble(lift_m=0.6))
    sim.run(500)
    assert sim.world.height_m == pytest.approx(0.6, abs=0.02)


@pytest.mark.parametrize(("x_m", "z_m", "fallen"), [(-5, -0.6, False), (5, 0.95, True)])
def test_a_fall_is_judged_by_the_height_over_the_slope(go2, x_m, z_m, fallen):
    state = Odometry(0, np.array([x_m, 0, z_m]), np.array([1.0, 0, 0, 0]), *np.zeros((2, 3)))
    assert fell([state], go2, SimConfig(terrain="slope")) is fallen


@pytest.mark.parametrize(
    ("config", "slides"),
    [({}, False), ({"terrain": "slippery"}, True), ({"terrain": "slippery", "friction": 1}, False)],
)
def test_a_pull_of_three_tenths_of_its_weight_slides_it_on_the_slippery_floor(go2, config, slides):
    sim = Sim(go2, **config)
    sim.world.model.opt.gravity[1] = 0.3 * 9.81
    sim.run(400)
    assert (sim.world.position_m[1] > 0.1) == slides


@pytest.mark.parametrize("terrain", ["flat", "mattress"])
@pytest.mark.parametrize("sign", [-1, 1])
def test_walls_keep_it_in(go2, terrain, sign):
    sim = Sim(go2, terrain=terrain, walls_m=(2, 1))
    sim.world.model.opt.gravity[:] = 6 * sign, 6 * sign, -1
    sim.run(500)
    assert sign * sim.world.position_m[:2] == pytest.approx([0.7, 0.35], abs=0.15)


@pytest.mark.parametrize("floor", ["", FLOOR])
def test_a_users_model_gets_each_ground_in_place_of_its_own_floor(go2, tmp_path, floor):
    def feet_on(terrain):
        sim = shifted(Sim(go2, mjcf=mjcf(tmp_path, floor), terrain=terrain), 0.05).stand()
        assert sim.world.data.sensordata[3:].sum() == pytest.approx(14.6 * 9.81, rel=0.1)
        return feet_m(sim)[:, 2]

    firm_m = feet_on("flat")
    assert (firm_m - feet_on("mattress")).mean() > 0.03
    assert (firm_m - feet_on("doormat")).max() == pytest.approx(0.025, abs=0.003)
    assert np.ptp(feet_on("slope")) > 0.05


def test_a_floor_that_cannot_be_replaced_is_refused(tmp_path):
    pair = '<contact><pair geom1="floor" geom2="post"/></contact><actuator>'
    floor = '<geom name="floor" type="plane" size="0 0 1"/><geom name="post" size="1" pos="9 0 0"/>'
    path = mjcf(tmp_path, floor, edit=("<actuator>", pair))
    with pytest.raises(FoalError, match=r"mine\.xml: its floor is in a <pair>"):
        prepare(Options(mjcf=path, set=("sim.terrain=doormat",)))


@pytest.mark.parametrize(
    ("setting", "cause"),
    [("terrain=grass", "mattress"), ("walls_m=[5, 0]", "walls_m"), ("slope_deg=80", "slope_deg")],
)
def test_a_bad_ground_gets_one_line(setting, cause):
    with pytest.raises(FoalError, match=cause):
        prepare(Options(set=(f"sim.{setting}",)))
