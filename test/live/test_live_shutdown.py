"""Shutdown is orderly, whatever ends the launcher."""

import os
import time
from signal import SIGHUP, SIGINT, SIGKILL, SIGTERM

import pytest
from graph import has_ended, processes

pytestmark = pytest.mark.parametrize("way", ["foal", "ros2 launch"])


def watch_the_end(graph, folder, driver, executor):
    graph.wait_for(lambda: has_ended(driver), "the driver to exit")
    assert has_ended(executor)
    graph.wait_for(lambda: not processes(), "every process to exit")
    graph.wait_for_mode("damped")
    assert not folder.exists()


def the_launch(graph):
    return graph.scratch_folder(), graph.process("driver"), graph.process("executor")


@pytest.mark.parametrize(
    ("send", "signal"),
    [(os.killpg, SIGINT), (os.kill, SIGTERM), (os.killpg, SIGHUP), (os.killpg, SIGKILL)],
    ids=["ctrl-c", "terminate", "hang up", "kill"],
)
def test_an_upright_robot_lies_down_and_the_driver_exits_last(start, graph, way, send, signal):
    launcher = start()
    graph.stand()
    launch = the_launch(graph)
    send(launcher.pid, signal)
    watch_the_end(graph, *launch)
    assert graph.modes[-3:] == ["standing", "lowering", "damped"]
    assert graph.position.z < 0.16
    dies_of_it = signal == SIGKILL or (way == "ros2 launch" and signal != SIGINT)
    assert dies_of_it or launcher.wait(30) == 0


def test_a_second_signal_goes_safe_without_lying_down(start, graph):
    launcher = start()
    graph.stand()
    launch = the_launch(graph)
    launcher.send_signal(SIGINT)
    graph.wait_for_mode("lowering")
    graph.let_pass(0.3)
    launcher.send_signal(SIGINT)
    watch_the_end(graph, *launch)
    assert graph.position.z > 0.2


def test_a_signal_while_the_nodes_load_leaves_nothing_behind(start, graph):
    launcher = start()
    folder = graph.scratch_folder()
    os.killpg(launcher.pid, SIGINT)
    assert launcher.wait(30) == 0
    assert not processes()
    assert not folder.exists()


def test_the_driver_waits_for_a_node_that_is_slow_to_exit(start, graph):
    launcher = start()
    graph.wait_until_ready()
    folder, driver, executor = the_launch(graph)
    executor.suspend()
    launcher.terminate()
    graph.wait_for(lambda: not graph.node.count_publishers("joint_states"), "the driver to finish")
    time.sleep(0.5)
    assert not has_ended(driver)
    executor.resume()
    watch_the_end(graph, folder, driver, executor)
