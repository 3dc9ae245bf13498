"""How high a low may be, for each query, before its reference is out for certain.

A reference's *high* is an upper bound, in the units of the tile's lows. Highs are rounded to float32, which loses no
low that was under them, since rounding is monotonic. References arrive class by class, so a query has one *open* class.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from xnlp_kernels.arrays import Float32, Int64, aligned
from xnlp_kernels.jit import inline
from xnlp_kernels.search.frame import Frame
from xnlp_kernels.search.nearest import NONE, Nearest
from xnlp_kernels.search.screen import Queries, high_of_distance
from xnlp_kernels.simd import F32, I32, I64, call, greater, lesser, native, splat, vector_at

_LANES = 16


class Highs(NamedTuple):
    neighbours: Float32  # (queries, k and padding): the lowest highs, in order
    leaders: Float32  # (queries, leaders and padding): the same, with one for each closed class
    open_classes: Int64  # (queries,)
    open_highs: Float32  # the lowest of the open class
    wanted: Float32  # of the wanted class, from exact distances

    @staticmethod
    def beside(exact: Nearest) -> "Highs":
        count = len(exact.rows)
        neighbours = aligned(count, _LANES * math.ceil(exact.rows.shape[1] / _LANES))
        leaders = aligned(count, _LANES * math.ceil(exact.leader_rows.shape[1] / _LANES))
        return Highs(
            neighbours, leaders, np.empty(count, np.int64), np.empty(count, np.float32), np.empty(count, np.float32)
        )


def _emit_insert(builder: Any, values: Any, size: Any, value: Any) -> Any:
    """values[i] = min(values[i], max(values[i - 1], value)): an insertion sort with no branch to mispredict."""

    def pick(which: str, a: Any, b: Any) -> Any:  # a `select` would become a masked store, which stalls the next load
        picked = call(builder, f"llvm.{which}num.v{_LANES}f32", vector, a, b)
        picked.fastmath.add("nnan")
        return picked

    vector, new = ir.VectorType(F32, _LANES), splat(builder, value, _LANES)
    earlier = cgutils.alloca_once_value(builder, new)
    one_on = ir.Constant(ir.VectorType(I32, _LANES), list(range(_LANES - 1, 2 * _LANES - 1)))
    with cgutils.for_range_slice(builder, I64(0), size, I64(_LANES)) as (start, _):
        old = builder.load(place := vector_at(builder, values, start, vector), align=4)
        shifted = builder.shuffle_vector(builder.load(earlier), old, one_on)
        builder.store(pick("min", pick("max", shifted, new), old), place, align=4)
        builder.store(old, earlier)
    return size


_insert = native(types.int64, _emit_insert)


@inline
def restart(highs: Highs, exact: Nearest, frame: Frame, queries: Queries, query: int) -> None:
    """From the exact result so far. Its classes may come again, so only the last of its leaders can be a bound."""
    k, last_leader = exact.rows.shape[1], high_of_distance(frame, queries, query, exact.leader_distances[query, -1])
    for slot in range(highs.neighbours.shape[1]):
        highs.neighbours[query, slot] = high_of_distance(
            frame, queries, query, exact.distances[query, lesser(slot, k - 1)]
        )
    for slot in range(highs.leaders.shape[1]):
        highs.leaders[query, slot] = last_leader
    highs.wanted[query] = high_of_distance(frame, queries, query, exact.wanted_distances[query])
    highs.open_classes[query], highs.open_highs[query] = NONE, np.inf


@inline
def cap_neighbours(highs: Highs, exact: Nearest, query: int, of_distinct: Float32) -> None:
    """From highs of references that are still to come, so only the k-th may be kept."""
    own = highs.neighbours[query]
    for i in range(len(of_distinct)):
        _insert(own, len(own), of_distinct[i])
    for slot in range(exact.rows.shape[1]):
        own[slot] = own[exact.rows.shape[1] - 1]


@inline
def open_class(highs: Highs, exact: Nearest, frame: Frame, queries: Queries, query: int, label: int) -> None:
    _insert(highs.leaders[query], highs.leaders.shape[1], highs.open_highs[query])
    known = np.inf
    for slot in range(exact.leader_rows.shape[1]):
        known = exact.leader_distances[query, slot] if exact.leader_classes[query, slot] == label else known
    highs.open_classes[query], highs.open_highs[query] = label, high_of_distance(frame, queries, query, known)


@inline
def add_high(highs: Highs, query: int, high: np.float32) -> None:
    """Of a reference of the open class."""
    _insert(highs.neighbours[query], highs.neighbours.shape[1], high)
    highs.open_highs[query] = lesser(highs.open_highs[query], high)


@inline
def ceiling(highs: Highs, exact: Nearest, query: int, first_class: int, last_class: int, own: np.float32) -> np.float32:
    """For a reference of one of these classes. `own` is a high of its own class, or infinity."""
    leading = highs.leaders[query, exact.leader_rows.shape[1] - 1]
    is_wanted = (first_class <= exact.wanted_classes[query]) & (exact.wanted_classes[query] <= last_class)
    leading = greater(leading, highs.wanted[query]) if is_wanted else leading
    highest: np.float32 = greater(highs.neighbours[query, exact.rows.shape[1] - 1], lesser(own, leading))
    return highest
