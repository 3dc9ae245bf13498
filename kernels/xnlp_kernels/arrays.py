"""The array types that kernels exchange."""

import math
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

Float32 = NDArray[np.float32]
Float64 = NDArray[np.float64]
Int64 = NDArray[np.int64]
Bool = NDArray[np.bool_]

Scalar = TypeVar("Scalar", bound=np.generic)

CACHE_LINE = 64


def frozen(array: NDArray[Scalar]) -> NDArray[Scalar]:
    """A read-only C-ordered view. Numba would otherwise compile once for mapped arrays and again for writable ones."""
    view = np.ascontiguousarray(array).view()
    view.setflags(write=False)
    return view


def aligned(*shape: int) -> Float32:
    """An uninitialised array that starts on a cache line, so that no vector load straddles two."""
    size = 4 * math.prod(shape)
    raw = np.empty(size + CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % CACHE_LINE
    return raw[start : start + size].view(np.float32).reshape(shape)
