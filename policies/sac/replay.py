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
        """The first row gives the columns their names and shapes."""
        if not self._columns:
            self._columns = {k: np.empty((0, *np.shape(x)), np.float32) for k, x in row.items()}
        if row.keys() != self._columns.keys():
            raise ValueError(f"a row must hold {list(self._columns)}, not {list(row)}")
        at = self._added % self._capacity
        for name, column in self._columns.items():
            if at == len(column):
                rows = min(max(2 * at, FIRST_ROWS), self._capacity)
                self._columns[name] = np.empty((rows, *column.shape[1:]), np.float32)
                self._columns[name][:at] = column
            self._columns[name][at] = row[name]
        self._added += 1

    def sample(self, rng: np.random.Generator, rows: int) -> Arrays:
        """Copies of rows drawn evenly, with replacement."""
        chosen = rng.integers(len(self), size=rows)
        return {name: column.take(chosen, axis=0) for name, column in self._columns.items()}
