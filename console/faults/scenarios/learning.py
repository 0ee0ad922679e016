"""What may befall a learner, its disk and its link, and the consent that a real robot needs."""

from contextlib import ExitStack, suppress
from math import hypot

import numpy as np

from foal.console.faults.bench import Bench
from foal.console.faults.levers import Lever
from foal.console.faults.processes import has_ended, link_cut, nodes
from foal.console.faults.scenario import SIM, UNITREE, Daemon, Failed, Skipped, expect, scenario
from foal.console.faults.scenarios.sensors import spoil_imu_until_named
from foal.console.faults.watch import START_S
from foal.core import topics
from foal.core.errors import FoalError
from foal.core.run import Run, read_arrays
from foal.core.values import Mode, Velocity
from foal.nodes.consent import OVERSPEED_M_S

LINK_DOWN_S = 30.0
SIDE_M, CAP_M_S = 2.0, 0.3


def expect_sound_run(bench: Bench) -> None:
    """Every file opens, and reading one refuses a value that is not finite."""
    try:
        run = Run(bench.out)
        figures = [figure for line in run.metrics() for figure in line.values()]
        expect(list(run.episodes()), "the run holds no episode")
        for weights in (bench.out / "weights").glob("*.safetensors"):
            read_arrays(weights)
    except FoalError as error:
        raise Failed(f"the run does not open: {error}") from None
    expect(np.isfinite(figures).all(), "a figure in the run is not finite")


def expect_control_goes_on(bench: Bench) -> None:
    bench.wait_until_still()
    bench.expect_modes(Mode.WALKING)
    bench.expect_no_fall()
    if bench.setup.skill == "walk":
        bench.stride()
        bench.hand.rest()
    else:  # it is learning from scratch, and may not walk yet
        bench.stand()
        bench.walk()
    bench.consent()


def waits_for_a_person(bench: Bench) -> None:
    """After a restart of the learner."""
    bench.wait_for_status("waiting until the robot is walking and not paused", START_S)
    bench.consent()
    bench.let_pass(0.3)
    expect(not bench.executor.takes_trials, "the restarted learner went on unasked")
    expect_sound_run(bench)
    bench.resume()
    bench.wait_for_episodes(1)
    bench.expect_no_fall()


@scenario(5, Daemon.LEARN)
def a_nan_reaches_neither_data_nor_weights(bench: Bench) -> None:
    bench.learn()
    with bench.ear.streaming(topics.CMD_VEL, Velocity(float("inf"))):
        spoil_imu_until_named(bench)
    bench.levers[Lever.POLICY_GIVES_NAN] = 1
    bench.let_pass(0.3)
    bench.levers.release()
    bench.resume()
    bench.wait_for_episodes(2)  # the second is saved after the first has been fitted
    expect_sound_run(bench)
    bench.expect_finite_wire()


@scenario(3, Daemon.LEARN)
def a_frozen_learner_causes_no_fall(bench: Bench) -> None:
    bench.learn()
    (learner := bench.node("learner")).suspend()
    bench.let_pass(1.5)
    expect_control_goes_on(bench)
    learner.resume()
    bench.wait_for_episodes(1)


@scenario(3, Daemon.LEARN)
def a_killed_learner_causes_no_fall_and_waits_for_a_person(bench: Bench) -> None:
    bench.learn()
    bench.kill("learner")
    waits_for_a_person(bench)


@scenario(5, Daemon.LEARN)
def a_kill_during_a_save_loses_only_that_save(bench: Bench) -> None:
    bench.learn()
    learner, saved = bench.node("learner"), bench.episodes()
    bench.levers[Lever.DIE_IN_SAVE] = 1
    bench.wait_for(lambda: has_ended(learner), "a kill in a save", START_S)
    expect_sound_run(bench)
    expect(bench.episodes() >= saved, "an earlier episode was lost")
    waits_for_a_person(bench)


@scenario(5, Daemon.LEARN)
def the_disk_fills(bench: Bench) -> None:
    if not bench.can_fill_disk:
        raise Skipped("this user may not mount a small disk of its own")
    bench.learn()
    learner, ballast = bench.node("learner"), bench.disk / "ballast"
    entries = bench.ear.all(topics.DIAGNOSTICS)

    def says_so() -> bool:
        with suppress(OSError), ballast.open("ab", buffering=0) as file:
            while file.write(bytes(1 << 20)):  # each time, since a save may free some room
                pass
        return any(entry.name == "learner" and "space" in entry.message for entry in entries)

    try:
        bench.wait_for(says_so, "the learner to say that the disk is full", START_S)
        expect_sound_run(bench)
        expect_control_goes_on(bench)
    finally:
        ballast.unlink(missing_ok=True)
    bench.wait_for_episodes(2)
    expect(not has_ended(learner), "the learner did not outlast it")
    expect_sound_run(bench)


@scenario(5, Daemon.OWN)
def a_remote_learners_link_drops_for_30_s(bench: Bench) -> None:
    bench.start(bench.words(learn=True, nodes="driver,executor,planner"))
    near = list(nodes().values())
    far = bench.launch(bench.words(learn=True, nodes="learner"))
    bench.consent()
    bench.wait_for_episodes(2)
    bench.forget()
    with ExitStack() as outage:
        try:
            outage.enter_context(link_cut(bench.node("learner"), near))
        except OSError as error:
            raise Skipped(f"cannot filter the learner's sockets: {error.strerror}") from None
        at_most = bench.episodes() + 2  # a slow learner has yet to save what it had received
        bench.sleep(LINK_DOWN_S / 3)
        expect_control_goes_on(bench)
        bench.sleep(2 * LINK_DOWN_S / 3)
        expect(bench.episodes() <= at_most, "steps still reached the learner")
    bench.wait_for_episodes(2)
    expect(not far.ended, f"the learner gave up: {far.last_words}")
    expect_sound_run(bench)
    bench.expect_no_fall()


@scenario(9, Daemon.OWN, only=UNITREE)
def a_real_robot_learns_only_with_consent(bench: Bench) -> None:
    said = bench.refusal(bench.words("consent.area_m=null", learn=True))
    expect("consent.area_m" in said, f"it did not ask for an area: {said}")
    limits = f"consent.area_m=[{SIDE_M}, {SIDE_M}]", f"consent.speed_m_s={CAP_M_S}"
    bench.start(bench.words(*limits, learn=True))
    bench.wait_for_status("learner: ", START_S)
    bench.expect_stays_damped(1.0)

    centre_m, fastest_m_s = bench.truth.position_m, 0.0
    bench.grip()

    def has_practised() -> bool:
        nonlocal fastest_m_s
        fastest_m_s = max(fastest_m_s, bench.speed_m_s)
        return bench.episodes() >= 8

    bench.wait_for(has_practised, "eight trials", START_S)
    expect(fastest_m_s < CAP_M_S + OVERSPEED_M_S, f"it made {fastest_m_s:.2f} m/s")
    out_m = max(np.abs(truth.position_m - centre_m)[:2].max() for truth in bench.plant.truths)
    expect(out_m < SIDE_M / 2, f"it went {out_m:.1f} m from the centre of a {SIDE_M:g} m square")

    bench.hand.rest()
    bench.wait_for(lambda: not bench.executor.takes_trials, "trials to end with the dead-man")
    bench.wait_until_still()
    rested_m = bench.truth.position_m
    bench.let_pass(2.0)
    expect(hypot(*(bench.truth.position_m - rested_m)[:2]) < 0.1, "it went on with no dead-man")


@scenario(9, Daemon.OWN, only=SIM)
def unattended_it_warns_and_waits_for_its_pose(bench: Bench) -> None:
    settings = "consent.warning_s=2", "sim.trouble.pose_lost=true"
    words = bench.words(*settings, learn=True, out=bench.folder / "unattended")  # another world
    daemon, warnings = bench.start([*words, "--unattended"]), bench.ear.all(topics.WARNING)

    def lose_pose() -> None:
        bench.plant.afflict(pose_lost=True)
        bench.wait_for_status("pose")
        bench.wait_for(lambda: not bench.executor.takes_trials, "trials to end with the pose")
        bench.forget()
        bench.plant.afflict()
        bench.wait_for(lambda: any(warnings), "a warning", START_S)

    lose_pose()
    bench.expect_modes(Mode.DAMPED)
    bench.wait_for(lambda: bench.executor.takes_trials, "the first trial", START_S)
    expect("\a" in daemon.said, "the warning rang no bell")
    lose_pose()
    bench.ask("pause")
    bench.let_pass(2.5)
    expect(not (warnings[-1] or bench.executor.takes_trials), "pause did not cancel the warning")
