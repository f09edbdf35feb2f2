"""Runs a source on the meta device, which gives its shapes and costs and allocates nothing.

A source that reads values on the host is run on the CPU instead, without its costly operators.
"""

import inspect
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch

from ..problem import limits
from .interface import Call
from .origins import Creations, Origins
from .refusal import Refusal, blaming
from .runtime import support
from .runtime.host_reads import HostReads
from .source import Sizes, Source
from .tensor import Tensor
from .watching import NeedsValues, SameReads, Shortcuts, Watcher, tensors_in

# A trace on the CPU allocates the inputs, and takes seconds for this many bytes.
MAX_BYTES_WITH_VALUES = 1 << 30
# The baseline holds them all.
MAX_HOST_READS = 4096


@dataclass
class Trace:
    """What a source takes, gives and costs at one set of sizes."""

    sizes: Sizes
    # By name: a Tensor or a plain value, or tuples, lists and dicts of those.
    arguments: dict[str, Any]
    # With the roles input, weight and output, in that order.
    tensors: list[Tensor]
    # The arguments of the class. None unless the entry is one.
    init: list[Any] | None
    # The results that hold nothing, and so are no outputs.
    empty_results: list[str]
    # The numbers that the host reads, in order.
    host_reads: list[Any]
    # It was made on the CPU.
    has_values: bool

    # As in Watcher.
    flops: int
    largest_intermediate: int
    longest_sum: int
    shortest_norm: float
    has_scores: bool

    def having(self, *roles: str) -> list[Tensor]:
        return [tensor for tensor in self.tensors if tensor.role in roles]

    @property
    def checked(self) -> list[Tensor]:
        """The problem's outputs, with the inputs that are changed in place."""
        return [tensor for tensor in self.tensors if tensor.is_checked]

    def elements(self, *roles: str) -> int:
        """With no roles, of all tensors."""
        tensors = self.having(*roles) if roles else self.tensors
        return sum(tensor.elements for tensor in tensors)

    @property
    def bytes(self) -> int:
        return sum(tensor.bytes for tensor in self.tensors)

    @property
    def form(self) -> list[Any]:
        """What all cases of a problem must share."""
        return [
            (each.key, len(each.shape), each.dtype, each.order, each.strides is None)
            + (each.written, each.result, each.origin.plain, each.origin.call)
            for each in self.tensors
        ]


@contextmanager
def seeded_on(device: str, seed: int = 0) -> Iterator[None]:
    """The draws within decide what a pack holds, so one source must always get the same."""
    with torch.device(device), torch.no_grad(), torch.random.fork_rng([]):
        torch.default_generator.manual_seed(seed)
        yield


def check_count(tensors: list[Tensor]) -> None:
    if len(tensors) > limits.TENSORS:
        raise Refusal(
            f"it has {len(tensors)} tensors with its weights, and a problem may have "
            f"{limits.TENSORS}"
        )


def state_of(target: Any) -> dict[str, Any]:
    """A module's floating-point parameters, buffers and tensor attributes. Tied ones come once."""
    if not isinstance(target, torch.nn.Module):
        return {}

    first_paths: dict[Any, str] = {}
    for prefix, module in target.named_modules():
        attributes = module._parameters | module._buffers | vars(module)
        for name, value in attributes.items():
            if isinstance(value, torch.Tensor) and value.is_floating_point() and value.numel():
                first_paths.setdefault(value, f"{prefix}.{name}".lstrip("."))

    return {path: tensor for tensor, path in first_paths.items()}


def state_in_order(target: Any, creations: Creations) -> dict[str, Any]:
    state = state_of(target)
    paths = sorted(state, key=lambda path: creations.place(state[path]))
    return {path: state[path] for path in paths}


def argument_names(target: Any, count: int) -> list[str]:
    """The names of its first parameters. Those that `*args` takes are numbered."""
    function = target.forward if isinstance(target, torch.nn.Module) else target
    parameters = inspect.signature(function).parameters.values()

    named = [each.name for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD]
    numbered = [f"input_{i}" for i in range(len(named), count)]
    return named[:count] + numbered


def lacks_values(refusal: Refusal) -> bool:
    """Whether the meta device may be all that is wrong."""
    return isinstance(refusal, NeedsValues) or "meta" in str(refusal).lower()


class Tracer:
    """Makes one trace, on one device."""

    def __init__(self, source: Source, sizes: Sizes, reads: HostReads | None = None) -> None:
        self._source = source
        self._sizes = sizes
        self._reads = reads
        # Of the example inputs, once they are made.
        self.input_bytes = 0

    def run(self) -> Trace:
        source = self._source
        with blaming("it cannot be loaded"), Creations() as creations:
            names = source.load(self._sizes)
            target = support.build(names, source.entry)
            is_class = isinstance(names[source.entry], type)
            init = support.init_arguments(names) if is_class else None

        with blaming("its inputs cannot be made"):
            with Origins() as origins:
                values = support.example_inputs(names)
            labels = source.arguments or argument_names(target, len(values))
            arguments = dict(zip(labels, values, strict=True))

        self.input_bytes = sum(tensor.nbytes for tensor in tensors_in(values))
        watcher = Watcher()
        call = Call(arguments, state_in_order(target, creations), origins, watcher)

        with (
            blaming(f"{source.entry} fails on its example inputs"),
            watcher,
            self._reads or HostReads() as reads,
            Shortcuts(watcher),
        ):
            returned = support.call(target, values, {})
        if len(reads.values) > MAX_HOST_READS:
            raise Refusal(f"the host reads more than {MAX_HOST_READS} values of its tensors")

        interface = call.describe(returned, source.outputs)
        return Trace(
            sizes=self._sizes,
            arguments=interface.arguments,
            tensors=interface.tensors,
            init=init,
            empty_results=interface.empty_results,
            host_reads=reads.values,
            has_values=torch.get_default_device().type == "cpu",
            flops=watcher.flops,
            largest_intermediate=watcher.largest_intermediate,
            longest_sum=watcher.longest_sum,
            shortest_norm=watcher.shortest_norm,
            has_scores=watcher.has_scores,
        )


def trace(source: Source, sizes: Sizes) -> Trace:
    """Raises Refusal if the source fails at these sizes, or does what a problem cannot."""
    tracer = Tracer(source, sizes)
    try:
        with seeded_on("meta"):
            return tracer.run()
    except Refusal as refusal:
        if not lacks_values(refusal) or tracer.input_bytes > MAX_BYTES_WITH_VALUES:
            raise

    with seeded_on("cpu"):
        return tracer.run()


def check_host_reads(source: Source, case: Trace) -> None:
    """Raises Refusal, at its line, if the host reads something else for other example inputs."""
    if case.host_reads and case.has_values:
        with seeded_on("cpu", seed=1):
            Tracer(source, case.sizes, SameReads(case.host_reads)).run()
