"""Turns a call of one of the listed operators into a library step."""

import math
from collections.abc import Callable
from typing import Any

import torch

from ...launch.schemas import STATISTICS, Parameter, Schema
from .memory import Memory, is_whole, tensors_in
from .messages import Json
from .steps import Allocation, Step

MASKS = (torch.bool, torch.uint8)


def named_arguments(schema: Schema, args: Any, kwargs: Any) -> dict[str, Any]:
    """One for each parameter, in order. The dispatcher leaves out those at their defaults."""
    arguments = {}
    for position, declared in enumerate(schema.operator._schema.arguments):
        given = position < len(args)
        arguments[declared.name] = (
            args[position] if given else kwargs.get(declared.name, declared.default_value)
        )
    return arguments


def is_indexed_by_mask(schema: Schema, arguments: dict[str, Any]) -> bool:
    indices = [arguments[each.name] for each in schema.parameters if each.kind == "KIND_INDICES"]
    return any(tensor.dtype in MASKS for tensor in tensors_in(indices))


def word_of(value: Any) -> str:
    return str(value).removeprefix("torch.")


def real_of(value: float) -> float | str:
    """As Protobuf's JSON has it."""
    if math.isfinite(value):
        return value
    return "NaN" if math.isnan(value) else ("Infinity" if value > 0 else "-Infinity")


def encode_view(tensor: torch.Tensor, memory: Memory) -> Json:
    view = {"type": word_of(tensor.dtype), "sizes": [*tensor.shape], "strides": [*tensor.stride()]}
    if tensor.numel() == 0:
        return {"view": view}
    return {"view": {**view, "place": memory.place(tensor)}}


def encode(value: Any, parameter: Parameter, memory: Memory) -> Json:
    """A Value of launch.proto. Raises TypeError for what no step can take."""
    if value is None or parameter.kind == "KIND_UNSPECIFIED":
        return {}
    if parameter.kind == "KIND_ZERO":
        return {"real": 0.0}

    if isinstance(value, torch.Tensor):
        return encode_view(value, memory)
    if isinstance(value, list | tuple):
        return {"list": {"items": [encode(item, parameter, memory) for item in value]}}

    # A schema gives these defaults as numbers.
    if parameter.kind == "KIND_MEMORY_FORMAT" and isinstance(value, int):
        return {"word": "contiguous_format"}
    if isinstance(value, str | torch.dtype | torch.memory_format):
        return {"word": word_of(value) if not isinstance(value, str) else value}

    if isinstance(value, bool):
        return {"flag": value}
    if isinstance(value, int):
        return {"integer": str(value)}
    if isinstance(value, float):
        return {"real": real_of(value)}
    raise TypeError(f"a library step cannot take a {type(value).__name__} as `{parameter.name}`")


def library_step(
    schema: Schema, arguments: dict[str, Any], results: list[torch.Tensor | None], memory: Memory
) -> Step:
    """`results` has None for each that is one of the arguments. The others must be tracked."""

    def allocations(
        value: Any, test: Callable[[torch.Tensor], bool] = torch.numel
    ) -> list[Allocation]:
        return [memory.place(each).allocation for each in tensors_in(value) if test(each)]

    fields = {
        "name": schema.name,
        "overload": schema.overload,
        "arguments": [encode(arguments[each.name], each, memory) for each in schema.parameters],
        "results": [{} if each is None else encode_view(each, memory) for each in results],
    }
    step = Step({"call": fields}, writes=allocations(results), overwrites=allocations(results))

    trains = arguments.get("training") or arguments.get("use_input_stats")
    for position, parameter in enumerate(schema.parameters):
        value = arguments[parameter.name]
        if parameter.written or (parameter.name in STATISTICS and trains):
            step.writes += allocations(value)

        # The values of an `out`, and those that are filled or copied over, do not matter.
        is_out = schema.operator._schema.arguments[position].is_out
        if is_out or (position == 0 and schema.name in ("copy_", "fill_")):
            step.overwrites += allocations(value, lambda each: each.numel() > 0 and is_whole(each))
        else:
            step.reads += allocations(value)
    return step
