"""Promise 9 with nobody there: rule by rule and without physics."""

from unittest import mock

import numpy as np
import pytest
from desk import Desk

from foal.core import topics
from foal.core.part import Stop
from foal.core.values import STILL, Mode, Pose, Request, Steering, Trial, Velocity
from foal.nodes.anchor import AnchorStore
from foal.nodes.consent import Consent, ConsentConfig

WARNING_S = 2.0
HOT = {"rest": "too hot", "obstacle": "too hot", "cooling": True}
COOL = {"rest": "", "obstacle": "", "cooling": False}


class Alone(Desk):
    """With a tracker, a learner, and a skill that moves only in a trial."""

    def __init__(self, robot, real=True, restarted=False, store=None):
        config = ConsentConfig(area_m=(5, 2), position="pose", warning_s=WARNING_S)
        consent = Consent(config, real, True, restarted, store)
        super().__init__(robot, learning=True, consent=consent)
        self.at_m, self.seen, self.learner = np.zeros(3), True, "first"

    def tick(self, *values, **keywords):
        quat = np.array([np.cos(self.tilt_rad / 2), np.sin(self.tilt_rad / 2), 0, 0])
        pose = Pose("room", self.at_m + 1e-9 * self.now_s, quat)
        values = (*values, *[pose] * self.seen, *filter(None, [self.learner]))
        self.skill.moving = self.skill.exploration is not None
        return super().tick(*values, **keywords)

    @property
    def warning(self):
        return self.heard[topics.WARNING][-1]

    def until(self, condition, within_s=15):
        """How long it took."""
        began_s = self.now_s
        while not condition():
            assert self.now_s - began_s < within_s, self.state
            self.tick(after_s=0.04)
        return self.now_s - began_s

    def begin(self):
        self.tick()
        self.until(lambda: self.state.consent)
        return self.trial(60, 2)

    def glide(self, *to_m):
        for at_m in np.linspace(self.at_m, to_m, 25):
            self.at_m = at_m
            self.tick(after_s=0.02)

    def expect_warning_then(self, mode):
        """Both sides of its end, with nothing moving before."""
        self.until(lambda: self.warning)
        began_s, before = self.now_s, self.mode
        self.until(lambda: self.now_s - began_s > WARNING_S - 0.045)
        self.tick(after_s=began_s + WARNING_S - 0.001 - self.now_s)
        assert (self.mode, self.state.takes_trials, self.state.consent) == (before, False, False)
        assert self.status.message == self.warning != ""
        self.tick()
        assert (self.mode, self.warning) == (mode, "")
        self.until(lambda: self.state.takes_trials)
        self.run(0.12)
        assert (self.state.consent, self.state.cooling) == (True, False)

    def expect_halted(self, naming):
        self.run(0.1)
        self.heard[topics.INTENT].clear()
        self.run(WARNING_S + 1.2)
        modes = {intent.mode for intent in self.heard[topics.INTENT]}
        assert not modes & {Mode.RISING, Mode.GETTING_UP}
        assert (self.warning, self.state.takes_trials, self.state.cooling) == ("", False, False)
        assert naming in self.state.waits_for
        assert "resume" in self.state.waits_for


@pytest.fixture
def alone(go2):
    return Alone(go2).begin()


@pytest.fixture
def fallen(alone):
    """It lies where a trial has felled it, and warns."""
    alone.topple().run(0.1)
    assert (alone.mode, alone.outcomes, alone.state.fault) == ("damped", ["FELL"], "")
    assert "gets up" in alone.warning
    return alone


@pytest.mark.parametrize("lacking", ["pose", "learner", "planner", "button", "state", "let go"])
def test_it_first_stands_once_all_is_there_and_it_has_warned(go2, lacking):
    desk = Alone(go2)
    desk.seen, desk.learner = lacking != "pose", "first" * (lacking != "learner")
    desk.skill.lacks, desk.sensing = "no planner" * (lacking == "planner"), lacking != "state"
    desk.tell(obstacle="no stop button" * (lacking == "button"))
    desk.streams = [Steering(STILL, lacking == "let go")]
    desk.tick()
    desk.ask("resume").run(WARNING_S + 1.2)
    assert (desk.heard[topics.WARNING], desk.mode) == ([""], "damped")
    assert lacking in desk.status.message
    desk.seen, desk.learner, desk.skill.lacks, desk.sensing = True, "first", "", True
    desk.streams = [Steering(STILL, False)]
    desk.tell(obstacle="")
    desk.expect_warning_then("rising")
    assert "moves by itself in 2 s" in desk.heard[topics.WARNING][1]


def test_the_learner_hears_of_consent_only_once_the_driver_says_walking(go2):
    desk = Alone(go2)
    desk.tick()
    desk.until(lambda: desk.mode == "walking")
    assert not desk.state.consent
    desk.tick()
    assert desk.state.consent


def test_one_that_lies_askew_gets_up_instead(go2):
    desk = Alone(go2)
    desk.tick()
    desk.tilt_rad = 0.45
    desk.until(lambda: desk.mode != "damped")
    assert desk.mode == "getting_up"


def test_a_start_that_is_refused_says_why(go2):
    desk = Alone(go2)
    desk.tell(holder="its own controller")
    desk.tilt_rad = 0.45
    desk.run(WARNING_S + 1.2)
    desk.expect_halted("has the motors")


@pytest.mark.parametrize("real", [True, False])
def test_its_trials_are_capped_in_simulation_too(go2, real):
    assert Alone(go2, real).begin().skill.command == (0.6, 0, 0)


def test_after_a_fall_it_warns_and_gets_up(alone):
    alone.topple().expect_warning_then("getting_up")
    alone.ask("lie_down").finish().finish().ask("resume").expect_warning_then("rising")


@pytest.mark.parametrize("raised", [False, True])
def test_a_robot_that_leans_on_its_knees_is_in_hands_only_if_it_rose(alone, raised):
    alone.support.carried, alone.support.raised = True, raised
    assert ("off the ground" in alone.topple().state.fault) is raised


def test_without_the_pose_it_stands_and_goes_on_after_a_warning(alone):
    alone.seen = False
    alone.run(0.48)
    assert not alone.outcomes
    alone.run(WARNING_S + 1)
    assert (alone.outcomes, alone.skill.command, alone.warning) == (["INTERRUPTED"], STILL, "")
    assert "pose has stopped" in alone.status.message
    alone.seen = True
    alone.expect_warning_then("walking")


def test_without_the_pose_it_stays_down(alone):
    alone.seen = False
    alone.run(0.6)
    alone.executor._trials.to_blame = True  # as while it slows down
    alone.topple().run(WARNING_S + 1)
    assert (alone.mode, alone.warning) == ("damped", "")
    alone.seen, alone.at_m = True, np.array([0.4, 0, 0])
    alone.expect_warning_then("getting_up")


def test_a_warning_waits_until_the_robot_is_still(alone):
    alone.tell(**HOT)
    alone.finish().tell(**COOL)
    alone.run(0.2)
    assert (alone.mode, alone.warning, alone.state.cooling) == ("lowering", "", True)


@pytest.mark.parametrize("damped_by_driver", [False, True])
def test_a_hot_robot_lies_down_and_goes_on_once_it_has_cooled(alone, damped_by_driver):
    alone.tell(**HOT)
    if damped_by_driver:
        alone.tell(mode=Mode.DAMPED, safe_since_s=alone.now_s, reason="too hot")
        alone.tick()
    else:
        assert alone.finish().mode == "lowering"
        alone.finish()
    alone.run(WARNING_S + 1)
    assert (alone.mode, alone.warning, alone.state.cooling) == ("damped", "", True)
    assert alone.status.message == "too hot"
    alone.tell(**COOL)
    alone.heard[topics.EXECUTOR_STATE][:-1] = []
    alone.expect_warning_then("rising")
    states = alone.heard[topics.EXECUTOR_STATE]
    assert all(state.cooling for state in states if state.mode is not Mode.WALKING)


def test_before_its_first_start_it_may_be_carried_to_its_place(go2):
    desk = Alone(go2)
    desk.learner = ""
    desk.run(3.2)
    desk.glide(2, 0, 0)
    desk.learner = "first"
    desk.expect_warning_then("rising")


def test_a_robot_that_is_moved_during_its_first_warning_warns_anew(go2):
    desk = Alone(go2)
    desk.tick()
    desk.until(lambda: desk.warning)
    desk.run(WARNING_S - 0.6)
    desk.glide(0, 0, 0.6)
    assert desk.until(lambda: desk.mode != Mode.DAMPED) > WARNING_S - 0.3


def test_after_a_lull_it_warns_again(alone):
    alone.trial(1, 3).run(0.1)
    alone.until(lambda: not alone.skill.moving)
    assert alone.until(lambda: not alone.state.takes_trials) == pytest.approx(5, abs=0.1)
    assert alone.until(lambda: alone.state.takes_trials) == pytest.approx(WARNING_S, abs=0.1)
    assert any(alone.heard[topics.WARNING][-2:])


def test_a_dead_man_that_is_held_from_the_start_halts_it(go2):
    desk = Alone(go2)
    desk.streams = [Steering(STILL, True)]
    desk.expect_halted("controls")


def test_heat_does_not_excuse_another_fault(alone):
    alone.tell(**HOT, mode=Mode.DAMPED, safe_since_s=alone.now_s, reason="no fresh joint_command")
    alone.tick()
    alone.tell(**COOL)
    alone.expect_halted("no fresh joint_command")


def passing(desk, **trouble):
    before = desk.driver
    desk.tell(**trouble)
    desk.run(0.04)
    desk.tell(**{key: getattr(before, key) for key in trouble})


def silence(desk):
    desk.sensing = False
    desk.run(0.1)
    desk.sensing = True


def lose_planner(desk):
    desk.skill.lacks = "no planner"
    desk.tick()
    desk.skill.lacks = ""


HALTS = {
    "pause": lambda desk: desk.ask("pause"),
    "lie_down": lambda desk: desk.tick(Request("lie_down")),
    "estopped": lambda desk: passing(desk, mode=Mode.ESTOPPED),
    "faulted": lambda desk: passing(desk, mode=Mode.FAULTED),
    "battery": lambda desk: passing(desk, rest="battery", obstacle="battery"),
    "stop button": lambda desk: passing(desk, obstacle="no stop button"),
    "state": silence,
    "planner": lose_planner,
    "controls": lambda desk: desk.tick(Steering(STILL, True)),
    "took the controls": lambda desk: desk.tick(Velocity(0.1)),
    "learner was restarted": lambda desk: setattr(desk, "learner", "second"),
    "shutting down": lambda desk: desk.tick(stop=Stop.ORDERLY),
}


@pytest.mark.parametrize("cause", HALTS)
def test_what_ends_unattended_learning(alone, cause):
    HALTS[cause](alone)
    alone.expect_halted(cause)


@pytest.mark.parametrize("cause", HALTS)
def test_what_cancels_a_warning(fallen, cause):
    HALTS[cause](fallen)
    fallen.expect_halted(cause)
    fallen.ask("resume").expect_warning_then("getting_up")


@pytest.mark.parametrize("driver", [{"mode": Mode.MOVING}, {"safe_since_s": 999.0}])
def test_a_driver_that_was_enabled_reset_or_restarted_cancels_it_too(fallen, driver):
    passing(fallen, **driver)
    fallen.expect_halted("the driver was")


def test_the_driver_going_safe_after_a_fall_is_no_restart(alone):
    alone.obeying = False
    alone.topple().run(0.04)
    alone.tell(mode=Mode.DAMPED, safe_since_s=alone.now_s)
    alone.until(lambda: alone.mode == "getting_up")


def test_after_a_persons_stand_it_walks_only_on_resume(alone):
    alone.ask("stand").finish().expect_halted("stand was called")
    alone.ask("resume").expect_warning_then("walking")


def test_a_restarted_executor_waits_for_a_person(go2):
    Alone(go2, store=(store := AnchorStore())).begin()
    desk = Alone(go2, restarted=True, store=store)
    desk.at_m, driver, desk.driver = np.array([1.0, 0, 0]), desk.driver, None
    desk.run(0.2)
    desk.driver = driver
    desk.expect_halted("executor was restarted")
    assert desk.state.place.x_m == pytest.approx(1)
    desk.ask("resume").expect_warning_then("rising")


def test_a_lift_needs_a_person_and_resume_is_enough(alone):
    alone.support.lifted = True
    alone.tick()
    alone.support.lifted = False
    alone.expect_halted("off the ground")
    alone.ask("resume").expect_warning_then("rising")


def test_a_fall_after_a_halt_or_outside_a_trial_stays_down(go2):
    for cause in ("pause", "rest"):
        desk = Alone(go2).begin()
        desk.tick(Trial(2, 0.001, STILL, 0), ask=["pause"] * (cause == "pause"))
        desk.run(0.04 * (cause == "rest"))
        assert desk.topple().state.fault == "tilt: call get_up"


def test_a_failed_get_up_asks_for_help_and_stays_damped(fallen):
    fallen.tilt_rad = 2.0
    fallen.until(lambda: fallen.mode == "getting_up")
    fallen.finish().expect_halted("could not get up")
    assert fallen.mode == "damped"


def test_a_learner_that_died_as_it_warned_is_not_waited_on_for_ever(fallen):
    fallen.run(WARNING_S - 0.2)
    fallen.learner = ""
    fallen.run(4.9)
    assert (fallen.mode, bool(fallen.warning)) == ("damped", True)
    fallen.run(0.2)
    assert (fallen.mode, fallen.warning) == ("damped", "")


def test_it_does_not_get_up_outside_the_pen(fallen):
    fallen.glide(0, 0.95, 0)
    fallen.glide(0, 0, 0)
    fallen.expect_halted("edge")


def test_the_get_up_is_told_the_way_to_the_middle(fallen):
    fallen.glide(0, 0.5, 0)
    fallen.until(lambda: fallen.mode == "getting_up")
    get_up = fallen.executor._controllers.get_up
    with mock.patch.object(get_up, "step", wraps=get_up.step) as step:
        fallen.tick()
    assert step.call_args.args[1] == pytest.approx((0, -1, 0), abs=1e-3)


def test_it_may_stray_over_the_edge_while_it_gets_up(fallen):
    fallen.until(lambda: fallen.mode == "getting_up")
    fallen.glide(0, 0.95, 0)
    fallen.glide(0, 0.8, 0)
    fallen.until(lambda: fallen.state.takes_trials)


@pytest.mark.parametrize(("to_m", "carried"), [((0.28, 0, 0), 0), ((0.25, 0, 0.25), 1)])
def test_a_robot_that_is_moved_as_it_lies_is_in_somebodys_hands(fallen, to_m, carried):
    fallen.tell(**HOT)
    fallen.run(1.2)
    fallen.glide(1, 0, 0.5)  # it is still tumbling
    fallen.run(0.4)
    fallen.glide(*fallen.at_m + to_m)
    fallen.tell(**COOL)
    if carried:
        fallen.expect_halted("moved as it lay")
        fallen.ask("resume")
    fallen.expect_warning_then("getting_up")
