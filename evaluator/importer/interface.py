"""Decides what each argument and result of one call is to a problem."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch

from .origins import Origin, Origins
from .refusal import Refusal
from .runtime.support import leaves
from .tensor import Tensor, describe, layout_of
from .watching import Watcher, storage_of, tensors_in


@dataclass
class Interface:
    """As in Trace."""

    arguments: dict[str, Any]
    tensors: list[Tensor]
    empty_results: list[str]


def map_leaves(label: str, value: Any, change: Callable[[str, Any], Any]) -> Any:
    """The same tuples, lists and dicts. `change` gets each leaf, with a label like pair[0]."""
    if isinstance(value, dict):
        return {key: map_leaves(f"{label}[{key!r}]", item, change) for key, item in value.items()}
    if not isinstance(value, list | tuple):
        return change(label, value)

    items = [map_leaves(f"{label}[{i}]", item, change) for i, item in enumerate(value)]
    return items if isinstance(value, list) else tuple(items)


def is_same_view(a: Any, b: Any) -> bool:
    """Whether they hold the same elements of the same memory, in whatever shapes."""
    if storage_of(a) is not storage_of(b):
        return False
    return bool(a.storage_offset() == b.storage_offset() and a.nbytes == b.nbytes)


def result_names(returned: Any, declared: dict[str, str] | None) -> list[str]:
    """For each leaf. A result that nothing names is called y, or they are y0, y1 and so on."""
    results = leaves(returned)
    if isinstance(returned, dict):
        names = leaves(
            [map_leaves(str(key), item, lambda n, _: n) for key, item in returned.items()]
        )
        if declared and set(names) == declared.keys() or not declared:
            return names

    if declared:
        if len(declared) != len(results):
            raise Refusal(f"it returns {len(results)} outputs, not {len(declared)}")
        return list(declared)
    return [""] * len(results)


class Call:
    """The tensors that go into one call. Make it before the call, and describe it afterwards."""

    def __init__(
        self, arguments: dict[str, Any], state: dict[str, Any], origins: Origins, watcher: Watcher
    ) -> None:
        self._arguments = arguments
        self._state = state
        self._watcher = watcher

        self._given = [leaf for leaf in leaves(arguments) if isinstance(leaf, torch.Tensor)]
        self._origins = origins.of(self._given)

    def describe(self, returned: Any, declared: dict[str, str] | None) -> Interface:
        """`declared` is Source.outputs. Raises Refusal."""
        origins = iter(self._origins)
        watcher = self._watcher

        # What is returned is read, even as a view.
        watcher.read.update(
            storage_of(result)
            for result in tensors_in(returned)
            if not watcher.is_replaced_unseen(result)
        )

        def describe_leaf(label: str, leaf: Any) -> Any:
            if not isinstance(leaf, torch.Tensor):
                return leaf
            return self._describe_argument(label, leaf, next(origins))

        arguments = {
            name: map_leaves(name, value, describe_leaf) for name, value in self._arguments.items()
        }
        given = [leaf for leaf in leaves(arguments) if isinstance(leaf, Tensor)]
        inputs = [tensor for tensor in given if tensor.role == "input"]
        buffers = [tensor for tensor in given if tensor.role == "output"]

        results, empty_results = self._describe_results(returned, declared)
        tensors = [*inputs, *self._describe_weights(), *buffers, *results]
        if not any(tensor.is_checked for tensor in tensors):
            raise Refusal("it returns no tensor with elements, and changes none of its arguments")
        return Interface(arguments, tensors, empty_results)

    def _is_written(self, tensor: Any) -> bool:
        return storage_of(tensor) in self._watcher.written

    def _describe_argument(self, label: str, value: Any, origin: Origin) -> Tensor:
        watcher = self._watcher
        written = self._is_written(value)
        if value.numel() == 0 or (origin.uninitialised and not written):
            return describe(label, "absent", value)

        sharing = [other for other in self._given if storage_of(other) is storage_of(value)]
        if written and len(sharing) > 1:
            raise Refusal(
                f"it changes {label} in place, which shares its memory with another input"
            )

        layout = layout_of(value) if value.layout == torch.strided else {}
        is_dense = "strides" not in layout
        if written and is_dense and (origin.uninitialised or watcher.is_replaced_unseen(value)):
            return describe(label, "output", value, **layout)

        read = written or storage_of(value) in watcher.read
        return describe(label, "input", value, origin=origin, read=read, written=written, **layout)

    def _describe_weights(self) -> list[Tensor]:
        weights = []
        for path, value in self._state.items():
            buffer = not isinstance(value, torch.nn.Parameter)
            written = self._is_written(value)
            weights.append(describe(path, "weight", value, written=written, buffer=buffer))
        return weights

    def _describe_results(
        self, returned: Any, declared: dict[str, str] | None
    ) -> tuple[list[Tensor], list[str]]:
        """The results that are outputs of their own, and the names of those that are empty."""
        changed = list(filter(self._is_written, self._given))
        names = result_names(returned, declared)

        kept = []
        empty = []
        for place, (name, result) in enumerate(zip(names, leaves(returned), strict=True)):
            is_tensor = isinstance(result, torch.Tensor)
            if result is None or (is_tensor and result.numel() == 0):
                empty.append(name or f"result {place}")
            elif not (is_tensor and any(is_same_view(result, each) for each in changed)):
                kept.append((place, name, result))

        outputs = []
        for number, (place, name, result) in enumerate(kept):
            label = name or ("y" if len(kept) == 1 else f"y{number}")
            dtype = getattr(torch, declared[name]) if declared else None
            outputs.append(describe(label, "output", result, dtype, result=place))
        return outputs, [] if returned is None else empty
