"""The get-up, through the driver and the executor, judged by the simulator's truth."""

from dataclasses import replace

import numpy as np
import pytest
from rig import Rig
from transforms3d.euler import euler2quat

from foal.console.options import Options, prepare
from foal.core import topics
from foal.core.description import DAMPED, pose_rad
from foal.core.values import STILL, Mode, Velocity
from foal.nodes.senses import Senses
from foal.policies.getup import GetUp

BACK = np.pi


def fallen(folder, roll_rad, *settings, robot="go2", at_m=(0, 0, 0.17), yaw_rad=0.0, legs=None):
    rig = Rig(prepare(Options(robot=robot, set=tuple(f"sim.{x}" for x in settings))), folder)
    rig.world.position_m[:], rig.world.quat_wxyz[:] = at_m, euler2quat(roll_rad, 0, yaw_rad)
    if legs is not None:
        rig.world.qpos[7:] = legs
    rig.run(0.6)
    return rig


def get_up(rig):
    """Gives the number of tries."""
    rig.ask("get_up")
    rig.until(lambda: rig.mode != "getting_up", 20)
    rig.run(0.3)
    return controller(rig).tries


def controller(rig):
    return rig.link.part("executor")._controllers.get_up


def stands(rig):
    return rig.mode == "standing" and rig.world.rotation[2, 2] > 0.9 and rig.world.height_m > 0.2


@pytest.mark.parametrize(
    ("robot", "setting"),
    [
        ("go2", "terrain=mattress"),
        ("a1", "terrain=slippery"),
        ("go1", "terrain=doormat"),
        ("go2", "joint_damping_nm_s=0.1"),
    ],
)
def test_it_gets_up_from_its_back_at_the_first_try_and_stays_near(tmp_path, robot, setting):
    rig = fallen(tmp_path, BACK, setting, robot=robot)
    assert (get_up(rig), stands(rig)) == (1, True)
    assert np.hypot(*rig.world.position_m[:2]) < 0.55


def test_with_a_wall_in_the_way_it_rolls_the_other_way_even_uphill(tmp_path):
    settings = "terrain=slope", "walls_m=[2, 2]"
    rig = fallen(tmp_path, BACK, *settings, robot="a1", at_m=(-0.8, 0, 0), yaw_rad=np.pi / 2)
    assert get_up(rig) > 1
    assert stands(rig)
    assert rig.world.position_m[0] > -0.7


def test_legs_that_are_hooked_together_are_freed(tmp_path):
    legs = [-0.25, 2.29, -1.14, 0, 1.4, -2.65, 0.31, 1.39, -2.69, 0, 1.4, -2.65]
    rig = fallen(tmp_path, 0.0, robot="a1", legs=legs)
    assert get_up(rig) > 1
    assert stands(rig)


@pytest.mark.parametrize("left", [-1, 1])
def test_it_rolls_toward_the_room(tmp_path, left):
    rig = fallen(tmp_path, BACK)
    step = (getter := controller(rig)).step
    getter.step = lambda state, _, now_s: step(state, Velocity(0, left), now_s)
    get_up(rig)
    assert left * rig.world.position_m[1] > 0.15


@pytest.mark.parametrize("roll_rad", [0.0, 2.9])
def test_in_somebodys_hands_it_gives_up_within_a_try(tmp_path, roll_rad):
    rig = fallen(tmp_path, 0.0)
    rig.send(topics.TROUBLE, {"lift_m": 0.8, "lift_roll_rad": roll_rad})
    rig.run(1.5)
    assert (get_up(rig), rig.mode) == (1, "damped")
    assert "off the ground" in rig.executor.fault
    assert Mode.STANDING not in rig.heard[topics.MODE]


def play(robot, getter, sense, seconds=30.0):
    """Without physics: `sense` gives the state's fields from the time and the last targets."""
    base, targets = Senses(robot, 0.05).state, []
    position_rad = pose_rad(robot.poses.lie)
    for now_s in np.arange(0, seconds, 0.02):
        state = replace(base, stamp_s=now_s, **sense(now_s, position_rad))
        if not targets:
            getter.start(state)
        targets.append(getter.step(state, STILL, now_s))
        position_rad = targets[-1].position_rad
        if getter.done:
            break
    return targets


@pytest.mark.parametrize(("rolls_s", "failure"), [(2.8, ""), (3.0, "it does not come to rest")])
def test_it_stays_damped_until_it_is_still_but_not_for_ever(go2, rolls_s, failure):
    def sense(now_s, position_rad):
        return {
            "angular_velocity_rad_s": np.array([0.6 * (now_s < rolls_s), 0, 0]),
            "joint_position_rad": position_rad - np.tile([0, 0, 0.08], 4),
        }

    targets = play(go2, getter := GetUp(go2), sense)
    assert {each.gain_set for each in targets[: round(rolls_s / 0.02) + 4]} == {DAMPED}
    assert (getter.done, getter.failure) == (True, failure)


@pytest.mark.parametrize("tilt_rad", [0.0, 1.5, 2.2, BACK])
def test_a_robot_that_is_pinned_gives_up_in_time_and_never_asks_for_too_much(go2, tilt_rad):
    def pinned(*_):
        up = np.array([0, np.sin(tilt_rad), np.cos(tilt_rad)])
        return {"tilt_rad": tilt_rad, "up": up, "joint_position_rad": pose_rad(go2.poses.lie)}

    getter = GetUp(go2)
    for _ in range(2):  # a second request starts afresh
        targets_rad = np.array([each.position_rad for each in play(go2, getter, pinned, 20)])
        assert getter.done
        assert 3 < getter.tries <= 8
        assert "still down" in getter.failure
    low_rad, high_rad = go2.per_joint("range_rad").T
    assert ((low_rad < targets_rad) & (targets_rad < high_rad)).all()
    assert np.abs(np.diff(targets_rad, axis=0)).max() / 0.02 < 8


def test_it_gives_up_in_the_middle_of_a_try_when_its_time_is_up(go2, monkeypatch):
    monkeypatch.setattr("foal.policies.getup.LONGEST_S", 0.5)
    targets = play(go2, getter := GetUp(go2), lambda *_: {"tilt_rad": BACK})
    assert (len(targets), getter.tries) == (27, 1)
    assert "still down" in getter.failure


@pytest.mark.parametrize(("right_sag_rad", "stood"), [(0.0, False), (0.03, True)])
def test_a_robot_that_balances_on_one_side_does_not_stand(go2, right_sag_rad, stood):
    def sense(_, position_rad):
        sag_rad = np.tile([0, 0, 0.15, 0, 0, right_sag_rad], 2)
        return {"tilt_rad": 0.45, "joint_position_rad": position_rad - sag_rad}

    play(go2, getter := GetUp(go2), sense)
    assert (getter.done, not getter.failure) == (True, stood)
