"""Mends the interpreter where its numbers differ from a GPU's.

It holds bf16 and fp8 as integers, and would compute with those. It also rounds to them wrongly,
lets NaN win a maximum, multiplies in fp32 where a GPU would in TF32, and has no libdevice.
Where NumPy has rules of its own, as for a sum of booleans, it follows those.
"""

import functools
import importlib
from collections.abc import Callable
from typing import Any

import numpy
import torch
import triton.language as tl
from triton._C.libtriton import ir
from triton.runtime import interpreter
from triton.runtime.interpreter import InterpreterBuilder, TensorHandle

# By Triton's name: PyTorch's type, and its integer of that size.
NARROW_TYPES = {
    "bf16": (torch.bfloat16, torch.uint16),
    "fp8e4nv": (torch.float8_e4m3fn, torch.uint8),
    "fp8e5": (torch.float8_e5m2, torch.uint8),
}

BITS_OF_TF32 = numpy.uint32(0xFFFFE000)

# libdevice's functions that PyTorch has under the same name, and under another.
SAME_IN_PYTORCH = """
    abs acos acosh asin asinh atan atan2 atanh ceil copysign cos cosh erf erfc erfinv exp exp2 expm1
    floor fmod hypot isinf isnan lgamma log log10 log1p log2 pow rsqrt signbit sin sinh sqrt tan
    tanh trunc
"""
OTHER_IN_PYTORCH = {
    "rint": "round",
    "nearbyint": "round",
    "fast_expf": "exp",
    "fast_logf": "log",
    "fast_powf": "pow",
    "fast_dividef": "div",
    "div_rn": "div",
    "sqrt_rn": "sqrt",
}
LIBDEVICE_MODULES = ("triton.language.extra.libdevice", "triton.language.extra.cuda.libdevice")


def is_narrow(value: Any) -> bool:
    return isinstance(value, TensorHandle) and value.dtype.name in NARROW_TYPES


def widened(value: Any) -> Any:
    if not is_narrow(value):
        return value

    narrow, _ = NARROW_TYPES[value.dtype.name]
    return TensorHandle(torch.tensor(value.data).view(narrow).float().numpy(), tl.float32)


def converted(data: Any, dtype: Any) -> TensorHandle:
    if dtype.name not in NARROW_TYPES:
        return TensorHandle(data.astype(interpreter._get_np_dtype(dtype)), dtype)

    narrow, integer = NARROW_TYPES[dtype.name]
    wide = torch.tensor(data).float()
    if narrow.itemsize == 1:
        # A GPU's conversions to fp8 saturate.
        wide = wide.clamp(torch.finfo(narrow).min, torch.finfo(narrow).max)
    return TensorHandle(wide.to(narrow).view(integer).numpy(), dtype)


def in_fp32(operation: Callable[..., TensorHandle]) -> Callable[..., TensorHandle]:
    """The same operation, which widens narrow operands and rounds its result to their type."""

    def compute(*args: Any) -> TensorHandle:
        result = operation(*map(widened, args))

        # The interpreter gives a comparison its operands' type.
        if result.data.dtype == bool:
            return TensorHandle(result.data, tl.int1)

        narrow = next(filter(is_narrow, args), None)
        return result if narrow is None else converted(result.data, narrow.dtype)

    return compute


def cast(_builder: Any, source: TensorHandle, to: Any, rounding: Any = None) -> TensorHandle:
    values = widened(source).data
    nearest = converted(values, to.scalar)
    if rounding != ir.ROUNDING_MODE.RTZ:
        return nearest

    # In every floating-point type, the next value towards zero has the next lower bits.
    went_outwards = abs(widened(nearest).data) > abs(values)
    bits = nearest.data.view(f"u{nearest.data.itemsize}") - went_outwards
    return TensorHandle(bits.view(nearest.data.dtype), to.scalar)


def cast_to_integer(_builder: Any, source: TensorHandle, to: Any) -> TensorHandle:
    """A GPU gives the nearest end of the type for a value beyond it, and 0 for NaN."""
    values = numpy.nan_to_num(widened(source).data.astype(numpy.float64))
    ends = numpy.iinfo(interpreter._get_np_dtype(to.scalar))

    whole = values.astype(ends.dtype)
    whole[values <= ends.min] = ends.min
    whole[values >= ends.max] = ends.max
    return TensorHandle(whole, to.scalar)


def wrapping(operation: Any) -> Callable[..., TensorHandle]:
    """A sum or a difference. That of two booleans is an integer of one bit."""

    def compute(builder: Any, a: TensorHandle, b: TensorHandle) -> Any:
        return builder.binary_op(a, b, numpy.logical_xor if a.data.dtype == bool else operation)

    return compute


def all_ones(_builder: Any, dtype: Any) -> TensorHandle:
    return TensorHandle(~numpy.zeros(1, interpreter._get_np_dtype(dtype)), dtype.scalar)


def clamp(builder: Any, x: Any, low: Any, high: Any, nan: Any) -> Any:
    if nan == ir.PROPAGATE_NAN.ALL:
        return builder.ternary_op(x, low, high, numpy.clip)
    return builder.binary_op(builder.binary_op(x, low, numpy.fmax), high, numpy.fmin)


def histogram(_builder: Any, values: TensorHandle, bins: int, mask: Any) -> TensorHandle:
    counted = (values.data >= 0) & (values.data < bins) & (True if mask is None else mask.data)
    counts = numpy.bincount(values.data[counted], minlength=bins)
    return TensorHandle(counts.astype(numpy.int32), tl.int32)


def as_tensor_core_reads(operand: TensorHandle, precision: Any) -> Any:
    """In TF32, a tensor core ignores the last 13 bits of an fp32 operand."""
    data = widened(operand).data
    if data.dtype != numpy.float32 or precision != ir.INPUT_PRECISION.TF32:
        return data
    return (data.view(numpy.uint32) & BITS_OF_TF32).view(numpy.float32)


def dot(
    _builder: Any, a: TensorHandle, b: TensorHandle, total: TensorHandle, precision: Any, *_: Any
) -> Any:
    """It sums in the accumulator's type."""
    left, right = (as_tensor_core_reads(operand, precision) for operand in (a, b))
    product = numpy.matmul(left, right, dtype=total.data.dtype)
    return TensorHandle(product + total.data, total.dtype.scalar)


def summing_in_fp32(total: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    def compute(reduction: Any, values: Any) -> Any:
        if not is_narrow(values.handle):
            return total(reduction, values)
        return total(reduction, values.to(tl.float32)).to(values.dtype)

    return compute


def of_pytorch(function: Callable[..., torch.Tensor], *operands: Any) -> Any:
    """Calls it on Triton's tensors and numbers. The result has the type of the first tensor."""
    tensors = [interpreter.interpreter_semantic.to_tensor(each) for each in operands]
    result = function(*(torch.tensor(widened(each.handle).data) for each in tensors)).numpy()

    first = next((each for each in operands if isinstance(each, tl.tensor)), tensors[0])
    dtype = tl.int1 if result.dtype == bool else first.dtype
    is_block = any(each.type.is_block() for each in tensors)
    return tl.tensor(
        converted(result, dtype), tl.block_type(dtype, list(result.shape)) if is_block else dtype
    )


def round_half_away(values: torch.Tensor) -> torch.Tensor:
    whole = values.trunc()
    return torch.where((values - whole).abs() >= 0.5, whole + values.sign(), whole)


def install() -> None:
    builder = InterpreterBuilder
    for name in ("binary_op", "ternary_op", "unary_op", "create_fma"):
        setattr(builder, name, in_fp32(getattr(builder, name)))

    builder.cast_impl = builder.create_fp_to_fp = cast
    builder.create_fp_to_si = builder.create_fp_to_ui = cast_to_integer
    builder.create_add = wrapping(numpy.add)
    builder.create_sub = wrapping(numpy.subtract)
    builder.get_all_ones_value = all_ones
    builder.create_clampf = clamp
    builder.create_histogram = histogram
    builder.create_dot = dot
    builder.get_bf16 = lambda _, value: converted(numpy.array([value]), tl.bfloat16)
    builder.create_maxnumf = lambda self, a, b: self.binary_op(a, b, numpy.fmax)
    builder.create_minnumf = lambda self, a, b: self.binary_op(a, b, numpy.fmin)
    interpreter.ReduceOps.sum = summing_in_fp32(interpreter.ReduceOps.sum)

    names = {name: name for name in SAME_IN_PYTORCH.split()} | OTHER_IN_PYTORCH
    functions = {name: getattr(torch, in_pytorch) for name, in_pytorch in names.items()}
    functions["round"] = round_half_away

    for module in map(importlib.import_module, LIBDEVICE_MODULES):
        for name, function in functions.items():
            setattr(module, name, functools.partial(of_pytorch, function))
