"""Restarts and signals, with one-line programs for nodes."""

import sys
from signal import SIGHUP, SIGINT, SIGTERM

import pytest

from foal.core.errors import FoalError
from foal.core.part import Stop
from foal.runtime.stop import StopRequest
from foal.runtime.supervisor import Node, Supervisor

WAITS_FOR_THE_STOP = Node("driver", ["head", "-c1"])


def supervise(*nodes):
    supervisor = Supervisor(StopRequest())
    try:
        return supervisor.run([WAITS_FOR_THE_STOP, *nodes])
    finally:
        supervisor.shut_down()


def counting(starts, program, **options):
    """A node that runs this program with `n`, the number of its start."""
    count = (
        f"import os, sys; file = open({str(starts)!r}, 'ab', 0); file.write(b'.'); n = file.tell()"
    )
    return Node("planner", [sys.executable, "-c", f"{count}; {program}"], **options)


def test_a_node_that_keeps_crashing_ends_the_launch(tmp_path):
    with pytest.raises(FoalError, match=r"planner crashed 3 times in a row \(exit code 1\)"):
        supervise(counting(tmp_path / "starts", "sys.exit(1)"))
    assert (tmp_path / "starts").read_text() == "..."


def test_a_node_that_is_killed_is_always_restarted_and_its_finish_ends_the_launch(tmp_path):
    assert supervise(counting(tmp_path / "starts", "n > 5 or os.kill(os.getpid(), 9)")) == 0
    assert (tmp_path / "starts").read_text() == "......"


def test_a_node_that_has_given_its_reason_is_not_restarted(tmp_path):
    assert supervise(counting(tmp_path / "starts", "sys.exit(2)")) == 2
    assert (tmp_path / "starts").read_text() == "."


def test_the_exit_of_an_optional_node_changes_nothing(tmp_path):
    viewer = counting(tmp_path / "starts", "sys.exit(2)", optional=True)
    assert supervise(viewer, Node("learner", ["sleep", "1"])) == 0
    assert (tmp_path / "starts").read_text() == "."


@pytest.mark.parametrize(
    ("second", "after_s", "expected"),
    [
        (SIGINT, 0.19, Stop.ORDERLY),
        (SIGINT, 0.21, Stop.AT_ONCE),
        (SIGTERM, 0.0, Stop.AT_ONCE),
        (SIGHUP, 1.0, Stop.ORDERLY),
    ],
)
def test_an_echo_of_a_signal_is_no_second_signal(second, after_s, expected):
    stop = StopRequest()
    stop.on_signal(SIGINT, 10.0)
    stop.on_signal(second, 10.0 + after_s)
    assert stop.level is expected
