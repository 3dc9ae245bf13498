"""Convolution over text followed by max-pooling, without most of its arithmetic.

Forward, each distinct word has been multiplied by the filters once, so a window is a sum of rows. Backward, a filter's
gradient flows through its one winning window. A text shorter than the filters has one window, which ends early.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numpy.typing import NDArray

from xnlp_kernels.arrays import Int64
from xnlp_kernels.jit import kernel
from xnlp_kernels.simd import I32, I64, native, splat, vector_at

Real = NDArray[np.floating]

FILTERS = 100  # of each width. A constant, so that a window and the best so far stay in registers.
_PIECES = [(first, min(16, FILTERS - first)) for first in range(0, FILTERS, 16)]  # (first filter, lanes)


def _emit_pool(builder: Any, projected: Any, stride: Any, words: Any, starts: Any, width: Any, *outputs: Any) -> Any:
    """`outputs` are the best value of each filter, and the start of its window."""

    def registers(element: Any, value: float) -> list[Any]:
        constants = (ir.Constant(ir.VectorType(element, lanes), [value] * lanes) for _, lanes in _PIECES)
        return [cgutils.alloca_once_value(builder, constant) for constant in constants]

    real = projected.type.pointee
    bests, winners = registers(real, -np.inf), registers(I32, 0)
    with cgutils.for_range(builder, starts) as start:
        windows = registers(real, 0.0)
        with cgutils.for_range(builder, width) as place:
            word = builder.load(builder.gep(words, [builder.add(start.index, place.index)]))
            row = builder.gep(
                projected, [builder.mul(builder.add(builder.mul(word, stride), place.index), I64(FILTERS))]
            )
            for (first, _), window in zip(_PIECES, windows, strict=True):
                part = builder.load(vector_at(builder, row, I64(first), window.type.pointee), align=4)
                builder.store(builder.fadd(builder.load(window), part), window)
        for (_, lanes), window, best, winner in zip(_PIECES, windows, bests, winners, strict=True):
            wins = builder.fcmp_unordered(">", builder.load(window), builder.load(best))
            here = splat(builder, builder.trunc(start.index, I32), lanes)
            builder.store(builder.select(wins, builder.load(window), builder.load(best)), best)
            builder.store(builder.select(wins, here, builder.load(winner)), winner)
    for output, pieces in zip(outputs, (bests, winners), strict=True):
        for (first, _), piece in zip(_PIECES, pieces, strict=True):
            builder.store(builder.load(piece), vector_at(builder, output, I64(first), piece.type.pointee), align=4)
    return starts


_pool_text = native(types.int64, _emit_pool)


@kernel
def pool_windows(
    projected: Real,  # (words, width, FILTERS): word . filter, at each place in a window
    tokens: Int64,  # all texts end to end, as rows of `projected`
    offsets: Int64,  # (texts + 1,)
    pooled: Real,  # out: (texts, FILTERS)
    winners: NDArray[np.int32],  # out: where in its text each winning window starts
) -> None:
    for text in range(len(pooled)):
        words = tokens[offsets[text] : offsets[text + 1]]
        width = min(projected.shape[1], len(words))
        _pool_text(projected, projected.shape[1], words, len(words) - width + 1, width, pooled[text], winners[text])


@kernel
def spread_gradient(
    gradient: Real,  # (texts, filters)
    winners: NDArray[np.int32],
    tokens: Int64,
    offsets: Int64,
    words: Real,  # (words, dimensions)
    filters: Real,  # (width, filters, dimensions)
    word_gradient: Real,  # out, zeroed: like `words`
    filter_gradient: Real,  # out, zeroed: like `filters`
) -> None:
    for text in range(len(gradient)):
        width = min(len(filters), offsets[text + 1] - offsets[text])
        for f in range(gradient.shape[1]):
            share = gradient[text, f]
            for place in range(width if share else 0):
                word = tokens[offsets[text] + winners[text, f] + place]
                for i in range(words.shape[1]):
                    word_gradient[word, i] += share * filters[place, f, i]
                for i in range(words.shape[1]):
                    filter_gradient[place, f, i] += share * words[word, i]
