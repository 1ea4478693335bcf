"""A vector of float64 for numba, so that a kernel itself says which operations run side by side.

The entries of a vector are its lanes. A vector may have any width that is a power of two: LLVM maps it to whatever
registers the processor has. Vectors have +, −, * and /, and the functions below, and exist only in compiled code.
The order of operations is the one written, with no `fastmath`. So NaN propagates, and a lane's result does not
depend on its neighbours. No index is checked.

Each function is a numba intrinsic, which runs at compile time. It takes a typing context, which is not used here,
and the types of the arguments. It returns their signature, written `result(*arguments)`, and a function
`generate`, which emits the LLVM instructions for the values `args`. Callers pass only the arguments:
`sqrt(_, a)` is called as `sqrt(a)`.
"""

import operator
from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model
from numba.np.arrayobj import populate_array

Vector = Any  # for annotations: mypy cannot follow numba's types
Splat = Callable[[float], Vector]

DOUBLE = ir.DoubleType()
INT32 = ir.IntType(32)
FLOAT_BYTES = 8
CACHE_LINE_BYTES = 64
SIGN_BIT = 63  # of a float64


class VectorType(types.Type):  # type: ignore[misc]
    """Numba's type for a vector of `width` lanes."""

    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(name=f"float64x{width}")


@register_model(VectorType)
class VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    """Tells numba to hold a `VectorType` as an LLVM vector."""

    def __init__(self, manager: Any, vector: VectorType) -> None:
        super().__init__(manager, vector, ir.VectorType(DOUBLE, vector.width))


# Making vectors, and moving them to and from arrays.


def splat_of(width: int) -> Splat:
    """The function `splat(number)`, which gives a vector with that number in each of `width` lanes."""
    llvm_type = ir.VectorType(DOUBLE, width)

    @intrinsic
    def splat(_: Any, number: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return _repeat(builder, llvm_type, args[0])

        return VectorType(width)(types.float64), generate

    return cast(Splat, splat)


def load_of(width: int) -> Callable[..., Vector]:
    """The function `load(array, index)`, which gives the `width` entries from array[index] along the last axis."""
    llvm_type = ir.VectorType(DOUBLE, width)

    @intrinsic
    def load(_: Any, array: Any, index: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            address = _address(context, builder, signature, args, llvm_type)
            return builder.load(address, align=FLOAT_BYTES)

        return VectorType(width)(array, index), generate

    return cast(Callable[..., Vector], load)


def gather_of(width: int) -> Callable[..., Vector]:
    """The function `gather(array, starts, offset)`, whose lane i is array.flat[starts[i] + offset]."""
    llvm_type = ir.VectorType(DOUBLE, width)

    @intrinsic
    def gather(_: Any, array: Any, starts: Any, offset: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            array_data = context.make_array(signature.args[0])(context, builder, args[0]).data
            starts_data = context.make_array(signature.args[1])(context, builder, args[1]).data
            data_at_offset = builder.gep(array_data, [args[2]])
            vector = llvm_type(ir.Undefined)
            # Single loads: the processor's own gather is no quicker, and on many models far slower.
            for lane in map(INT32, range(width)):
                start = builder.load(builder.gep(starts_data, [lane]))
                entry = builder.load(builder.gep(data_at_offset, [start]))
                vector = builder.insert_element(vector, entry, lane)
            return vector

        return VectorType(width)(array, starts, types.intp), generate

    return cast(Callable[..., Vector], gather)


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """Write the vector into the array, from array[index] along the last axis."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        value = args[2]
        address = _address(context, builder, signature, args, value.type)
        builder.store(value, address, align=FLOAT_BYTES)

    return types.none(array, index, vector), generate


@intrinsic
def on_stack(_: Any, shape: Any) -> Any:
    """An array of zeros on the stack of the calling kernel, starting on a cache line.

    Where the shape is a constant, LLVM can keep the array in registers. The memory is freed only when the kernel
    returns, so never call this in a loop, and never return the array.
    """
    array_type = types.Array(types.float64, len(shape), "C")

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        sizes = cgutils.unpack_tuple(builder, args[0])
        # In C order, the stride of an axis is the size in bytes of all the axes after it.
        strides: list[Any] = []
        size_in_bytes = cgutils.intp_t(FLOAT_BYTES)
        for size in reversed(sizes):
            strides.insert(0, size_in_bytes)
            size_in_bytes = builder.mul(size_in_bytes, size)

        memory = builder.alloca(ir.IntType(8), size_in_bytes)
        memory.align = CACHE_LINE_BYTES
        cgutils.memset(builder, memory, size_in_bytes, 0)

        array = context.make_array(array_type)(context, builder)
        data = builder.bitcast(memory, DOUBLE.as_pointer())
        populate_array(array, data, sizes, strides, itemsize=FLOAT_BYTES, meminfo=None)
        return array._getvalue()

    return array_type(shape), generate


# Arithmetic.


def _define_operator(operation: Callable[..., Any], instruction: str) -> None:
    """Let a Python operator act on two vectors of the same width, by this LLVM instruction."""

    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return getattr(builder, instruction)(*args)

        return a(a, b), generate

    @overload(operation)
    def on_vectors(a, b):  # type: ignore[no-untyped-def]  # numba wants the lambda's very signature
        if isinstance(a, VectorType) and a == b:
            return lambda a, b: apply(a, b)
        return None


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")


@intrinsic
def muladd(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a·b + c, with a single rounding where the processor has a fused instruction."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _call_llvm(builder, "fmuladd", args)

    return a(a, b, c), generate


@intrinsic
def sqrt(_: Any, a: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _call_llvm(builder, "sqrt", args)

    return a(a), generate


@intrinsic
def total(_: Any, a: Any) -> Any:
    """The sum of the lanes, as a number. The vector's two halves are added until one lane is left."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = args[0]
        while vector.type.count > 1:
            half = vector.type.count // 2
            lower = _pick(builder, vector, list(range(half)))
            upper = _pick(builder, vector, list(range(half, 2 * half)))
            vector = builder.fadd(lower, upper)
        return builder.extract_element(vector, INT32(0))

    return types.float64(a), generate


@intrinsic
def flip_sign(_: Any, a: Any, bits: Any, position: Any) -> Any:
    """−a in the lanes where the float64 `bits` has a 1 at bit `position`, and a in the rest."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values, bit_values, bit_position = args
        words_type = ir.VectorType(ir.IntType(64), a.width)
        # Shift the chosen bit to the place of the sign, and clear all the others.
        shift = _repeat(builder, words_type, builder.sub(bit_position.type(SIGN_BIT), bit_position))
        shifted = builder.shl(builder.bitcast(bit_values, words_type), shift)
        sign_mask = words_type([-(2**SIGN_BIT)] * a.width)
        signs = builder.and_(shifted, sign_mask)
        flipped = builder.xor(builder.bitcast(values, words_type), signs)
        return builder.bitcast(flipped, values.type)

    return a(a, bits, types.int64), generate


# Comparisons. NaN counts as above every limit, so that a trial that overflows is noticed.


@intrinsic
def where_above(_: Any, a: Any, limit: Any, then: Any, otherwise: Any) -> Any:
    """`then` in the lanes where a > limit or either is NaN, and `otherwise` in the rest."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        above = builder.fcmp_unordered(">", args[0], args[1])
        return builder.select(above, args[2], args[3])

    return a(a, limit, then, otherwise), generate


@intrinsic
def any_above(_: Any, a: Any, limit: Any) -> Any:
    """Whether a > limit, or either is NaN, in some lane. LLVM is told to expect False, and favours that path."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        above = builder.fcmp_unordered(">", *args)
        bit_per_lane = builder.bitcast(above, ir.IntType(a.width))
        found = builder.icmp_unsigned("!=", bit_per_lane, bit_per_lane.type(0))
        expect_type = ir.FunctionType(found.type, [found.type, found.type])
        expect = cgutils.get_or_insert_function(builder.module, expect_type, "llvm.expect.i1")
        return builder.call(expect, [found, cgutils.false_bit])

    return types.boolean(a, limit), generate


# Pieces of LLVM code that the intrinsics share.


def _address(context: Any, builder: Any, signature: Any, args: Any, llvm_type: Any) -> Any:
    """A pointer to a vector at array[index], where the array and the index are the first two of `args`."""
    array_type, index_types = signature.args[:2]
    array = context.make_array(array_type)(context, builder, args[0])
    index_values = cgutils.unpack_tuple(builder, args[1])
    index = [
        context.cast(builder, value, value_type, types.intp)
        for value, value_type in zip(index_values, index_types, strict=True)
    ]
    pointer = cgutils.get_item_pointer(context, builder, array_type, array, index)
    return builder.bitcast(pointer, llvm_type.as_pointer())


def _call_llvm(builder: Any, name: str, args: Any) -> Any:
    """Call LLVM's own function of this name, whose arguments and result are vectors of one width."""
    llvm_type = args[0].type
    function_type = ir.FunctionType(llvm_type, [llvm_type] * len(args))
    full_name = f"llvm.{name}.v{llvm_type.count}f64"
    function = cgutils.get_or_insert_function(builder.module, function_type, full_name)
    return builder.call(function, args)


def _pick(builder: Any, vector: Any, lanes: list[int]) -> Any:
    """The vector that is made of these lanes of `vector`, in this order."""
    mask = ir.Constant(ir.VectorType(INT32, len(lanes)), lanes)
    return builder.shuffle_vector(vector, vector, mask)


def _repeat(builder: Any, llvm_type: Any, number: Any) -> Any:
    """The vector of this type that has `number` in every lane."""
    in_first_lane = builder.insert_element(llvm_type(ir.Undefined), number, INT32(0))
    return _pick(builder, in_first_lane, [0] * llvm_type.count)
