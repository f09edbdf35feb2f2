"""One library step, with real tensors for its views. The worker has checked it."""

import functools
import json
from typing import Any

import torch

from ..launch.channel import Json
from ..launch.schemas import WIDENING_PRODUCTS, all_schemas

NAMED_KINDS = ("KIND_TYPE", "KIND_MEMORY_FORMAT")


def span_of(sizes: list[int], strides: list[int]) -> int:
    """In elements, from the first to the last."""
    return 1 + sum((size - 1) * stride for size, stride in zip(sizes, strides, strict=True))


def tensor_of(view: Json, addresses: list[int], device: torch.device) -> torch.Tensor:
    """Its storage is the view's span and cannot grow, so no operator can reach beyond it."""
    dtype = getattr(torch, view["type"])
    sizes = [int(size) for size in view.get("sizes", [])]
    strides = [int(stride) for stride in view.get("strides", [])]

    address = span = 0
    if all(sizes):
        place = view.get("place", {})
        address = addresses[place.get("index", 0)] + int(place.get("offset", 0))
        span = span_of(sizes, strides) * dtype.itemsize

    storage = torch._C._construct_storage_from_data_pointer(address, device, span)
    return torch.empty(0, dtype=dtype, device=device).set_(storage, 0, sizes, strides)


def lies_alike(one: torch.Tensor, other: torch.Tensor) -> bool:
    """Whether two tensors of one shape put each element at the same distance from their first."""
    strides = zip(one.shape, one.stride(), other.stride(), strict=True)
    return all(size == 1 or first == second for size, first, second in strides)


def widened_on_cpu(product: Any, *args: Any, **kwargs: Any) -> Any:
    """A product whose last argument is its `out_dtype`, which the CPU's kernels do not take."""
    *operands, dtype = args
    return product(*(operand.to(dtype) for operand in operands), **kwargs)


class Call:
    """An operator with its arguments, and the places where its results must end up."""

    def __init__(self, call: Json, addresses: list[int], device: torch.device) -> None:
        self._addresses = addresses
        self._device = device
        schema = all_schemas()[call["name"], call["overload"]]
        self._operator = schema.operator
        self.name = schema.name
        # The same for two calls that need the same memory.
        self.key = json.dumps(call)

        self._args = []
        self._kwargs = {}
        given = zip(schema.parameters, call.get("arguments", []), strict=True)
        for declared, (parameter, value) in zip(
            self._operator._schema.arguments, given, strict=True
        ):
            decoded = device if parameter.name == "device" else self._decode(value, parameter.kind)
            if declared.kwarg_only:
                self._kwargs[parameter.name] = decoded
            else:
                self._args.append(decoded)

        widens = schema.name in WIDENING_PRODUCTS and schema.overload.startswith("dtype")
        if widens and device.type == "cpu":
            self._operator = functools.partial(widened_on_cpu, schema.operator.overloadpacket)

        # None for each that may stay where PyTorch puts it.
        self.places = [self._decode(result, "KIND_TENSOR") for result in call.get("results", [])]

    def run(self) -> list[torch.Tensor]:
        """Gives the results. An error has a note that names the operator."""
        try:
            returned = self._operator(*self._args, **self._kwargs)
            results = list(returned) if isinstance(returned, tuple | list) else [returned]
            self._check(results)
        except Exception as error:
            error.add_note(f"PyTorch refuses {self.name}")
            raise
        return results

    def place_results(self, results: list[torch.Tensor]) -> None:
        """Copies each that is not in its place already."""
        for result, place in zip(results, self.places, strict=True):
            if place is None or place.numel() == 0:
                continue

            if result.data_ptr() != place.data_ptr():
                place.copy_(result)
            elif not lies_alike(result, place):
                place.copy_(result.clone())

    def _check(self, results: list[torch.Tensor]) -> None:
        if len(results) != len(self.places):
            raise ValueError(f"it has {len(results)} results, and not {len(self.places)}")

        for result, place in zip(results, self.places, strict=True):
            if place is not None and (result.dtype, result.shape) != (place.dtype, place.shape):
                wanted = f"{place.dtype}{list(place.shape)}"
                raise ValueError(f"it gives {result.dtype}{list(result.shape)}, and not {wanted}")

    def _decode(self, value: Json, kind: str) -> Any:
        """For a Value of launch.proto."""
        match value:
            case {"view": view}:
                return tensor_of(view, self._addresses, self._device)
            case {"list": items}:
                return [self._decode(item, kind) for item in items.get("items", [])]
            case {"word": word}:
                return getattr(torch, word) if kind in NAMED_KINDS else word
            case {"integer": integer}:
                return int(integer)
            case {"real": real}:
                return float(real)
            case _:
                return value.get("flag")
