"""Codecs that fit any of foal's own values into a standard message."""

import json
from array import array
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, get_type_hints

import numpy as np
import safetensors.numpy
from pydantic import TypeAdapter
from std_msgs.msg import Float64MultiArray, MultiArrayDimension, String, UInt8MultiArray

from foal.core.values import Array, Arrays, Weights


def doubles(values: Array) -> "array[float]":
    """The one form of sequence that rclpy takes without looking at each element."""
    return array("d", np.asarray(values, np.float64).tobytes())


class JsonCodec:
    def __init__(self, carries: type[Any]) -> None:
        self.message = String()
        self._adapter = TypeAdapter(carries)

    def encode(self, value: Any) -> Any:
        # Not dump_json, which writes an infinite time as null.
        self.message.data = json.dumps(self._adapter.dump_python(value))
        return self.message

    def decode(self, message: Any) -> Any:
        return self._adapter.validate_json(message.data)


class NumbersCodec:
    """Fields follow one another in `data`. Each has a dimension, labelled like `actions[8,4]`.

    The entries of a dict of arrays are labelled like `columns.reward[10]`.
    """

    def __init__(self, carries: type[Any]) -> None:
        self.message = Float64MultiArray()
        self._carries = carries
        self._fields = get_type_hints(carries)
        self._layout: list[tuple[str, tuple[int, ...]]] = []

    def encode(self, value: Any) -> Any:
        entries = list(self._entries(value))
        if (layout := [(name, entry.shape) for name, entry in entries]) != self._layout:
            self._layout = layout
            self.message.layout.dim = [
                MultiArrayDimension(label=_label(name, entry.shape), size=entry.size, stride=1)
                for name, entry in entries
            ]
        self.message.data = array("d", b"".join([entry.tobytes() for _, entry in entries]))
        return self.message

    def decode(self, message: Any) -> Any:
        data, start = np.array(message.data), 0
        entries = {}
        for dimension in message.layout.dim:
            name, shape = _parse_label(dimension.label)
            entries[name] = data[start : (start := start + dimension.size)].reshape(shape)
        if start != len(data):
            raise ValueError(f"its layout describes {start} numbers, but it has {len(data)}")
        return self._carries(*[_field(name, kind, entries) for name, kind in self._fields.items()])

    def _entries(self, value: Any) -> Iterator[tuple[str, Array]]:
        for name in self._fields:
            field = getattr(value, name)
            if isinstance(field, dict):
                yield from ((f"{name}.{k}", np.asarray(v, np.float64)) for k, v in field.items())
            else:
                yield name, np.asarray(field, np.float64)


def _label(name: str, shape: tuple[int, ...]) -> str:
    return f"{name}[{','.join(map(str, shape))}]" if shape else name


@lru_cache(256)
def _parse_label(label: str) -> tuple[str, tuple[int, ...]]:
    name, bracket, sizes = label.partition("[")
    return name, tuple(map(int, sizes.removesuffix("]").split(","))) if bracket else ()


def _field(name: str, kind: Any, entries: Arrays) -> Any:
    if kind == Arrays:
        prefix = f"{name}."
        return {k.removeprefix(prefix): v for k, v in entries.items() if k.startswith(prefix)}
    if name not in entries:
        raise ValueError(f"it has no field {name}")
    return entries[name] if kind == Array else kind(entries[name].item())


class WeightsCodec:
    """`data` is a safetensors file, and the label of the one dimension is the version."""

    def __init__(self) -> None:
        self.message = UInt8MultiArray()

    def encode(self, weights: Weights) -> Any:
        # safetensors saves an array's memory as it lies, whatever its strides.
        data = safetensors.numpy.save(
            {k: np.array(v, order="C") for k, v in weights.arrays.items()}
        )
        self.message.layout.dim = [
            MultiArrayDimension(label=str(weights.version), size=len(data), stride=1)
        ]
        self.message.data = array("B", data)
        return self.message

    def decode(self, message: Any) -> Weights:
        (dimension,) = message.layout.dim
        return Weights(int(dimension.label), safetensors.numpy.load(bytes(message.data)))
