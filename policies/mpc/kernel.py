"""Rolls a ReLU network forward for many samples at once, at the speed of a matrix multiply.

Samples lie across the lanes of vector registers. A block of them goes through every step of the
horizon while its activations stay in the L1 cache. The inner loop is written in LLVM's portable
vector types, which compile to AVX2, AVX-512 or NEON.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils, codegen
from numba.extending import intrinsic

from foal.core.jit import jit
from foal.core.values import Array

ROWS, VECTORS = 4, 3  # a tile: 12 accumulators, which leave 4 of AVX2's registers for operands
WIDTH = 16 if "+avx512f" in codegen.get_host_cpu_features() else 8
LANES = VECTORS * WIDTH


@intrinsic  # type: ignore[untyped-decorator]
def _tile(_: Any, *arguments: Any) -> Any:
    """_tile(weights, at, units, source, inputs, target, floor) computes ROWS units of a layer.

    From `weights[at]` come ROWS biases, then ROWS weights for each of the `inputs` rows of `units`
    that start at `source`. The results, no lower than `floor`, go to the rows from `target`.
    """

    def generate(context: Any, builder: Any, signature: Any, packed: Any) -> None:
        weights, at, units, source, inputs, target, floor = cgutils.unpack_tuple(builder, packed[0])
        kinds, vector = signature.args[0], ir.VectorType(ir.FloatType(), WIDTH)
        weights = builder.gep(context.make_array(kinds[0])(context, builder, weights).data, [at])
        units = context.make_array(kinds[2])(context, builder, units).data
        fma = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(vector, [vector] * 3), f"llvm.fmuladd.v{WIDTH}f32"
        )

        def offset(base: Any, index: Any, scale: int, plus: int) -> Any:
            return builder.gep(
                base, [builder.add(builder.mul(index, at.type(scale)), at.type(plus))]
            )

        def lanes(row: Any, plus: int) -> Any:
            return builder.bitcast(offset(units, row, LANES, plus), vector.as_pointer())

        def splat(value: Any) -> Any:
            first = builder.insert_element(vector(ir.Undefined), value, ir.IntType(32)(0))
            return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))

        def weight(index: Any, row: int) -> Any:
            return splat(builder.load(offset(weights, index, ROWS, row)))

        sums = [
            [cgutils.alloca_once_value(builder, weight(at.type(0), row)) for _ in range(VECTORS)]
            for row in range(ROWS)
        ]
        with cgutils.for_range(builder, inputs) as loop:
            unit = builder.add(source, loop.index)
            xs = [builder.load(lanes(unit, v * WIDTH), align=4) for v in range(VECTORS)]
            for row in range(ROWS):
                w = weight(loop.index, ROWS + row)
                for x, total in zip(xs, sums[row], strict=True):
                    builder.store(builder.call(fma, [w, x, builder.load(total)]), total)
        low = splat(floor)
        for row in range(ROWS):
            for v, total in enumerate(map(builder.load, sums[row])):
                result = builder.select(builder.fcmp_ordered("<", total, low), low, total)
                builder.store(result, lanes(target, row * LANES + v * WIDTH), align=4)

    return types.void(types.StarArgTuple.from_types(arguments)), generate


@jit
def _roll(
    weights: Array, layers: Array, units: Array, history: Array, inputs: Array, states: Array
) -> None:
    samples, steps, size = inputs.shape
    remembered, features = len(history), len(states)
    result = layers[-1, 3]
    flat, one, at_result = units.reshape(-1), features * LANES, result * LANES
    for first in range(0, samples, LANES):
        count = min(LANES, samples - first)
        for row in range(remembered):
            units[row] = history[row]
        for step in range(steps):
            for lane in range(count):
                given = inputs[first + lane, step]
                for row in range(size):
                    units[remembered + row, lane] = given[row]
            for layer in range(len(layers)):
                at, source, width, target, tiles = layers[layer]
                floor = np.float32(-np.inf if layer == len(layers) - 1 else 0)
                for tile in range(tiles):
                    start = at + tile * ROWS * (width + 1)
                    _tile(weights, start, units, source, width, target + tile * ROWS, floor)
            for older in range(remembered // features - 1, 0, -1):
                _copy(flat[older * one :], flat[(older - 1) * one :], one)
            _copy(flat, flat[at_result:], one)
            for row in range(features):
                _copy(states[row, step, first:], units[row], count)


@jit
def _copy(target: Array, source: Array, count: int) -> None:
    """A slice assignment would first check for overlap, and copy twice."""
    for i in range(count):
        target[i] = source[i]


class Kernel:
    """next = last(concatenate(z, hidden(z))), where z is recent states, newest first, then inputs.

    `layers` holds a (weight [out, in], bias [out]) for each layer. All but the last end in a ReLU.
    """

    def __init__(self, layers: Sequence[tuple[Array, Array]]) -> None:
        self._features, given = len(layers[-1][1]), layers[0][0].shape[1]
        tiles = [-(-len(bias) // ROWS) for _, bias in layers]
        # The last hidden layer lies right after z, so the last layer reads both in one sweep.
        order = [len(layers) - 2, *range(len(layers) - 2), len(layers) - 1]
        ends = given + ROWS * np.cumsum([tiles[i] for i in order])
        targets = {i: end - ROWS * tiles[i] for i, end in zip(order, ends, strict=True)}

        packed: list[Array] = []
        table = []
        for i, (weight, bias) in enumerate(layers):
            source = 0 if i in (0, len(layers) - 1) else targets[i - 1]
            table.append((sum(map(len, packed)), source, weight.shape[1], targets[i], tiles[i]))
            rows = np.pad(np.column_stack([bias, weight]), ((0, -len(bias) % ROWS), (0, 0)))
            packed.append(rows.reshape(tiles[i], ROWS, -1).transpose(0, 2, 1).ravel())
        self._weights, self._layers = np.concatenate(packed).astype(np.float32), np.array(table)

        memory = np.zeros(ends[-1] * LANES + 16, np.float32)
        skip = -memory.ctypes.data % 64 // 4  # start on a cache line
        self._units = memory[skip : skip + ends[-1] * LANES].reshape(-1, LANES)

    def __call__(self, history: Array, inputs: Array) -> Array:
        """Recent states, flat, and float32 inputs [K, H, U] to the states [K, H, S] that follow."""
        samples, steps, size = inputs.shape
        if len(history) + size != self._layers[0, 2] or len(history) % self._features:
            raise ValueError(
                f"{len(history)} state values and {size} inputs do not fit the network"
            )
        states = np.empty((self._features, steps, samples), np.float32)
        _roll(self._weights, self._layers, self._units, history.astype(np.float32), inputs, states)
        return states.T
