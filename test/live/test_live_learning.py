"""The main job, cut short: learn on the live graph, then drive what was learned."""

import pytest

from foal.console.faults.processes import processes
from foal.core import topics
from foal.core.run import Run
from foal.core.values import Mode, Velocity


@pytest.mark.parametrize("way", ["foal", "ros2 launch"])
def test_a_run_learned_live_is_driven_by_cmd_vel(bench):
    usual = "walk.practice.trial_s=1.5", "walk.practice.wander_until_s=11"
    learning = bench.start(
        bench.words("walk.robot_seconds=16", *usual, learn=True, **{"from": None})
    )
    bench.wait_for_episodes(1)
    for name in ("driver", "executor"):
        assert not [m for m in bench.node(name).memory_maps() if "torch" in m.path]
    bench.wait_for(lambda: learning.ended, "learning to end", patience_s=600)
    assert learning.returncode == 0
    assert bench.modes[-2:] == [Mode.LOWERING, Mode.DAMPED]
    assert not processes()

    bench.start(bench.words(run=bench.out))
    bench.walk()
    with bench.ear.streaming(topics.CMD_VEL, Velocity(0.5)):
        bench.wait_for(lambda: bench.truth.position_m[0] > 0.7, "the robot to walk forward")
    bench.expect_modes(Mode.WALKING)


@pytest.mark.parametrize("way", ["foal", "ros2 launch"])
def test_sac_learns_beside_an_executor_that_never_loads_torch(bench):
    brief = "safe-walk.robot_minutes=0.12", "safe-walk.sac.first_steps=10", "consent.warning_s=2"
    words = bench.words(*brief, learn=True, **{"from": None})
    learning = bench.start(["learn", "safe-walk", "--unattended", *words[2:]])
    bench.wait_for(lambda: bench.episodes(), "a first episode", patience_s=600)
    assert not [m for m in bench.node("executor").memory_maps() if "torch" in m.path]
    bench.wait_for(lambda: learning.ended, "learning to end", patience_s=600)
    assert learning.returncode == 0
    assert bench.modes[-2:] == [Mode.LOWERING, Mode.DAMPED]
    assert max(line.get("updates", 0) for line in Run(bench.out).metrics()) > 0
