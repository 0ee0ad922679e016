"""Output that can neither crash a node nor hold up its loop."""

import io
import queue
import sys
import threading
from typing import Any


class _Forgiving(io.FileIO):
    def write(self, data: Any, /) -> int:
        try:
            return super().write(data)
        except OSError:
            return len(data)


def outlive_terminal() -> None:
    """Drop output once the terminal or pipe has closed: the robot has yet to lie down."""
    sys.stdout, sys.stderr = (
        io.TextIOWrapper(_Forgiving(fd, "w", closefd=False), errors="replace", line_buffering=True)
        for fd in (1, 2)
    )


def printable(text: str) -> str:
    """foal quotes what strangers publish, which must not steer the terminal."""
    return "".join(c if c.isprintable() else " " for c in text)


class Log:
    """Prints on a thread of its own, and drops lines while the terminal is not taking any."""

    def __init__(self) -> None:
        self._lines: queue.SimpleQueue[tuple[str, bool] | None] = queue.SimpleQueue()
        self._printer = threading.Thread(target=self._print, daemon=True)
        self._printer.start()

    def write(self, line: str, bell: bool = False) -> None:
        if self._lines.qsize() < 1000:
            self._lines.put((line, bell))

    def close(self) -> None:
        self._lines.put(None)
        self._printer.join(timeout=0.5)

    def _print(self) -> None:
        for line, bell in iter(self._lines.get, None):
            print(printable(line) + "\a" * bell, file=sys.stderr)
