"""The register tile: lower bounds for ROWS queries against COLUMNS references, compared before they reach memory.

A *word* is 32 bits of a vector: one float32, or four bytes. A packed vector starts with its float32 words, and either
kind may be missing. Their part of the tile is generic LLVM vector code; bytes need an instruction of the CPU's own.

Without VNNI, the products of bytes are summed in 16 bits, which takes half the multiplications that 32 bits would. A
*run* is the words of one such sum. It may wrap around on the way, and packing sees to it that its total fits.

The float32 words come first. Where they put every pair over its ceiling, whatever the bytes may add, the tile stops.
"""

from collections.abc import Callable
from functools import partial, reduce
from itertools import chain
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target

from xnlp_kernels.search.cpu import tile_for
from xnlp_kernels.simd import F32, I8, I16, I32, I64, call, native, splat, vector_at

# The rows of a panel's terms, each with a value for each column.
BIAS, ERROR, MARGIN, STEP, UNSEEN = range(5)
TERMS = 5


def _add_in_32_bits(builder: Any, total: Any, unsigned: Any, signed: Any) -> Any:
    """LLVM 22 declares these operands as bytes, but also reads the words that earlier versions demand."""
    pair = (builder.bitcast(word, total.type) for word in (unsigned, signed))
    return call(builder, "llvm.x86.avx512.vpdpbusd.512", total.type, total, *pair)


def _add_in_16_bits(builder: Any, total: Any, unsigned: Any, signed: Any) -> Any:
    """The instruction saturates a pair of products, which 7 unsigned and 8 signed bits are too few to reach."""
    name = "avx512.pmaddubs.w.512" if total.type.count == 32 else "avx2.pmadd.ub.sw"
    pair = (builder.bitcast(word, ir.VectorType(I8, 2 * total.type.count)) for word in (unsigned, signed))
    return builder.add(total, call(builder, f"llvm.x86.{name}", total.type, *pair))


def _widened(builder: Any, halves: Any) -> Any:
    name, count = "avx512.pmaddw.d.512" if halves.type.count == 32 else "avx2.pmadd.wd", halves.type.count
    ones = ir.Constant(halves.type, [1] * count)
    return call(builder, f"llvm.x86.{name}", ir.VectorType(I32, count // 2), halves, ones)


class Shape(NamedTuple):
    name: str
    rows: int
    registers: int  # for each row
    lanes: int
    add_bytes: Callable[..., Any] | None = None


def _shape_for_cpu() -> Shape:
    triple, _, features = cpu_target.target_context.codegen().magic_tuple()
    shapes = [
        Shape("avx512-vnni", 8, 3, 16, _add_in_32_bits),
        Shape("avx512", 8, 3, 16, _add_in_16_bits),
        Shape("avx2", 6, 2, 8, _add_in_16_bits),
        Shape("portable", 6, 4 if triple.startswith(("aarch64", "arm64")) else 2, 4),
    ]
    return next(shape for shape in shapes if shape.name == tile_for(features))


SHAPE = _shape_for_cpu()
ROWS, COLUMNS, IN_16_BITS = SHAPE.rows, SHAPE.registers * SHAPE.lanes, SHAPE.add_bytes is _add_in_16_bits
RUN = 16 if IN_16_BITS else 1 << 15  # words
QUERY_LEVELS = 63 if IN_16_BITS else 127  # a query's codes run from minus this to this, and are stored plus (this + 1)

_FLOATS, _INTEGERS = ir.VectorType(F32, SHAPE.lanes), ir.VectorType(I32, SHAPE.lanes)
BYTE_SUM = ir.VectorType(I16, 2 * SHAPE.lanes) if IN_16_BITS else _INTEGERS


def _multiply_add(builder: Any, total: Any, a: Any, b: Any) -> Any:
    return call(builder, f"llvm.fmuladd.v{SHAPE.lanes}f32", _FLOATS, a, b, total)


def _places(builder: Any, pointer: Any, row: Any, kind: Any = _FLOATS) -> list[Any]:
    """Of the registers in one row of an array with COLUMNS columns."""
    start = builder.mul(row, I64(COLUMNS))
    return [vector_at(builder, pointer, builder.add(start, I64(i)), kind) for i in range(0, COLUMNS, SHAPE.lanes)]


def _row(builder: Any, pointer: Any, row: Any, kind: Any = _FLOATS) -> list[Any]:
    return [builder.load(place, align=4) for place in _places(builder, pointer, row, kind)]


def _broadcast(builder: Any, pointer: Any, offset: Any) -> Any:
    return splat(builder, builder.load(builder.gep(pointer, [offset])), SHAPE.lanes)


def _accumulate(
    builder: Any, add: Any, sums: list[list[Any]], queries: Any, references: Any, start: Any, stop: Any
) -> None:
    with cgutils.for_range_slice(builder, start, stop, I64(1)) as (word, _):
        columns = _row(builder, references, word)
        for row, totals in enumerate(sums):
            query = _broadcast(builder, queries, builder.add(builder.mul(word, I64(ROWS)), I64(row)))
            for total, column in zip(totals, columns, strict=True):
                builder.store(add(builder, builder.load(total), query, column), total)


def _variables(builder: Any, rows: int, starts: list[Any]) -> list[list[Any]]:
    return [[cgutils.alloca_once_value(builder, start) for start in starts] for _ in range(rows)]


def _values(builder: Any, variables: list[list[Any]]) -> list[list[Any]]:
    return [[builder.load(each) for each in row] for row in variables]


def _byte_products(builder: Any, rows: int, queries: Any, references: Any, first: Any, words: Any) -> list[list[Any]]:
    """Each run starts below zero, by what the queries' unsigned storage adds."""
    if not IN_16_BITS:
        sums = _variables(builder, rows, _row(builder, references, words, BYTE_SUM))
        _accumulate(builder, SHAPE.add_bytes, sums, queries, references, first, words)
        return _values(builder, sums)
    totals = _variables(builder, rows, [ir.Constant(_INTEGERS, None)] * SHAPE.registers)
    with cgutils.for_range_slice(builder, first, words, I64(RUN)) as (start, run):
        sums = _variables(builder, rows, _row(builder, references, builder.add(words, run), BYTE_SUM))
        stop = call(builder, "llvm.smin.i64", I64, builder.add(start, I64(RUN)), words)
        _accumulate(builder, SHAPE.add_bytes, sums, queries, references, start, stop)
        for total, halves in zip(chain(*totals), chain(*sums), strict=True):
            builder.store(builder.add(builder.load(total), _widened(builder, builder.load(halves))), total)
    return _values(builder, totals)


def _emit(
    rows: int,
    builder: Any,
    floats: Any,  # of the words
    words: Any,
    queries: Any,  # (words, ROWS)
    references: Any,  # (words + runs, COLUMNS): after the words, what each run starts from
    query_norms: Any,  # (ROWS,)
    query_steps: Any,  # (ROWS,)
    terms: Any,  # (TERMS, COLUMNS)
    ceilings: Any,  # (ROWS,)
    lows: Any,  # out: (ROWS, COLUMNS), query . reference + bias + norm * error, where the error is negative
    masks: Any,  # out: (ROWS,), a bit for each column whose low is at most the row's ceiling
) -> Any:
    """Returns a bit for each row whose mask is not empty. The outputs hold only for those."""

    def bounded(row: int, error: int) -> list[tuple[Any, Any]]:
        """For each register, the lows and which of them are at most the ceiling."""
        norm, ceiling = (_broadcast(builder, values, I64(row)) for values in (query_norms, ceilings))
        parts = zip(sums[row], *(_row(builder, terms, I64(term)) for term in (BIAS, error)), strict=True)
        found = (builder.fadd(builder.load(own), _multiply_add(builder, bias, norm, by)) for own, bias, by in parts)
        return [(low, builder.fcmp_ordered("<=", low, ceiling)) for low in found]

    def bits(flags: Any) -> Any:
        return builder.zext(builder.bitcast(flags, ir.IntType(SHAPE.lanes)), I64)

    def add_bytes() -> None:
        products = _byte_products(builder, rows, queries, references, floats, words)
        steps = _row(builder, terms, I64(STEP))
        for row in range(rows):
            query_step = _broadcast(builder, query_steps, I64(row))
            for total, product, step in zip(sums[row], products[row], steps, strict=True):
                scaled = builder.fmul(builder.sitofp(product, _FLOATS), step)
                builder.store(_multiply_add(builder, builder.load(total), scaled, query_step), total)

    sums = _variables(builder, rows, [ir.Constant(_FLOATS, None)] * SHAPE.registers)
    may_hit, hit_rows = (cgutils.alloca_once_value(builder, start) for start in (cgutils.true_bit, I64(0)))
    with builder.if_then(builder.icmp_signed(">", floats, I64(0))):
        _accumulate(builder, _multiply_add, sums, queries, references, I64(0), floats)
        under = reduce(builder.or_, (flags for row in range(rows) for _, flags in bounded(row, UNSEEN)))
        builder.store(builder.icmp_unsigned("!=", bits(under), I64(0)), may_hit)
    with builder.if_then(builder.load(may_hit)):
        if SHAPE.add_bytes:
            with builder.if_then(builder.icmp_signed("<", floats, words), likely=True):
                add_bytes()
        for row in range(rows):
            mask, places = I64(0), _places(builder, lows, I64(row))
            for register, (low, flags) in enumerate(bounded(row, ERROR)):
                builder.store(low, places[register], align=4)
                mask = builder.or_(mask, builder.shl(bits(flags), I64(register * SHAPE.lanes)))
            builder.store(mask, builder.gep(masks, [I64(row)]))
            hit = builder.zext(builder.icmp_unsigned("!=", mask, I64(0)), I64)
            builder.store(builder.or_(builder.load(hit_rows), builder.shl(hit, I64(row))), hit_rows)
    return builder.load(hit_rows)


tile: Callable[..., int] = native(types.int64, partial(_emit, ROWS))
first_row_of_tile: Callable[..., int] = native(types.int64, partial(_emit, 1))
