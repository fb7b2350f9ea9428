"""Sixteen float32s as one value in Numba. LLVM maps it to the registers that the processor has.

Left to itself the vectoriser spends longer entering and leaving a loop over a few hundred plants than inside it.
"""

from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, register_model

intrinsic: Any = extending.intrinsic  # callers do not pass the typing context that the functions below begin with

WIDTH = 16
_FLOATS = ir.VectorType(ir.FloatType(), WIDTH)


class Vector(types.Type):
    pass


VECTOR = Vector("vector")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Vector) -> None:
        super().__init__(manager, kind, _FLOATS)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    lanes = ir.VectorType(context.get_data_type(signature.args[0].dtype), WIDTH)
    return builder.bitcast(builder.gep(array.data, [arguments[1]]), lanes.as_pointer())


def _repeated(builder: Any, number: Any) -> Any:
    first = builder.insert_element(ir.VectorType(number.type, WIDTH)(None), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """Return the vector at a flat index of a contiguous float32 array."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return VECTOR(array, types.intp), emit


@intrinsic
def load_shifted(_: Any, array: Any, index: Any, bits: Any) -> Any:
    """Return the vector at an index of an int32 array, shifted left."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        words = builder.load(_address(context, builder, signature, arguments), align=4)
        return builder.sitofp(builder.shl(words, _repeated(builder, arguments[2])), _FLOATS)

    return VECTOR(array, types.intp, types.int32), emit


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Ask for an element to be cached. It is only a hint, so the index may lie past the end."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = builder.bitcast(_address(context, builder, signature, arguments), cgutils.voidptr_t)
        number = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address.type, number, number, number])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(hint, [address, number(0), number(3), number(1)])  # for reading, soon, of data

    return types.void(array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """Write a vector at a flat index of a contiguous float32 array."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)

    return types.void(array, types.intp, VECTOR), emit


@intrinsic
def spread(_: Any, number: Any) -> Any:
    """Return a vector with this number in every lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _repeated(builder, arguments[0])

    return VECTOR(types.float32), emit


@intrinsic
def add_product(_: Any, total: Any, one: Any, other: Any) -> Any:
    """Return total + one * other, lane by lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.fadd(arguments[0], builder.fmul(*arguments[1:], flags=["fast"]), flags=["fast"])

    return VECTOR(VECTOR, VECTOR, VECTOR), emit


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """Return the sum of a vector's lanes."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(ir.FloatType(), [ir.FloatType(), _FLOATS])
        reduce = cgutils.get_or_insert_function(builder.module, kind, f"llvm.vector.reduce.fadd.v{WIDTH}f32")
        return builder.call(reduce, [ir.FloatType()(-0.0), arguments[0]], fastmath=["fast"])

    return types.float32(VECTOR), emit


@intrinsic
def add_where(_: Any, total: Any, bits: Any, addend: Any) -> Any:
    """Return the total, with the addend added in the lanes whose bit is set."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes = builder.bitcast(arguments[1], ir.VectorType(ir.IntType(1), WIDTH))
        return builder.select(lanes, builder.fadd(arguments[0], arguments[2]), arguments[0])

    return VECTOR(VECTOR, types.uint16, VECTOR), emit
