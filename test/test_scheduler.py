"""The choice of what to practise in a pen."""

from cmath import rect
from collections import Counter
from math import pi

import numpy as np
import pytest

from foal.core.values import STILL, Place, Velocity
from foal.policies.scheduler import choose, homeward, trial_s

FORWARD, BACK, LEFT, RIGHT = TASKS = (
    Velocity(0.5),
    Velocity(-0.5),
    Velocity(0, 0, 1.0),
    Velocity(0, 0, -1.0),
)


def at(x_m, y_m, yaw_rad=0.0):
    return Place(x_m, y_m, yaw_rad, 2.05, 0.55)


def test_without_a_pen_it_changes_nothing():
    assert (choose(None, 3, TASKS), trial_s(None, 3, FORWARD)) == (0, 3)


@pytest.mark.parametrize("first", range(4))
def test_at_the_centre_the_preferred_one_runs(first):
    assert choose(at(0, 0), 3, TASKS[first:] + TASKS[:first]) == 0


@pytest.mark.parametrize(
    ("place", "chosen"),
    [
        (at(0, 0.1, pi / 2), BACK),
        (at(1.9, 0), BACK),
        (at(-1.9, 0), FORWARD),
        (at(0, 0.7, -pi / 2), FORWARD),
        (at(0, 0.7, 0.2), LEFT),
        (at(0, 0.7, -0.2), RIGHT),
        (at(2.2, 0, pi / 2 + 0.2), LEFT),
        (at(2.1, 0.5, 1.9), RIGHT),  # backing up would lead further out at the end
    ],
)
def test_elsewhere_it_takes_what_has_room_or_leads_home(place, chosen):
    assert TASKS[choose(place, 3, TASKS)] == chosen


def test_the_way_home_is_seen_from_the_robot():
    assert (homeward(None), homeward(at(0, 0, 1))) == (STILL, STILL)
    assert homeward(at(0, 0.3)) == pytest.approx((0, -1, 0))
    assert homeward(at(1, 0, pi / 2)) == pytest.approx((0, 1, 0))


def test_with_no_way_home_among_them_it_takes_the_least_bad():
    assert choose(at(2.2, 0, 1.0), 3, [FORWARD, Velocity(0, -0.3), Velocity(0.1, 0.01)]) == 2
    assert choose(at(2.2, 0), 3, [STILL]) == 0


@pytest.mark.parametrize(
    ("place", "command", "seconds"),
    [
        (at(0, 0), FORWARD, 0.6 * 2.05 / 0.5),
        (at(-2, 0), FORWARD, 4),
        (at(0, -0.6, pi / 2), FORWARD, (0.6 + 0.6 * 0.55) / 0.5),
        (at(0, 0, pi / 2), FORWARD, 1),
        (at(0, 0, 0.5), LEFT, pi - 0.5),
        (at(0, 0.7, 0.2), LEFT, pi / 2 - 0.2),
        (at(0, 0.7, 0.2), Velocity(0.1, 0.1, -1), pi / 2 + 0.2),
        (at(0, 0.7), STILL, 4),
    ],
)
def test_a_trial_ends_well_inside_or_facing_a_good_way(place, command, seconds):
    assert trial_s(place, 4, command) == pytest.approx(seconds, abs=0.06)


@pytest.mark.parametrize("skill", [0.4, 1.0])
def test_a_clumsy_robot_stays_in_a_narrow_pen_and_practises_everything(skill):
    rng, at_m, yaw_rad, practised_s = np.random.default_rng(0), 0j, 0.0, Counter()
    for _ in range(300):
        place = at(at_m.real, at_m.imag, yaw_rad)
        tasks = sorted(TASKS, key=practised_s.__getitem__)
        task = tasks[choose(place, 3, tasks)]
        slip_m_s, veer_rad_s = complex(*rng.normal(0, 0.04, 2)), rng.normal(0, 0.15)
        for _ in range(round(trial_s(place, 3, task) / 0.1)):
            at_m += 0.1 * (skill * task.forward_m_s + slip_m_s) * rect(1, yaw_rad)
            yaw_rad += 0.1 * (skill * task.yaw_rad_s + veer_rad_s)
            practised_s[task] += 0.1
        assert max(abs(at_m.real) - 2.5, abs(at_m.imag) - 1) < 0
    assert min(practised_s.values()) > 0.2 * practised_s.total()
