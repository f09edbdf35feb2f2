"""What the headers ask of Python, by the names that they give to kernseal::Call."""

import builtins
import ctypes
import operator
from typing import Any, NoReturn

import torch

from ..report import Report
from . import conversion, operators
from .bridge import Services
from .host import Host

Keywords = dict[str, Any]


def written(piece: Any) -> str:
    """As a stream of C++ would write it."""
    if isinstance(piece, bool):
        return str(int(piece))
    if isinstance(piece, float):
        return f"{piece:g}"
    if isinstance(piece, list | tuple):
        return f"[{', '.join(map(written, piece))}]"
    return str(piece)


def message(*pieces: Any) -> str:
    return "".join(map(written, pieces))


def raise_error(exception: str, otherwise: str, *pieces: Any) -> NoReturn:
    raise getattr(builtins, exception)(message(*pieces) or otherwise)


def keywords(*names_and_values: Any) -> Keywords:
    """Leaves out those that are None."""
    pairs = zip(names_and_values[::2], names_and_values[1::2], strict=True)
    return {name: value for name, value in pairs if value is not None}


def call_method(target: Any, name: str, arguments: tuple[Any, ...], named: Keywords | None) -> Any:
    if target is None:
        raise RuntimeError("an undefined tensor was used")
    return getattr(target, name)(*arguments, **(named or {}))


def call_functional(name: str, named: Keywords | None, *tensors: Any) -> Any:
    return getattr(torch.nn.functional, name)(*tensors, **(named or {}))


def make_device(kind: str, index: int) -> torch.device:
    return torch.device(kind) if index < 0 else torch.device(kind, index)


def make_tensor(data: Any, options: Keywords) -> torch.Tensor:
    return torch.tensor(data, dtype=options.get("dtype"), device=options.get("device"))


def dense_strides(shape: list[int]) -> list[int]:
    strides = [1] * len(shape)
    for dimension in reversed(range(len(shape) - 1)):
        strides[dimension] = strides[dimension + 1] * max(shape[dimension + 1], 1)
    return strides


def copy_from_host(
    address: int, dtype: torch.dtype, shape: list[int], strides: list[int]
) -> torch.Tensor:
    if 0 in shape:
        return torch.empty(shape, dtype=dtype, device="cpu")
    last = sum((size - 1) * stride for size, stride in zip(shape, strides, strict=True))
    data = bytearray(ctypes.string_at(address, (last + 1) * dtype.itemsize))

    # Reading the host's memory is no step of the recording.
    with torch._C.DisableTorchFunction(), torch.utils._python_dispatch._disable_current_modes():
        values = torch.frombuffer(data, dtype=dtype).as_strided(shape, strides).tolist()
    return torch.tensor(values, dtype=dtype)


def basic_services(host: Host, report: Report) -> Services:
    def unsupported(what: str) -> NoReturn:
        report.refuse("UNSUPPORTED", f"{what} is not supported in an extension")

    def unsupported_type(signature: str) -> NoReturn:
        name = signature.partition("T = ")[2].removesuffix("]")
        report.refuse("UNSUPPORTED", f"the type {name} cannot pass between Python and C++")

    def from_blob(address: int, shape: list[int], strides: list[int], options: Keywords) -> Any:
        dtype = options.get("dtype", torch.float32)
        is_on_gpu = "device" in options and options["device"].type != "cpu"
        read = host.tensor_at if is_on_gpu else copy_from_host
        return read(address, dtype, shape, strides or dense_strides(shape))

    return {
        # Python's own objects.
        "same": lambda value: value,
        "tuple": lambda *items: items,
        "list": list,
        "slice": slice,
        "ellipsis": lambda: ...,
        "item": operator.getitem,
        "keywords": keywords,
        "method": call_method,
        "convert": conversion.convert,
        # Messages and failures.
        "message": message,
        "note": report.note,
        "raise": raise_error,
        "runtime_error": RuntimeError,
        "out_of_range": conversion.out_of_range,
        "unsupported": unsupported,
        "unsupported_type": unsupported_type,
        # PyTorch.
        "operator": operators.call,
        "functional": call_functional,
        "device": make_device,
        "tensor": make_tensor,
        "from_blob": from_blob,
        "to": lambda tensor, options, copy: tensor.to(**options, copy=copy),
    }
