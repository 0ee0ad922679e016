"""The executor's modes, faults and reports, rule by rule."""

from dataclasses import replace
from functools import partial
from unittest import mock

import numpy as np
import pytest
from desk import Desk, Skill

from foal.core import topics
from foal.core.description import pose_rad
from foal.core.part import Stop
from foal.core.values import STILL, Level, Mode, Request, Steering, Velocity
from foal.nodes.consent import Consent, ConsentConfig
from foal.nodes.repertoire import Repertoire

SERVICES = ("stand", "walk", "lie_down", "get_up")
# For each service: the mode just after it, or the end of its refusal.
ANSWERS = {
    "damped": ("rising", "call stand or get_up first", "damped", "getting_up"),
    "rising": ("rising", "wait", "lowering", "wait"),
    "standing": ("standing", "walking", "lowering", "it is already up"),
    "walking": ("walking", "walking", "walking", "it is already up"),
    "lowering": ("rising", "wait", "lowering", "wait"),
    "getting_up": ("wait", "wait", "damped", "getting_up"),
}
HELD, LET_GO = Steering(STILL, True), Steering(STILL, False)


@pytest.fixture
def desk(go2):
    return Desk(go2)


@pytest.fixture
def pupil(go2):
    return Desk(go2, learning=True).reach("walking").trial()


@pytest.fixture
def real(go2):
    desk = Desk(go2, learning=True, consent=Consent(ConsentConfig(area_m=(99, 99))))
    desk.streams = [HELD]
    return desk.reach("walking").trial(forward_m_s=2)


@pytest.mark.parametrize("mode", ANSWERS)
def test_each_service_in_each_mode(go2, mode):
    for service, expected in zip(SERVICES, ANSWERS[mode], strict=True):
        desk = Desk(go2).reach(mode)
        assert (desk.refusal(service).rpartition(": ")[2] or desk.mode) == expected, service


@pytest.mark.parametrize(
    ("mode", "then"),
    [
        ("rising", "standing"),
        ("walking", "standing"),
        ("lowering", "damped"),
        ("getting_up", "standing"),
    ],
)
def test_where_each_mode_ends_and_that_its_time_counts_as_motion(desk, mode, then):
    desk.reach(mode).run(0.2)
    before_s = desk.state.moving_s
    desk.run(0.2)
    assert desk.state.moving_s - before_s == pytest.approx(0.2)
    before_s = desk.finish().state.moving_s
    desk.run(1)
    assert (desk.mode, desk.state.moving_s, desk.state.fault) == (then, before_s, "")


def test_time_without_a_step_or_a_state_is_not_motion(desk):
    before_s = desk.reach("walking").state.moving_s
    desk.sensing = False
    commands = len(desk.heard[topics.JOINT_COMMAND])
    odometries = len(desk.heard[topics.ODOM])
    desk.run(0.04)
    assert len(desk.heard[topics.JOINT_COMMAND]) == commands
    assert len(desk.heard[topics.ODOM]) == odometries
    desk.sensing, desk.skill.moving = True, False
    desk.run(0.3)
    assert desk.state.moving_s == pytest.approx(before_s)


def test_it_is_ready_once_it_hears_the_driver_the_robot_and_the_skill(go2):
    for lacking in ("driver", "sensing", "skill"):
        desk = Desk(go2)
        driver, desk.skill.lacks = desk.driver, "no planner" * (lacking == "skill")
        desk.driver, desk.sensing = None if lacking == "driver" else driver, lacking != "sensing"
        desk.run(0.2)
        assert ("not coming" in desk.refusal("lie_down")) == (lacking != "skill")
        assert (desk.state.ready, desk.status.message) == (False, "waiting")
        desk.driver, desk.sensing, desk.skill.lacks = driver, True, ""
        desk.run(0.08)
        assert desk.state.ready == (lacking != "sensing")
        desk.run(0.06)
        assert (desk.state.ready, desk.status.message, desk.status.level) == (True, "ready", 0)
    assert (desk.state.moving_s, desk.state.falls, desk.executor.finished) == (0, 0, False)


def test_how_often_it_reports(desk):
    desk.run(1)
    desk.heard.clear()
    for _ in range(200):
        desk.tick(after_s=0.01)
    heard = (topics.ODOM, topics.EXECUTOR_STATE, topics.DIAGNOSTICS, topics.JOINT_COMMAND)
    assert [len(desk.heard[topic]) for topic in heard] == [100, 20, 2, 0]
    assert desk.skill.calls[-200:] == ["exchange"] * 200
    assert (topics.PLAN in desk.executor.reads, topics.PLAN_REQUEST in desk.executor.writes) == (
        1,
        1,
    )
    assert desk.status.values == {"moving_s": 0}


def test_a_skill_hears_before_it_steps_and_speaks_after(desk):
    desk.reach("walking").skill.calls.clear()
    desk.tick()
    assert desk.skill.calls == ["exchange", ("step", None), "exchange"]


def test_a_skill_has_been_through_all_its_maths_before_the_first_tick(desk):
    calls = desk.skill.calls
    assert calls == ["start", *[("step", 1)] * 30, "take_steps", "exchange", "start"]
    assert desk.skill.exploration is None


def test_without_a_skill_it_stands_and_says_how_to_get_one(go2):
    desk = Desk(go2, skill=None).reach("standing")
    assert ("--run" in desk.refusal("walk"), desk.state.ready) == (True, True)
    assert desk.ask("lie_down").finish().mode == "damped"


def test_next_run_is_the_repertoires_to_answer(go2, desk):
    assert "no other run" in desk.refusal("next_run")
    one = Skill(go2)
    several = mock.Mock(Repertoire, controllers=[one], reads=(), writes=(), moving=False)
    several.next_run.return_value, several.obstacle.return_value = "not now", ""
    assert Desk(go2, skill=lambda _: several).refusal("next_run") == "not now"
    assert "exchange" in one.calls


def test_only_a_request_to_leave_the_ground_renews_the_time_that_arms_the_driver(desk):
    asked_s = desk.reach("rising").now_s
    desk.finish().ask("walk", "lie_down").finish().finish().ask("lie_down")
    assert {intent.asked_at_s for intent in desk.heard[topics.INTENT]} == {asked_s}
    desk.ask("get_up")
    assert desk.heard[topics.INTENT][-1].asked_at_s == desk.now_s


@pytest.mark.parametrize(
    ("driver", "said"),
    [
        ({"mode": Mode.ESTOPPED, "reason": "why"}, "estopped (why): call reset first"),
        ({"mode": Mode.FAULTED, "reason": "why"}, "faulted (why): call reset first"),
        ({"mode": Mode.MOVING}, "another source of joint_command holds the driver"),
        ({"obstacle": "a reason"}, "a reason"),
    ],
)
def test_what_the_driver_says_keeps_it_down(desk, driver, said):
    desk.tell(**driver)
    assert (desk.refusal("stand"), desk.refusal("get_up"), desk.mode) == (said, said, "damped")


def test_an_obstacle_never_keeps_it_from_stopping(desk):
    desk.reach("walking").tell(obstacle="a reason")
    desk.tick()
    assert (desk.skill.finishing, desk.status.message) == (True, "a reason")
    assert desk.finish().refusal("walk") == "a reason"
    desk.ask("stand", "lie_down", "lie_down")
    assert (desk.refusal("stand"), desk.state.fault) == ("a reason", "")


@pytest.mark.parametrize(
    ("later_s", "driver", "fault"),
    [
        (0.000005, {}, ""),
        (0.000015, {}, "the driver went safe"),
        (0.000015, {"reason": "why"}, "why"),
        (0, {"mode": Mode.MOVING}, "the driver went safe"),
    ],
)
def test_it_gives_up_when_the_driver_goes_safe_or_to_another(desk, later_s, driver, fault):
    desk.reach("rising").tell(safe_since_s=desk.now_s + later_s, **driver)
    desk.tick()
    assert (desk.mode, desk.state.fault) == ("damped" if fault else "rising", fault)
    assert desk.status.level is (Level.WARN if fault else Level.OK)


@pytest.mark.parametrize(("lacking", "patience_s"), [("obeying", 0.5), ("sensing", 0.05)])
def test_it_gives_up_on_a_driver_that_does_not_arm_or_falls_silent(desk, lacking, patience_s):
    desk.obeying = lacking != "obeying"
    setattr(desk.reach("rising"), lacking, False)
    desk.tick(after_s=patience_s - 0.001)
    assert desk.mode == "rising"
    desk.tick()
    assert (desk.mode, bool(desk.state.fault)) == ("damped", True)


def test_while_another_controller_has_the_motors_it_follows_the_measured_pose(desk):
    desk.tell(holder="its own controller")
    assert "call stand" in desk.refusal("get_up")
    desk.ask("stand").run(3)
    desk.pose_rad = desk.pose_rad + 0.3
    desk.tick()
    assert (desk.mode, desk.command.position_rad) == ("rising", pytest.approx(desk.pose_rad))


def test_targets_blend_from_the_previous_controller_but_never_from_before_a_fall(desk, go2):
    desk.reach("standing").run(1)
    desk.ask("walk")
    assert desk.command.position_rad == pytest.approx(pose_rad(go2.poses.stand))
    desk.run(0.3)
    assert desk.command.position_rad == pytest.approx(desk.skill.targets.position_rad)
    assert (desk.command.gain_set, desk.command.stamp_s) == ("walk", desk.now_s)
    desk.topple().ask("stand")
    assert desk.command.position_rad == pytest.approx(desk.pose_rad)


@pytest.mark.parametrize(("tilt_rad", "mode"), [(0.799, "standing"), (0.801, "damped")])
def test_tilt(desk, tilt_rad, mode):
    desk.reach("standing").tilt_rad = tilt_rad
    desk.run(0.2)
    assert (desk.mode, desk.state.falls) == (mode, mode == "damped")
    assert ("call get_up" in desk.refusal("stand")) == (mode == "damped")


@pytest.mark.parametrize(
    ("limit_rad", "tilt_rad", "rises"), [(0.8, 0.399, True), (0.8, 0.401, False), (0.2, 0.3, False)]
)
def test_a_robot_that_lies_askew_needs_get_up(go2, limit_rad, tilt_rad, rises):
    desk = Desk(go2, tilt_limit_rad=limit_rad)
    desk.tilt_rad = tilt_rad
    assert ("call get_up" not in desk.refusal("stand")) == rises


def test_a_robot_that_rolls_over_as_it_rises_is_not_said_to_be_carried(desk):
    desk.reach("rising").support.carried = True
    assert desk.topple().state.fault == "tilt: call get_up"


def test_a_get_up_that_leaves_it_tilted_ends_damped(desk):
    desk.tilt_rad = 2.0
    desk.reach("getting_up").finish()
    assert (desk.mode, desk.state.falls) == ("damped", 0)
    assert "could not get up" in desk.state.fault
    desk.tilt_rad = 0.0
    assert desk.ask("stand").finish().mode == "standing"


@pytest.mark.parametrize("mode", ANSWERS)
def test_being_lifted_counts_only_where_the_legs_should_bear_it(desk, mode):
    desk.reach(mode).support.lifted = True
    desk.tick()
    damps = mode in ("standing", "walking")
    assert (desk.mode, "off the ground" in desk.state.fault) == ("damped" if damps else mode, damps)


def test_odometry_rests_while_it_is_down(desk):
    with mock.patch.object(desk.executor._senses._estimator, "forget_velocity") as forget:
        desk.reach("rising")
        forgotten = forget.call_count
        desk.tick()
    assert forget.call_count == forgotten > 0


@pytest.mark.parametrize("learning", [False, True])
def test_a_robot_that_must_rest_lies_down_and_stops_learning(go2, learning):
    desk = Desk(go2, learning=learning).reach("walking")
    desk.tell(rest="too hot", cooling=True)
    assert (desk.finish().mode, desk.state.fault) == ("lowering", "too hot")
    desk.finish().tell(rest="", cooling=False)
    assert desk.reach("walking").state.takes_trials != learning


@pytest.mark.parametrize("then", ["stand", "lie_down"])
def test_it_slows_to_a_stand_first_and_will_not_walk_meanwhile(pupil, then):
    assert not pupil.ask("walk").skill.finishing
    pupil.ask(then).skill.lacks = "no planner"
    assert (pupil.outcomes, pupil.skill.finishing) == (["INTERRUPTED"], True)
    pupil.ask(then)
    assert ("slowing" in pupil.refusal("walk"), pupil.state.takes_trials) == (True, False)
    assert (pupil.finish().mode == "standing", pupil.state.fault) == (then == "stand", "")


def test_a_skill_that_lacks_something_is_stopped_and_not_started(desk):
    desk.reach("walking").skill.lacks = "no planner"
    desk.skill.failure = "another cause"
    assert (desk.finish().mode, desk.state.fault) == ("standing", "no fresh plan: no planner")
    assert (desk.refusal("walk"), desk.refusal("stand")) == ("no planner", "")
    desk.tick()
    assert not desk.ask("lie_down").finish().state.fault


def test_a_skill_that_stops_by_itself_says_why(desk):
    desk.reach("walking").skill.failure = "its cause"
    assert desk.finish().state.fault == "its cause"


@pytest.mark.parametrize("field", ["position_rad", "velocity_rad_s"])
def test_targets_that_are_not_finite_never_leave(desk, field):
    desk.reach("walking").skill.targets = replace(
        desk.skill.targets, **{field: np.full(12, np.inf)}
    )
    assert topics.JOINT_COMMAND not in dict(desk.tick().messages)
    assert (desk.mode, "not finite" in desk.state.fault) == ("standing", True)
    desk.executor._controllers.of[Mode.STANDING].step = None
    desk.tick()
    assert (desk.mode, "TypeError" in desk.state.fault) == ("damped", True)


def test_a_trial_commands_the_skill_until_its_time_is_up(pupil):
    assert pupil.skill.command == (0.3, 0, 0)
    pupil.run(10.04)
    assert (pupil.outcomes, pupil.skill.command) == (["COMPLETED"], STILL)


@pytest.mark.parametrize("cause", ["pause", "cmd_vel", "fault"])
def test_what_interrupts_a_trial(pupil, cause):
    pupil.streams = [Velocity(0.1)] * (cause == "cmd_vel")
    pupil.support.lifted = cause == "fault"
    pupil.tick(ask=["pause"] * (cause == "pause"))
    pupil.tick()
    assert (pupil.outcomes, pupil.state.takes_trials) == (["INTERRUPTED"], False)
    assert (pupil.status.message == "paused") == (cause == "pause")


def test_pause_is_for_a_robot_that_learns_here_or_from_another_computer(go2, desk):
    assert "nothing is learning" in desk.reach("walking").refusal("pause")
    desk.trial().ask("pause", "stand").finish().ask("walk", "resume")
    assert desk.state.takes_trials
    Desk(go2, learning=True).ask("pause")


@pytest.mark.parametrize(
    ("before", "during", "ends"),
    [
        ((), (), "walking"),
        ((), ("resume",), "walking"),
        ((), ("pause",), "standing"),
        (("lie_down",), (), "lowering"),
        (("lie_down",), ("pause",), "lowering"),
    ],
)
def test_a_fall_in_a_trial_gets_up_and_goes_on_with_what_was_asked(pupil, before, during, ends):
    assert pupil.ask(*before).topple().mode == "getting_up"
    assert pupil.outcomes == ["INTERRUPTED" if before else "FELL"]
    assert pupil.ask(*during).finish().mode == ends


def test_it_does_not_walk_on_after_a_get_up_if_the_skill_cannot(pupil):
    pupil.topple().skill.lacks = "no planner"
    assert pupil.finish().mode == "standing"


@pytest.mark.parametrize("since", ["nothing", "pause", "cmd_vel", "rest", "stand", "carried"])
def test_which_falls_after_a_trial_are_still_its_fault(pupil, since):
    pupil.run(10.04)
    pupil.skill.moving, pupil.support.carried = since != "rest", since == "carried"
    pupil.tick(*[Velocity(0.1)] * (since == "cmd_vel"), ask=["pause"] * (since == "pause"))
    if since == "stand":
        pupil.finish()
    assert pupil.topple().mode == ("getting_up" if since == "nothing" else "damped")
    assert ("off the ground" in pupil.state.fault) == (since == "carried")


def test_a_real_robots_trial_is_capped_and_ends_with_the_dead_man(real):
    assert (real.skill.command, real.state.consent) == ((0.6, 0, 0), True)
    real.streams = [LET_GO]
    real.tick()
    assert (real.outcomes, real.state.consent) == (["INTERRUPTED"], False)
    assert "hold the dead-man" in real.status.message
    assert real.ask("stand").finish().status.message == "ready"


@pytest.mark.parametrize(
    ("consent", "obeyed"), [(None, (3, 4, 2)), (ConsentConfig(), (0.6, 0.8, 2))]
)
def test_only_a_real_robot_is_held_to_1_m_s(go2, consent, obeyed):
    desk = Desk(go2, consent=consent and Consent(consent)).reach("walking")
    desk.tick(Velocity(3, 4, 2))
    assert desk.skill.command == pytest.approx(obeyed)


def test_a_real_robot_that_was_carried_learns_on_only_after_resume(real):
    real.support.lifted = True
    real.tick()
    real.support.lifted = False
    assert "lost its place" in real.reach("walking").status.message
    assert real.ask("resume").state.takes_trials


def test_a_topple_that_only_feels_like_hands_counts_as_that_with_a_person_near(pupil, real):
    for desk, mode in (pupil, "getting_up"), (real, "damped"):
        desk.support.carried, desk.support.raised = True, False
        assert desk.topple().mode == mode


def test_a_rest_pauses_a_learner_on_another_computer_too(desk):
    desk.reach("walking").trial().tell(rest="too hot")
    desk.finish().finish().tell(rest="")
    assert not desk.reach("walking").state.takes_trials


def test_a_real_robot_that_is_not_learning_needs_no_dead_man(go2):
    desk = Desk(go2, consent=Consent(ConsentConfig())).reach("walking")
    assert desk.status.message == "ready"


@pytest.mark.parametrize("let_go", ["before", "during"])
def test_a_real_robot_gets_up_unasked_only_under_the_dead_man(real, let_go):
    real.streams = [LET_GO if let_go == "before" else HELD]
    assert real.topple().mode == ("damped" if let_go == "before" else "getting_up")
    real.streams = [LET_GO]
    real.tick()
    assert (real.mode, "get_up" in real.state.fault) == ("damped", True)
    assert real.ask("get_up").finish().mode == "standing"


def test_a_stream_that_is_ignored_is_told_why(desk):
    desk.streams = [Velocity(0.3)]
    assert "until stand and walk" in desk.reach("standing").status.message
    assert "through zero" in desk.ask("walk").status.message
    assert desk.skill.command == STILL
    desk.tick(STILL)
    desk.run(1)
    assert (desk.skill.command, desk.status.message) == ((0.3, 0, 0), "ready")


def test_a_pad_is_served_like_anyone_and_hears_of_a_refusal(desk):
    desk.tick(Request("fly"), Request("walk"), Request("stand"))
    refused, _ = desk.heard[topics.DIAGNOSTICS]
    assert (refused.name, refused.message[:12], desk.mode) == (
        "executor/pad",
        "refused walk",
        "rising",
    )


@pytest.mark.parametrize("told_by", ["signal", "driver"])
@pytest.mark.parametrize("mode", ["standing", "walking", "lowering"])
def test_an_orderly_stop_lies_down_and_refuses_all_else(desk, mode, told_by):
    desk.reach(mode).tell(stopping=told_by == "driver")
    desk.skill.done, stop = True, Stop(told_by == "signal")
    (reply,) = desk.tick(ask=["stand"], stop=stop).replies
    desk.tick(Request("stand"), stop=stop)
    assert (reply.reason, desk.mode, desk.executor.finished) == ("shutting down", "lowering", False)
    assert Mode.RISING not in [intent.mode for intent in desk.heard[topics.INTENT][1:]]
    desk.run(1.5, stop=stop)
    assert (desk.mode, desk.executor.finished) == ("damped", told_by == "signal")
    assert [intent.mode for intent in desk.heard[topics.INTENT]].count(Mode.DAMPED) == 1


@pytest.mark.parametrize(("mode", "stop"), [("rising", Stop.ORDERLY), ("walking", Stop.AT_ONCE)])
def test_any_other_stop_is_at_once(desk, mode, stop):
    desk.reach(mode).tick(stop=stop)
    assert (desk.mode, desk.executor.finished) == ("damped", True)


def glide(desk, x_m, speed_m_s=0.0):
    """Put the robot's odometry here, and let the pen notice."""
    estimator = desk.executor._senses._estimator
    update = partial(type(estimator).update, estimator)
    motion = {"position_m": np.array([x_m, 0, 0]), "velocity_m_s": np.array([speed_m_s, 0, 0])}
    estimator.update = lambda *sensed: replace(update(*sensed), **motion)
    desk.run(0.04)


def test_a_simulated_robot_keeps_to_a_pen_too_with_no_cap_and_no_dead_man(go2):
    consent = Consent(ConsentConfig(area_m=(3, 3)), real=False)
    desk = Desk(go2, learning=True, consent=consent).reach("walking").trial(forward_m_s=2)
    glide(desk, 1.04)
    assert (desk.skill.command, desk.outcomes) == ((2, 0, 0), [])
    glide(desk, 1.06)
    assert (desk.skill.command, desk.outcomes) == (STILL, ["BOUNDARY"])
    assert desk.state.place == pytest.approx((1.06, 0, 0, 1.05, 1.05))
    desk.run(0.74)
    assert not desk.state.takes_trials
    desk.run(0.08)
    desk.trial(forward_m_s=-2)
    assert (desk.skill.command, desk.outcomes) == ((-2, 0, 0), ["BOUNDARY"])
    glide(desk, 1.41)
    assert ("edge" in desk.status.message, desk.state.takes_trials) == (True, False)
    assert desk.trial().outcomes == ["BOUNDARY", "BOUNDARY", "INTERRUPTED"]


@pytest.mark.parametrize(("speed_m_s", "outcomes"), [(0.89, []), (0.91, ["INTERRUPTED"])])
def test_a_real_robot_that_goes_too_fast_is_stopped(real, speed_m_s, outcomes):
    glide(real, 0, speed_m_s)
    assert real.outcomes == outcomes


def test_a_real_robot_takes_no_trial_without_an_area_or_a_pose_that_it_needs(go2):
    for config, said in [({}, "area_m"), ({"area_m": (3, 3), "position": "pose"}, "no pose")]:
        desk = Desk(go2, learning=True, consent=Consent(ConsentConfig(**config)))
        desk.streams = [HELD]
        assert desk.reach("walking").trial().outcomes == ["INTERRUPTED"]
        assert said in desk.status.message


def test_resume_does_not_hide_why_an_attended_robot_is_down(real):
    real.support.lifted = True
    assert "off the ground" in real.ask("resume").state.fault


def test_a_simulated_robot_has_consent_before_it_stands(desk):
    assert desk.reach("damped").state.consent


@pytest.mark.parametrize("area_m", [None, (9, 9)])
def test_in_a_pen_the_end_of_a_trial_comes_with_a_fresh_place(go2, area_m):
    consent = Consent(ConsentConfig(area_m=area_m), real=False)
    desk = Desk(go2, learning=True, consent=consent).reach("walking").trial(0.005)
    said = [[topic for topic, _ in desk.tick().messages] for _ in range(4)]
    (ending,) = [each for each in said if topics.STEPS in each]
    assert (topics.EXECUTOR_STATE in ending) == bool(area_m)


@pytest.mark.parametrize("learning", [False, True])
def test_only_a_learner_hears_at_once_of_a_new_reason_to_wait(go2, learning):
    desk = Desk(go2, learning=learning, consent=Consent(ConsentConfig(area_m=(9, 9))))
    before = len(desk.reach("walking").heard[topics.DIAGNOSTICS])
    glide(desk, 0, 1.0)
    assert len(desk.heard[topics.DIAGNOSTICS]) - before == learning
