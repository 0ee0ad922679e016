"""Run folders: everything that was learned, written atomically and never unpickled."""

import errno
import fcntl
import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError, safe_open

from foal.core.config import Config, Layer, validate
from foal.core.description import Description
from foal.core.errors import DiskFull, FoalError
from foal.core.values import Arrays, Outcome

FORMAT = 1
MANIFEST, METRICS = "manifest.json", "metrics.jsonl"


class Manifest(Config):
    format: int = FORMAT
    foal: str  # the version that began the run
    skill: str
    seed: int
    backend: str
    reward: str | None = None  # the user's, by name only
    config: dict[str, Any]  # resolved, by section. Only the skill's own is ever applied again
    robot: dict[str, Any]


@dataclass(frozen=True)
class Episode:
    columns: Arrays  # one row for each step
    outcome: Outcome

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))


class Run:
    def __init__(self, path: Path) -> None:
        self.path, file = path, path / MANIFEST
        self.wait_for_room: Callable[[DiskFull], None] | None = None  # then it writes again
        self._newest = 0  # the number of the last episode, once one has been added
        if not file.is_file():
            cause = f"it has no {MANIFEST}" if path.exists() else "there is no such folder"
            raise FoalError(f"{path}: not a run: {cause}")
        with _naming(file):
            tree = json.loads(file.read_bytes())
            if (version := int(tree["format"])) > FORMAT:
                raise FoalError(f"{file}: format {version} is newer than {FORMAT}: upgrade foal")
        self.manifest = validate(Manifest, [Layer(str(file), tree)])

    @classmethod
    @contextmanager
    def writing(cls, path: Path, manifest: Manifest) -> Iterator["Run"]:
        """Create or resume a run, as its only writer."""
        with _naming(path):
            path.mkdir(parents=True, exist_ok=True)
            folder = os.open(path, os.O_RDONLY)
        try:
            try:
                fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise FoalError(f"{path}: another foal is writing to this run") from None
            write_atomically(path / MANIFEST, manifest.model_dump_json(indent=2).encode())
            yield cls(path)
        finally:
            os.close(folder)

    def check_robot(self, robot: Description) -> None:
        mine, other = self.manifest.robot, robot.model_dump(mode="json")
        with _naming(self.path / MANIFEST):
            learned = f"{self.path}: learned on {mine['name']}, whose"
            if tuple(joint["name"] for joint in mine["joints"]) != robot.joint_names:
                raise FoalError(f"{learned} joints are not those of {robot.name}")
            for key, value in mine["geometry"].items():
                if not np.allclose(value, theirs := other["geometry"][key], rtol=0, atol=1e-3):
                    raise FoalError(f"{learned} {key} is {value}; {robot.name}'s is {theirs}")

    def weights_path(self, which: str) -> Path:
        return weights_path(self.path, which)

    def save_weights(self, which: str, arrays: Arrays) -> None:
        self._write(write_atomically, self.weights_path(which), safetensors.numpy.save(arrays))

    def add_episode(self, episode: Episode, metrics: dict[str, float]) -> None:
        self._newest = self._newest or max((int(p.stem) for p in self._episode_paths()), default=0)
        number = self._newest + 1
        columns = {name: np.asarray(c, np.float32, "C") for name, c in episode.columns.items()}
        about = {"backend": self.manifest.backend, "outcome": episode.outcome.name.lower()}
        data = safetensors.numpy.save(columns, about)
        self._write(write_atomically, self._episode_path(number), data)
        self._newest = number
        self.log({"episode": number, **metrics})

    def episodes(self) -> Iterator[Episode]:
        return (self.episode(int(path.stem)) for path in self._episode_paths())

    def episode(self, number: int) -> Episode:
        with _naming(path := self._episode_path(number)), safe_open(path, "numpy") as file:
            return Episode(read_arrays(path), Outcome[file.metadata()["outcome"].upper()])

    def log(self, metrics: dict[str, float]) -> None:
        self._write(_append_line, self.path / METRICS, json.dumps(metrics).encode())

    def metrics(self) -> list[dict[str, float]]:
        with _naming(path := self.path / METRICS):
            whole_lines = path.read_bytes().split(b"\n")[:-1] if path.exists() else []
            lines = [json.loads(line) for line in whole_lines if line.strip()]
            if not all(isinstance(x, int | float) for line in lines for x in line.values()):
                raise ValueError("a figure is not a number")
            return lines

    def _write(self, write: Callable[[Path, bytes], None], path: Path, data: bytes) -> None:
        while True:
            try:
                return write(path, data)
            except DiskFull as error:
                if not self.wait_for_room:
                    raise
                self.wait_for_room(error)

    def _episode_path(self, number: int) -> Path:
        return self.path / "episodes" / f"{number:06}.safetensors"

    def _episode_paths(self) -> list[Path]:
        return sorted((self.path / "episodes").glob("[0-9]" * 6 + ".safetensors"))


def weights_path(run: Path, which: str) -> Path:
    """Of the "best" or the "last" weights."""
    return run / "weights" / f"{which}.safetensors"


def read_arrays(path: Path) -> Arrays:
    with _naming(path):
        arrays: Arrays = safetensors.numpy.load(path.read_bytes())
    for name, array in arrays.items():
        if not np.isfinite(array).all():
            raise FoalError(f"{path}: {name} holds a value that is not finite")
    return arrays


def write_atomically(path: Path, data: bytes) -> None:
    draft = path.with_name(f".{path.name}.draft")
    with _naming(path):
        path.parent.mkdir(exist_ok=True)
        try:
            with draft.open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)  # a full disk needs the room


def _append_line(path: Path, line: bytes) -> None:
    with _naming(path), path.open("ab+") as file:
        file.seek(max(file.tell() - 1, 0))
        if file.read() != b"\n":  # drop a line that a kill cut short
            file.seek(0)
            file.truncate(file.read().rfind(b"\n") + 1)
        file.write(line + b"\n")
        file.flush()
        os.fsync(file.fileno())


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    """Turn a failure to read or write into one line that names the file."""
    try:
        yield
    except OSError as error:
        kind = DiskFull if error.errno in (errno.ENOSPC, errno.EDQUOT) else FoalError
        raise kind(f"{path}: {error.strerror or error}") from None
    except (ValueError, KeyError, TypeError, AttributeError, SafetensorError) as error:
        raise FoalError(f"{path}: damaged: {type(error).__name__}: {error}") from None
