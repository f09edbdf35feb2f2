"""Records PyTorch's operators that only allocate, view, fill or copy, and refuses all others."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

import torch

from .construction import Construction
from .memory import ALLOCATIONS, Memory, call_on_meta, is_dense, layout
from .recording import Recording
from .report import Report

# The operators that allocate and fill: with this constant, or with the argument at this position.
FILL_CONSTANTS = {
    "zeros": 0,
    "zeros_like": 0,
    "new_zeros": 0,
    "ones": 1,
    "ones_like": 1,
    "new_ones": 1,
}
FILL_POSITIONS = {"full": 1, "full_like": 1, "new_full": 2}

# Views that PyTorch does not declare as such.
HIDDEN_VIEWS = {"_unsafe_view", "unsafe_split", "unsafe_split_with_sizes"}
# Declared as views, but they change the memory or the values that a tensor stands for.
FALSE_VIEWS = {"resize_", "resize_as_", "set_", "_conj", "_neg_view", "lift_fresh"}

# PyTorch builds its table of names on first use, and cannot once its functions have been replaced.
torch.overrides.resolve_name(torch.add)


def only_views(operator: Any, name: str) -> bool:
    if name in FALSE_VIEWS:
        return False
    return operator.is_view or torch.Tag.inplace_view in operator.tags or name in HIDDEN_VIEWS


def bytes_of_element(value: Any, dtype: torch.dtype) -> list[int]:
    element = torch.full((1,), value, dtype=dtype, device="cpu")
    as_bytes: list[int] = element.view(torch.uint8).tolist()
    return as_bytes


class Operators(torch.utils._python_dispatch.TorchDispatchMode):  # type: ignore[misc]
    """Sees each operator that a wrapper's calls come down to, in one scope.

    One that would need a kernel of PyTorch's ends the recording as FORBIDDEN.
    """

    def __init__(self, memory: Memory, recording: Recording, report: Report) -> None:
        super().__init__()
        self._memory = memory
        self._recording = recording
        self._report = report

        # The function that the wrapper called, which may come down to several operators.
        self.caller: Callable[..., Any] | None = None
        # Set only within `constructing`.
        self.construction: Construction | None = None

    @contextmanager
    def constructing(self) -> Iterator[Construction]:
        """Within, any operator may run, and nothing is recorded."""
        construction = Construction(self._memory, self.refuse)
        self.construction = construction

        try:
            with self._recording.discarding_steps():
                yield construction

                # A kernel that was launched within may have written to any of its tensors.
                for allocation in self._recording.used() & construction.origins.keys():
                    construction.origins[allocation].is_derived = True
        finally:
            self.construction = None

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        """Saves the import of torch._dynamo, which takes seconds."""
        return False

    def refuse(self, why: str, operator: object = None) -> NoReturn:
        """The message names the function that the wrapper called, or failing that `operator`."""
        public_name = torch.overrides.resolve_name(self.caller)
        culprit = public_name or getattr(self.caller, "__name__", None) or operator
        name = str(culprit).removesuffix(".__get__")

        message = f"{name} {why}; a wrapper may only allocate, view, zero, copy and launch"
        self._report.refuse("FORBIDDEN", message)

    def __torch_dispatch__(
        self, operator: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}

        # Under inference_mode, operators such as reshape arrive whole, and may or may not copy.
        if operator.has_kernel_for_dispatch_key(torch._C.DispatchKey.CompositeImplicitAutograd):
            with self:
                return operator.decompose(*args, **kwargs)

        name = operator.overloadpacket.__name__ if operator.namespace == "aten" else ""
        is_view = only_views(operator, name)

        if self.construction is not None:
            return self.construction.run(operator, name, is_view, args, kwargs)
        if is_view:
            return operator(*args, **kwargs)
        return self._record(operator, name, args, kwargs)

    def _record(self, operator: Any, name: str, args: Any, kwargs: Any) -> torch.Tensor:
        makes_new_tensor = "out" not in kwargs
        if makes_new_tensor:
            if name in ALLOCATIONS:
                return self._allocate(operator, args, kwargs)
            if name in FILL_CONSTANTS:
                tensor = self._allocate(operator, args, kwargs)
                return self._fill(tensor, FILL_CONSTANTS[name])
            if name in FILL_POSITIONS:
                tensor = self._allocate(operator, args, kwargs)
                return self._fill(tensor, args[FILL_POSITIONS[name]])
            if name in ("clone", "_to_copy"):
                tensor = self._allocate(operator, args, kwargs)
                return self._copy(tensor, args[0])

        if name == "zero_":
            return self._fill(args[0], 0)
        if name == "fill_":
            return self._fill(args[0], args[1])
        if name == "copy_":
            return self._copy(args[0], args[1])

        if name == "_local_scalar_dense":
            self.refuse("reads a tensor's data", operator)
        self.refuse("computes in PyTorch", operator)

    def _allocate(self, operator: Any, args: Any, kwargs: Any) -> torch.Tensor:
        tensor = call_on_meta(operator, args, kwargs)
        self._memory.track(tensor)
        return tensor

    def _fill(self, tensor: torch.Tensor, value: Any) -> torch.Tensor:
        """A step can only set one run of bytes to one value."""
        if tensor.numel() == 0:
            return tensor
        if isinstance(value, torch.Tensor):
            self.refuse("reads a tensor's data")

        element = bytes_of_element(value, tensor.dtype)
        if len(set(element)) != 1:
            self.refuse(f"fills with {value}, which takes a kernel")
        if not is_dense(tensor):
            self.refuse("fills a strided view, which takes a kernel")

        self._recording.fill(self._memory.place(tensor), tensor.nbytes, element[0])
        return tensor

    def _copy(self, to: torch.Tensor, source: Any) -> torch.Tensor:
        """A step can only copy one run of bytes as it is."""
        if to.numel() == 0:
            return to
        if not isinstance(source, torch.Tensor):
            return self._fill(to, source)

        if to.dtype != source.dtype:
            self.refuse(f"converts {source.dtype} to {to.dtype} in PyTorch")
        if not is_dense(to) or layout(to) != layout(source.expand(to.shape)):
            self.refuse("makes a strided copy, which takes a kernel")

        self._recording.copy(self._memory.place(to), self._memory.place(source), to.nbytes)
        return to
