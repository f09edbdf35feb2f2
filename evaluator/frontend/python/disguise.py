"""Makes meta tensors look like CUDA tensors to a wrapper.

PyTorch's own code, below this, sees them as they are.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from .memory import Memory
from .operators import Operators

GPU = torch.device("cuda", 0)

ANSWERS = {
    Tensor.device.__get__: GPU,
    Tensor.is_cuda.__get__: True,
    Tensor.is_meta.__get__: False,
    Tensor.get_device: 0,
}

# These would reach no operator, given meta tensors.
READERS = {Tensor.cpu, Tensor.tolist, Tensor.numpy, Tensor.__array__, Tensor.__dlpack__}
UPLOADERS = {torch.tensor, torch.as_tensor, torch.asarray, Tensor.new_tensor}


def custom_operator(function: Any) -> Callable[..., Any] | None:
    """The Python function behind an operator that torch.library.custom_op or triton_op has made."""
    packet = getattr(function, "overloadpacket", function)
    name = getattr(packet, "_qualified_op_name", "")

    definition = torch._library.custom_ops.OPDEFS.get(name)
    return None if definition is None else definition._init_fn


def describe(tensor: Tensor, **_: Any) -> str:
    return f"tensor(..., size={tuple(tensor.shape)}, dtype={tensor.dtype})"


def assign(tensor: Tensor, index: Any, value: Any) -> None:
    """Makes a fill of `tensor[index] = 0`, for which PyTorch would upload the number."""
    if isinstance(value, Tensor):
        tensor[index] = value
    else:
        tensor[index].fill_(value)


class Disguise(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
    """Sees each of PyTorch's functions as the wrapper calls it, before Operators sees its parts."""

    def __init__(self, memory: Memory, operators: Operators) -> None:
        super().__init__()
        self._operators = operators
        self._replacements: dict[Any, Callable[..., Any]] = {
            Tensor.data_ptr: memory.address,
            Tensor.cuda: lambda tensor, *_, **__: tensor,
            Tensor.to: self._to,
            Tensor.__setitem__: assign,
            Tensor.__repr__: describe,
        }

    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if function in ANSWERS:
            return ANSWERS[function]
        kwargs = dict(kwargs or {})

        # Its body is more of the wrapper, and needs the disguise too.
        if body := custom_operator(function):
            with self:
                return body(*args, **kwargs)

        self._operators.caller = function
        try:
            return self._call(function, args, kwargs)
        finally:
            self._operators.caller = None

    @property
    def _is_constructing(self) -> bool:
        return self._operators.construction is not None

    def _call(self, function: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        # An __init__ may move tensors to the host, and make constants there.
        if self._is_constructing:
            if function is Tensor.cpu:
                return args[0]
            ends_with_tensor = bool(args) and isinstance(args[-1], Tensor)
            if function in UPLOADERS and not ends_with_tensor:
                kwargs["device"] = "cpu"
                return function(*args, **kwargs)

        if function in READERS:
            self._operators.refuse("reads a tensor's data")
        is_cast = function is torch.as_tensor and bool(args) and isinstance(args[0], Tensor)
        if function in UPLOADERS and not is_cast:
            self._operators.refuse("makes a tensor from the host's data")

        if function in self._replacements:
            return self._replacements[function](*args, **kwargs)
        if "device" in kwargs and function is not torch.device:
            kwargs["device"] = "meta"
        return function(*args, **kwargs)

    def _to(self, tensor: Tensor, *args: Any, copy: bool = False, **kwargs: Any) -> Tensor:
        """Tensor.to without the change of device."""
        device, dtype, _, memory_format = torch._C._nn._parse_to(*args, **kwargs)
        goes_to_host = device is not None and device.type == "cpu"
        if goes_to_host and not self._is_constructing:
            self._operators.refuse("reads a tensor's data")

        dtype = dtype or tensor.dtype
        memory_format = memory_format or torch.preserve_format
        return tensor.to(dtype, copy=copy, memory_format=memory_format)
