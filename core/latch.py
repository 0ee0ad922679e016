"""An e-stop or fault that outlives the driver."""

import mmap
from pathlib import Path

from foal.core.values import Mode

_SIZE = 512
_MODES = (None, Mode.ESTOPPED, Mode.FAULTED)


class Latch:
    """A mapped file, so setting it is a memory write and no file I/O in a tick.

    The first byte is the mode and the rest the reason. With no path, nothing is stored.
    """

    def __init__(self, path: Path | None = None) -> None:
        if path is None:
            self._memory = mmap.mmap(-1, _SIZE)
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a+b", buffering=0) as file:
            # Real zeros: a sparse file would crash the first write on a full disk.
            file.write(bytes(max(0, _SIZE - path.stat().st_size)))
            self._memory = mmap.mmap(file.fileno(), _SIZE)

    @property
    def mode(self) -> Mode | None:
        return _MODES[min(self._memory[0], len(_MODES) - 1)]

    @property
    def reason(self) -> str:
        return self._memory[1:].rstrip(b"\0").decode(errors="replace")

    def set(self, mode: Mode | None, reason: str = "") -> None:
        self._memory[0] = _MODES.index(mode)
        self._memory[1:] = reason.encode()[: _SIZE - 1].ljust(_SIZE - 1, b"\0")
