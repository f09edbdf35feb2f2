"""Takes the host out of operators that read values there, where those values never change.

The length of a histogram is such a value. A CUDA graph can hold the operator once that is known.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

aten = torch.ops.aten

SCALAR_READS = (aten._local_scalar_dense.default, aten.item.default)


class OneHotUnchecked(TorchFunctionMode):  # type: ignore[misc]
    """PyTorch's own one_hot reads its labels to check them, but only on the CPU."""

    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if function is torch.nn.functional.one_hot:
            classes = args[1] if len(args) > 1 else kwargs.get("num_classes", -1)
            if classes > 0:
                return (args[0][..., None] == torch.arange(classes, device=args[0].device)).long()
        return function(*args, **kwargs)


class HostReads(TorchDispatchMode):  # type: ignore[misc]
    """Notes in `values` each number that the host reads, or else uses the `known` ones."""

    def __init__(self, known: Sequence[Any] | None = None) -> None:
        super().__init__()
        self._known = None if known is None else iter(known)
        self._one_hot = OneHotUnchecked()
        self.values: list[Any] = []

    def __enter__(self) -> Any:
        self._one_hot.__enter__()
        return super().__enter__()

    def __exit__(self, *exception: Any) -> None:
        super().__exit__(*exception)
        self._one_hot.__exit__(*exception)

    def __torch_dispatch__(
        self, operator: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}

        if operator in SCALAR_READS:
            return self._read(lambda: operator(*args))
        if operator is aten.nonzero.default:
            return self._nonzero(args[0])
        if operator is aten.bincount.default:
            return self._bincount(*args, **kwargs)

        if operator is aten.masked_select.default:
            values, mask = torch.broadcast_tensors(*args)
            return values.reshape(-1)[self._nonzero(mask.reshape(-1))[:, 0]]
        if operator is aten.index.Tensor:
            return operator(args[0], self._without_masks(args[1]))

        if operator is aten.repeat_interleave.Tensor and kwargs.get("output_size") is None:
            return operator(args[0], output_size=self._read(lambda: int(args[0].sum())))
        return operator(*args, **kwargs)

    def _read(self, read: Any) -> Any:
        value = read() if self._known is None else next(self._known)
        self.values.append(value)
        return value

    def _nonzero(self, tensor: Any) -> Any:
        count = self._read(lambda: int(tensor.count_nonzero()))
        return torch.nonzero_static(tensor, size=count)

    def _without_masks(self, indices: list[Any]) -> list[Any]:
        plain: list[Any] = []
        for index in indices:
            is_mask = index is not None and index.dtype == torch.bool
            plain += self._nonzero(index).unbind(1) if is_mask else [index]
        return plain

    def _bincount(self, values: Any, weights: Any = None, minlength: int = 0) -> Any:
        def length() -> int:
            # The meta device has no values. A run at a small size shows whether this guess holds.
            if values.is_meta and minlength > 0:
                return minlength
            return max(int(values.max()) + 1, minlength)

        bins = aten._to_copy(values, dtype=torch.int64)
        added = torch.ones_like(bins) if weights is None else weights
        return added.new_zeros(self._read(length)).scatter_add_(0, bins, added)
