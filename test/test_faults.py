"""Promise 5 through the whole graph: each fault has its one response."""

import errno
import os
from dataclasses import replace

import numpy as np
import pytest
from rig import TICK_S, Rig

from foal.console.options import Options, prepare
from foal.core import topics
from foal.core.errors import FoalError
from foal.core.guard import KP
from foal.core.part import Stop
from foal.core.run import Run
from foal.core.values import Level, Mode, Outcome, Request, Steering, Velocity
from foal.nodes.learner import learn


def trouble(rig, **trouble):
    rig.send(topics.TROUBLE, trouble)


@pytest.mark.parametrize("roll_rad", [0, 1.5])
@pytest.mark.parametrize("in_trial", [False, True])
def test_a_robot_that_is_lifted_is_damped_and_does_not_get_up(walker, in_trial, roll_rad):
    walker.trial(10, 0.5) if in_trial else walker.drive(0.05, 0.5)
    walker.run(0.4)
    trouble(walker, lift_m=0.6, lift_roll_rad=roll_rad)
    walker.until_mode("damped", 0.7)
    walker.drive(1, 0.5)
    assert walker.heard[topics.MODE][-2:] == [Mode.WALKING, Mode.DAMPED]
    assert "off the ground" in walker.executor.fault
    trouble(walker)
    walker.run(2)
    walker.ask("get_up")
    walker.until_mode("standing", 15)
    walker.run(0.5)
    assert walker.on_its_feet


def test_a_robot_that_hangs_does_not_stay_standing(rig):
    trouble(rig, lift_m=0.7)
    rig.run(1)
    rig.ask("stand")
    rig.until_mode("damped", 4)
    assert "off the ground" in rig.executor.fault


def test_a_backend_that_measures_no_torque_is_never_taken_for_lifted(rig):
    backend = rig.link.part("driver").backend
    read = backend.read

    def numb(now_s):
        reading = read(now_s)
        return replace(reading, joints=replace(reading.joints, torque_nm=np.zeros(12)))

    backend.read = numb
    rig.reach("standing").run(1)
    assert rig.mode == "standing"


@pytest.mark.parametrize("fault", [{"hottest_c": 75}, {"battery": 0.05}])
def test_heat_or_a_low_battery_lays_it_down_and_pauses_learning(rig, fault):
    rig.reach("walking").trial(10)
    rig.run(0.3)
    trouble(rig, **fault)
    rig.until_mode("damped", 4)
    assert (rig.heard[topics.MODE][-2], rig.upright) == (Mode.LOWERING, True)
    assert rig.heard[topics.STEPS][-1].outcome is Outcome.INTERRUPTED
    assert rig.link.ask("stand").reason == rig.executor.fault
    trouble(rig)
    rig.run(0.5)
    assert not rig.reach("walking").executor.takes_trials
    rig.ask("resume")
    assert rig.executor.takes_trials


@pytest.mark.parametrize("robot", ["go2", "a1"])
def test_it_will_not_stand_on_a_quaternion_in_the_wrong_order(tmp_path, robot):
    rig = Rig(prepare(Options(robot=robot, set=("sim.trouble.imu=XYZW",))), tmp_path)
    for service in ("stand", "get_up", "enable"):
        assert "disagrees with gravity" in rig.link.ask(service).reason


def test_after_a_hand_has_moved_a_joint_it_starts_from_there_and_gently(rig):
    machine, before_rad = rig.link.part("driver").backend.machine, rig.world.qpos[8]
    trouble(rig, hand_joint="FL_thigh_joint", hand_rad=1.0)
    rig.run(1)
    trouble(rig)
    assert rig.world.qpos[8] > before_rad + 0.8
    rig.ask("stand")
    rig.run(0.012)
    assert machine.motors[0] == pytest.approx(rig.world.qpos[7:], abs=0.05)
    assert 0 < machine.motors[KP].max() < 5
    watts = []
    while rig.mode != "standing":
        rig.run(TICK_S)
        watts.append(np.maximum(rig.world.torque_nm[6:] * rig.world.qvel[6:], 0).sum())
    assert max(watts) < 150


def test_it_walks_on_through_delay_loss_and_a_nan(walker):
    trouble(walker, state_delay_s=0.04, state_loss=0.2, command_loss=0.2, imu="one_nan")
    walker.drive(2, 0.5)
    assert (walker.mode, walker.on_its_feet) == ("walking", True)
    assert walker.world.position_m[0] > 0.5
    assert any("imu angular_velocity" in status.message for status in walker.statuses("driver"))


@pytest.mark.parametrize(
    ("tree", "named"), [({"hot": 1}, "unknown key"), ({"hand_joint": "tail"}, "unknown joint")]
)
def test_trouble_that_makes_no_sense_is_named(rig, tree, named):
    trouble(rig, **tree)
    rig.run(0.01)
    assert named in rig.statuses("sim")[-1].message


@pytest.mark.parametrize("how", ["raises", "position_rad", "velocity_rad_s"])
def test_a_skill_that_fails_in_the_executor_leaves_the_robot_standing(walker, how):
    walker.drive(0.5, 0.5)
    skill = walker.link.part("executor")._skill
    step = skill.step
    spoilt = {how: np.full(12, np.nan)}
    skill.step = lambda *a: 1 / 0 if how == "raises" else replace(step(*a), **spoilt)
    walker.drive(1.5, 0.5)
    assert (walker.mode, walker.on_its_feet) == ("standing", True)
    assert ("ZeroDivisionError" if how == "raises" else "not finite") in walker.executor.fault
    assert np.isfinite([c.position_rad for c in walker.heard[topics.JOINT_COMMAND]]).all()


def test_any_other_controller_that_fails_leaves_it_damped(rig):
    rig.reach("standing").link.part("executor")._controllers.of[Mode.STANDING].step = None
    rig.run(0.01)
    assert (rig.mode, "TypeError" in rig.executor.fault) == ("damped", True)


def steer(rig, seconds, steering, cmd_vel_m_s=-0.3):
    """The last goal, or None if it stands."""
    for _ in range(round(seconds / 0.02)):
        rig.send(topics.CMD_VEL, Velocity(cmd_vel_m_s))
        if steering:
            rig.send(topics.STEERING, steering)
        rig.run(0.02)
    return rig.heard[topics.PLAN_REQUEST][-1].goal[0] if rig.stepping else None


@pytest.mark.parametrize(
    ("end", "then_m_s"),
    [(Steering(Velocity(), False), -0.3), (Steering(Velocity(), False, True), None), (None, None)],
    ids=["let go", "pad lost", "teleop dead"],
)
def test_a_held_dead_man_overrules_cmd_vel_which_goes_on_only_if_it_is_let_go(
    walker, end, then_m_s
):
    assert steer(walker, 0.5, Steering(Velocity(0.3), True)) == pytest.approx(0.3)
    steer(walker, 0.02, end)
    assert steer(walker, 1.8, None) == pytest.approx(then_m_s)


def test_steering_lapses_after_half_a_second(rig):
    rig.reach("walking").send(topics.STEERING, Steering(Velocity(0.3), True))
    rig.run(0.498)
    assert not rig.executor.takes_trials
    rig.run(0.008)
    assert rig.executor.takes_trials


def test_a_stick_that_was_pushed_before_walk_must_pass_through_zero(rig):
    pushed = Steering(Velocity(0.3), True)
    steer(rig.reach("standing"), 0.1, pushed, 0)
    rig.ask("walk")
    assert steer(rig, 0.2, pushed, 0) is None


def test_a_pad_calls_the_executors_services_and_its_refusals_are_reported(rig):
    for service in ("walk", "reset", "fly", "next_run", "stand"):
        rig.send(topics.REQUEST, Request(service))
    rig.run(0.01)
    refusals = [status.message for status in rig.statuses("executor/pad")]
    assert [words.partition(":")[0] for words in refusals] == ["refused walk", "refused next_run"]
    rig.until_mode("standing")
    rig.link.stop = Stop.ORDERLY
    rig.run(0.1)
    rig.send(topics.REQUEST, Request("stand"))
    rig.run(0.01)
    assert rig.heard[topics.MODE][-2:] == [Mode.STANDING, Mode.LOWERING]


@pytest.fixture
def full_disk(monkeypatch):
    full, fsync = [], os.fsync

    def failing(file):
        if full:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        fsync(file)

    monkeypatch.setattr(os, "fsync", failing)
    return full


def test_learning_waits_out_a_full_disk_and_loses_nothing(tmp_path, full_disk):
    options = Options(skill="walk", out=tmp_path / "run", set=("walk.robot_seconds=11",))
    rig, while_full = Rig(prepare(options), tmp_path), []

    def make_room_after_3_s(status):
        if status.name == "learner" and status.level is Level.ERROR:
            while_full.append((status.message, rig.mode))
            full_disk[:] = [True] * (len(while_full) < 3)

    rig.link.listen(topics.STEPS, lambda _: while_full or full_disk.append(True))
    rig.link.listen(topics.DIAGNOSTICS, make_room_after_3_s)
    learn(rig.setup, rig.link, restarted=False)
    assert [("No space" in words, mode) for words, mode in while_full] == [(True, "walking")] * 3
    ended = [steps for steps in rig.heard[topics.STEPS] if steps.outcome is Outcome.COMPLETED]
    assert len(list(Run(tmp_path / "run").episodes())) == len(ended)


def test_with_nobody_to_make_room_a_full_disk_ends_the_learning(rig, full_disk):
    rig.link.listen(topics.STEPS, lambda _: full_disk.append(True))
    with pytest.raises(FoalError, match="No space"):
        learn(rig.setup, rig.link, restarted=False, patience_s=2)
