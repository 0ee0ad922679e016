"""Reads and writes a message's bytes: little-endian CDR, with fields in their declared order."""

import math
import struct
from functools import lru_cache

import numpy as np

from foal.core.values import Array

_PREAMBLE = b"\0\1\0\0"  # names the encoding; a number is aligned to its size, counting from here
_UINT32 = struct.Struct("<I")
_TIME = struct.Struct("<iI")


class Writer:
    def __init__(self) -> None:
        self.data = bytearray(_PREAMBLE)

    def uint32(self, value: int) -> None:
        self.data += bytes(-len(self.data) % 4) + _UINT32.pack(value)

    def time(self, time_s: float) -> None:
        self.data += bytes(-len(self.data) % 4) + _TIME.pack(*split_time(time_s))

    def string(self, text: str) -> None:
        self.data += bytes(-len(self.data) % 4) + _string(text)

    def strings(self, texts: tuple[str, ...]) -> None:
        self.data += bytes(-len(self.data) % 4) + _strings(texts)

    def doubles(self, values: Array) -> None:
        """Of a number that the message's type fixes."""
        if values.size:
            self.data += bytes((4 - len(self.data)) % 8) + np.asarray(values, "<f8").tobytes()

    def sequence(self, values: Array) -> None:
        self.uint32(values.size)
        self.doubles(values)


class Reader:
    """Raises ValueError or struct.error where the data ends too soon."""

    def __init__(self, data: bytes) -> None:
        if data[:2] != _PREAMBLE[:2]:
            raise ValueError("it is not little-endian CDR")
        self._data, self._at = data, len(_PREAMBLE)

    def uint32(self) -> int:
        self._at += -self._at % 4 + 4
        value: int = _UINT32.unpack_from(self._data, self._at - 4)[0]
        return value

    def time(self) -> float:
        self._at += -self._at % 4 + 8
        seconds, nanoseconds = _TIME.unpack_from(self._data, self._at - 8)
        return float(seconds + nanoseconds / 1e9)

    def string(self) -> str:
        size = self.uint32()
        self._at += size
        return self._data[self._at - size : self._at - 1].decode(errors="replace")

    def strings(self, likely: tuple[str, ...]) -> tuple[str, ...]:
        self._at += -self._at % 4
        if self._data.startswith(data := _strings(likely), self._at):
            self._at += len(data)
            return likely
        return tuple([self.string() for _ in range(self.uint32())])

    def doubles(self, count: int) -> Array:
        if count:
            self._at += (4 - self._at) % 8 + 8 * count
        # A copy: numba would compile anew, in mid-tick, for an array that is read-only.
        return np.frombuffer(self._data, "<f8", count, self._at - 8 * count).copy()

    def sequence(self) -> Array:
        return self.doubles(self.uint32())


def split_time(time_s: float) -> tuple[int, int]:
    seconds = math.floor(time_s)
    return seconds, min(round((time_s - seconds) * 1e9), 999_999_999)


@lru_cache(256)
def _string(text: str) -> bytes:
    data = text.encode() + b"\0"
    return _UINT32.pack(len(data)) + data


@lru_cache(16)
def _strings(texts: tuple[str, ...]) -> bytes:
    data = _UINT32.pack(len(texts))
    for text in texts:
        data += bytes(-len(data) % 4) + _string(text)
    return data
