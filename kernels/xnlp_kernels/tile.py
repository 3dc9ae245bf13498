"""The register tile: lower bounds for ROWS queries against COLUMNS references, compared before they reach memory.

A *word* is 32 bits of a vector: one float32, or four bytes. The float32 tile is generic LLVM vector code, and only its
shape depends on the CPU. The byte tile exists where the CPU has an instruction for it.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target

from xnlp_kernels.cpu import tile_for
from xnlp_kernels.simd import F32, I8, I32, I64, call, native, prefetch, splat, vector_at

# The rows of a panel's terms, each with a value for each column.
BIAS, ERROR, MARGIN, STEP, CODE_SUM = range(5)
TERMS = 5


def _add_vnni(builder: Any, total: Any, unsigned: Any, signed: Any) -> Any:
    """LLVM 22 declares these operands as bytes, but also reads the words that earlier versions demand."""
    pair = (builder.bitcast(word, total.type) for word in (unsigned, signed))
    return call(builder, "llvm.x86.avx512.vpdpbusd.512", total.type, total, *pair)


def _add_avx2(builder: Any, total: Any, unsigned: Any, signed: Any) -> Any:
    """Pairs are summed in 16 bits, which two products of 7 unsigned and 8 signed bits cannot overflow."""
    halves = ir.VectorType(ir.IntType(16), 16)
    pair = (builder.bitcast(word, ir.VectorType(I8, 32)) for word in (unsigned, signed))
    pairs = call(builder, "llvm.x86.avx2.pmadd.ub.sw", halves, *pair)
    return builder.add(total, call(builder, "llvm.x86.avx2.pmadd.wd", total.type, pairs, ir.Constant(halves, [1] * 16)))


class Shape(NamedTuple):
    name: str
    rows: int
    registers: int  # for each row
    lanes: int
    add_bytes: Callable[..., Any] | None = None
    query_levels: int = 127  # a query's codes run from minus this to this, and are stored plus (this + 1)


def _shape_for_cpu() -> Shape:
    triple, _, features = cpu_target.target_context.codegen().magic_tuple()
    shapes = [
        Shape("avx512-vnni", 8, 3, 16, _add_vnni),
        Shape("avx512", 8, 3, 16),
        Shape("avx2", 5, 2, 8, _add_avx2, 63),
        Shape("portable", 6, 4 if triple.startswith(("aarch64", "arm64")) else 2, 4),
    ]
    return next(shape for shape in shapes if shape.name == tile_for(features))


SHAPE = _shape_for_cpu()
ROWS, COLUMNS, QUERY_LEVELS = SHAPE.rows, SHAPE.registers * SHAPE.lanes, SHAPE.query_levels


def _emit(
    add_bytes: Callable[..., Any] | None,
    builder: Any,
    words: Any,
    queries: Any,  # (words, ROWS)
    references: Any,  # (words, COLUMNS)
    query_norms: Any,  # (ROWS,)
    query_steps: Any,  # (ROWS,)
    terms: Any,  # (TERMS, COLUMNS)
    ceilings: Any,  # (ROWS,)
    lows: Any,  # out: (ROWS, COLUMNS), query . reference + bias + norm * error, where the error is negative
    masks: Any,  # out: (ROWS,), a bit for each column whose low is at most the row's ceiling
    fetch_from: Any,  # meanwhile, prefetch from this many bytes past `references`,
    fetch_step: Any,  # advancing this many for each word
) -> Any:
    """Returns a bit for each row whose mask is not empty."""
    lanes = SHAPE.lanes
    vector, integers = ir.VectorType(F32, lanes), ir.VectorType(I32, lanes)

    def multiply_add(a: Any, b: Any, c: Any) -> Any:
        return call(builder, f"llvm.fmuladd.v{lanes}f32", vector, a, b, c)

    def load_row(pointer: Any, row: Any) -> list[Any]:
        offsets = (builder.add(builder.mul(row, I64(COLUMNS)), I64(column)) for column in range(0, COLUMNS, lanes))
        return [builder.load(vector_at(builder, pointer, offset, vector), align=4) for offset in offsets]

    def broadcast(pointer: Any, offset: Any) -> Any:
        return splat(builder, builder.load(builder.gep(pointer, [offset])), lanes)

    starts = [ir.Constant(vector, None)] * SHAPE.registers
    if add_bytes:  # start below zero by what the queries' unsigned storage adds
        shift = ir.Constant(integers, [-QUERY_LEVELS - 1] * lanes)
        starts = [builder.mul(builder.fptosi(total, integers), shift) for total in load_row(terms, I64(CODE_SUM))]
    sums = [[cgutils.alloca_once_value(builder, start) for start in starts] for _ in range(ROWS)]
    ahead = builder.gep(builder.bitcast(references, I8.as_pointer()), [fetch_from])
    with cgutils.for_range(builder, words) as loop:
        columns = load_row(references, loop.index)
        prefetch(builder, builder.gep(ahead, [builder.mul(loop.index, fetch_step)]))
        for row in range(ROWS):
            query = broadcast(queries, builder.add(builder.mul(loop.index, I64(ROWS)), I64(row)))
            for total, column in zip(sums[row], columns, strict=True):
                old = builder.load(total)
                builder.store(
                    add_bytes(builder, old, query, column) if add_bytes else multiply_add(query, column, old), total
                )

    hit_rows = I64(0)
    for row in range(ROWS):
        biases, errors, steps = (load_row(terms, I64(term)) for term in (BIAS, ERROR, STEP))
        norm, step, ceiling = (broadcast(values, I64(row)) for values in (query_norms, query_steps, ceilings))
        mask = I64(0)
        for register, total in enumerate(map(builder.load, sums[row])):
            low = multiply_add(norm, errors[register], biases[register])
            if add_bytes:
                low = multiply_add(builder.fmul(builder.sitofp(total, vector), steps[register]), step, low)
            else:
                low = builder.fadd(total, low)
            builder.store(low, vector_at(builder, lows, I64(row * COLUMNS + register * lanes), vector), align=4)
            bits = builder.bitcast(builder.fcmp_ordered("<=", low, ceiling), ir.IntType(lanes))
            mask = builder.or_(mask, builder.shl(builder.zext(bits, I64), I64(register * lanes)))
        builder.store(mask, builder.gep(masks, [I64(row)]))
        hit = builder.zext(builder.icmp_unsigned("!=", mask, I64(0)), I64)
        hit_rows = builder.or_(hit_rows, builder.shl(hit, I64(row)))
    return hit_rows


float_tile = native(types.int64, partial(_emit, None))
byte_tile = native(types.int64, partial(_emit, SHAPE.add_bytes))
