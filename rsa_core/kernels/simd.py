"""A block of 4 × 16 floats that Numba keeps in vector registers.

Numba vectorises a loop, but not a sum that is carried across loops. These few operations let a
kernel do so. LLVM lowers them to whichever vector instructions the processor has.
"""

from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.extending import intrinsic, models, register_jitable, register_model

from rsa_core.base import Array

ROWS, COLUMNS = 4, 16
LANES = ROWS * COLUMNS
WIDE = bool(binding.get_host_cpu_features().get("avx512f"))  # a row fits one register
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


class _Block(types.Type):
    pass


@register_model(_Block)
class _BlockModel(models.PrimitiveModel):
    def __init__(self, manager: Any, block_type: Any) -> None:
        super().__init__(manager, block_type, _VECTOR)


_BLOCK = _Block("block")


@register_jitable
def aligned(size: int) -> Array:
    """An empty float32 array that starts on a cache line."""
    room = np.empty(size + 16, np.float32)
    return room[16 - np.int64(room.ctypes.data % 64) // 4 :][:size]


def _pointer(context: Any, builder: Any, array_type: Any, array: Any, at: Any) -> Any:
    return builder.gep(context.make_array(array_type)(context, builder, array).data, [at])


def _load(builder: Any, pointer: Any, width: int) -> Any:
    vector = ir.VectorType(ir.FloatType(), width)
    return builder.load(builder.bitcast(pointer, vector.as_pointer()), align=4, typ=vector)


def _spread(builder: Any, vector: Any, sources: list[int]) -> Any:
    mask = ir.Constant(ir.VectorType(ir.IntType(32), len(sources)), sources)
    return builder.shuffle_vector(vector, vector, mask)


@intrinsic
def zeros(typing: Any) -> Any:
    return _BLOCK(), lambda *_: ir.Constant(_VECTOR, [0.0] * LANES)


@intrinsic
def add(typing: Any, block: Any, array: Any, at: Any) -> Any:
    """`block` plus the floats of a flat array from `at` on."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer = _pointer(context, builder, array, args[1], args[2])
        return builder.fadd(args[0], _load(builder, pointer, LANES))

    return _BLOCK(block, array, types.intp), generate


@intrinsic
def plus(typing: Any, block: Any, other: Any) -> Any:
    return _BLOCK(block, other), lambda context, builder, signature, args: builder.fadd(*args)


@intrinsic
def add_outer(typing: Any, block: Any, left: Any, i: Any, right: Any, j: Any) -> Any:
    """`block` plus the outer product of left[i : i + ROWS] and right[j : j + COLUMNS]."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        rows = _load(builder, _pointer(context, builder, left, args[1], args[2]), ROWS)
        columns = _load(builder, _pointer(context, builder, right, args[3], args[4]), COLUMNS)
        rows = _spread(builder, rows, [lane // COLUMNS for lane in range(LANES)])
        columns = _spread(builder, columns, [lane % COLUMNS for lane in range(LANES)])
        product = builder.fmul(rows, columns, flags=["contract"])
        return builder.fadd(args[0], product, flags=["contract"])

    return _BLOCK(block, left, types.intp, right, types.intp), generate


@intrinsic
def store(typing: Any, block: Any, array: Any, at: Any) -> Any:
    """Write `block` to a flat array from `at` on."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        pointer = _pointer(context, builder, array, args[1], args[2])
        builder.store(args[0], builder.bitcast(pointer, _VECTOR.as_pointer()), align=4)

    return types.none(block, array, types.intp), generate


@intrinsic
def store_row(typing: Any, source: Any, i: Any, target: Any, j: Any) -> Any:
    """Copy COLUMNS floats from source[i:] to target[j:]."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        row = _load(builder, _pointer(context, builder, source, args[0], args[1]), COLUMNS)
        pointer = _pointer(context, builder, target, args[2], args[3])
        builder.store(row, builder.bitcast(pointer, row.type.as_pointer()), align=4)

    return types.none(source, types.intp, target, types.intp), generate


@intrinsic
def add_after(typing: Any, array: Any, at: Any, column: Any, value: Any) -> Any:
    """Add `value` to those of the COLUMNS floats from array[at] on that come after `column`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        def repeated(scalar: Any) -> Any:
            empty = ir.Constant(ir.VectorType(scalar.type, COLUMNS), None)
            first = builder.insert_element(empty, scalar, ir.IntType(32)(0))
            return _spread(builder, first, [0] * COLUMNS)

        pointer = _pointer(context, builder, array, args[0], args[1])
        row, columns = _load(builder, pointer, COLUMNS), repeated(args[2])
        after = builder.icmp_signed(">", ir.Constant(columns.type, list(range(COLUMNS))), columns)
        added = builder.select(after, repeated(args[3]), ir.Constant(row.type, None))
        row = builder.fadd(row, added)
        builder.store(row, builder.bitcast(pointer, row.type.as_pointer()), align=4)

    return types.none(array, types.intp, types.int32, types.float32), generate
