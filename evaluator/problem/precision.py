"""The arithmetic in which a pack's Python runs."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch

NARROW = (torch.float32, torch.float16, torch.bfloat16)
CASTS = (torch.Tensor.float, torch.Tensor.half, torch.Tensor.bfloat16)


def allow(precision: str) -> None:
    """Also undoes what an earlier pack has set.

    By default PyTorch convolves fp32 in TF32, and may add up a 16-bit product in 16 bits.
    """
    torch.set_default_dtype(torch.float32)
    torch.set_grad_enabled(False)
    if torch.are_deterministic_algorithms_enabled():
        torch.use_deterministic_algorithms(False)
    cuda, cudnn = torch.backends.cuda, torch.backends.cudnn
    cudnn.enabled, cudnn.benchmark, cudnn.deterministic = True, False, False
    for enable in (
        cuda.enable_flash_sdp,
        cuda.enable_mem_efficient_sdp,
        cuda.enable_math_sdp,
        cuda.enable_cudnn_sdp,
    ):
        enable(True)
    matmul = cuda.matmul
    matmul.allow_tf32 = cudnn.allow_tf32 = precision not in ("fp64", "fp32")
    matmul.allow_fp16_accumulation = False
    matmul.allow_fp16_reduced_precision_reduction = (
        matmul.allow_bf16_reduced_precision_reduction
    ) = False


class Widening(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
    """Turns each cast to a narrow floating-point type into one to `dtype`. A cast to fp8 is meant, and stays."""

    def __init__(self, dtype: torch.dtype) -> None:
        super().__init__()
        self._dtype = dtype

    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if any(function is cast for cast in CASTS):
            return args[0].to(self._dtype)
        if function is torch.Tensor.view:
            return function(*args, **kwargs)
        return function(
            *map(self._widen, args), **{key: self._widen(value) for key, value in kwargs.items()}
        )

    def _widen(self, value: Any) -> Any:
        return self._dtype if isinstance(value, torch.dtype) and value in NARROW else value


@contextmanager
def arithmetic(dtype: torch.dtype | None) -> Iterator[None]:
    """With None, the code runs as it is written."""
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
    """Copies, which the code may change."""
    return {
        name: tensor.to(dtype if dtype and tensor.is_floating_point() else tensor.dtype, copy=True)
        for name, tensor in tensors.items()
    }
