"""Learning by SAC in lock-step, and the run that it leaves."""

import shutil

import numpy as np
import pytest
from rig import Rig

from foal.console.options import Options, prepare
from foal.console.report import write_report
from foal.core import topics
from foal.core.errors import FoalError
from foal.core.run import Run, read_arrays
from foal.core.values import Outcome, Steering, Velocity
from foal.nodes.fast import learn_fast
from foal.policies.network.view import View
from foal.policies.sac.agent import Sac
from foal.policies.sac.settings import SacConfig
from foal.skills.outing import Outing, mean_velocity
from foal.skills.safe_walk import SafeWalk
from foal.skills.safe_walk.task import TASKS

MINUTES = 0.8


def lesson(out, minutes, *settings, **options):
    settings = (f"safe-walk.robot_minutes={minutes}", *settings)
    return prepare(Options(skill="safe-walk", out=out, set=settings, **options))


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    out = tmp_path_factory.mktemp("taught") / "run"
    assert learn_fast(lesson(out, MINUTES, unattended=True))
    return Run(out)


def velocities(setup):
    outing = Outing(setup, 0)
    for task in TASKS.values():
        command = Velocity(*np.multiply(task, (0.5, 0, 1)))
        assert outing.drive(command, 1.2)
        yield mean_velocity(outing.drive(command, 1.0)) @ task


def of_a_lesson(taught):
    """Of all these, so that parallel test runners teach it only once."""
    setup = prepare(Options(run=(taught.path,)))
    assert (np.array(list(velocities(setup))) > (0.15, 0.25, 0.5, 0.5)).all()
    untrained = Sac(43, 6, SacConfig(), 0).actor_arrays()
    taught.save_weights("untrained", untrained)
    control = setup.model_copy(update={"weights": taught.weights_path("untrained")})
    assert (np.array(list(velocities(control))) < 0.1).all()

    trials = [line for line in taught.metrics() if "episode" in line]
    assert {line["task"] for line in trials} == {0, 1, 2, 3}
    assert max(abs(line["y_m"]) for line in trials) < 1
    assert min(line["margin_rad"] for line in trials) > 0
    assert 0 <= SafeWalk.summary(taught)["robot_seconds"] - 60 * MINUTES < 8
    assert write_report(taught).read_text().count("<img") == 3


def of_the_pad(taught, tmp_path):
    rig = Rig(prepare(Options(run=(taught.path,))), tmp_path).reach("walking")
    start_m = rig.world.position_m.copy()
    for _ in range(50):
        rig.send(topics.STEERING, Steering(Velocity(yaw_rad_s=1.0), held=True))
        rig.run(0.05)
    assert np.arctan2(*rig.world.rotation[1::-1, 0]) > 1.1
    assert np.hypot(*(rig.world.position_m - start_m)[:2]) < 0.3
    rig.run(3)  # the pad has fallen silent
    assert rig.on_its_feet
    assert np.abs(rig.world.qvel).max() < 0.2


def of_going_on(taught, tmp_path):
    copy = Run(shutil.copytree(taught.path, tmp_path / "copy"))
    before = taught.metrics()
    assert learn_fast(lesson(copy.path, before[-1]["robot_seconds"] / 60 + 0.04))
    assert copy.metrics()[: len(before)] == before
    first = copy.metrics()[len(before)]
    steps = len(copy.episode(int(first["episode"])))
    assert first["updates"] == before[-2]["updates"] + 4 * steps  # at once: it has its old steps

    assert learn_fast(lesson(tmp_path / "child", 0.1, from_run=taught.path))
    assert Run(tmp_path / "child").metrics()[0]["updates"] == before[-2]["updates"]

    for setting, cause in {
        "action_space=joints": "action_space cannot differ",
        "acting.filter_hz=9": "acting.filter_hz cannot differ",
        "acting.limits.forward_m_s=1": "has not practised beyond",
    }.items():
        with pytest.raises(FoalError, match=cause):
            prepare(Options(run=(copy.path,), set=(f"safe-walk.{setting}",)))
    prepare(Options(run=(copy.path,), set=("safe-walk.acting.limits.forward_m_s=0.3",)))

    wider = "safe-walk.acting.limits.forward_m_s=1"
    with pytest.raises(FoalError, match="has not practised beyond"):
        lesson(copy.path, 1, wider)
    lesson(tmp_path / "wider", 1, wider, from_run=copy.path)

    weights = read_arrays(copy.weights_path("best"))
    copy.save_weights("last", {k: x for k, x in weights.items() if k.startswith("actor")})
    with pytest.raises(FoalError, match=r"last\.safetensors: .* is missing"):
        learn_fast(lesson(copy.path, 2))
    copy.save_weights("best", weights | {"actor.0.bias": np.zeros(3, np.float32)})
    with pytest.raises(FoalError, match=r"best\.safetensors: "):
        prepare(Options(run=(copy.path,)))


def test_seconds_of_learning_give_a_run_that_walks_every_way_and_can_go_on(taught, tmp_path):
    of_a_lesson(taught)
    of_the_pad(taught, tmp_path)
    of_going_on(taught, tmp_path)


def test_plain_joint_targets_are_learned_from_through_falls(tmp_path):
    wild = "safe-walk.sac.spread=2", "safe-walk.joint_reach_rad=[0.5, 0.8, 0.8]"
    setup = lesson(tmp_path, 0.3, "safe-walk.action_space=joints", "consent.area_m=null", *wild)
    assert learn_fast(setup)
    run = Run(tmp_path)
    episodes, trials = list(run.episodes()), run.metrics()[:-1]
    assert Outcome.FELL in [episode.outcome for episode in episodes[:-1]]
    for episode in episodes:
        assert episode.columns["action"].shape[1] == 12
        assert episode.columns["terminal"].sum() == (episode.outcome is Outcome.FELL)
    assert trials[-1]["multiplier"] > setup.skill_config["sac"]["safety"]["multiplier"]


def test_a_learner_that_could_never_begin_is_refused(tmp_path):
    with pytest.raises(FoalError, match="would never learn"):
        lesson(tmp_path, 1, "safe-walk.sac.first_steps=101", "safe-walk.sac.memory_steps=100")


def test_a_reward_of_your_own_is_refused(tmp_path):
    with pytest.raises(FoalError, match="--reward: safe-walk takes none"):
        lesson(tmp_path, 1, reward="examples/rewards.py:spin")


@pytest.mark.parametrize("space", ["stride", "joints"])
def test_a_mirrored_action_half_a_cycle_later_puts_the_legs_in_the_mirrored_pose(space, tmp_path):
    legs = SafeWalk(lesson(tmp_path, 1, f"safe-walk.action_space={space}"))._legs
    rng = np.random.default_rng(0)
    phases, actions = rng.random(20), rng.uniform(-0.7, 0.7, (20, legs.actions))
    angles = legs.angles_rad(phases, actions).reshape(-1, 4, 3)
    mirrored = legs.angles_rad(phases + 0.5, actions @ legs.mirror).reshape(-1, 4, 3)
    assert mirrored == pytest.approx(angles[:, [1, 0, 3, 2]] * (-1, 1, 1), abs=1e-9)

    view, motion, commands = View(legs), np.zeros((20, 32)), rng.normal(size=(20, 3))
    expected = view(motion, actions @ legs.mirror, phases + 0.5, commands * (1, -1, -1))
    assert view(motion, actions, phases, commands) @ view.mirror == pytest.approx(expected)


def test_a_relabelled_step_earns_what_it_would_have_under_its_new_command(tmp_path):
    task, rng = SafeWalk(lesson(tmp_path, 1)).task(), np.random.default_rng(0)
    before, after = rng.normal(size=(2, 400, task.observations)).astype(np.float32)
    terminal = (rng.random(400) < 0.1).astype(np.float32)
    columns = {"observation": before, "next_observation": after, "terminal": terminal}
    columns |= {"action": np.zeros((400, 6), np.float32), "reward": np.zeros(400)}
    rows = task.relabel({name: x.copy() for name, x in columns.items()}, rng)

    new = View.command(rows["next_observation"])
    assert 0.6 < np.mean(new[:, 0] != View.command(after)[:, 0]) < 0.8
    assert (View.command(rows["observation"]) == new).all()
    assert not rows["reward"][terminal > 0].any()
    rewards, margins = task.judge(rows["next_observation"])  # mirrored or not
    assert rows["reward"][terminal == 0] == pytest.approx(rewards[terminal == 0], abs=1e-5)
    assert margins == pytest.approx(task.judge(after)[1])


@pytest.mark.parametrize("field", [0, 1], ids=["roll", "pitch"])
def test_the_margin_changes_sign_at_its_limit(field, tmp_path):
    task = SafeWalk(lesson(tmp_path, 1, "safe-walk.margins={roll_rad: 0.3, pitch_rad: 0.2}")).task()
    observations = np.zeros((4, task.observations))
    observations[:, field] = (0.3, 0.2)[field] * np.array([0.99, -0.99, 1.01, -1.01]) / 0.1
    assert np.sign(task.judge(observations)[1]).tolist() == [1, 1, -1, -1]
