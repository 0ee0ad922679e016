"""The main job, cut short: learn on the live graph, then drive what was learned."""

import math

import pytest
from geometry_msgs.msg import Twist, Vector3
from graph import processes

from foal.core.run import Run

PATIENT = "walk.plan_timeout_s=2"


def speed_m_s(graph):
    """Over the last half second."""
    before, now = (graph.truths[i].pose.pose.position for i in (-26, -1))
    return math.hypot(now.x - before.x, now.y - before.y) / 0.5


@pytest.mark.parametrize("way", ["foal", "ros2 launch"])
def test_a_run_learned_live_is_driven_by_cmd_vel(start, graph, tmp_path):
    run = tmp_path / "run"
    learning = start(PATIENT, "walk.robot_seconds=16", skill="walk", out=run)
    graph.wait_for_mode("walking")
    for name in ("driver", "executor"):
        assert not [m for m in graph.process(name).memory_maps() if "torch" in m.path]
    graph.wait_for(lambda: learning.poll() is not None, "learning to end", patience_s=600)
    assert learning.returncode == 0
    assert graph.modes[-2:] == ["lowering", "damped"]
    assert not processes()

    launcher = start(PATIENT, run=run)
    graph.wait_for_status("planner: ready")
    graph.stand()
    cmd_vel, forward = graph.publisher(Twist, "cmd_vel"), Twist(linear=Vector3(x=0.5))
    with graph.streaming(cmd_vel, forward):
        graph.let_pass(0.2)
        graph.ask("walk")
        graph.wait_for_status("until it passes through zero")
        graph.let_pass(1.0)
        assert speed_m_s(graph) < 0.1
    graph.let_pass(1.0)

    with graph.streaming(cmd_vel, forward):
        graph.wait_for(lambda: graph.position.x > 0.7, "the robot to walk forward", 30)
    graph.wait_for(lambda: speed_m_s(graph) < 0.05, "silence to stop the robot", 30)

    with graph.streaming(cmd_vel, forward):
        graph.wait_for(lambda: speed_m_s(graph) > 0.2, "the robot to walk on", 30)
        graph.process("planner").suspend()
        graph.wait_for_mode("standing")
        graph.kill("planner")
        graph.wait_for_status("planner: ready")
        assert graph.modes[-2:] == ["walking", "standing"]
    graph.let_pass(1.0)

    graph.ask("walk")
    with graph.streaming(cmd_vel, Twist()):
        graph.let_pass(0.2)
    with graph.streaming(cmd_vel, forward):
        graph.wait_for(lambda: speed_m_s(graph) > 0.2, "the robot to walk again", 30)
        launcher.kill()
        graph.wait_for(lambda: not processes(), "every process to exit")
    assert graph.modes[-2:] == ["lowering", "damped"]


def test_a_restarted_learner_waits_for_a_person_and_a_signal_keeps_the_run(start, graph, tmp_path):
    run = tmp_path / "run"
    learning = start(PATIENT, skill="walk", out=run)
    graph.wait_for_status("m/s")
    graph.process("learner").kill()
    graph.wait_for_status("executor: paused")
    graph.wait_for_status("learner: ")
    graph.ask("resume")
    graph.wait_for_status("m/s")
    learning.terminate()
    graph.wait_for(lambda: learning.poll() is not None, "the launch to end")
    assert learning.returncode == 0
    assert graph.modes[-2:] == ["lowering", "damped"]
    assert len(Run(run).metrics()) >= 2
