"""The driver tells a rest that time alone will end from one that needs a person."""

import pytest
from bench import DeviceBench
from test_interlocks import feel


@pytest.mark.parametrize(
    ("hottest_c", "charge", "watched", "cooling"),
    [
        (75, 0.9, True, True),
        (35, 0.9, True, False),
        (75, 0.05, True, False),
        (75, 0.9, False, False),
    ],
)
def test_only_heat_passes_by_itself(go2, hottest_c, charge, watched, cooling):
    real = DeviceBench(go2)
    real.watched = watched
    for _ in range(4):
        feel(real, hottest_c, charge)
    assert real.state.cooling is cooling
