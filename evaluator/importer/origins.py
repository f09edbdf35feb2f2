"""Follows how a source makes its tensors.

That shows which inputs are plain random draws, and which weight comes first.
"""

from dataclasses import dataclass
from typing import Any

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

from ..problem.data_types import PACKED_AS
from .runtime.support import DRAWS, NEW_DRAWS

# A plain draw is still one after these.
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

ALLOCATIONS = (torch.empty, torch.empty_like, torch.empty_strided, torch.Tensor.new_empty)

# These only set values, which takes long on the meta device although it has none.
INITIALISERS = (
    torch.nn.init.kaiming_uniform_,
    torch.nn.init.uniform_,
    torch.nn.init.normal_,
    torch.nn.init.constant_,
    torch.Tensor.uniform_,
    torch.Tensor.normal_,
    torch.Tensor.fill_,
    torch.Tensor.zero_,
)


@dataclass(frozen=True)
class Origin:
    """How the source makes an input. Its random calls are numbered as support.Replay does."""

    # The judge can draw it unaided.
    plain: bool
    # The number of the random call that the judge's draw of this input answers.
    call: int | None = None
    # Those of torch.randint, without the upper one.
    bounds: tuple[int, int] | None = None
    # It is memory that was never written.
    uninitialised: bool = False

    @property
    def integer_range(self) -> tuple[int, int]:
        return self.bounds or (0, 2)


def bounds_of(args: Any, kwargs: dict[str, Any]) -> tuple[int, int]:
    """Of a call of torch.randint, which takes (high, size) or (low, high, size)."""
    given = [value for value in args if isinstance(value, int)]
    high = kwargs["high"] if "high" in kwargs else given.pop()
    low = kwargs.get("low", given[0] if given else 0)
    return low, high


def memory_order(tensor: Any) -> tuple[int, ...] | None:
    """Its sides from the outermost in memory to the innermost. None if it has gaps or overlaps."""
    sides = range(tensor.dim())
    order = sorted(sides, key=lambda side: (-tensor.stride(side), -tensor.shape[side]))
    return tuple(order) if tensor.permute(order).is_contiguous() else None


class Origins(TorchFunctionMode):  # type: ignore[misc]
    """Watches `get_inputs`. Afterwards, `of` tells about the tensors that it returned."""

    def __init__(self) -> None:
        super().__init__()
        # By the numbers of the random calls: their results, and the bounds of those of randint.
        self._draws: list[Any] = []
        self._bounds: dict[int, tuple[int, int]] = {}

        # By tensors, which hash by identity: the call that one is a cast of, and all the calls that
        # it depends on.
        self._cast_of: dict[Any, int] = {}
        self._made_from: dict[Any, set[int]] = {}
        # The storages that were allocated without values.
        self._allocated: set[Any] = set()

    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        result = function(*args, **kwargs)

        if function in DRAWS:
            self._note_draw(function, args, kwargs, result)
        elif function in ALLOCATIONS:
            self._allocated.add(result.untyped_storage())
        elif function is torch.Tensor.__setitem__:
            self._note_result(function, args, kwargs, args[0])
        elif isinstance(result, torch.Tensor):
            self._note_result(function, args, kwargs, result)
        return result

    def of(self, tensors: list[Any]) -> list[Origin]:
        """Each input that is not plain is given a random call of its own, if one suits it."""
        plain_calls = {self._cast_of[tensor] for tensor in tensors if self._is_plain(tensor)}
        taken = plain_calls | self._bounds.keys()

        origins = []
        for tensor in tensors:
            if self._is_uninitialised(tensor):
                origins.append(Origin(plain=False, uninitialised=True))
                continue

            if self._is_plain(tensor):
                own_call = self._cast_of[tensor]
                origins.append(Origin(plain=True, call=own_call, bounds=self._bounds.get(own_call)))
                continue

            call = self._free_call_for(tensor, taken)
            if call is not None:
                taken.add(call)
            origins.append(Origin(plain=False, call=call))
        return origins

    def _note_draw(self, function: Any, args: Any, kwargs: Any, result: Any) -> None:
        call = len(self._draws)
        self._draws.append(result)
        if function is torch.randint:
            self._bounds[call] = bounds_of(args, kwargs)

        if function in NEW_DRAWS:
            self._cast_of[result] = call
        self._made_from[result] = {call}

    def _note_result(self, function: Any, args: Any, kwargs: Any, result: Any) -> None:
        calls: set[int] = set()
        for leaf in tree_leaves((args, kwargs)):
            if isinstance(leaf, torch.Tensor):
                calls.update(self._made_from.get(leaf, ()))
        self._made_from[result] = calls

        is_cast = getattr(function, "__name__", "") in CASTS
        if is_cast and self._is_plain(args[0]):
            self._cast_of[result] = self._cast_of[args[0]]
        if is_cast and self._is_uninitialised(args[0]):
            self._allocated.add(result.untyped_storage())

    def _is_uninitialised(self, tensor: Any) -> bool:
        is_unchanged = tensor.layout == torch.strided and tensor._version == 0
        return bool(is_unchanged and tensor.untyped_storage() in self._allocated)

    def _is_plain(self, tensor: Any) -> bool:
        if tensor not in self._cast_of:
            return False
        # The judge would draw its bits, or for a bool more than 0 and 1.
        bounds = self._bounds.get(self._cast_of[tensor])
        if tensor.dtype in PACKED_AS and (tensor.dtype, bounds) != (torch.bool, (0, 2)):
            return False
        # It was changed in place.
        if tensor._version > 0:
            return False

        # A cast between integers and floats gives another distribution.
        drawn_as_floats = self._cast_of[tensor] not in self._bounds
        return bool(tensor.is_floating_point() == drawn_as_floats)

    def _free_call_for(self, tensor: Any, taken: set[int]) -> int | None:
        """The first call that the tensor depends on, and whose result has as many elements."""
        if not tensor.is_floating_point() or tensor.dtype in PACKED_AS:
            return None
        # The problem holds its gaps too.
        if tensor.layout != torch.strided or memory_order(tensor) is None:
            return None

        free = self._made_from.get(tensor, set()) - taken
        for call in sorted(free):
            if self._draws[call].numel() == tensor.numel():
                return call
        return None


class Creations(TorchFunctionMode):  # type: ignore[misc]
    """Watches the order in which tensors are made.

    A KernelBench answer's parameters are paired with the weights by it.
    """

    def __init__(self) -> None:
        super().__init__()
        self._places: dict[Any, int] = {}

    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if function in INITIALISERS:
            tensor = args[0] if args else kwargs["tensor"]
            if tensor.is_meta:
                return tensor

        result = function(*args, **kwargs)
        if isinstance(result, torch.Tensor):
            self.place(result)
        return result

    def place(self, tensor: Any) -> int:
        """Its place in the order, which its views share. One that was not seen gets the next."""
        storage = tensor.untyped_storage() if tensor.layout == torch.strided else tensor
        return self._places.setdefault(storage, len(self._places))
