"""The steps that SAC learns from."""

import numpy as np
from numpy.typing import ArrayLike

from foal.core.values import Arrays

FIRST_ROWS = 1024


class Replay:
    """Named columns. They grow as needed, and once full the oldest row gives way."""

    def __init__(self, capacity: int) -> None:
        self._capacity, self._added = capacity, 0
        self._columns: Arrays = {}

    def __len__(self) -> int:
        return min(self._added, self._capacity)

    def add(self, **row: ArrayLike) -> None:
        at = self._added % self._capacity
        for name, value in row.items():
            if at == len(column := self._columns.get(name, ())):
                rows = min(max(2 * at, FIRST_ROWS), self._capacity)
                self._columns[name] = np.empty((rows, *np.shape(value)), np.float32)
                self._columns[name][:at] = np.reshape(column, (at, *np.shape(value)))
            self._columns[name][at] = value
        self._added += 1

    def sample(self, rng: np.random.Generator, rows: int) -> Arrays:
        chosen = rng.integers(len(self), size=rows)
        return {name: column.take(chosen, axis=0) for name, column in self._columns.items()}
