"""Shorthands for the kernels that are written as LLVM vector code."""

import operator
from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from xnlp_kernels.arrays import CACHE_LINE
from xnlp_kernels.jit import inline

F32, F64 = ir.FloatType(), ir.DoubleType()
I8, I16, I32, I64 = map(ir.IntType, (8, 16, 32, 64))


def native(result: Any, emit: Callable[..., Any]) -> Callable[..., Any]:
    """A function for kernels to call, whose body is `emit(builder, *arguments)`. An array arrives as its pointer."""

    def define(_typing: Any, *argument_types: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            values = [
                context.make_array(kind)(context, builder, value).data if isinstance(kind, types.Array) else value
                for kind, value in zip(signature.args[0], cgutils.unpack_tuple(builder, arguments[0]), strict=True)
            ]
            return emit(builder, *values)

        return result(types.StarArgTuple.from_types(argument_types)), generate

    return cast(Callable[..., Any], intrinsic(define))


def _chooser(prefers: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    def define(typing: Any, a: Any, b: Any) -> Any:
        def generate(context: Any, builder: Any, _signature: Any, pair: Any) -> Any:
            is_second = context.get_function(prefers, types.boolean(kind, kind))(builder, pair[::-1])
            return builder.select(is_second, pair[1], pair[0])

        kind = typing.unify_types(types.unliteral(a), types.unliteral(b))
        return kind(kind, kind), generate

    return cast(Callable[[Any, Any], Any], intrinsic(define))


# `min` and `max` for kernels. Numba compiles its own for each pair of types, which adds most of a second to first use.
lesser, greater = _chooser(operator.lt), _chooser(operator.gt)


def call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def vector_at(builder: Any, pointer: Any, offset: Any, vector: Any) -> Any:
    return builder.bitcast(builder.gep(pointer, [offset]), vector.as_pointer())


def shuffle(builder: Any, value: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(value, value, ir.Constant(ir.VectorType(I32, len(lanes)), lanes))


def splat(builder: Any, scalar: Any, lanes: int) -> Any:
    single = builder.insert_element(ir.Constant(ir.VectorType(scalar.type, 1), ir.Undefined), scalar, I32(0))
    return shuffle(builder, single, [0] * lanes)


def _emit_fetch_line(builder: Any, array: Any, index: Any) -> Any:
    """Start to load a line into the second-level cache. Any index is safe."""
    pointer = builder.bitcast(builder.gep(array, [index]), I8.as_pointer())
    call(builder, "llvm.prefetch.p0", ir.VoidType(), pointer, I32(0), I32(2), I32(1))
    return index


fetch_line = native(types.int64, _emit_fetch_line)


@inline
def fetch(array: NDArray[np.number]) -> None:
    """Start to load an array that will soon be read. The CPU follows a long one by itself."""
    for start in range(0, lesser(len(array), 512), CACHE_LINE // 4):
        fetch_line(array, start)


lowest_set_bit = native(types.int64, lambda builder, bits: builder.cttz(bits, cgutils.true_bit))
