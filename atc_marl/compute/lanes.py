"""Sixteen float32 values that a kernel handles as one, in SIMD registers.

Our inner loops (a polygon's edges, candidate headings, moments of a forecast) are too short for
LLVM to vectorise. Lanes take arithmetic, comparisons, `&`, `|`, `abs`, `min`, `max` and
`math.sqrt`, and a scalar on either side is broadcast.
"""

import math
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WIDTH = 16
Lanes: TypeAlias = Any


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self, element: Any) -> None:
        self.vector = ir.VectorType(element, WIDTH)
        super().__init__(f"lanes({element})")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes_type: _LanesType) -> None:
        super().__init__(manager, lanes_type, lanes_type.vector)


_FLOATS = _LanesType(ir.FloatType())
_MASK = _LanesType(ir.IntType(1))


def _shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(ir.IntType(32), WIDTH)(order))


def _broadcast(context: Any, builder: Any, value: Any, value_type: Any) -> Any:
    if isinstance(value_type, _LanesType):
        return value
    scalar = context.cast(builder, value, value_type, types.float32)
    first = builder.insert_element(_FLOATS.vector(ir.Undefined), scalar, ir.IntType(32)(0))
    return _shuffle(builder, first, [0] * WIDTH)


def _define(function: Any, arity: int, result: Any, emit: Callable[..., Any]) -> None:
    """Teach numba `function` for every mix of lanes and scalars."""

    def typer(*kinds: Any) -> Any:
        return result if any(isinstance(kind, _LanesType) for kind in kinds) else None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, *(_broadcast(context, builder, *pair) for pair in pairs))

    if arity == 1:
        type_callable(function)(lambda _: lambda a: typer(a))
        lower_builtin(function, _LanesType)(lower)
    else:
        type_callable(function)(lambda _: lambda a, b: typer(a, b))
        lower_builtin(function, _LanesType, _LanesType)(lower)
        lower_builtin(function, _LanesType, types.Number)(lower)
        lower_builtin(function, types.Number, _LanesType)(lower)


def _compare(symbol: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.fcmp_ordered(symbol, a, b)


def _pick(symbol: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(symbol, a, b), a, b)


def _call(name: str) -> Callable[..., Any]:
    def emit(builder: Any, value: Any) -> Any:
        signature = ir.FunctionType(_FLOATS.vector, [_FLOATS.vector])
        full_name = f"llvm.{name}.v{WIDTH}f32"
        return builder.call(
            cgutils.get_or_insert_function(builder.module, signature, full_name), [value]
        )

    return emit


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    for _prefix in ("", "i"):
        _define(getattr(operator, _prefix + _name), 2, _FLOATS, getattr(ir.IRBuilder, _instruction))
for _name, _symbol in {"lt": "<", "le": "<=", "gt": ">", "ge": ">="}.items():
    _define(getattr(operator, _name), 2, _MASK, _compare(_symbol))
_define(operator.and_, 2, _MASK, ir.IRBuilder.and_)
_define(operator.or_, 2, _MASK, ir.IRBuilder.or_)
_define(operator.neg, 1, _FLOATS, ir.IRBuilder.fneg)
_define(min, 2, _FLOATS, _pick("<"))
_define(max, 2, _FLOATS, _pick(">"))
_define(abs, 1, _FLOATS, _call("fabs"))
_define(math.sqrt, 1, _FLOATS, _call("sqrt"))


def _intrinsic(definition: Callable[..., Any]) -> Any:
    return intrinsic(definition)


def _pointer(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array_type, index_type = signature.args[:2]
    array = context.make_array(array_type)(context, builder, values[0])
    parts = zip(cgutils.unpack_tuple(builder, values[1]), index_type, strict=True)
    index = [context.cast(builder, part, kind, types.intp) for part, kind in parts]
    item = cgutils.get_item_pointer(context, builder, array_type, array, index)
    return builder.bitcast(item, _FLOATS.vector.as_pointer())


def _holds_lanes(array: Any) -> bool:
    return bool(array.dtype == types.float32 and array.layout == "C")


@_intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """The sixteen values that start at the tuple `index` of a contiguous float32 array."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_pointer(context, builder, signature, values), align=4)

    return (_FLOATS(array, index), emit) if _holds_lanes(array) else None


@_intrinsic
def store(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _pointer(context, builder, signature, values), align=4)

    return (types.void(array, index, _FLOATS), emit) if _holds_lanes(array) else None


@_intrinsic
def full(_: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _broadcast(context, builder, values[0], value)

    return _FLOATS(value), emit


@_intrinsic
def lane_numbers(_: Any) -> Any:
    """0, 1, ... 15."""
    return _FLOATS(), lambda *_: _FLOATS.vector([float(lane) for lane in range(WIDTH)])


@_intrinsic
def where(_: Any, mask: Any, chosen: Any, other: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.select(
            values[0],
            _broadcast(context, builder, values[1], chosen),
            _broadcast(context, builder, values[2], other),
        )

    return _FLOATS(_MASK, chosen, other), emit


@_intrinsic
def lane(_: Any, lanes: Any, number: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.extract_element(*values)

    return types.float32(_FLOATS, types.intp), emit


@_intrinsic
def first(_: Any, mask: Any) -> Any:
    """The number of the first true lane, or WIDTH if there is none."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        zeros = builder.cttz(builder.bitcast(values[0], ir.IntType(WIDTH)), cgutils.false_bit)
        return builder.zext(zeros, context.get_value_type(types.intp))

    return types.intp(_MASK), emit


@_intrinsic
def bits(_: Any, mask: Any) -> Any:
    """The mask as a number, with lane 0 as its lowest bit."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        packed = builder.bitcast(values[0], ir.IntType(WIDTH))
        return builder.zext(packed, context.get_value_type(types.intp))

    return types.intp(_MASK), emit


def _reduction(combine: Callable[..., Any]) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = values[0]
        for span in (8, 4, 2, 1):
            partners = _shuffle(builder, vector, [lane ^ span for lane in range(WIDTH)])
            vector = combine(builder, vector, partners)
        return builder.extract_element(vector, ir.IntType(32)(0))

    return _intrinsic(lambda _, lanes: (types.float32(_FLOATS), emit))


total = _reduction(ir.IRBuilder.fadd)
least = _reduction(_pick("<"))


def padded(count: int) -> int:
    """The next whole number of lanes."""
    return -(-count // WIDTH) * WIDTH
