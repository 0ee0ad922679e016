"""Compiles per-tick maths.

numba's cache notices changes to a function's own file only, so a compiled function never calls
one from another file.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])


def jit(function: F) -> F:
    return cast(F, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def inline(function: F) -> F:
    """For a helper in an inner loop, where a call would count references to each of its arrays."""
    return cast(F, numba.njit(inline="always")(function))
