"""The shapes and layouts of an operator's results, as they would be on a GPU.

Where a step's result has another layout than PyTorch gives it, the runner must add a copy.
"""

from typing import Any

import torch
from torch._prims_common import suggest_memory_format

from ...launch.schemas import WIDENING_PRODUCTS
from .memory import call_on_meta, tensors_in

RECURRENT = {"lstm", "gru", "rnn_tanh", "rnn_relu"}


def recurrent_results(arguments: dict[str, Any]) -> tuple[torch.Tensor, ...]:
    """PyTorch would go through every step of the sequence."""
    sequence, hidden = arguments["input"], arguments["hx"]
    states = list(hidden) if isinstance(hidden, list | tuple) else [hidden]
    is_batch_first = arguments["batch_first"]

    steps, batch = (sequence.transpose(0, 1) if is_batch_first else sequence).shape[:2]
    width = states[0].shape[-1] * (2 if arguments["bidirectional"] else 1)
    output = sequence.new_empty(steps, batch, width)

    final_states = [state.new_empty(state.shape) for state in states]
    return output.transpose(0, 1) if is_batch_first else output, *final_states


def as_cudnn_lays_out(result: torch.Tensor, arguments: dict[str, Any]) -> torch.Tensor:
    """Channels come last if they do in the input or in the weight."""
    operands = [arguments["input" if "input" in arguments else "self"], arguments["weight"]]
    formats = {suggest_memory_format(each) for each in operands if each.dim() == result.dim()}
    formats.discard(torch.contiguous_format)

    memory_format = formats.pop() if formats else torch.contiguous_format
    return torch.empty(result.shape, dtype=result.dtype, device="meta", memory_format=memory_format)


def as_fused_attention_lays_out(result: torch.Tensor, query: torch.Tensor) -> torch.Tensor:
    if result.dim() != 4 or result.dtype == torch.float64:
        return result.new_empty(result.shape)

    # In 16 bits it follows the query. The kernel for fp32 puts the heads inside the positions.
    if result.dtype == torch.float32:
        order = [0, 2, 1, 3]
    else:
        order = sorted(range(4), key=lambda side: -query.stride(side))
    return torch.empty_permuted(result.shape, order, dtype=result.dtype, device="meta")


def widened_product(arguments: dict[str, Any]) -> torch.Tensor:
    """For a product with an `out_dtype`, whose meta kernels are broken."""
    if "out" in arguments:
        return arguments["out"]

    left, right = tensors_in(list(arguments.values()))[-2:]
    return torch.matmul(left, right).to(arguments["out_dtype"])


def results_on_gpu(operator: Any, name: str, args: Any, kwargs: Any) -> Any:
    """Calls an operator on meta tensors. It raises what PyTorch does for wrong arguments."""
    names = [argument.name for argument in operator._schema.arguments]
    arguments = dict(zip(names, args, strict=False)) | kwargs
    if name in RECURRENT:
        return recurrent_results(arguments)
    if operator._overloadname.startswith("dtype") and name in WIDENING_PRODUCTS:
        return widened_product(arguments)

    is_cudnn = name.startswith("cudnn_convolution")
    if is_cudnn and name != "cudnn_convolution_transpose":
        # These have no meta kernels.
        layout = [arguments[key] for key in ("stride", "padding", "dilation")]
        operands = (arguments["self"], arguments["weight"], None)
        result = torch.convolution(*operands, *layout, False, [0], arguments["groups"])
    else:
        result = call_on_meta(operator, args, kwargs)

    if "conv" in name and "out" not in kwargs:
        return as_cudnn_lays_out(result, arguments)
    if name == "scaled_dot_product_attention":
        return as_fused_attention_lays_out(result, arguments["query"])
    return result
