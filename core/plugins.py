"""Backends and skills are found through entry points, so other packages can add theirs."""

from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any

from foal.core.config import unknown
from foal.core.errors import FoalError


@cache
def installed(kind: str) -> dict[str, EntryPoint]:
    return {point.name: point for point in entry_points(group=f"foal.{kind}s")}


def load(kind: str, name: str) -> Any:
    """The class registered for a "backend" or a "skill"."""
    if name not in installed(kind):
        raise FoalError(unknown(kind, name, installed(kind)))
    return installed(kind)[name].load()
