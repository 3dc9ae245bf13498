"""The machine's int8 peak: the tile's own instruction on registers alone, on every core."""

from typing import Any

from llvmlite import ir
from numba import njit, types
from numba.core import cgutils

from measure import seconds
from xnlp_kernels.search.tile import BYTE_SUM, SHAPE
from xnlp_kernels.simd import I32, native, splat
from xnlp_tui.search.threads import run_all, thread_count

_SUMS, _STEPS = SHAPE.rows * SHAPE.registers, 10_000_000


def _emit(builder: Any, steps: Any) -> Any:
    words = [splat(builder, builder.add(builder.trunc(steps, I32), I32(n)), SHAPE.lanes) for n in range(_SUMS)]
    sums = [cgutils.alloca_once_value(builder, builder.bitcast(word, BYTE_SUM)) for word in words]
    with cgutils.for_range(builder, steps):
        for total in sums:  # each feeds on itself, so that the compiler can hoist nothing
            builder.store(SHAPE.add_bytes(builder, builder.load(total), builder.load(total), words[0]), total)
    result = ir.Constant(words[0].type, None)
    for total in sums:
        result = builder.xor(result, builder.bitcast(builder.load(total), result.type))
    return builder.extract_element(result, builder.and_(builder.trunc(steps, I32), I32(1)))


_spin = native(types.int32, _emit)


@njit(nogil=True)
def _spun(steps: int) -> int:
    return _spin(steps)


def products_a_second() -> float:
    best = min(seconds(lambda: run_all(_spun, [_STEPS] * thread_count())) for _ in range(6))
    return thread_count() * _STEPS * _SUMS * 4 * SHAPE.lanes / best
