"""The command line. Commands import what they need when they run, so that --help is quick."""

import json
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from foal.console import check, doctor, emulate, handback, importing, keys, selftest
from foal.console.arguments import (
    Backend,
    ConfigFile,
    Device,
    Interface,
    Json,
    Mjcf,
    Namespace,
    Nodes,
    Reward,
    Robot,
    RunFolder,
    Seed,
    Set,
    View,
    option,
)
from foal.core.errors import FoalError

app = typer.Typer(
    help="Teach a robot a skill on the robot itself, then run it safely.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


@app.command()
def up(
    robot: Robot = None,
    backend: Backend = "sim",
    interface: Interface = None,
    run: Annotated[list[Path] | None, option("A run to load. May be repeated.", "RUN")] = None,
    mjcf: Mjcf = None,
    namespace: Namespace = "",
    config: ConfigFile = None,
    set: Set = None,
    reward: Reward = None,
    nodes: Nodes = "",
    view: View = False,
    device: Device = "cpu",
    seed: Seed = None,
) -> None:
    """Start the daemon. Nothing moves until asked."""
    given = dict(locals())
    from foal.console.options import Options, prepare
    from foal.nodes import live

    raise typer.Exit(live.up(prepare(Options.of(given | {"shipped_run": True}))))


@app.command()
def learn(
    skill: Annotated[str, typer.Argument(help="walk or safe-walk.", show_default=False)],
    robot: Robot = None,
    backend: Backend = "sim",
    interface: Interface = None,
    mjcf: Mjcf = None,
    namespace: Namespace = "",
    config: ConfigFile = None,
    set: Set = None,
    reward: Reward = None,
    nodes: Nodes = "",
    view: View = False,
    device: Device = "cpu",
    seed: Seed = None,
    fast: Annotated[bool, option("Simulate in lock-step, without ROS.", None, "--fast")] = False,
    out: Annotated[Path | None, option("The run to write, or to resume.", "RUN")] = None,
    from_run: Annotated[Path | None, option("Start from its weights.", "RUN", "--from")] = None,
    unattended: Annotated[
        bool, option("No dead-man: it needs a pose, and warns first.", None, "--unattended")
    ] = False,
) -> None:
    """Stand up, learn a skill, lie down, and leave a run."""
    given = dict(locals())
    from foal.console.options import Options, fresh_run, prepare
    from foal.console.report import finish
    from foal.core import plugins
    from foal.nodes import live
    from foal.nodes.fast import learn_fast

    plugins.load("skill", skill)  # before its name becomes a folder's
    with nullcontext(out) if out else fresh_run(skill) as folder:
        setup = prepare(Options.of(given | {"out": folder}))
        if not fast:
            raise typer.Exit(live.up(setup))
        finish(setup, completed=learn_fast(setup))


@app.command("eval")
def evaluate(
    run: RunFolder,
    as_json: Json = False,
    seed: Seed = None,
    robot: Robot = None,
    mjcf: Mjcf = None,
    config: ConfigFile = None,
    set: Set = None,
    device: Device = "cpu",
) -> None:
    """Score a run in simulation."""
    given = dict(locals(), run=[run])
    from foal.console.options import Options, prepare
    from foal.console.report import print_figures
    from foal.core.parallel import local_map
    from foal.core.run import Run
    from foal.nodes.skill import skill_of

    skill = skill_of(prepare(Options.of(given)))
    if sys.stderr.isatty():
        print("foal: scoring it in simulation, for some tens of seconds", file=sys.stderr)
    figures = skill.evaluate(Run(run), local_map)
    if as_json:
        print(json.dumps(figures))
    else:
        print_figures(f"{run}, simulated", figures)


@app.command()
def report(run: RunFolder) -> None:
    """Write RUN/report.html: the learning curve, and what else the skill draws."""
    from foal.console.report import write_report
    from foal.core.run import Run

    print(write_report(Run(run)))


@app.command()
def ask(
    services: Annotated[list[str], typer.Argument(metavar="SERVICE...", show_default=False)],
    namespace: Namespace = "",
    config: ConfigFile = None,
    set: Set = None,
) -> None:
    """Call a running daemon's services in turn, such as: stand walk, lie_down, estop, reset."""
    given = dict(locals())
    from foal.console import remote
    from foal.console.options import Options

    remote.ask(Options.of(given), services)


@app.command()
def drive(
    forward: Annotated[float, option("Negative is backward.", "M/S")] = 0.0,
    left: Annotated[float, option("Negative is right.", "M/S")] = 0.0,
    yaw: Annotated[float, option("Positive turns left.", "RAD/S")] = 0.0,
    seconds: Annotated[float, option("For how long. The default is 3.", "S")] = 3.0,
    namespace: Namespace = "",
    config: ConfigFile = None,
    set: Set = None,
) -> None:
    """Send cmd_vel to a running daemon that is walking."""
    given = dict(locals())
    from foal.console import remote
    from foal.console.options import Options
    from foal.core.values import Velocity

    remote.drive(Options.of(given), Velocity(forward, left, yaw), seconds)


app.command()(keys.keys)
app.command("import")(importing.import_policy)
app.command()(doctor.doctor)
app.command()(check.check)
app.command()(handback.handback)
app.command()(emulate.emulate)
app.command()(selftest.test)


def main() -> None:
    from foal.core.parallel import use_one_thread

    use_one_thread()
    try:
        app(prog_name="foal")
    except FoalError as error:
        sys.exit(" ".join(f"foal: {error}".splitlines()))
