"""Records the operators that a wrapper's calls of PyTorch come down to."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

import torch
from torch.utils._pytree import tree_map_only

from ...launch.schemas import Schema, all_schemas, listed_name
from .autocast import cast_arguments
from .constants import Evaluation
from .construction import Construction
from .library import is_indexed_by_mask, library_step, named_arguments
from .memory import ALLOCATIONS, Memory, call_on_meta, is_dense, is_whole, layout, tensors_in
from .recording import Recording
from .report import Report
from .results import results_on_gpu
from .steps import Allocation, Step

# The operators that allocate and fill: with this constant, or with the argument at this position.
FILL_CONSTANTS = {
    "zeros": 0,
    "zeros_like": 0,
    "new_zeros": 0,
    "ones": 1,
    "ones_like": 1,
    "new_ones": 1,
}
FILL_POSITIONS = {"scalar_tensor": 0, "full": 1, "full_like": 1, "new_full": 2}

# Views that PyTorch does not declare as such.
HIDDEN_VIEWS = {"_unsafe_view", "unsafe_split", "unsafe_split_with_sizes"}
# Declared as views, but they change the memory or the values that a tensor stands for.
FALSE_VIEWS = {"resize_", "resize_as_", "set_", "_conj", "_neg_view", "lift_fresh"}

# The reference runs without them.
DROPOUTS = {"dropout", "feature_dropout", "alpha_dropout", "feature_alpha_dropout"}

READS_DATA = (
    "reads a tensor's data on the host, where there is none while the answer is recorded. Pass the "
    "tensor itself to the kernel and load the value there: `kernel(x, scale)`, and not "
    "`kernel(x, scale.item())`"
)
DATA_DEPENDENT = (torch.Tag.dynamic_output_shape, torch.Tag.data_dependent_output)

COMPOSITE = torch._C.DispatchKey.CompositeImplicitAutograd

# PyTorch builds its table of names on first use, and cannot once its functions have been replaced.
torch.overrides.resolve_name(torch.add)


def only_views(operator: Any, name: str) -> bool:
    if name in FALSE_VIEWS:
        return False
    return operator.is_view or torch.Tag.inplace_view in operator.tags or name in HIDDEN_VIEWS


def is_made_of_others(operator: Any) -> bool:
    name = operator.name()
    is_dispatched = torch._C._dispatch_has_kernel(name)
    return bool(is_dispatched and torch._C._dispatch_has_kernel_for_dispatch_key(name, COMPOSITE))


def bytes_of_element(value: Any, dtype: torch.dtype) -> list[int]:
    element = torch.full((1,), value, dtype=dtype, device="cpu")
    as_bytes: list[int] = element.view(torch.uint8).tolist()
    return as_bytes


class Operators(torch.utils._python_dispatch.TorchDispatchMode):  # type: ignore[misc]
    """Sees each operator in one scope, and makes it a view, a fill, a copy or a library step.

    A listed operator is a step as a whole, so that the runner's PyTorch chooses its kernels as it
    would for the wrapper. For that, the wrapper must run below autograd.
    """

    def __init__(self, memory: Memory, recording: Recording, report: Report) -> None:
        super().__init__()
        self._memory = memory
        self._recording = recording
        self._report = report

        # The function that the wrapper called, which may come down to several operators.
        self.caller: Callable[..., Any] | None = None
        # What torch.autocast casts to during that call, if it is on.
        self.autocast_type: torch.dtype | None = None
        # Set only within `constructing`.
        self.construction: Construction | None = None
        # What is written to these matters to nobody, and makes no step.
        self.counters: set[Allocation] = set()

    @contextmanager
    def constructing(self) -> Iterator[Construction]:
        """Within, it also notes where each tensor's values come from."""
        self.construction = Construction(self._memory, self._recording)
        self._recording.listener = self.construction.note_step
        try:
            yield self.construction
        finally:
            self._recording.listener = lambda _: None
            self.construction = None

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        """Saves the import of torch._dynamo, which takes seconds."""
        return False

    def refuse(self, why: str, operator: object = None) -> NoReturn:
        self._report.refuse("FORBIDDEN", f"{self._caller_name(operator)} {why}")

    def read(self, tensor: torch.Tensor, operator: object = None) -> torch.Tensor:
        """The tensor on the host, if it is a constant. Any other is refused."""
        with torch._C._DisableTorchDispatch():
            values = (
                None if isinstance(tensor, torch.nn.Parameter) else self._memory.values_of(tensor)
            )
        if values is None:
            self.refuse(READS_DATA, operator)
        return values

    def __torch_dispatch__(
        self, operator: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        with torch._C.DisableTorchFunction():
            return self._dispatch(operator, args, kwargs or {})

    def _dispatch(self, operator: Any, args: Any, kwargs: Any) -> Any:
        name = operator.overloadpacket.__name__ if operator.namespace == "aten" else ""

        # The host's data, as from torch.tensor or from NumPy.
        args, kwargs = tree_map_only(torch.Tensor, self._on_gpu, (args, kwargs))
        if self.construction is not None:
            self.construction.note_arguments(operator, args, kwargs)

        if name == "lift_fresh" or listed_name(name) in DROPOUTS:
            return args[0]
        if name == "_local_scalar_dense":
            return self.read(args[0], operator).item()

        schema = all_schemas().get((name, operator._overloadname))
        if schema is None and is_made_of_others(operator):
            return self._in_parts(operator, args, kwargs)
        if only_views(operator, name) or operator.namespace in ("prim", "profiler"):
            return operator(*args, **kwargs)

        evaluation = Evaluation(self._memory, operator, args, kwargs)
        result = self._move(operator, name, args, kwargs)
        if result is None and schema is not None:
            result = self._call(schema, args, kwargs)
        if result is None:
            return self._record_impossible(operator, evaluation, args, kwargs)

        if name not in ALLOCATIONS:
            evaluation.remember(result)
        return result

    def _caller_name(self, operator: object) -> str:
        """The function that the wrapper called, or failing that the operator."""
        public_name = torch.overrides.resolve_name(self.caller)
        culprit = public_name or getattr(self.caller, "__name__", None) or operator
        return str(culprit).removesuffix(".__get__")

    def _on_gpu(self, tensor: torch.Tensor) -> torch.Tensor:
        return tensor if tensor.is_meta else self._memory.upload(tensor)

    def _in_parts(self, operator: Any, args: Any, kwargs: Any) -> Any:
        with self:
            return operator._op_dk(COMPOSITE, *args, **kwargs)

    # Allocating, filling and copying

    def _move(self, operator: Any, name: str, args: Any, kwargs: Any) -> torch.Tensor | None:
        """None for an operator that does anything else."""
        if name == "zero_":
            return self._fill(args[0], 0)
        if name in ("fill_", "copy_"):
            return self._copy(args[0], args[1])
        if "out" in kwargs:
            return None

        if name in ALLOCATIONS:
            return self._allocate(operator, args, kwargs)
        if name in FILL_CONSTANTS:
            return self._fill(self._allocate(operator, args, kwargs), FILL_CONSTANTS[name])
        if name in FILL_POSITIONS:
            return self._fill(self._allocate(operator, args, kwargs), args[FILL_POSITIONS[name]])
        if name in ("clone", "_to_copy"):
            return self._copy(self._allocate(operator, args, kwargs), args[0])
        return None

    def _allocate(self, operator: Any, args: Any, kwargs: Any) -> torch.Tensor:
        tensor = call_on_meta(operator, args, kwargs)
        self._memory.track(tensor)
        if self.construction is not None:
            self.construction.origin(tensor)
        return tensor

    def _fill(self, tensor: torch.Tensor, value: Any) -> torch.Tensor:
        """A memset can only set one run of bytes to one value."""
        if tensor.numel() == 0:
            return tensor

        element = bytes_of_element(value, tensor.dtype)
        if len(set(element)) == 1 and is_dense(tensor):
            self._recording.fill(self._memory.place(tensor), tensor.nbytes, element[0])
        else:
            self._call(all_schemas()["fill_", "Scalar"], (tensor, value), {})
        return tensor

    def _copy(self, to: torch.Tensor, source: Any) -> torch.Tensor:
        """A plain copy can only move one run of bytes as it is."""
        if to.numel() == 0:
            return to
        if not isinstance(source, torch.Tensor):
            return self._fill(to, source)

        is_alike = to.dtype == source.dtype and layout(to) == layout(source.expand(to.shape))
        if is_alike and is_dense(to):
            self._recording.copy(self._memory.place(to), self._memory.place(source), to.nbytes)
        else:
            self._call(all_schemas()["copy_", "default"], (to, source), {})
        return to

    # Computing

    def _call(self, schema: Schema, args: Any, kwargs: Any) -> Any:
        operator = schema.operator
        if narrow := self.autocast_type:
            with self:
                name = listed_name(schema.name)
                args, kwargs = cast_arguments(operator, name, args, kwargs, narrow)

        arguments = named_arguments(schema, args, kwargs)
        if is_indexed_by_mask(schema, arguments):
            self.refuse("indexes by a mask, which depends on data. Use torch.where", operator)

        result = results_on_gpu(operator, schema.name, args, kwargs)
        given = tensors_in([args, kwargs])
        made = [
            None if any(each is other for other in given) else each for each in tensors_in(result)
        ]

        # With these arguments it only gives a view, as some forms of einsum do.
        is_in_place = any(parameter.written for parameter in schema.parameters)
        gives_view = any(self._memory.find(each) for each in tensors_in(result)) and not is_in_place
        if gives_view and is_made_of_others(operator):
            return self._in_parts(operator, args, kwargs)

        self._track(made)
        step = library_step(schema, arguments, made, self._memory)
        if step.writes and not self.counters.issuperset(step.writes):
            step.caller = self._caller_name(operator)
            self._recording.add(step)
        return result

    def _track(self, results: list[torch.Tensor | None]) -> None:
        for tensor in results:
            if tensor is None or self._memory.find(tensor) is not None:
                continue
            self._memory.track(tensor)
            if self.construction is not None:
                self.construction.origin(tensor)

    def _record_impossible(
        self, operator: Any, evaluation: Evaluation, args: Any, kwargs: Any
    ) -> Any:
        """For an operator that no step can call. __init__ may use one to make its parameters."""
        if any(tag in operator.tags for tag in DATA_DEPENDENT):
            self.refuse("gives a result whose shape depends on data", operator)

        is_random = torch.Tag.nondeterministic_seeded in operator.tags
        objection = "draws random numbers" if is_random else "is not among the library's operators"
        try:
            result = run_without_data(operator, args, kwargs)
        except NotImplementedError:
            self.refuse(objection, operator)

        is_in_place = operator._schema.is_mutable
        values = None if is_random or is_in_place else evaluation.compute(result)
        if values is not None and isinstance(result, torch.Tensor):
            return self._memory.upload(values[0])

        self._track([*tensors_in(result)])
        written = [each for each in tensors_in(result) if each.numel() > 0]
        step = Step({}, caller=self._caller_name(operator), objection=objection)
        step.writes = [self._memory.place(each).allocation for each in written]
        step.overwrites = [
            self._memory.place(each).allocation for each in written if is_whole(each)
        ]
        self._recording.add(step)
        return result


def run_without_data(operator: Any, args: Any, kwargs: Any) -> Any:
    """Gives a result that has only the right shape and type."""
    name = operator.overloadpacket.__name__
    if name in FALSE_VIEWS:
        raise NotImplementedError(name)

    is_in_place = name.endswith("_") and not name.endswith("__")
    if is_in_place and isinstance(args[0], torch.Tensor):
        return args[0]
    return call_on_meta(operator, args, kwargs)
