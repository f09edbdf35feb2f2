"""Makes meta tensors look like CUDA tensors to a wrapper. PyTorch's own code, below this, sees them as they are."""

from collections.abc import Callable
from typing import Any

import torch

from .memory import Memory
from .operators import Operators

GPU = torch.device("cuda", 0)
Tensor = torch.Tensor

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
    definition = torch._library.custom_ops.OPDEFS.get(getattr(packet, "_qualified_op_name", ""))
    return None if definition is None else definition._init_fn


class Disguise(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
    def __init__(self, memory: Memory, operators: Operators) -> None:
        super().__init__()
        self._memory, self._operators = memory, operators
        self._replacements: dict[Any, Callable[..., Any]] = {
            Tensor.data_ptr: memory.address,
            Tensor.cuda: lambda tensor, *_, **__: tensor,
            Tensor.to: self._to,
            Tensor.__setitem__: self._assign,
            Tensor.__repr__: lambda tensor, **_: (
                f"tensor(..., size={tuple(tensor.shape)}, dtype={tensor.dtype})"
            ),
        }

    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if function in ANSWERS:
            return ANSWERS[function]
        kwargs = dict(kwargs or {})
        if body := custom_operator(function):
            with self:
                return body(*args, **kwargs)
        self._operators.caller = function
        try:
            if self._operators.construction is not None:
                if function is Tensor.cpu:
                    return args[0]
                if function in UPLOADERS and not (args and isinstance(args[-1], Tensor)):
                    return function(*args, **kwargs | {"device": "cpu"})
            if function in READERS:
                self._operators.refuse("reads a tensor's data")
            if function in UPLOADERS and not (
                function is torch.as_tensor and args and isinstance(args[0], Tensor)
            ):
                self._operators.refuse("makes a tensor from the host's data")
            if function in self._replacements:
                return self._replacements[function](*args, **kwargs)
            if "device" in kwargs and function is not torch.device:
                kwargs["device"] = "meta"
            return function(*args, **kwargs)
        finally:
            self._operators.caller = None

    def _to(
        self, tensor: torch.Tensor, *args: Any, copy: bool = False, **kwargs: Any
    ) -> torch.Tensor:
        device, dtype, _, memory_format = torch._C._nn._parse_to(*args, **kwargs)
        if device is not None and device.type == "cpu" and self._operators.construction is None:
            self._operators.refuse("reads a tensor's data")
        return tensor.to(
            dtype or tensor.dtype, copy=copy, memory_format=memory_format or torch.preserve_format
        )

    def _assign(self, tensor: torch.Tensor, index: Any, value: Any) -> None:
        if isinstance(value, Tensor):
            tensor[index] = value
        else:
            tensor[index].fill_(value)
