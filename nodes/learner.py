"""The learner: runs a skill's `learn` against the robot, and is the run's only writer."""

from math import inf

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from foal import __version__
from foal.core import topics
from foal.core.parallel import local_map
from foal.core.part import Link
from foal.core.run import Manifest, Run
from foal.core.values import Level, Status
from foal.nodes.setup import Setup
from foal.nodes.skill import Context, skill_of
from foal.runtime.robot import Robot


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

    with Run.writing(setup.out, manifest) as run, bar:
        skill_of(setup).learn(Context(run, Robot(link, patience_s), local_map, progress, restarted))
