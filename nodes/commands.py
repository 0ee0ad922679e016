"""A streamed velocity command, with the rules that keep it from moving a robot unasked."""

from collections.abc import Sequence
from math import inf, isfinite

from foal.core.values import STILL, Velocity


class Stream:
    def __init__(self, timeout_s: float) -> None:
        self._timeout_s = timeout_s
        self._latest, self._heard_s = STILL, -inf
        self.blocked = False

    def hear(self, commands: Sequence[Velocity], now_s: float) -> None:
        if now_s - self._heard_s > self._timeout_s:
            self._latest, self.blocked = STILL, False
        for command in commands:
            self._latest, self._heard_s = command, now_s
            if command == STILL:
                self.blocked = False
            elif not all(map(isfinite, command)):
                self.blocked = True

    def block(self) -> None:
        """Ignore what is streaming now, until it has passed through zero or silence."""
        self.blocked = self.blocked or self._latest != STILL

    @property
    def command(self) -> Velocity:
        return STILL if self.blocked else self._latest

    @property
    def asking(self) -> bool:
        return self._latest != STILL
