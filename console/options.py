"""From what a user asked for to a `Setup`. Everything is checked here, before anything moves."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, fields, replace
from itertools import count
from pathlib import Path
from typing import Any

from foal.core import plugins
from foal.core.config import SHIPPED, Layer, read_layer, setting_layer, unknown, validate
from foal.core.description import load_description
from foal.core.errors import FoalError
from foal.core.protocols import Device
from foal.core.run import MANIFEST, Run
from foal.nodes.graph import all_node_names
from foal.nodes.setup import Settings, Setup
from foal.nodes.skill import skill_of

DEFAULT_ROBOT = "go2"
SHIPPED_RUN = SHIPPED / "runs" / "go2-walk"
MAX_RUNS = 8


@dataclass(frozen=True)
class Options:
    robot: str | None = None  # by default the run's, or else DEFAULT_ROBOT
    backend: str = "sim"
    interface: str | None = None
    run: tuple[Path, ...] = ()
    shipped_run: bool = False  # with no other, load the one that comes with foal, if it fits
    mjcf: Path | None = None
    namespace: str = ""
    config: Path | None = None
    set: tuple[str, ...] = ()
    reward: str | None = None
    nodes: tuple[str, ...] = ()
    view: bool = False
    device: str = "cpu"
    seed: int | None = None
    skill: str | None = None  # to learn
    out: Path | None = None
    from_run: Path | None = None
    unattended: bool = False

    @classmethod
    def of(cls, arguments: dict[str, Any]) -> "Options":
        """From a command's arguments, among which may be others."""
        given = {
            f.name: arguments[f.name] for f in fields(cls) if arguments.get(f.name) is not None
        }
        given["nodes"] = given.get("nodes", "").replace(",", " ").split()
        given |= {key: tuple(given.get(key, ())) for key in ("run", "set", "nodes")}
        return cls(**given)


def prepare(options: Options) -> Setup:
    if options.shipped_run and not (options.run or options.reward):
        options = replace(options, run=_shipped_run(options))
    if len(options.run) > MAX_RUNS:
        raise FoalError(f"--run: more than the limit of {MAX_RUNS} runs")
    if options.reward and len(options.run) > 1:
        raise FoalError("--reward would steer every run, so give only one --run")
    options = replace(options, set=(*_sim_defaults(options), *options.set))
    first = _prepare_one(options, slot=0)
    more = [
        _prepare_one(replace(options, robot=first.robot.source, run=(run,)), slot)
        for slot, run in enumerate(options.run[1:], 1)
    ]
    names = [setup.run_name for setup in (first, *more)]
    if doubled := [name for name in names if names.count(name) > 1]:
        raise FoalError(f"--run: two runs are named {doubled[0]}. Rename one of the folders")
    setup = first.model_copy(update={"more_runs": tuple(more)})
    _check_nodes(setup)
    _check_unused(setup, _layers(options))
    return setup


def _shipped_run(options: Options) -> tuple[Path, ...]:
    with suppress(FoalError):  # another robot; a bad robot file is reported when it is loaded
        Run(SHIPPED_RUN).check_robot(load_description(options.robot or DEFAULT_ROBOT))
        return (SHIPPED_RUN,)
    return ()


def _sim_defaults(options: Options) -> list[str]:
    """What the runs' skills would have of a generated simulation, where the user says nothing."""
    if options.backend != "sim":
        return []
    given = validate(plugins.load("backend", "sim").Config, _layers(options), "sim")
    skills = [plugins.load("skill", Run(run).manifest.skill) for run in options.run]
    which = "sim_defaults_shared" if len(set(skills)) > 1 else "sim_defaults"
    return [
        f"sim.{key}={value}"
        for skill in skills
        for key, value in getattr(skill, which, {}).items()
        if not (given.mjcf or key in given.model_fields_set)
    ]


def _prepare_one(options: Options, slot: int) -> Setup:
    backend = plugins.load("backend", options.backend)
    out = options.out and _out(options.out)
    resumed = Run(out) if out and (out / MANIFEST).exists() else None
    run = _source(options, resumed)
    skill = options.skill or (run.manifest.skill if run else None)

    source = run.manifest.robot.get("source") if run else None
    robot = load_description(options.robot or source or DEFAULT_ROBOT)
    if run:
        run.check_robot(robot)

    layers = _layers(options)
    backend_config = validate(backend.Config, layers, options.backend)
    if "driver" in (options.nodes or ["driver"]):  # else the robot is on another computer
        backend.check(robot, backend_config)
    setup = Setup(
        robot=robot,
        settings=settings_of(options),
        backend=options.backend,
        backend_config=backend_config.model_dump(mode="json"),
        place=backend.place(backend_config) if Device in backend.__mro__ else None,
        skill=skill,
        run_name=run.path.resolve().name if run else "",
        slot=slot,
        weights=_weights(run, needed=run is not resumed),
        out=out and out.resolve(),
        reward=options.reward,
        unattended=options.unattended,
        seed=_seed(options, resumed),
        device=_device(options.device),
        namespace=options.namespace,
        nodes=options.nodes,
        view=options.view,
    )
    _check_consent(setup)
    if resumed and not setup.place:  # a real robot is the same one on any cable
        _check_same_world(setup, resumed)
    return _with_skill(setup, run, layers) if skill else setup


def _check_consent(setup: Setup) -> None:
    consent = setup.settings.consent
    if (setup.unattended or (setup.place and setup.out)) and not consent.area_m:
        raise FoalError(
            f"{'a real' if setup.place else 'an unattended'} robot learns only inside an area that"
            " you declare. Put it in the middle of clear floor, and give its length and width:"
            " --set 'consent.area_m=[4, 3]'"
        )
    if setup.unattended and consent.position != "pose":
        raise FoalError("--unattended needs consent.position=pose, since odometry drifts")
    if setup.out and consent.centre_m and consent.position != "pose":
        raise FoalError("consent.centre_m is in the pose's frame: add consent.position=pose")


@contextmanager
def fresh_run(skill: str) -> Iterator[Path]:
    """A folder that no foal starting beside this one can take too. It goes if it stays empty."""
    for number in count(1):
        try:
            (out := Path("runs") / f"{skill}-{number}").mkdir(parents=True)
            break
        except OSError as error:
            if not out.exists():
                raise FoalError(f"{out}: {error.strerror}. Name a folder with --out") from None
    try:
        yield out
    finally:
        with suppress(OSError):
            os.removedirs(out)


def settings_of(options: Options) -> Settings:
    return validate(Settings, [Layer(x.source, _without_plugins(x)) for x in _layers(options)])


def _out(out: Path) -> Path:
    nearest = next(path for path in (out, *out.resolve().parents) if path.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise FoalError(f"--out {out}: {nearest} is not a folder that can be written to")
    if out.exists() and not (out / MANIFEST).exists() and any(out.glob("[!.]*")):
        raise FoalError(f"--out {out}: the folder holds other files. Name a new one, or a run")
    return out


def _source(options: Options, resumed: Run | None) -> Run | None:
    """The run that the weights and the skill's settings come from."""
    if options.skill and options.run:
        raise FoalError("--run is for foal up. To learn on from a run, use --out or --from")
    if resumed and options.from_run and resumed.weights_path("best").exists():
        raise FoalError(f"--out {resumed.path} is already a run, and --from starts a new one")
    if resumed and resumed.manifest.backend != options.backend:
        raise FoalError(
            f"{resumed.path}: learned on the {resumed.manifest.backend} backend. "
            f"To go on with {options.backend}, start a new run with --from {resumed.path}"
        )
    path = options.from_run or next(iter(options.run), None)
    run = Run(path) if path else resumed
    if run and options.skill and run.manifest.skill != options.skill:
        raise FoalError(f"{run.path}: a run of {run.manifest.skill}, not of {options.skill}")
    if options.reward and not (run or options.skill):
        raise FoalError("--reward needs a model to plan with: add --run RUN")
    return run


def _weights(run: Run | None, needed: bool) -> Path | None:
    if run and (path := run.weights_path("best")).exists():
        return path.resolve()
    if run and needed:
        raise FoalError(f"{run.path}: has no weights yet. Resume it with foal learn and --out")
    return None


def _seed(options: Options, resumed: Run | None) -> int:
    if options.seed is None:
        return resumed.manifest.seed if resumed else 0
    if not 0 <= options.seed < 2**32:
        raise FoalError(f"--seed {options.seed}: expected a number from 0 to {2**32 - 1}")
    return options.seed


def _device(device: str) -> str:
    if device != "cpu":
        if not (match := re.fullmatch(r"cuda(?::(\d+))?", device)):
            raise FoalError(f"--device {device}: expected cpu, cuda or cuda:N")
        import torch

        if int(match[1] or 0) >= (found := torch.cuda.device_count()):
            raise FoalError(f"--device {device}: torch {torch.__version__} sees {found} GPUs")
    return device


def _layers(options: Options) -> list[Layer]:
    layers = [read_layer(SHIPPED / "gamepad.yaml"), *_learning_defaults(options)]
    layers += [read_layer(options.config)] if options.config else []
    layers += map(setting_layer, options.set)
    if options.interface is not None:
        if "interface" not in plugins.load("backend", options.backend).Config.model_fields:
            raise FoalError(f"--interface: the {options.backend} backend has none. Add --backend")
        layers.append(Layer("--interface", {options.backend: {"interface": options.interface}}))
    if options.mjcf:
        if options.backend != "sim":
            raise FoalError("--mjcf is a model to simulate, so it needs --backend sim")
        layers.append(Layer("--mjcf", {"sim": {"mjcf": options.mjcf.resolve()}}))
    return layers


def _learning_defaults(options: Options) -> list[Layer]:
    skill = plugins.load("skill", options.skill) if options.skill else None
    names = ["learning_defaults", *["learning_defaults_sim"] * (options.backend == "sim")]
    layers = [Layer(f"{options.skill}'s {name}", getattr(skill, name, {})) for name in names]
    return layers + [Layer("--unattended", {"consent": {"position": "pose"}})] * options.unattended


def _without_plugins(layer: Layer) -> dict[str, object]:
    theirs = {*plugins.installed("backend"), *plugins.installed("skill")}
    for section in layer.tree:
        if section not in (known := {*theirs, *Settings.model_fields}):
            raise FoalError(f"{layer.source}: {unknown('section', section, known)}")
    return {key: value for key, value in layer.tree.items() if key not in theirs and value}


def _check_unused(setup: Setup, layers: list[Layer]) -> None:
    """A mistake is a mistake even in a section that this start has no use for."""
    used = {setup.backend, *(run.skill for run in setup.runs)}
    for name in {key for layer in layers for key in layer.tree} - used:
        if name in plugins.installed("backend"):
            validate(plugins.load("backend", name).Config, layers, name)
        elif name in plugins.installed("skill"):
            kind = plugins.load("skill", name)
            validate(kind.Config, [*kind.defaults(layers), *layers], name)


def _check_same_world(setup: Setup, run: Run) -> None:
    """Backend settings never come from a run, so resuming without them would mix two robots."""
    stored = Layer(str(run.path / MANIFEST), run.manifest.config)
    then = validate(plugins.load("backend", setup.backend).Config, [stored], setup.backend)
    for key, value in then.model_dump(mode="json").items():
        if value != setup.backend_config[key]:
            raise FoalError(
                f"{run.path}: learned with {setup.backend}.{key} = {value}. "
                f"Give the same again, or start a new run with --from {run.path}"
            )


def _check_nodes(setup: Setup) -> None:
    for name in setup.nodes:
        if name not in (names := all_node_names(setup)):
            raise FoalError(f"--nodes: {unknown('node', name, names)}")
    if setup.view and setup.backend != "sim":
        raise FoalError("--view shows the simulator, so it needs --backend sim")


def _with_skill(setup: Setup, run: Run | None, layers: list[Layer]) -> Setup:
    assert setup.skill
    kind, name, learned_with = plugins.load("skill", setup.skill), setup.skill, None
    if run:
        stored = Layer(str(run.path / MANIFEST), {name: run.manifest.config.get(name)})
        layers = [stored, *layers]
        learned_with = validate(kind.Config, [*kind.defaults([stored]), stored], name)
    config = validate(kind.Config, [*kind.defaults(layers), *layers], name)
    setup = setup.model_copy(update={"skill_config": config.model_dump(mode="json")})
    skill = skill_of(setup)
    skill.check(learned_with and learned_with.model_dump(mode="json"))
    return setup.model_copy(update={"gain_sets": getattr(skill, "gain_sets", {})})
