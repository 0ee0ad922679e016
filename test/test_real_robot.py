"""Promise 9, and all else that sets a real robot apart, on a simulated one that passes for it."""

from dataclasses import replace

import numpy as np
import pytest
from bench import RELEASED
from rig import Rig

from foal.console.options import SHIPPED_RUN, Options, prepare
from foal.core import plugins, topics
from foal.core.description import pose_rad
from foal.core.errors import FoalError
from foal.core.part import Outbox
from foal.core.protocols import Device
from foal.core.run import Run
from foal.core.values import STILL, Mode, Outcome, Steering, Velocity
from foal.hardware.sim_bridge import SimBridge
from foal.nodes import graph
from foal.nodes.learner import learn
from foal.nodes.watchdog import Watchdog

AREA = "consent.area_m=[4, 3]"


class Pretender(SimBridge, Device):
    holder, brake = "", None

    @staticmethod
    def place(config):
        return "the pretender"

    def obstacle(self, now_s):
        return ""

    def take_over(self, now_s):
        """A test lets go for it."""

    def halt(self):
        """Nobody else drives it."""


class Person:
    """Holds a pad, with a thumb on the dead-man or not."""

    name, period_s, reads, writes, serves, finished = "teleop", 0.02, (), (), (), False

    def __init__(self):
        self.held, self.stick, self.pad = False, STILL, RELEASED

    def step(self, now_s, inbox):
        outbox = Outbox()
        if self.pad:
            outbox.send(topics.JOY, self.pad)
            outbox.send(topics.STEERING, Steering(self.stick, self.held))
        return outbox


@pytest.fixture(autouse=True)
def _pretend(monkeypatch):
    load = plugins.load
    monkeypatch.setattr(
        plugins, "load", lambda kind, name: Pretender if kind == "backend" else load(kind, name)
    )


@pytest.fixture
def real(tmp_path):
    def real(*settings, **options):
        options = options or {"skill": "walk", "out": tmp_path / "run", "from_run": SHIPPED_RUN}
        rig = Rig(prepare(Options(set=(AREA, *settings), **options)), tmp_path)
        rig.person = Person()
        rig.link.start(rig.person)
        rig.link.start(Watchdog(graph.pulse(tmp_path), None, None, 0.05))
        rig.run(0.04)
        return rig

    return real


def attended(rig):
    rig.reach("walking").person.held = True
    rig.run(0.04)
    return rig


def test_learning_needs_a_declared_area(tmp_path):
    with pytest.raises(FoalError, match=r"consent\.area_m"):
        prepare(Options(skill="walk", out=tmp_path / "run"))


def test_without_an_area_no_trial_runs_even_if_somebody_sends_one(real):
    rig = attended(real("consent.area_m=null", shipped_run=True))
    rig.trial(1)
    assert not rig.stepping


def test_no_driver_starts_without_its_watchdog():
    assert graph.node_names(prepare(Options(nodes=("driver",)))) == ("driver", "watchdog")
    assert "watchdog" not in graph.node_names(prepare(Options(nodes=("executor",))))


def test_trials_run_only_while_the_dead_man_is_held(real):
    rig = real().reach("walking")
    rig.trial(10)
    assert not rig.stepping
    rig.run(1)
    assert "hold the dead-man" in rig.statuses("executor")[-1].message
    rig.person.held = True
    rig.run(0.04)
    rig.trial(10, 0.3, number=2)
    assert rig.stepping
    rig.person.held = False
    rig.run(0.024)
    assert rig.heard[topics.STEPS][-1].outcome is Outcome.INTERRUPTED
    rig.run(1.5)
    assert not rig.stepping


def test_whatever_a_trial_asks_it_stays_slow_and_inside(real):
    rig = attended(real("consent.area_m=[3, 2]"))
    rig.trial(7, 2.5)
    rig.run(3)
    truth = rig.heard[topics.GROUND_TRUTH]
    assert rig.heard[topics.STEPS][-1].outcome is Outcome.BOUNDARY
    assert 0.8 < max(state.position_m[0] for state in truth) < 1.15
    assert max(request.goal[0] for request in rig.heard[topics.PLAN_REQUEST]) <= 0.6


def test_at_the_edge_only_the_stick_moves_it(real):
    rig = attended(real("consent.area_m=[2, 4]"))
    for forward_m_s, takes_trials in [(0.7, False), (-0.4, True)]:
        rig.person.stick = Velocity(forward_m_s)
        rig.run(1.5)
        rig.person.stick = STILL
        rig.run(1.1)
        assert rig.executor.takes_trials == takes_trials
        assert ("edge" in rig.statuses("executor")[-1].message) != takes_trials


def test_a_restarted_executor_does_not_take_where_it_is_for_the_middle(real):
    rig = real()
    rig.restart("executor")
    rig.run(0.2)
    assert not attended(rig).executor.takes_trials
    rig.ask("resume")
    assert rig.executor.takes_trials


def test_a_resumed_run_finds_its_pen_where_it_was(real):
    first = attended(real("consent.position=pose"))
    start_m = first.setup.backend_config["pose"]["start_m"]
    again = real("consent.position=pose", f"sim.pose.start_m=[{start_m[0] + 1}, {start_m[1]}]")
    again.run(1)
    assert np.hypot(*again.executor.place[:2]) == pytest.approx(1, abs=0.15)
    assert [path.name for path in again.setup.out.iterdir()] == [".pen"]


def test_the_robots_interface_need_not_exist_on_a_learners_computer(monkeypatch):
    monkeypatch.undo()
    pytest.importorskip("cyclonedds")
    options = Options(backend="unitree", interface="elsewhere0", shipped_run=True)
    assert prepare(replace(options, nodes=("planner",))).place
    with pytest.raises(FoalError, match="elsewhere0"):
        prepare(replace(options, nodes=("driver", "planner")))


def test_it_gets_up_by_itself_only_for_as_long_as_the_dead_man_is_held(real):
    rig = attended(real("consent.speed_m_s=1.4", "consent.area_m=[9, 9]"))
    rig.trial(10)
    rig.run(0.3)
    rig.topple()
    rig.run(0.5)
    assert rig.mode == "getting_up"
    rig.person.held = False
    rig.run(0.03)
    assert (rig.mode, "dead-man" in rig.executor.fault) == ("damped", True)
    rig.run(1)
    rig.ask("get_up")
    rig.until_mode("standing", 15)


def test_a_fall_just_after_the_dead_man_was_let_go_stays_down(real):
    rig = attended(real())
    rig.trial(10)
    rig.run(0.3)
    rig.person.held = False
    rig.topple()
    assert rig.heard[topics.MODE][-2:] == [Mode.WALKING, Mode.DAMPED]


def test_foal_learn_moves_nothing_until_the_dead_man_is_held(real):
    rig = real("walk.robot_seconds=9")
    modes_before = []

    def press_after_2_s(truth):
        if truth.stamp_s > 2 and not rig.person.held:
            modes_before.extend(rig.heard[topics.MODE])
            rig.person.held = True

    rig.link.listen(topics.GROUND_TRUTH, press_after_2_s)
    learn(rig.setup, rig.link, restarted=False, patience_s=5)
    assert modes_before == [Mode.DAMPED]
    assert len(list(Run(rig.setup.out).episodes())) >= 2


def test_with_no_stop_button_it_slows_to_a_stand_and_will_not_walk_or_rise(real):
    rig = real(shipped_run=True).reach("walking")
    rig.person.pad = None
    rig.drive(5, 0.5)
    assert (rig.mode, rig.on_its_feet) == ("standing", True)
    assert "no stop button" in rig.executor.fault
    assert "no stop button" in rig.link.ask("walk").reason
    rig.ask("stand", "lie_down", "lie_down")
    assert "no stop button" in rig.link.ask("stand").reason


def test_without_its_watchdog_it_lies_down(real):
    rig = real(shipped_run=True).reach("standing")
    rig.kill("watchdog")
    rig.until_mode("damped", 2)
    assert rig.heard[topics.MODE][-2] is Mode.LOWERING
    assert "watchdog" in rig.link.ask("stand").reason


def test_it_rises_from_where_the_robots_own_controller_left_it(real, go2):
    rig = real(shipped_run=True)
    device = rig.link.part("driver").backend
    device.holder = "the built-in controller"
    rig.run(0.01)
    assert "call stand" in rig.link.ask("get_up").reason
    rig.ask("stand")
    rig.run(3)
    lie_rad = pose_rad(go2.poses.lie)
    assert rig.mode == "rising"
    assert rig.heard[topics.JOINT_COMMAND][-1].position_rad == pytest.approx(lie_rad, abs=0.5)
    device.holder = ""
    assert rig.until_mode("standing") > 1.2
    assert rig.on_its_feet
