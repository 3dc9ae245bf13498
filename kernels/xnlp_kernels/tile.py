"""The register tile: lower bounds for ROWS queries against COLUMNS references, compared before they reach memory.

The code is generic LLVM vector code. Only its shape depends on the CPU, so that the sums fill the registers.
"""

from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target

from xnlp_kernels.simd import F32, I8, I64, call, native, prefetch, splat, vector_at


class Shape(NamedTuple):
    name: str
    rows: int
    registers: int  # for each row
    lanes: int


def _shape_for_cpu() -> Shape:
    triple, _, features = cpu_target.target_context.codegen().magic_tuple()
    if "+avx512f" in features.split(","):
        return Shape("avx512", 8, 3, 16)
    if "+avx2" in features.split(","):
        return Shape("avx2", 6, 2, 8)
    return Shape("portable", 6, 4 if triple.startswith(("aarch64", "arm64")) else 2, 4)


SHAPE = _shape_for_cpu()
ROWS, COLUMNS = SHAPE.rows, SHAPE.registers * SHAPE.lanes


def _emit(
    builder: Any,
    depth: Any,
    queries: Any,  # (depth, ROWS)
    references: Any,  # (depth, COLUMNS)
    query_norms: Any,  # (ROWS,)
    terms: Any,  # (2, COLUMNS): bias, and minus the error for each unit of a query's norm
    ceilings: Any,  # (ROWS,)
    lows: Any,  # out: (ROWS, COLUMNS), query . reference + bias - norm * error
    masks: Any,  # out: (ROWS,), a bit for each column whose low is at most the row's ceiling
    fetch_from: Any,  # meanwhile, prefetch from this many bytes past `references`,
    fetch_step: Any,  # advancing this many for each unit of depth
) -> Any:
    """Returns a bit for each row whose mask is not empty."""
    lanes = SHAPE.lanes
    vector = ir.VectorType(F32, lanes)

    def multiply_add(a: Any, b: Any, c: Any) -> Any:
        return call(builder, f"llvm.fmuladd.v{lanes}f32", vector, a, b, c)

    def load_row(pointer: Any, start: Any) -> list[Any]:
        offsets = (builder.add(start, I64(column)) for column in range(0, COLUMNS, lanes))
        return [builder.load(vector_at(builder, pointer, offset, vector), align=4) for offset in offsets]

    def broadcast(pointer: Any, offset: Any) -> Any:
        return splat(builder, builder.load(builder.gep(pointer, [offset])), lanes)

    zero = ir.Constant(vector, None)
    sums = [[cgutils.alloca_once_value(builder, zero) for _ in range(SHAPE.registers)] for _ in range(ROWS)]
    ahead = builder.gep(builder.bitcast(references, I8.as_pointer()), [fetch_from])
    with cgutils.for_range(builder, depth) as loop:
        columns = load_row(references, builder.mul(loop.index, I64(COLUMNS)))
        prefetch(builder, builder.gep(ahead, [builder.mul(loop.index, fetch_step)]))
        for row in range(ROWS):
            query = broadcast(queries, builder.add(builder.mul(loop.index, I64(ROWS)), I64(row)))
            for total, column in zip(sums[row], columns, strict=True):
                builder.store(multiply_add(query, column, builder.load(total)), total)

    biases, errors = load_row(terms, I64(0)), load_row(terms, I64(COLUMNS))
    hit_rows = I64(0)
    for row in range(ROWS):
        norm, ceiling, mask = broadcast(query_norms, I64(row)), broadcast(ceilings, I64(row)), I64(0)
        for register, total in enumerate(sums[row]):
            low = builder.fadd(builder.load(total), multiply_add(norm, errors[register], biases[register]))
            builder.store(low, vector_at(builder, lows, I64(row * COLUMNS + register * lanes), vector), align=4)
            bits = builder.bitcast(builder.fcmp_ordered("<=", low, ceiling), ir.IntType(lanes))
            mask = builder.or_(mask, builder.shl(builder.zext(bits, I64), I64(register * lanes)))
        builder.store(mask, builder.gep(masks, [I64(row)]))
        hit = builder.zext(builder.icmp_unsigned("!=", mask, I64(0)), I64)
        hit_rows = builder.or_(hit_rows, builder.shl(hit, I64(row)))
    return hit_rows


tile = native(types.int64, _emit)
