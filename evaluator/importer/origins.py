"""Follows how a source makes its tensors: which inputs are plain random draws, and which weight comes first."""

from dataclasses import dataclass
from typing import Any

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

from .support import DRAWS

CASTS = {
    "to",
    "type",
    "float",
    "double",
    "half",
    "bfloat16",
    "long",
    "int",
    "contiguous",
    "requires_grad_",
    "detach",
}


@dataclass(frozen=True)
class Origin:
    # The judge can draw it unaided.
    plain: bool
    # The number of the random call that the judge's draw of this input answers.
    call: int | None = None
    bounds: tuple[int, int] | None = None


def bounds_of(args: Any, kwargs: dict[str, Any]) -> tuple[int, int]:
    given = [value for value in args if isinstance(value, int)]
    high = kwargs["high"] if "high" in kwargs else given.pop()
    return kwargs.get("low", given[0] if given else 0), high


class Origins(TorchFunctionMode):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self._draws: list[Any] = []
        self._bounds: dict[int, tuple[int, int]] = {}
        # Tensors hash by identity.
        self._plain: dict[Any, int] = {}
        self._made_from: dict[Any, set[int]] = {}

    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        result = function(*args, **kwargs)
        if function in DRAWS:
            call = len(self._draws)
            self._draws.append(result)
            self._plain[result], self._made_from[result] = call, {call}
            if function is torch.randint:
                self._bounds[call] = bounds_of(args, kwargs)
        elif isinstance(result, torch.Tensor):
            tensors = [
                leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, torch.Tensor)
            ]
            self._made_from[result] = {
                call for tensor in tensors for call in self._made_from.get(tensor, ())
            }
            if getattr(function, "__name__", "") in CASTS and self._is_plain(args[0]):
                self._plain[result] = self._plain[args[0]]
        return result

    def _is_plain(self, tensor: Any) -> bool:
        if tensor not in self._plain or tensor._version > 0:
            return False
        return bool(tensor.is_floating_point() != (self._plain[tensor] in self._bounds))

    def of(self, tensors: list[Any]) -> list[Origin]:
        taken = {
            self._plain[tensor] for tensor in tensors if self._is_plain(tensor)
        } | self._bounds.keys()
        origins = []
        for tensor in tensors:
            if self._is_plain(tensor):
                origins.append(
                    Origin(True, self._plain[tensor], self._bounds.get(self._plain[tensor]))
                )
                continue
            free = (
                sorted(self._made_from.get(tensor, set()) - taken)
                if tensor.is_floating_point()
                else []
            )
            call = next(
                (call for call in free if self._draws[call].numel() == tensor.numel()), None
            )
            taken |= set() if call is None else {call}
            origins.append(Origin(False, call))
        return origins


class Creations(TorchFunctionMode):  # type: ignore[misc]
    """The order in which tensors are made. A KernelBench answer's parameters are paired with the weights by it."""

    def __init__(self) -> None:
        super().__init__()
        self._places: dict[Any, int] = {}

    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        result = function(*args, **kwargs or {})
        if isinstance(result, torch.Tensor):
            self.place(result)
        return result

    def place(self, tensor: Any) -> int:
        storage = tensor.untyped_storage() if tensor.layout == torch.strided else tensor
        return self._places.setdefault(storage, len(self._places))
