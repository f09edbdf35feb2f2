"""Makes meta tensors look like CUDA tensors to a wrapper.

PyTorch's own code, below this, sees them as they are.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from . import autocast, extension
from .memory import Memory, tensors_in
from .operators import Operators
from .registrations import Registrations

GPU = torch.device("cuda", 0)

ANSWERS = {
    Tensor.device.__get__: GPU,
    Tensor.is_cuda.__get__: True,
    Tensor.is_meta.__get__: False,
    Tensor.get_device: 0,
}

# These would reach no operator, given meta tensors.
READERS = {Tensor.tolist, Tensor.numpy, Tensor.__array__, Tensor.__dlpack__}
# Given the device "meta", these would drop the host's data.
UPLOADERS = {torch.tensor, torch.as_tensor, torch.asarray, Tensor.new_tensor}


def custom_operator(function: Any) -> Callable[..., Any] | None:
    """The function behind an operator of TORCH_LIBRARY, torch.library.custom_op or triton_op."""
    packet = getattr(function, "overloadpacket", function)
    name = getattr(packet, "_qualified_op_name", "")

    definition = torch._library.custom_ops.OPDEFS.get(name)
    return extension.registered_operator(name) if definition is None else definition._init_fn


def describe(tensor: Tensor, *_: Any, **__: Any) -> str:
    return f"tensor(..., size={tuple(tensor.shape)}, dtype={tensor.dtype})"


def with_lists_uploaded(index: Any) -> Any:
    """PyTorch would make a meta tensor of a list of numbers in an index."""
    if isinstance(index, tuple):
        return tuple(map(with_lists_uploaded, index))

    is_numbers = isinstance(index, list) and all(isinstance(item, int) for item in index)
    return torch.tensor(index) if is_numbers and index else index


def select(tensor: Tensor, index: Any) -> Any:
    return tensor[with_lists_uploaded(index)]


def assign(tensor: Tensor, index: Any, value: Any) -> None:
    """Makes a fill of `tensor[index] = 0`, for which PyTorch would upload the number."""
    index = with_lists_uploaded(index)
    is_mask = isinstance(index, Tensor) and index.dtype == torch.bool

    if isinstance(value, Tensor):
        tensor[index] = value
    elif is_mask:
        tensor.masked_fill_(index.view(*index.shape, *[1] * (tensor.dim() - index.dim())), value)
    elif tensors_in(index):
        tensor[index] = torch.tensor(value, dtype=tensor.dtype)
    else:
        tensor[index].fill_(value)


class Disguise(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
    """Sees each of PyTorch's functions as the wrapper calls it, before Operators sees its parts."""

    def __init__(self, memory: Memory, operators: Operators, registrations: Registrations) -> None:
        super().__init__()
        self._registrations = registrations
        self._operators = operators
        self._replacements: dict[Any, Callable[..., Any]] = {
            Tensor.data_ptr: memory.address,
            Tensor.cuda: self._cuda,
            Tensor.cpu: self._cpu,
            Tensor.to: self._to,
            Tensor.__getitem__: select,
            Tensor.__setitem__: assign,
            Tensor.__repr__: describe,
            Tensor.__format__: describe,
        }

    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if function in ANSWERS:
            return ANSWERS[function]
        kwargs = dict(kwargs or {})

        # Its body is more of the wrapper, and needs the disguise too.
        if body := custom_operator(function) or self._registrations.find(function):
            with self:
                return body(*args, **kwargs)

        self._operators.caller = function
        self._operators.autocast_type = autocast.narrow_type()
        try:
            return self._call(function, args, kwargs)
        finally:
            self._operators.caller = None

    def _call(self, function: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        if self._operators.construction is not None:
            for tensor in tensors_in([args, kwargs]):
                self._operators.construction.origin(tensor)

        if function in READERS:
            values = self._operators.read(args[0])
            with torch._C._DisableTorchDispatch():
                return function(values.clone(), *args[1:], **kwargs)
        if function in self._replacements:
            return self._replacements[function](*args, **kwargs)

        if function in UPLOADERS:
            return self._upload(function, args, kwargs)
        if "device" in kwargs and function is not torch.device:
            kwargs["device"] = "meta"
        return function(*args, **kwargs)

    def _upload(self, function: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        kwargs.pop("pin_memory", None)
        data = kwargs.get("data", args[-1] if args else None)
        if isinstance(data, Tensor):
            return function(*args, **{**kwargs, "device": "meta"})

        # PyTorch would take each tensor's value by item(), out of the dispatcher's sight.
        for tensor in tensors_in(data):
            self._operators.refuse(f"reads the data of a {describe(tensor)}. Use torch.stack")
        return function(*args, **{**kwargs, "device": "cpu"})

    def _cuda(self, tensor: Tensor, *_: Any, memory_format: Any = None, **__: Any) -> Tensor:
        return tensor.to(memory_format=memory_format) if memory_format else tensor

    def _cpu(self, tensor: Tensor, *_: Any, **__: Any) -> Tensor:
        """An __init__ may move its parameters to the host and back. No tensor really moves."""
        if self._operators.construction is None:
            self._operators.read(tensor)
        return tensor

    def _to(self, tensor: Tensor, *args: Any, copy: bool = False, **kwargs: Any) -> Tensor:
        """Tensor.to without the change of device."""
        device, dtype, _, memory_format = torch._C._nn._parse_to(*args, **kwargs)
        if device is not None and device.type == "cpu":
            self._cpu(tensor)

        dtype = dtype or tensor.dtype
        memory_format = memory_format or torch.preserve_format
        return tensor.to(dtype, copy=copy, memory_format=memory_format)
