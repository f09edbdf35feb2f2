"""torch.autocast, which PyTorch itself applies only to real CUDA tensors."""

from typing import Any

import torch
from torch.utils._pytree import tree_map_only

from ...launch.schemas import headings
from .memory import tensors_in

# Of the other operators that autocast knows, these take the widest type of their arguments. The
# rest take fp32.
TO_WIDEST = {"addcdiv", "addcmul", "atan2", "bilinear", "dot", "index_put", "scatter_add"}
ALSO_NARROW = {"prelu", "lstm_cell", "gru_cell"}

CAST_TYPES = (torch.float16, torch.bfloat16, torch.float32)


def narrow_type() -> torch.dtype | None:
    """None while autocast is off. So it always seems from within the dispatcher."""
    return torch.get_autocast_dtype("cuda") if torch.is_autocast_enabled("cuda") else None


def type_under_autocast(name: str, given: list[torch.Tensor], narrow: torch.dtype) -> torch.dtype:
    if name in TO_WIDEST:
        return torch.float32 if any(each.dtype == torch.float32 for each in given) else narrow

    is_product = headings()[name] == "products" or "conv" in name or name in ALSO_NARROW
    return narrow if is_product else torch.float32


def cast_arguments(
    operator: Any, name: str, args: Any, kwargs: Any, narrow: torch.dtype
) -> tuple[Any, Any]:
    """For a listed operator. The casts are calls like any other of the wrapper's."""
    if not torch._C._dispatch_has_kernel_for_dispatch_key(operator.name(), "AutocastCUDA"):
        return args, kwargs
    dtype = type_under_autocast(name, tensors_in([args, kwargs]), narrow)

    def cast(tensor: torch.Tensor) -> torch.Tensor:
        return tensor.to(dtype) if tensor.dtype in CAST_TYPES else tensor

    cast_args, cast_kwargs = tree_map_only(torch.Tensor, cast, (args, kwargs))
    return cast_args, cast_kwargs
