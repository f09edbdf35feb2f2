"""Records PyTorch's operators that only allocate, view, fill or copy, and refuses all others."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

import torch

from .construction import Construction
from .memory import ALLOCATIONS, Memory, is_dense, layout
from .recording import Recording
from .report import Report

# By operator: the constant, or where it stands among the arguments.
CONSTANTS = {"zeros": 0, "zeros_like": 0, "new_zeros": 0, "ones": 1, "ones_like": 1, "new_ones": 1}
VALUE_POSITIONS = {"full": 1, "full_like": 1, "new_full": 2}
# Views that PyTorch does not declare as such.
HIDDEN_VIEWS = {"_unsafe_view", "unsafe_split", "unsafe_split_with_sizes"}
# Declared as views, but they change the memory or the values that a tensor stands for.
FALSE_VIEWS = {"resize_", "resize_as_", "set_", "_conj", "_neg_view", "lift_fresh"}

# PyTorch builds its table of names on first use, and cannot once its functions have been replaced.
torch.overrides.resolve_name(torch.add)


class Operators(torch.utils._python_dispatch.TorchDispatchMode):  # type: ignore[misc]
    def __init__(self, memory: Memory, recording: Recording, report: Report) -> None:
        super().__init__()
        self._memory, self._recording, self._report = memory, recording, report
        # The function that the wrapper called, which may come down to several operators.
        self.caller: Callable[..., Any] | None = None
        self.construction: Construction | None = None

    @contextmanager
    def constructing(self) -> Iterator[Construction]:
        """Within, any operator may run, and nothing is recorded."""
        construction = self.construction = Construction(self._memory, self.refuse)
        try:
            with self._recording.rehearsal():
                yield construction
                for allocation in self._recording.used() & construction.origins.keys():
                    construction.origins[allocation].is_derived = True
        finally:
            self.construction = None

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        """Saves the import of torch._dynamo, which takes seconds."""
        return False

    def refuse(self, why: str, operator: object = None) -> NoReturn:
        name = (
            torch.overrides.resolve_name(self.caller)
            or getattr(self.caller, "__name__", None)
            or operator
        )
        name = str(name).removesuffix(".__get__")
        self._report.refuse(
            "FORBIDDEN", f"{name} {why}; a wrapper may only allocate, view, zero, copy and launch"
        )

    def __torch_dispatch__(
        self, operator: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        # Under inference_mode, operators such as reshape arrive whole, and may or may not copy.
        if operator.has_kernel_for_dispatch_key(torch._C.DispatchKey.CompositeImplicitAutograd):
            with self:
                return operator.decompose(*args, **kwargs)
        name = operator.overloadpacket.__name__ if operator.namespace == "aten" else ""
        is_view = (
            operator.is_view or torch.Tag.inplace_view in operator.tags or name in HIDDEN_VIEWS
        )
        is_view = is_view and name not in FALSE_VIEWS
        if self.construction is not None:
            return self.construction.run(operator, name, is_view, args, kwargs)
        if is_view:
            return operator(*args, **kwargs)
        if "out" not in kwargs:
            if name in ALLOCATIONS:
                return self._allocate(operator, args, kwargs)
            if name in CONSTANTS or name in VALUE_POSITIONS:
                value = CONSTANTS[name] if name in CONSTANTS else args[VALUE_POSITIONS[name]]
                return self._fill(self._allocate(operator, args, kwargs), value)
            if name in ("clone", "_to_copy"):
                return self._copy(self._allocate(operator, args, kwargs), args[0])
        if name in ("zero_", "fill_"):
            return self._fill(args[0], args[1] if name == "fill_" else 0)
        if name == "copy_":
            return self._copy(args[0], args[1])
        self.refuse(
            "reads a tensor's data" if name == "_local_scalar_dense" else "computes in PyTorch",
            operator,
        )

    def _allocate(self, operator: Any, args: Any, kwargs: Any) -> torch.Tensor:
        if any(argument.name == "device" for argument in operator._schema.arguments):
            kwargs = {**kwargs, "device": torch.device("meta"), "pin_memory": None}
        tensor = operator(*args, **kwargs)
        self._memory.track(tensor)
        return tensor

    def _fill(self, tensor: torch.Tensor, value: Any) -> torch.Tensor:
        if tensor.numel() == 0:
            return tensor
        if isinstance(value, torch.Tensor):
            self.refuse("reads a tensor's data")
        element = (
            torch.full((1,), value, dtype=tensor.dtype, device="cpu").view(torch.uint8).tolist()
        )
        if len(set(element)) != 1:
            self.refuse(f"fills with {value}, which takes a kernel")
        if not is_dense(tensor):
            self.refuse("fills a strided view, which takes a kernel")
        self._recording.fill(self._memory.place(tensor), tensor.nbytes, element[0])
        return tensor

    def _copy(self, to: torch.Tensor, source: Any) -> torch.Tensor:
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
