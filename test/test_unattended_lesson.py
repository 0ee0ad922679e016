"""`foal learn --unattended` on the whole graph, in lock-step."""

import numpy as np
import pytest
from rig import Rig

from foal.console.options import SHIPPED_RUN, Options, prepare
from foal.core import topics
from foal.core.errors import FoalError
from foal.core.run import Run
from foal.core.values import Mode, Outcome, Push
from foal.nodes.learner import learn
from foal.skills.walk import Walk

WARNING_S = 2.0
SHOVE = Push(np.array([0, 100.0, 0]), np.array([-120.0, 0, 0]), True)


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ((), "consent.area_m"),
        (("consent.area_m=[3, 3]", "consent.position=Odometry"), "needs consent.position=pose"),
    ],
)
def test_it_is_refused_without_a_pen_or_a_pose(tmp_path, settings, said):
    with pytest.raises(FoalError, match=said):
        prepare(Options(skill="walk", out=tmp_path / "run", unattended=True, set=settings))


def test_a_centre_needs_a_pose_only_to_learn(tmp_path):
    site = "consent.area_m=[3, 3]", "consent.centre_m=[1, 1]", "consent.heading_rad=0"
    prepare(Options(set=site))
    prepare(Options(skill="safe-walk", out=tmp_path / "run", set=site))
    with pytest.raises(FoalError, match="in the pose's frame"):
        prepare(Options(skill="walk", out=tmp_path / "run", set=site))


def simulated(tmp_path, *settings):
    settings = ("consent.area_m=[5, 5]", f"consent.warning_s={WARNING_S}", *settings)
    lesson = {"skill": "walk", "out": tmp_path / "run", "from_run": SHIPPED_RUN}
    return Rig(prepare(Options(unattended=True, set=settings, **lesson)), tmp_path)


def test_a_lesson_with_no_pose_never_has_torque(tmp_path):
    rig = simulated(tmp_path, "sim.trouble.pose_lost=true")
    with pytest.raises(FoalError, match="no pose has come"):
        learn(rig.setup, rig.link, restarted=False, patience_s=3.5)
    assert (rig.heard[topics.MODE], rig.heard[topics.JOINT_COMMAND]) == ([Mode.DAMPED], [])


def test_a_lesson_outlasts_a_fall_and_heat(tmp_path):
    rig = simulated(tmp_path, "walk.robot_seconds=18", "walk.fit.updates=1")
    warnings, troubles = [], [{}, {"hottest_c": 80}]
    rig.link.listen(topics.WARNING, warnings.append)

    def afflict(steps):
        if steps.outcome is Outcome.RUNNING and not rig.executor.falls:
            rig.send(topics.PUSH, SHOVE)
        elif steps.outcome is Outcome.RUNNING and len(troubles) == 2:
            rig.send(topics.TROUBLE, troubles.pop())

    def cool(mode):
        if mode is Mode.DAMPED and len(troubles) == 1:
            rig.send(topics.TROUBLE, troubles.pop())

    rig.link.listen(topics.STEPS, afflict)
    rig.link.listen(topics.MODE, cool)
    learn(rig.setup, rig.link, restarted=False, patience_s=15)
    rig.run(WARNING_S + 0.2)
    up = [mode.value for mode in rig.heard[topics.MODE] if mode in (Mode.RISING, Mode.GETTING_UP)]
    assert (up, rig.mode) == (["rising", "getting_up", "rising"], "damped")
    assert [bool(warning) for warning in warnings] == [True, False] * 3
    assert len(list(Run(rig.setup.out).episodes())) >= 3


def test_a_skills_defaults_lie_under_the_users_and_only_when_it_learns(tmp_path, monkeypatch):
    monkeypatch.setattr(Walk, "learning_defaults", {"consent": {"position": "pose"}}, False)
    monkeypatch.setattr(Walk, "learning_defaults_sim", {"consent": {"area_m": [5, 2]}}, False)

    def pen(**options):
        consent = prepare(Options(**options)).settings.consent
        return consent.position, consent.area_m

    lesson = {"skill": "walk", "out": tmp_path / "run"}
    assert pen(**lesson) == ("pose", (5, 2))
    assert pen(**lesson, set=("consent.area_m=null",)) == ("pose", None)
    assert pen(shipped_run=True) == ("odometry", None)
    pytest.importorskip("cyclonedds")
    with pytest.raises(FoalError, match="a real robot learns only inside an area"):
        pen(**lesson, backend="unitree", interface="lo")


def test_a_restarted_executor_finds_the_pen_where_it_was(tmp_path):
    rig = simulated(tmp_path).reach("walking")
    rig.drive(2, 0.6)
    rig.run(0.6)
    before = rig.executor.place
    rig.restart("executor")
    rig.run(1.3)
    assert before.x_m > 0.8
    assert rig.executor.place == pytest.approx(before, abs=0.15)
    assert "executor was restarted" in rig.executor.waits_for
