"""Where a pen lies, kept so that it outlives the executor."""

import mmap
import os
import struct
from pathlib import Path
from typing import NamedTuple

from foal.core.errors import FoalError

_LAYOUT = struct.Struct("?3d256p")  # whether it is set, x, y, heading, frame


class Anchor(NamedTuple):
    centre_m: complex
    heading_rad: float


class AnchorStore:
    """A mapped file, so that keeping is no file I/O in a tick. With no path, nothing is stored."""

    def __init__(self, path: Path | None = None) -> None:
        if path is None:
            self._memory = mmap.mmap(-1, _LAYOUT.size)
            return
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("a+b") as file:
                os.posix_fallocate(file.fileno(), 0, _LAYOUT.size)
                self._memory = mmap.mmap(file.fileno(), _LAYOUT.size)
        except OSError as error:
            raise FoalError(f"{path}: cannot keep the pen there: {error.strerror}") from None

    def recall(self) -> tuple[Anchor | None, str | None]:
        """With the frame that it is in."""
        kept, x_m, y_m, heading_rad, frame = _LAYOUT.unpack(self._memory)
        if not kept:
            return None, None
        return Anchor(complex(x_m, y_m), heading_rad), frame.decode(errors="replace")

    def keep(self, anchor: Anchor, frame: str) -> None:
        centre_m, heading_rad = anchor
        numbers = centre_m.real, centre_m.imag, heading_rad
        _LAYOUT.pack_into(self._memory, 0, True, *numbers, frame.encode())
