"""Chooses what to practise next, and for how long, so that a robot keeps to its pen.

Points and directions on the floor are complex numbers: x + iy, in the pen's frame.
"""

from cmath import rect
from collections.abc import Sequence
from math import cos, pi, remainder, sin

import numpy as np
from numpy.typing import NDArray

from foal.core.values import STILL, Array, Place, Velocity

Path = NDArray[np.complex128]

STEP_S = 0.05
SHORTEST_S = 1.0  # a trial that has no room for this long teaches little
NEAR, WELL_INSIDE, BACK = 0.8, 0.6, 0.4  # shares of the room
LONGEST_WAY_S = 3.0  # that is held without another look
TURN_RADIUS_M = 0.4  # a tighter curve than this is a turn, and leads nowhere
TOWARD_RAD, ALIGNED_RAD = 1.0, 0.3  # between a course and the way home


def choose(place: Place | None, duration_s: float, candidates: Sequence[Velocity]) -> int:
    """The index of the command to run, of candidates in order of preference.

    Near the centre it is the first that has room. Elsewhere it is the first that heads for the
    centre, or else the turn that soonest puts the centre ahead or behind.
    """
    if place is None:
        return 0
    paths = [_path(place, command, min(duration_s, SHORTEST_S)) for command in candidates]
    room = np.maximum(_shares(place, paths[0])[0], 1.0)  # one that is beyond it may go no further
    roomy = [i for i, path in enumerate(paths) if (_shares(place, path) <= room).all()]
    if roomy and _near_centre(place):
        return roomy[0]
    off_rad = [
        pi if _is_turn(command) else abs(_from_home_rad(place, path[-1] - path[0]))
        for command, path in zip(candidates, paths, strict=True)
    ]
    if toward := [i for i in roomy if off_rad[i] < TOWARD_RAD]:
        return toward[0]
    turn_rad = _turn_home_rad(place)
    turns = [i for i, command in enumerate(candidates) if _is_turn(command)]
    turns.sort(key=lambda i: (i not in roomy, candidates[i].yaw_rad_s * turn_rad < 0))
    straightest = int(np.argmin(off_rad))
    return turns[0] if turns and off_rad[straightest] > ALIGNED_RAD else straightest


def trial_s(place: Place | None, longest_s: float, command: Velocity) -> float:
    """How long to run a command, so that it leaves the robot well placed for the next."""
    if place is None or longest_s <= SHORTEST_S or command == STILL:
        return longest_s
    times_s = _times_s(longest_s)
    if not _is_turn(command):
        out = _shares(place, _path(place, command, longest_s)).max(axis=1)
        leaving = out > np.maximum(np.minimum.accumulate(out), WELL_INSIDE)
        good_s = times_s[leaving.argmax() - 1] if leaving.any() else longest_s
    elif _near_centre(place):  # end up along the pen, where there is room to walk
        times_s = times_s[len(times_s) // 2 :]
        heading = np.exp(1j * (place.yaw_rad + command.yaw_rad_s * times_s))
        good_s = times_s[np.hypot(*_shares(place, heading).T).argmin()]
    else:
        good_s = _turn_home_rad(place) / command.yaw_rad_s % (pi / abs(command.yaw_rad_s))
    return float(min(max(good_s, SHORTEST_S), longest_s))


def homeward(place: Place | None) -> Velocity:
    """The way to the centre, at 1 m/s, as seen from the robot's heading."""
    if place is None or not (place.x_m or place.y_m):
        return STILL
    bearing_rad = _from_home_rad(place, rect(1, place.yaw_rad))
    return Velocity(cos(bearing_rad), sin(bearing_rad))


def way_back(place: Place | None, speed_m_s: float) -> tuple[Velocity, float] | None:
    """For a robot that has left its room: a course straight back, and for how long to hold it."""
    if place is None or _share(place) <= 1:
        return None
    inside_m = BACK * np.array([place.room_x_m, place.room_y_m])
    way_m = complex(*(np.clip(place[:2], -inside_m, inside_m) - place[:2]))
    course_m_s = speed_m_s * way_m / abs(way_m) * np.exp(-1j * place.yaw_rad)
    seconds = min(abs(way_m) / speed_m_s, LONGEST_WAY_S)
    return Velocity(float(course_m_s.real), float(course_m_s.imag)), seconds


def _times_s(duration_s: float) -> Array:
    return np.linspace(0, duration_s, max(round(duration_s / STEP_S), 1) + 1)


def _path(place: Place, command: Velocity, duration_s: float) -> Path:
    """Of a robot that does as it is told."""
    times_s = _times_s(duration_s)
    half_turn_rad = command.yaw_rad_s * times_s / 2
    chord = complex(*command[:2]) * times_s * np.sinc(half_turn_rad / pi)
    path: Path = complex(*place[:2]) + chord * np.exp(1j * (place.yaw_rad + half_turn_rad))
    return path


def _shares(place: Place, points: Path) -> Array:
    """[N, 2]: how much of the room each point takes, along the pen and across it."""
    return np.abs(np.stack([points.real / place.room_x_m, points.imag / place.room_y_m], axis=1))


def _share(place: Place) -> float:
    return max(abs(place.x_m) / place.room_x_m, abs(place.y_m) / place.room_y_m)


def _near_centre(place: Place) -> bool:
    return _share(place) <= NEAR


def _is_turn(command: Velocity) -> bool:
    return abs(complex(*command[:2])) <= TURN_RADIUS_M * abs(command.yaw_rad_s)


def _from_home_rad(place: Place, course: complex) -> float:
    """The way home leans away from the nearer sides, since they are what ends a trial."""
    home = -complex(place.x_m / place.room_x_m**2, place.y_m / place.room_y_m**2)
    return float(np.angle(home * course.conjugate()))


def _turn_home_rad(place: Place) -> float:
    """The least turn that puts home ahead or behind."""
    return remainder(_from_home_rad(place, rect(1, place.yaw_rad)), pi)
