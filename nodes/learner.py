"""The learner: runs a skill's `learn` against the robot, and is the run's only writer."""

from math import inf
from uuid import uuid4

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from foal import __version__
from foal.core import topics
from foal.core.errors import DiskFull
from foal.core.parallel import local_map
from foal.core.part import Every, Link
from foal.core.run import Manifest, Run
from foal.core.values import Level, Status
from foal.nodes.setup import Setup
from foal.nodes.skill import Context, skill_of
from foal.runtime.robot import Robot

RETRY_S, REMIND_S = 1.0, 30.0


def learn(setup: Setup, link: Link, restarted: bool, patience_s: float = inf) -> None:
    assert setup.out
    assert setup.skill
    sections = {setup.backend: setup.backend_config, setup.skill: setup.skill_config}
    manifest = Manifest(
        foal=__version__,
        skill=setup.skill,
        seed=setup.seed,
        backend=setup.backend,
        reward=setup.reward,
        config=setup.settings.model_dump(mode="json") | sections,
        robot=setup.robot.model_dump(mode="json"),
    )
    console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
    columns = BarColumn(20), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    bar = Progress(*columns, console=console, disable=not console.is_terminal, refresh_per_second=2)
    task = bar.add_task("starting", total=1)

    def progress(share: float, words: str) -> None:
        bar.update(task, completed=share, description=words)
        link.send(topics.DIAGNOSTICS, Status("learner", Level.OK, words, {"progress": share}))
        if bar.disable:
            console.print(f"{share:4.0%} {words}")

    def wait_for_room(error: DiskFull) -> None:
        """No trial starts meanwhile, so the robot stands, and can be driven."""
        words = f"{error}. Learning goes on when there is room"
        link.send(topics.DIAGNOSTICS, Status("learner", Level.ERROR, words))
        if remind(link.now_s()):
            console.print(words)
        robot.wait_until(lambda: False, RETRY_S)

    robot, remind = Robot(link, patience_s, uuid4().hex), Every(REMIND_S)
    with Run.writing(setup.out, manifest) as run, bar:
        if patience_s == inf:
            run.wait_for_room = wait_for_room
        skill_of(setup).learn(Context(run, robot, local_map, progress, restarted))
