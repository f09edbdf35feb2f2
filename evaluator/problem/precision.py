"""The arithmetic in which a pack's Python runs."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch

# A cast to fp8 is meant, so those types are not among these.
NARROW_TYPES = (torch.float32, torch.float16, torch.bfloat16)
NARROWING_CASTS = (torch.Tensor.float, torch.Tensor.half, torch.Tensor.bfloat16)


def allow(precision: str) -> None:
    """Lets PyTorch use no less than a problem's precision, such as "fp32", in the whole process.

    Also undoes what an earlier pack has set.
    """
    restore_defaults()

    # By default PyTorch convolves fp32 in TF32.
    allows_tf32 = precision not in ("fp64", "fp32")
    matmul = torch.backends.cuda.matmul
    matmul.allow_tf32 = allows_tf32
    torch.backends.cudnn.allow_tf32 = allows_tf32

    # By default it may add up a 16-bit product in 16 bits.
    matmul.allow_fp16_accumulation = False
    matmul.allow_fp16_reduced_precision_reduction = False
    matmul.allow_bf16_reduced_precision_reduction = False


def restore_defaults() -> None:
    """These are PyTorch's own, except that no gradients are kept."""
    torch.set_default_dtype(torch.float32)
    torch.set_grad_enabled(False)
    if torch.are_deterministic_algorithms_enabled():
        torch.use_deterministic_algorithms(False)

    cudnn = torch.backends.cudnn
    cudnn.enabled = True
    cudnn.benchmark = False
    cudnn.deterministic = False

    cuda = torch.backends.cuda
    cuda.enable_flash_sdp(True)
    cuda.enable_mem_efficient_sdp(True)
    cuda.enable_math_sdp(True)
    cuda.enable_cudnn_sdp(True)


class Widening(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
    """Turns each cast to a narrow floating-point type into one to `dtype`."""

    def __init__(self, dtype: torch.dtype) -> None:
        super().__init__()
        self._dtype = dtype

    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if any(function is cast for cast in NARROWING_CASTS):
            return args[0].to(self._dtype)
        # A view as another type keeps the bits, and is no cast.
        if function is torch.Tensor.view:
            return function(*args, **kwargs)

        wide_args = [self._widen(value) for value in args]
        wide_kwargs = {key: self._widen(value) for key, value in kwargs.items()}
        return function(*wide_args, **wide_kwargs)

    def _widen(self, value: Any) -> Any:
        is_narrow_type = isinstance(value, torch.dtype) and value in NARROW_TYPES
        return self._dtype if is_narrow_type else value


@contextmanager
def arithmetic(dtype: torch.dtype | None) -> Iterator[None]:
    """Within, new tensors and casts give `dtype`. With None, the code runs as it is written."""
    if dtype is None:
        yield
        return

    torch.set_default_dtype(dtype)
    try:
        with Widening(dtype):
            yield
    finally:
        torch.set_default_dtype(torch.float32)


def widened(tensors: dict[str, torch.Tensor], dtype: torch.dtype | None) -> dict[str, torch.Tensor]:
    """Copies, which the code may change. The floating-point ones have `dtype`, if it is given."""
    copies = {}
    for name, tensor in tensors.items():
        widens = dtype is not None and tensor.is_floating_point()
        copies[name] = tensor.to(dtype if widens else tensor.dtype, copy=True)
    return copies
