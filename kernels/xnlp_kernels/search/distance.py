"""Exact distances: float64 arithmetic on float32 values, in an order that no CPU or compiler changes."""

import math
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from xnlp_kernels.arrays import Float32, Float64
from xnlp_kernels.jit import inline, kernel
from xnlp_kernels.search.metrics import DOT, L2
from xnlp_kernels.simd import F32, F64, I32, I64, greater, native, shuffle, vector_at

_LANES = 16


def _ordered_sum(term: Callable[[Any, Any, Any], Any]) -> Callable[..., float]:
    """sum_i term(a_i, b_i): 16 running sums over whole groups of 16, folded in halves, then the rest in turn."""
    narrow, wide = ir.VectorType(F32, _LANES), ir.VectorType(F64, _LANES)

    def emit(builder: Any, a: Any, b: Any, size: Any) -> Any:
        whole = builder.and_(size, I64(-_LANES))
        sums = cgutils.alloca_once_value(builder, ir.Constant(wide, None))
        with cgutils.for_range_slice(builder, I64(0), whole, I64(_LANES)) as (i, _):
            pair = (builder.fpext(builder.load(vector_at(builder, x, i, narrow), align=4), wide) for x in (a, b))
            builder.store(builder.fadd(builder.load(sums), term(builder, *pair)), sums)
        folded = builder.load(sums)
        while half := folded.type.count // 2:
            folded = builder.fadd(*(shuffle(builder, folded, list(range(i, i + half))) for i in (0, half)))
        total = cgutils.alloca_once_value(builder, builder.extract_element(folded, I32(0)))
        with cgutils.for_range_slice(builder, whole, size, I64(1)) as (i, _):
            pair = (builder.fpext(builder.load(builder.gep(x, [i])), F64) for x in (a, b))
            builder.store(builder.fadd(builder.load(total), term(builder, *pair)), total)
        return builder.load(total)

    return native(types.float64, emit)


def _squared_difference(builder: Any, a: Any, b: Any) -> Any:
    difference = builder.fsub(a, b)
    return builder.fmul(difference, difference)


_inner_product = _ordered_sum(lambda builder, a, b: builder.fmul(a, b))
_squared_distance = _ordered_sum(_squared_difference)


@inline
def distance(metric: int, a: Float32, b: Float32, a_squared: float, b_squared: float) -> float:
    """Smaller is closer. `a_squared` and `b_squared` come from `squared_norms`."""
    if metric == L2:
        return math.sqrt(_squared_distance(a, b, len(a)))
    if metric == DOT:
        return 0.0 - _inner_product(a, b, len(a))  # a plain minus would give -0.0
    if a_squared == 0 or b_squared == 0:
        return 1.0
    # sqrt(x * x) is exactly x, so identical vectors are at exactly 0.
    return float(greater(0.0, 1.0 - _inner_product(a, b, len(a)) / math.sqrt(a_squared * b_squared)))


@kernel
def squared_norms(vectors: Float32, out: Float64) -> None:
    """No float32 value overflows here, so a result is finite exactly where the whole row is."""
    for i in range(len(vectors)):
        out[i] = _inner_product(vectors[i], vectors[i], vectors.shape[1])


@kernel
def pairwise(metric: int, a: Float32, a_squared: Float64, b: Float32, b_squared: Float64, out: Float64) -> None:
    for j in range(len(b)):  # callers pass few rows of `a`, which stay in cache while `b` streams by
        for i in range(len(a)):
            out[i, j] = distance(metric, a[i], b[j], a_squared[i], b_squared[j])
