"""Sparse rows against dense weights, a panel of 16 columns at a time: products, a power step, and the SVM.

A term's line of a panel is one cache line, so a row is read once for 16 classes. A sparse matrix is given as `starts`,
`columns` and `values`, with each row's columns ascending. Every sum runs in that order, whatever the CPU.
"""

from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numpy.typing import NDArray

from xnlp_kernels.arrays import Float32, Int64
from xnlp_kernels.jit import inline, kernel
from xnlp_kernels.simd import F32, I64, fetch, greater, lesser, native, splat, vector_at
from xnlp_kernels.text.ngrams import Int32

LANES = 16
_WIDE = 4 * LANES  # sums that do not wait for each other, and still fit the registers
_LINE = ir.VectorType(F32, LANES)


def _entry(builder: Any, columns: Any, values: Any, at: Any) -> tuple[Any, Any]:
    column, value = (builder.load(builder.gep(array, [at])) for array in (columns, values))
    return builder.sext(column, I64), splat(builder, value, LANES)


def _emit_gather(lines: int, builder: Any, columns: Any, values: Any, start: Any, stop: Any, *dense: Any) -> Any:
    """out[place:] = the sum of value * weights[column, first:], for so many lines."""
    weights, width, first, out, place = dense
    totals = [cgutils.alloca_once_value(builder, ir.Constant(_LINE, None)) for _ in range(lines)]
    with cgutils.for_range(builder, stop, start) as loop:
        column, value = _entry(builder, columns, values, loop.index)
        source = vector_at(builder, weights, builder.add(builder.mul(column, width), first), _LINE)
        for line, total in enumerate(totals):
            product = builder.fmul(value, builder.load(builder.gep(source, [I64(line)]), align=4))
            builder.store(builder.fadd(builder.load(total), product), total)
    for line, total in enumerate(totals):
        builder.store(builder.load(total), builder.gep(vector_at(builder, out, place, _LINE), [I64(line)]), align=4)
    return start


def _emit_scatter(builder: Any, columns: Any, values: Any, start: Any, stop: Any, panel: Any, steps: Any) -> Any:
    """panel[column] += value * steps."""
    step = builder.load(vector_at(builder, steps, I64(0), _LINE), align=4)
    with cgutils.for_range(builder, stop, start) as loop:
        column, value = _entry(builder, columns, values, loop.index)
        line = vector_at(builder, panel, builder.mul(column, I64(LANES)), _LINE)
        builder.store(builder.fadd(builder.load(line, align=4), builder.fmul(value, step)), line, align=4)
    return start


_gather, _gather_wide = (native(types.int64, partial(_emit_gather, lines)) for lines in (1, _WIDE // LANES))
_scatter = native(types.int64, _emit_scatter)


@inline
def _stop_before(columns: Int32, start: int, stop: int, limit: int) -> int:
    while start < stop:
        middle = (start + stop) >> 1
        start, stop = (middle + 1, stop) if columns[middle] < limit else (start, middle)
    return stop


@kernel
def product(starts: Int64, columns: Int32, values: Float32, weights: Float32, out: Float32) -> None:
    """Columns for which `weights` has no line are left out."""
    width = weights.shape[1]
    for row in range(len(out)):
        start = starts[row]
        stop = _stop_before(columns, start, starts[row + 1], len(weights))
        if width >= LANES:
            for first in range(0, width - width % _WIDE, _WIDE):
                _gather_wide(columns, values, start, stop, weights, width, first, out, row * width + first)
            for panel in range(width - width % _WIDE, width, LANES):
                first = lesser(panel, width - LANES)  # the last panel overlaps the one before
                _gather(columns, values, start, stop, weights, width, first, out, row * width + first)
        else:
            for lane in range(width):
                total = np.float32(0)
                for at in range(start, stop):
                    total += values[at] * weights[columns[at], lane]
                out[row, lane] = total


@kernel
def sparse_product(
    starts: Int64,
    columns: Int32,
    values: Float32,
    weight_starts: Int64,
    weight_columns: Int32,
    weights: Float32,
    out: Float32,  # added to
) -> None:
    for row in range(len(out)):
        for at in range(starts[row], starts[row + 1]):
            value = values[at]
            for entry in range(weight_starts[columns[at]], weight_starts[columns[at] + 1]):
                out[row, np.uint32(weight_columns[np.uint64(entry)])] += value * weights[np.uint64(entry)]


@kernel
def power_step(
    starts: Int64, columns: Int32, values: Float32, rows: Int64, panel: Float32, out: Float32, line: Float32
) -> None:
    """out += X'X panel, where X is those rows, and the columns for which `panel` has a line. `line` is scratch."""
    for place in range(len(rows)):
        start = starts[rows[place]]
        stop = _stop_before(columns, start, starts[rows[place] + 1], len(panel))
        _gather(columns, values, start, stop, panel, panel.shape[1], np.int64(0), line, np.int64(0))
        _scatter(columns, values, start, stop, out, line)


@kernel
def descend(
    starts: Int64,
    columns: Int32,
    values: Float32,
    rows: Int64,  # those that are fitted
    order: Int64,  # the places in `rows` to visit
    signs: NDArray[np.int8],  # (len(rows), LANES): 1 or -1, or 0 where a lane leaves the row out
    ridge: np.float32,  # 1 / 2C
    curvature: np.float32,  # at least any row's squared length, plus 1 for the intercept, plus the ridge
    duals: Float32,  # like `signs`; updated
    panel: Float32,  # (terms + 1, LANES), with the intercepts last; updated
    line: Float32,  # scratch
) -> np.float32:
    """One pass of dual coordinate descent for 16 SVMs with squared hinge loss (Hsieh et al. 2008, algorithm 1).

    Returns the largest projected gradient that it met.
    """
    last, largest = len(panel) - 1, np.float32(0)
    for visit in range(len(order)):
        place = order[visit]
        start, stop = starts[rows[place]], starts[rows[place] + 1]
        coming = rows[order[lesser(visit + 1, len(order) - 1)]]
        fetch(columns[starts[coming] : starts[coming + 1]])
        fetch(values[starts[coming] : starts[coming + 1]])
        _gather(columns, values, start, stop, panel, panel.shape[1], np.int64(0), line, np.int64(0))
        worst = np.float32(0)
        for lane in range(LANES):
            sign, dual = np.float32(signs[place, lane]), duals[place, lane]
            gradient = sign * (line[lane] + panel[last, lane]) - np.float32(1) + ridge * dual if sign else np.float32(1)
            worst = greater(worst, abs(gradient) if dual > 0 else -gradient)
            duals[place, lane] = greater(dual - gradient / curvature, np.float32(0))
            line[lane] = sign * (duals[place, lane] - dual)
            panel[last, lane] += line[lane]
        largest = greater(largest, worst)
        if worst > 0:
            _scatter(columns, values, start, stop, panel, line)
    return largest
