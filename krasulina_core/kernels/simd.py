"""A vector of float64 for numba, so that a kernel says itself what runs side by side.

LLVM maps the vector to whatever registers the processor has. The order of operations is the one written,
with no `fastmath`: NaN propagates, and a lane's result does not depend on its neighbours.
"""

import operator
from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model
from numba.np.arrayobj import populate_array

Vector = Any
DOUBLE, INT32 = ir.DoubleType(), ir.IntType(32)


class VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(name=f"float64x{width}")


@register_model(VectorType)
class VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: VectorType) -> None:
        super().__init__(manager, vector, ir.VectorType(DOUBLE, vector.width))


def _address(context: Any, builder: Any, signature: Any, args: Any, vector: Any) -> Any:
    array_type, index_type = signature.args[:2]
    array = context.make_array(array_type)(context, builder, args[0])
    parts = zip(cgutils.unpack_tuple(builder, args[1]), index_type, strict=True)
    index = [context.cast(builder, part, kind, types.intp) for part, kind in parts]
    return builder.bitcast(
        cgutils.get_item_pointer(context, builder, array_type, array, index), vector.as_pointer()
    )


def _llvm(builder: Any, name: str, args: Any) -> Any:
    vector = args[0].type
    signature = ir.FunctionType(vector, [vector] * len(args))
    return builder.call(
        cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.v{vector.count}f64"), args
    )


def _pick(builder: Any, vector: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(INT32, len(lanes)), lanes))


def _repeat(builder: Any, vector: Any, number: Any) -> Any:
    return _pick(builder, builder.insert_element(vector(ir.Undefined), number, INT32(0)), [0] * vector.count)


def vectors_of(width: int) -> tuple[Callable[..., Vector], Callable[[float], Vector]]:
    """`load(array, index)`, of `width` entries along the last axis, and `splat(number)`."""
    vector = ir.VectorType(DOUBLE, width)

    @intrinsic
    def load(_: Any, array: Any, index: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return builder.load(_address(context, builder, signature, args, vector), align=8)

        return VectorType(width)(array, index), generate

    @intrinsic
    def splat(_: Any, number: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return _repeat(builder, vector, args[0])

        return VectorType(width)(types.float64), generate

    return load, splat


def gather_of(width: int) -> Callable[..., Vector]:
    """`gather(array, starts, offset)`: lane i is entry `starts[i] + offset` of the array, taken as flat."""
    vector = ir.VectorType(DOUBLE, width)

    @intrinsic
    def gather(_: Any, array: Any, starts: Any, offset: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            numbers, places = (
                context.make_array(signature.args[n])(context, builder, args[n]).data for n in (0, 1)
            )
            first, lanes = builder.gep(numbers, [args[2]]), vector(ir.Undefined)
            # Single loads: the processor's own gather is no quicker, and on many models far slower.
            for lane in map(INT32, range(width)):
                place = builder.load(builder.gep(places, [lane]))
                lanes = builder.insert_element(lanes, builder.load(builder.gep(first, [place])), lane)
            return lanes

        return VectorType(width)(array, starts, types.intp), generate

    return cast(Callable[..., Vector], gather)


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args, args[2].type), align=8)

    return types.none(array, index, vector), generate


@intrinsic
def on_stack(_: Any, shape: Any) -> Any:
    """Zeros on a cache line, in the frame of the calling kernel, which must ask for them before any loop.

    Where the shape is a constant, LLVM can keep them in registers.
    """
    array_type = types.Array(types.float64, len(shape), "C")

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        sizes, strides = cgutils.unpack_tuple(builder, args[0]), [cgutils.intp_t(8)]
        for size in reversed(sizes):
            strides.insert(0, builder.mul(strides[0], size))
        size_in_bytes = strides.pop(0)
        memory = builder.alloca(ir.IntType(8), size_in_bytes)
        memory.align = 64
        cgutils.memset(builder, memory, size_in_bytes, 0)
        array, data = (
            context.make_array(array_type)(context, builder),
            builder.bitcast(memory, DOUBLE.as_pointer()),
        )
        return populate_array(array, data, sizes, strides, itemsize=8, meminfo=None)._getvalue()

    return array_type(shape), generate


@intrinsic
def muladd(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a·b + c, fused where the processor can."""
    return a(a, b, c), lambda context, builder, signature, args: _llvm(builder, "fmuladd", args)


@intrinsic
def sqrt(_: Any, a: Any) -> Any:
    return a(a), lambda context, builder, signature, args: _llvm(builder, "sqrt", args)


@intrinsic
def total(_: Any, a: Any) -> Any:
    """The sum of the lanes, by halves."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = args[0]
        while (width := vector.type.count) > 1:
            lanes = list(range(width))
            halves = _pick(builder, vector, lanes[: width // 2]), _pick(builder, vector, lanes[width // 2 :])
            vector = builder.fadd(*halves)
        return builder.extract_element(vector, INT32(0))

    return types.float64(a), generate


@intrinsic
def where_above(_: Any, a: Any, limit: Any, then: Any, otherwise: Any) -> Any:
    """`then` in the lanes where a > limit or either is NaN, and `otherwise` in the rest."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_unordered(">", args[0], args[1]), args[2], args[3])

    return a(a, limit, then, otherwise), generate


@intrinsic
def any_above(_: Any, a: Any, limit: Any) -> Any:
    """Whether a > limit, or either is NaN, in some lane. The code is laid out for the answer no."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_unordered(">", *args), ir.IntType(a.width))
        found = builder.icmp_unsigned("!=", bits, bits.type(0))
        expect = ir.FunctionType(found.type, [found.type] * 2)
        return builder.call(
            cgutils.get_or_insert_function(builder.module, expect, "llvm.expect.i1"),
            [found, cgutils.false_bit],
        )

    return types.boolean(a, limit), generate


@intrinsic
def flip_sign(_: Any, a: Any, bits: Any, position: Any) -> Any:
    """−a in the lanes where the bit of `bits` at `position` is set, and a in the rest."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        words = ir.VectorType(ir.IntType(64), a.width)
        shift = _repeat(builder, words, builder.sub(args[2].type(63), args[2]))
        signs = builder.and_(builder.shl(builder.bitcast(args[1], words), shift), words([-(2**63)] * a.width))
        return builder.bitcast(builder.xor(builder.bitcast(args[0], words), signs), args[0].type)

    return a(a, bits, types.int64), generate


def _define(operation: Callable[..., Any], instruction: str) -> None:
    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        return a(a, b), lambda context, builder, signature, args: getattr(builder, instruction)(*args)

    @overload(operation)
    def on_vectors(a, b):  # type: ignore[no-untyped-def]  # numba wants the lambda's very signature
        return (lambda a, b: apply(a, b)) if isinstance(a, VectorType) and a == b else None


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
