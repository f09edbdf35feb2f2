"""Turns an array of NumPy's or PyTorch's into the values of an input. It imports neither."""

from typing import Any

from kernseal.v1 import verdict_pb2

_TYPE_NAMES = {
    "float64": "f64",
    "float32": "f32",
    "float16": "f16",
    "bfloat16": "bf16",
    "float8_e4m3fn": "e4m3",
    "float8_e5m2": "e5m2",
    "int64": "i64",
    "int32": "i32",
    "uint32": "u32",
    "int16": "i16",
    "int8": "i8",
    "uint8": "u8",
    "bool": "u8",
}


def input_of(tensor: str, array: Any) -> verdict_pb2.Interface.Input:
    """Raises TypeError for what is no such array, or has a type that kernseal lacks."""
    type_name = str(getattr(array, "dtype", type(array).__name__)).removeprefix("torch.")
    if type_name not in _TYPE_NAMES or not hasattr(array, "shape"):
        raise TypeError(f"the values of {tensor} must be an array of numbers, not {type_name}")

    return verdict_pb2.Interface.Input(
        tensor=tensor,
        type=_TYPE_NAMES[type_name],
        shape=list(array.shape) or [1],
        data=_bytes_of(array),
    )


def _bytes_of(array: Any) -> bytes:
    """Row by row, whatever its strides."""
    if hasattr(array, "tobytes"):
        return bytes(array.tobytes())

    # NumPy lacks some of PyTorch's types, so the tensor is viewed as bytes first.
    flat = array.detach().cpu().contiguous().flatten()
    return bytes(flat.view(flat.new_empty(0).byte().dtype).numpy().tobytes())
