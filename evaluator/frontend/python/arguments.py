"""A kernel's arguments as the bytes and relocations of its PTX parameters."""

import base64
import ctypes
import operator
import struct
from collections.abc import Iterator, Sequence
from typing import Any

from .messages import Json
from .recording import Recording
from .steps import Place, TensorMap

POINTER_BYTES = 8
TENSOR_MAP_BYTES = 128
L2_PROMOTION_128_BYTES = 2

# Triton's compiler numbers these element types as the tensormap instructions do, and not as
# CUtensorMapDataType does.
HOST_TYPES = {8: 10, 9: 8, 10: 9}
HOST_TYPE_OF_TF32 = 11


def argument(value: bytes, **relocation: Place | TensorMap) -> Json:
    """An Argument of launch.proto. The runner writes the relocation over the value."""
    return {
        "value": base64.b64encode(value).decode(),
        "relocations": [relocation] if relocation else [],
    }


def pointer(place: Place | None) -> Json:
    """None gives a null pointer."""
    if place is None:
        return argument(bytes(POINTER_BYTES))
    return argument(bytes(POINTER_BYTES), address=place)


def address_of(value: Any) -> int:
    """For all that Triton takes as a pointer: None, a tensor or an integer."""
    if value is None:
        return 0
    if hasattr(value, "data_ptr"):
        return operator.index(value.data_ptr())
    return operator.index(value)


def real_bytes(kind: str, value: float) -> bytes:
    if kind == "fp64":
        return struct.pack("<d", value)
    if kind == "fp16":
        return struct.pack("<e", value)

    single = bytes(ctypes.c_float(value))
    # Triton's launcher truncates to bf16.
    return single[2:] if kind == "bf16" else single


class Encoder:
    """Does for one launch what Triton's launcher does, but gives places for addresses.

    A value that its parameter cannot take raises an ordinary exception, which the wrapper sees.
    """

    def __init__(self, recording: Recording, descriptors: Sequence[Json] | None) -> None:
        """`descriptors` is the compiler's account of each descriptor, if it made them maps."""
        self._recording = recording
        self._descriptors = iter(descriptors or [])

    def encode(self, kind: str | tuple[Any, ...], value: Any) -> Iterator[Json]:
        """`kind` is a type in Triton's signature, such as "*fp32" or "i64", or a tuple of them."""
        if isinstance(kind, tuple):
            for item_kind, item in zip(kind, value, strict=True):
                yield from self.encode(item_kind, item)
        elif kind.startswith("tensordesc"):
            yield from self._descriptor(value)
        elif kind.startswith("*"):
            yield pointer(self._place(value))
        elif kind in ("fp64", "fp32", "fp16", "bf16"):
            yield argument(real_bytes(kind, value))
        elif kind != "constexpr":
            bits = max(int(kind[1:]), 8)  # A bool takes a byte.
            yield self._integer(bits, operator.index(value))

    def _place(self, value: Any) -> Place | None:
        address = address_of(value)
        place = self._recording.place(address)

        if address != 0 and place is None:
            raise ValueError("a pointer argument lies in no tensor on the GPU")
        return place

    def _integer(self, bits: int, value: int) -> Json:
        # It may be what data_ptr() gave.
        place = self._recording.place(value) if bits == 64 else None
        if place is not None:
            return pointer(place)

        least_signed = -(1 << (bits - 1))
        modulus = 1 << bits
        if not least_signed <= value < modulus:
            raise OverflowError(f"{value} does not fit a parameter of {bits} bits")

        unsigned = value % modulus
        return argument(unsigned.to_bytes(bits // 8, "little"))

    def _descriptor(self, descriptor: Any) -> Iterator[Json]:
        shape = list(descriptor.shape)
        strides = list(descriptor.strides)
        pads_with_nan = descriptor.padding == "nan"
        # Triton 3.6 has no such choice, and no parameter for it.
        rounds_to_tf32 = getattr(descriptor, "round_f32_to_tf32", None)

        compiled = next(self._descriptors, None)
        if compiled is None:
            # Without tensor maps, the kernel gets their parts.
            yield pointer(self._place(descriptor.base))
            for number in shape + strides:
                yield self._integer(64, number)
            yield self._integer(8, pads_with_nan)
            if rounds_to_tf32 is not None:
                yield self._integer(8, rounds_to_tf32)
        else:
            if rounds_to_tf32:
                compiled = {**compiled, "elem_type": HOST_TYPE_OF_TF32}
            if compiled["fp4_padded"]:
                shape[-1] *= 2
            base = self._place(descriptor.base)
            tensor_map = make_tensor_map(compiled, base, shape, strides, pads_with_nan)
            yield argument(bytes(TENSOR_MAP_BYTES), tensor_map=tensor_map)

        for size in shape:
            yield self._integer(32, size)
        for stride in strides:
            yield self._integer(64, stride)


def make_tensor_map(
    compiled: Json, base: Place | None, shape: list[int], strides: list[int], pads_with_nan: bool
) -> TensorMap:
    """CUDA has the innermost side first, counts strides in bytes, and omits the innermost one."""
    element_type = compiled["elem_type"]
    byte_strides = [stride * compiled["elem_size"] for stride in strides[:-1]]

    fields = {
        "base": base,
        "type": HOST_TYPES.get(element_type, element_type),
        "sizes": [str(size) for size in reversed(shape)],
        "strides": [str(stride) for stride in reversed(byte_strides)],
        "box": list(reversed(compiled["block_size"])),
        "element_strides": [1] * len(shape),
        "swizzle": compiled["swizzle"],
        "l2_promotion": L2_PROMOTION_128_BYTES,
        "fill": int(pads_with_nan),
    }
    return TensorMap(fields)
