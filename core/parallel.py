"""The one parallel map, for rollouts, seeds and sweeps."""

import multiprocessing
import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from typing import Protocol, TypeVar

from threadpoolctl import threadpool_limits

A = TypeVar("A")
B = TypeVar("B")


class Map(Protocol):
    def __call__(self, function: Callable[[A], B], items: Iterable[A], /) -> Iterable[B]: ...


def use_one_thread() -> None:
    """foal's matrices are small: more threads only take cores from the control loop."""
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
    threadpool_limits(1)


def local_map(function: Callable[[A], B], items: Iterable[A], /) -> Iterator[B]:
    """Like `map`, in order, with one process per core."""
    items = list(items)
    workers = min(len(items), len(os.sched_getaffinity(0)))
    if workers <= 1:
        yield from map(function, items)
        return
    # Forking is unsafe once torch or DDS has started a thread.
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(workers, context, use_one_thread) as pool:
        yield from pool.map(function, items)
