"""The pen, and the pose as trackers really send it."""

from cmath import rect
from dataclasses import replace
from functools import cache
from math import nan, pi

import numpy as np
import pytest
from transforms3d.euler import euler2mat, euler2quat
from transforms3d.quaternions import qmult

from foal.core.description import load_description
from foal.core.errors import FoalError
from foal.core.values import STILL, Pose, Velocity
from foal.nodes.anchor import AnchorStore
from foal.nodes.pen import Pen, PenConfig
from foal.nodes.senses import Senses

TICK_S = 0.02
ORIGIN_M, TURN_RAD = 3 - 2j, 2.0  # of the odometry's frame, in the tracker's
START_M, START_RAD = 5 + 7j, 1.0  # of the robot, in the odometry's


@cache
def made_up():
    return Senses(load_description("go2"), 0.05).state


class Floor:
    """A robot that glides. `at_m` and `yaw_rad` are from where it starts."""

    def __init__(self, position="pose", restarted=False, store=None, at_m=0j, **settings):
        config = PenConfig(area_m=(5, 2), position=position, **settings)
        self.pen = Pen(config, restarted, AnchorStore(store))
        self.at_m, self.yaw_rad, self.roll_rad, self.now_s = at_m, 0.0, 0.0, 100.0
        self.pitch_rad, self.on_its_legs, self.walking = 0.0, True, True
        self.frame, self.spoil, self.noise_m = "room", lambda pose: pose, 1e-6
        self.slip_m, self._rng = 0j, np.random.default_rng(0)

    def run(self, seconds, forward_m_s=0.0, left_m_s=0.0, yaw_rad_s=0.0):
        for _ in range(round(seconds / TICK_S)):
            self.now_s += TICK_S
            self.at_m += TICK_S * complex(forward_m_s, left_m_s) * rect(1, self.yaw_rad)
            self.yaw_rad += TICK_S * yaw_rad_s
            true_m, yaw_rad = START_M + self.at_m * rect(1, START_RAD), START_RAD + self.yaw_rad
            odometry_m = true_m + self.slip_m
            angles_rad = self.roll_rad, self.pitch_rad, yaw_rad
            state = replace(
                made_up(),
                position_m=np.array([odometry_m.real, odometry_m.imag, 0]),
                roll_pitch_yaw_rad=np.array(angles_rad),
                up=(up := euler2mat(*angles_rad)[2]),
                tilt_rad=np.arccos(up[2]),
                velocity_m_s=np.array([forward_m_s, left_m_s, 9]),
            )
            seen_m = ORIGIN_M + true_m * rect(1, TURN_RAD)
            seen_m = self._rng.normal([seen_m.real, seen_m.imag, 0.3], self.noise_m)
            quat = 0.92 * euler2quat(*angles_rad[:2], yaw_rad + TURN_RAD)  # not quite of length 1
            self.pose = Pose(self.frame, seen_m, quat)
            poses = list(filter(None, [self.spoil(self.pose)]))
            self.pen.hear(poses, state, self.on_its_legs, self.walking, self.now_s)
        return self

    def until_overstepped(self, command, *motion):
        self.pen.begin(command)
        for _ in range(2000):
            if self.run(TICK_S, *(motion or command)).pen.overstepped:
                return self.at_m
        raise AssertionError("it never ended")


def turned(pose, *angles_rad):
    quat = qmult(pose.quat_to_world_wxyz, euler2quat(*angles_rad))
    return replace(pose, quat_to_world_wxyz=quat)


def moved(pose, by_m):
    return replace(pose, position_m=pose.position_m + by_m)


@pytest.fixture
def floor():
    return Floor().run(1.1)


@pytest.fixture(params=["odometry", "pose"])
def either(request):
    return Floor(request.param).run(1.1)


def test_it_lies_about_where_the_robot_first_walks():
    for position in ("odometry", "pose"):
        floor = Floor(position)
        floor.walking = False
        assert floor.run(2, 0.5).pen.place is None
        floor.walking = True
        floor.run(TICK_S).walking = False
        floor.run(1, 0.4, 0.2).run(4, 0, 0, 1)
        assert floor.pen.place == pytest.approx((0.4, 0.2, 4 - 2 * pi, 2.05, 0.55), abs=1e-3)


def test_or_where_the_user_says():
    centre_m = ORIGIN_M + (START_M + rect(0.5, START_RAD)) * rect(1, TURN_RAD)
    floor = Floor(
        centre_m=(centre_m.real, centre_m.imag), heading_rad=START_RAD + TURN_RAD + pi / 2
    )
    floor.walking = False
    assert floor.run(1.1).pen.place[:3] == pytest.approx((0, 0.5, -pi / 2), abs=1e-3)


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"centre_m": (0, 0)}, "together"),
        ({"heading_rad": 0}, "together"),
    ],
)
def test_half_a_placing_is_refused(settings, said):
    with pytest.raises(ValueError, match=said):
        Floor(**settings)


@pytest.mark.parametrize(("way", "room_m"), [(1, 2.05), (-1, 2.05), (1j, 0.55), (-1j, 0.55)])
@pytest.mark.parametrize(("speed_m_s", "stopping_m"), [(0.1, 0.0325), (0.5, 0.2125)])
def test_a_trial_ends_in_time_to_stop(way, room_m, speed_m_s, stopping_m):
    velocity = complex(way * speed_m_s)
    ended_m = Floor("odometry").run(0.1).until_overstepped(Velocity(velocity.real, velocity.imag))
    assert abs(ended_m) == pytest.approx(room_m - stopping_m, abs=0.011)


def test_speed_is_smoothed_and_in_the_pens_frame(either):
    either.run(1, 0, 0, pi / 2).pen.begin(STILL)
    assert not either.run(TICK_S, 2).run(TICK_S, -2).pen.overstepped
    assert either.until_overstepped(Velocity(0.5)) == pytest.approx(0.34j, abs=0.015)


@pytest.mark.parametrize(
    ("from_m", "command", "to_m"),
    [
        (0.6, Velocity(0, -0.5), 0.675),
        (0.6, Velocity(0, 0, 1), 0.675),
        (0.6, Velocity(0.5, 0.04), 0.675),
        (0.6, Velocity(0.5, 0.06), 0.6),
        (0.8, STILL, 0.85),
        (0.88, STILL, 0.9),
    ],
)
def test_from_beyond_the_room_it_may_stumble_outward_but_not_be_sent(from_m, command, to_m):
    floor = Floor("odometry").run(TICK_S).run(1, 0, from_m).run(1)
    assert floor.until_overstepped(command, 0, 0.02).imag == pytest.approx(to_m - 0.003, abs=0.005)


def test_outward_is_by_the_robots_heading():
    floor = Floor("odometry").run(TICK_S).run(1, 0, 0.6).run(1, 0, 0, pi / 2)
    floor.pen.begin(Velocity(0.5))
    assert floor.pen.overstepped
    floor.pen.begin(Velocity(-0.5))
    assert not floor.run(1.5, -0.5).pen.overstepped


@pytest.mark.parametrize("edge_m", [2.4, -2.4, 0.9j, -0.9j])
def test_at_the_true_edge_it_needs_a_person(either, edge_m):
    way = complex(edge_m)
    assert not either.run(1, 0.99 * way.real, 0.99 * way.imag).pen.astray
    assert "edge" in either.run(0.02, way.real, way.imag).pen.astray
    either.pen.resume(either.now_s)
    assert "edge" in either.run(0.02).pen.astray
    assert not either.run(0.04, -way.real, -way.imag).pen.astray


def test_odometry_that_has_missed_a_move_needs_resume_and_a_pose_does_not(either):
    either.run(1, 1).pen.lose_place()
    by_pose = bool(either.pen.locator)
    assert ("lost its place" in either.run(0.02).pen.astray, bool(either.pen.place)) == (
        not by_pose,
        by_pose,
    )
    either.pen.resume(either.now_s)
    assert either.run(0.02).pen.place.x_m == pytest.approx(float(by_pose), abs=1e-3)
    assert Floor("odometry", restarted=True).run(0.02).pen.astray


def test_with_a_pose_it_stays_where_it_is_after_a_restart(tmp_path):
    store = tmp_path / "new" / "pen"
    Floor(store=store).run(1.1)
    again = Floor(restarted=True, store=store, at_m=1.5 + 0.5j)
    again.yaw_rad = 2.0
    assert again.run(1.1).pen.place[:3] == pytest.approx((1.5, 0.5, 2), abs=1e-3)

    elsewhere, placed = Floor(store=store), Floor(store=store, centre_m=(0, 0), heading_rad=0)
    elsewhere.frame = placed.frame = "hall"
    assert "frame_id is not 'room'" in elsewhere.run(2).pen.blind
    assert placed.run(1.1).pen.astray
    with pytest.raises(FoalError, match="cannot keep the pen"):
        AnchorStore(store / "below")


def test_the_pose_is_smoothed_without_lag_and_corrects_odometry(floor):
    floor.noise_m, errors_m = 0.02, []
    for _ in range(100):
        floor.run(TICK_S, 0.5)
        errors_m.append(complex(*floor.pen.place[:2]) - floor.at_m)
    assert np.sqrt(np.mean(np.abs(errors_m) ** 2)) < 0.008
    floor.noise_m, floor.slip_m = 1e-6, 0.3
    error_m = complex(*floor.run(0.2).pen.place[:2]) - floor.at_m
    assert abs(error_m) == pytest.approx(0.3 / np.e, abs=0.01)


def test_its_heading_follows_the_pose(floor):
    floor.spoil = lambda pose: turned(pose, 0, 0, 0.5)
    assert floor.run(0.5).pen.place.yaw_rad == pytest.approx(0.5 * (1 - np.exp(-0.5)), abs=0.01)
    before_rad, floor.roll_rad = floor.pen.place.yaw_rad, 1.05
    assert floor.run(1).pen.place.yaw_rad == pytest.approx(before_rad)


@pytest.mark.parametrize("roll_rad", [0.6, 2.5])
def test_a_tilted_robot_is_found_too(roll_rad):
    floor = Floor()
    floor.roll_rad, floor.pitch_rad = roll_rad, -0.6
    floor.run(1.1).roll_rad, floor.pitch_rad = 0.0, 0.0
    assert floor.run(1, 0.5, 0, 0).pen.place[:3] == pytest.approx((0.5, 0, 0), abs=1e-3)
    assert floor.pen.locator.turn_rad == pytest.approx(TURN_RAD)


def test_between_poses_it_looks_50_times_a_second():
    floor = Floor("odometry").run(TICK_S)
    state = replace(made_up(), position_m=np.array([5.0, 8, 0]))
    floor.pen.hear([], state, True, True, floor.now_s + 0.019)
    assert floor.pen.place.x_m == 0
    floor.pen.hear([], state, True, True, floor.now_s + 0.021)
    assert floor.pen.place.x_m == pytest.approx(np.sin(START_RAD))

    tracked = Floor().run(1.1)
    tracked.now_s -= 0.019
    tracked.spoil = lambda pose: moved(pose, [0.4, 0, 0])
    assert abs(complex(*tracked.run(TICK_S).pen.place[:2])) > 0.001


def test_it_has_a_place_in_the_very_tick_that_it_first_walks():
    floor = Floor("odometry")
    floor.walking = False
    floor.run(TICK_S).pen.hear([], made_up(), True, True, floor.now_s + 0.002)
    assert floor.pen.place


def test_a_pose_is_trusted_after_a_second_and_missed_after_half_of_one():
    floor = Floor()
    floor.spoil = lambda pose: None
    assert "no pose has come" in floor.run(1).pen.blind
    for _ in range(2):
        floor.spoil = lambda pose: pose
        assert ("steady" in floor.run(0.98).pen.blind, floor.pen.place) == (True, None)
        assert not floor.run(0.06).pen.blind
        floor.spoil = lambda pose: None
        assert not floor.run(0.48, 0.5).pen.blind
        assert ("stopped coming" in floor.run(0.04).pen.blind, floor.pen.place) == (True, None)


SPOILED = {
    "not finite": lambda pose: moved(pose, [0, nan, 0]),
    "not a rotation": lambda pose: replace(pose, quat_to_world_wxyz=np.zeros(4)),
    "orientation": lambda pose: replace(pose, quat_to_world_wxyz=1.21 * pose.quat_to_world_wxyz),
    "frame_id": lambda pose: replace(pose, frame="camera"),
    "in metres": lambda pose: replace(pose, position_m=1000 * pose.position_m),
    "20 m": lambda pose: moved(pose, [0, 0, -21]),
    "z axis must point up": lambda pose: turned(pose, pi / 2, 0, 0),
    "tilt": lambda pose: turned(pose, 0, 0.55, 0),
    "has jumped": lambda pose: moved(pose, [0.55, 0, 0]),
    "jumped": lambda pose: turned(pose, 0, 0, -0.85),
}


@pytest.mark.parametrize("said", SPOILED)
def test_a_few_bad_poses_are_dropped_and_more_are_named(floor, said):
    floor.spoil = SPOILED[said]
    assert floor.run(0.48).pen.place[:3] == pytest.approx((0, 0, 0), abs=1e-3)
    assert said in floor.run(0.04).pen.blind
    assert said in floor.run(3).pen.blind
    floor.spoil = lambda pose: moved(turned(pose, 0, 0.45, 0.75), [0.45, 0, 19])
    assert not floor.run(1.1).pen.blind


def test_a_person_may_vouch_for_a_jump(floor):
    floor.spoil = SPOILED["has jumped"]
    floor.run(0.1).pen.resume(floor.now_s)  # it is not in doubt yet, so this says nothing of it
    assert "jumped" in floor.run(2).pen.blind
    floor.pen.resume(floor.now_s)
    assert abs(complex(*floor.run(1.1).pen.place[:2])) == pytest.approx(0.55, abs=1e-3)


def test_the_first_pose_is_taken_whole_wherever_it_is():
    floor = Floor(centre_m=(0, 0), heading_rad=0)
    floor.spoil = lambda pose: Pose("room", np.array([0.3, 0, 0]), euler2quat(0, 0, START_RAD))
    floor.run(TICK_S).pen.resume(floor.now_s)
    assert floor.run(0.98).pen.blind
    assert floor.run(0.06).pen.place[:2] == pytest.approx((0.3, 0))


def test_off_its_feet_it_goes_by_the_pose_alone(floor):
    floor.on_its_legs, floor.roll_rad, floor.slip_m = False, 2.5, 9
    floor.spoil = lambda pose: turned(pose, 0, 0, 0.01)
    assert floor.run(0.3, 2).pen.place[:3] == pytest.approx((0.52, 0, 0), abs=0.003)
    floor.at_m = 1.5
    assert "steady" in floor.run(0.9).pen.blind
    assert floor.run(0.2).pen.place.x_m == pytest.approx(1.5, abs=1e-3)


def test_a_robot_that_got_up_unseen_is_found_where_it_is(floor):
    floor.on_its_legs, floor.spoil = False, lambda pose: None
    floor.run(0.6).at_m, floor.slip_m = 1, -rect(1, START_RAD)
    floor.run(0.1).on_its_legs, floor.spoil = True, lambda pose: pose
    assert floor.run(1.1).pen.place.x_m == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize(("motion", "seconds"), [((0.1, 0, 0), 0.5), ((0, 0, -0.1), 1.0)])
def test_repeats_are_a_frozen_pose_only_if_the_robot_moves(floor, motion, seconds):
    last = floor.pose
    floor.spoil = lambda pose: last
    assert not floor.run(2).run(seconds - 0.04, *motion).run(1).pen.blind
    assert "frozen" in floor.run(0.08, *motion).run(0.5).pen.blind
    assert "frozen" in floor.run(0.3, *np.negative(motion)).run(2).pen.blind
    floor.spoil = lambda pose: pose
    assert not floor.run(1.1).pen.blind


def scaled(by):
    centre_m = ORIGIN_M + START_M * rect(1, TURN_RAD)
    shift_m = (1 - by) * np.array([centre_m.real, centre_m.imag, 0.3])
    return lambda pose: replace(pose, position_m=by * pose.position_m + shift_m)


@pytest.mark.parametrize(
    ("spoil", "wrong"),
    [
        (lambda pose: turned(pose, 0, 0, pi), True),
        (lambda pose: turned(pose, 0, 0, pi / 2), True),
        (lambda pose: turned(pose, 0, 0, 0.5), False),
        (scaled(0.2), True),
        (scaled(0.3), False),
        (scaled(3.5), False),
        (scaled(4.5), True),
    ],
)
def test_a_pose_that_does_not_move_as_the_legs_do_needs_a_person(spoil, wrong):
    floor = Floor()
    floor.spoil = spoil
    assert not floor.run(1.1).run(1.3, 0.5).pen.blind
    assert ("as the legs do" in floor.run(0.2, 0.5).run(5).pen.blind) == wrong
    floor.pen.resume(floor.now_s)
    assert ("steady" in floor.run(0.9).pen.blind) == wrong
    assert not floor.run(0.2).pen.blind


def test_being_carried_is_not_held_against_the_legs(floor):
    floor.on_its_legs = False
    floor.run(1, -2).run(0.2).on_its_legs = True
    assert not floor.run(1.6, 0.5).pen.blind


@pytest.mark.parametrize(("slips_s", "wrong"), [(3, False), (28, True)])
def test_feet_that_slip_for_a_while_are_no_fault_of_a_pose_that_has_agreed(floor, slips_s, wrong):
    floor.run(48, 0.5).run(4)
    for _ in range(round(slips_s / TICK_S)):
        floor.slip_m += 0.5 * TICK_S
        floor.run(TICK_S)
    assert bool(floor.pen.blind) == wrong


def test_odometry_has_no_use_for_a_centre():
    floors = Floor("odometry"), Floor("odometry", centre_m=(9, 9), heading_rad=1)
    assert floors[0].pen._anchor == floors[1].pen._anchor
