"""Runs a source on the meta device, which gives its shapes and costs and allocates nothing."""

import inspect
import math
from dataclasses import dataclass
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves
from torch.utils.flop_counter import flop_registry

from ..problem import limits
from ..problem.data_types import NAME_OF_DTYPE
from . import support
from .origins import Creations, Origin, Origins
from .refusal import Refusal, blaming
from .source import Sizes, Source

# The operators whose result, or its shape, the host can only know by reading values.
DATA_DEPENDENT_TAGS = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}


@dataclass(frozen=True)
class Tensor:
    """What a trace knows of an input, a weight or an output. It has no values."""

    # An argument's name, the path of a parameter or buffer, or an output's name.
    label: str
    # "input", "weight" or "output".
    role: str
    shape: tuple[int, ...]
    dtype: Any
    origin: Origin = Origin(plain=True)
    # The source changes it in place.
    written: bool = False
    # A weight that is no parameter, and may stay a constant of the module.
    buffer: bool = False

    @property
    def key(self) -> str:
        """Tells it from the others, and is the same in every trace of a source."""
        return f"{self.role} {self.label}"

    @property
    def elements(self) -> int:
        return math.prod(self.shape)

    @property
    def bytes(self) -> int:
        return self.elements * int(self.dtype.itemsize)


@dataclass
class Trace:
    """What a source takes, gives and costs at one set of sizes."""

    sizes: Sizes
    # By name: a Tensor or a plain value.
    arguments: dict[str, Any]
    # With the roles input, weight and output, in that order.
    tensors: list[Tensor]
    # The arguments of the class. None unless the entry is one.
    init: list[Any] | None
    flops: int
    # In elements.
    largest_intermediate: int

    def having(self, *roles: str) -> list[Tensor]:
        return [tensor for tensor in self.tensors if tensor.role in roles]

    def tensor(self, key: str) -> Tensor:
        return next(tensor for tensor in self.tensors if tensor.key == key)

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
            (tensor.key, len(tensor.shape), tensor.dtype, tensor.origin.plain, tensor.origin.call)
            for tensor in self.tensors
        ]


def reads_values_on_host(operator: Any, args: Any) -> bool:
    if DATA_DEPENDENT_TAGS.isdisjoint(operator.tags):
        return False
    if operator is not torch.ops.aten.index.Tensor:
        return True

    # Only a boolean index makes the shape depend on values.
    indices = args[1]
    return any(index is not None and index.dtype == torch.bool for index in indices)


def check_channels(args: Any) -> None:
    """Of a convolution, whose meta kernel does not check this."""
    data, weight = args[:2]
    is_transposed = args[6]
    groups = args[8]

    channels = weight.shape[0] if is_transposed else weight.shape[1] * groups
    if data.shape[1] != channels:
        raise ValueError("a convolution's input and weight differ in their channels")


class Costs(TorchDispatchMode):  # type: ignore[misc]
    """Adds up what the operators within cost. Raises Refusal for one that no graph can hold."""

    def __init__(self) -> None:
        super().__init__()
        self.flops = 0
        self.largest_intermediate = 0

    def __torch_dispatch__(
        self, operator: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if reads_values_on_host(operator, args):
            raise Refusal(
                f"the host reads a tensor's values ({operator}), which a CUDA graph cannot capture"
            )
        if operator is torch.ops.aten.convolution.default:
            check_channels(args)

        result = operator(*args, **kwargs)

        if count_flops := flop_registry.get(operator.overloadpacket):
            self.flops += count_flops(*args, **kwargs, out_val=result)
        if not operator.is_view:
            made = [leaf.numel() for leaf in tree_leaves(result) if isinstance(leaf, torch.Tensor)]
            self.largest_intermediate = max([self.largest_intermediate, *made])
        return result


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
            if isinstance(value, torch.Tensor) and value.is_floating_point():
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


def describe(label: str, role: str, tensor: Any, dtype: Any = None, **more: Any) -> Tensor:
    """`dtype` overrides the tensor's own. Raises Refusal for what a problem cannot have."""
    subject = f"the {role} {label}"
    if not isinstance(tensor, torch.Tensor):
        raise Refusal(f"{subject} is a {type(tensor).__name__}, not a tensor")
    if tensor.dtype not in NAME_OF_DTYPE or tensor.layout != torch.strided:
        raise Refusal(
            f"{subject} is a {tensor.layout} tensor of {tensor.dtype}, which problems do not have"
        )
    if tensor.numel() == 0:
        raise Refusal(f"{subject} is empty")

    return Tensor(label, role, tuple(tensor.shape), dtype or tensor.dtype, **more)


def describe_inputs(
    inputs: dict[str, Any], origins: list[Origin], written: set[Any]
) -> dict[str, Tensor]:
    described = {}
    for (name, value), origin in zip(inputs.items(), origins, strict=True):
        described[name] = describe(name, "input", value, origin=origin, written=value in written)
    return described


def describe_weights(state: dict[str, Any], written: set[Any]) -> list[Tensor]:
    described = []
    for path, value in state.items():
        buffer = not isinstance(value, torch.nn.Parameter)
        described.append(describe(path, "weight", value, written=value in written, buffer=buffer))
    return described


def describe_outputs(source: Source, results: list[Any]) -> list[Tensor]:
    """Unless the source declares them, they are called y, or y0, y1 and so on."""
    names = ["y"] if len(results) == 1 else [f"y{i}" for i in range(len(results))]
    declared = source.outputs or dict.fromkeys(names)
    if len(declared) != len(results) or not results:
        raise Refusal(f"it returns {len(results)} outputs, not {len(declared) or 'one or more'}")

    pairs = zip(declared.items(), results, strict=True)
    return [describe(name, "output", result, dtype) for (name, dtype), result in pairs]


def trace(source: Source, sizes: Sizes) -> Trace:
    """Raises Refusal if the source fails at these sizes, or does what a problem cannot."""
    with torch.device("meta"), torch.no_grad():
        with blaming("it cannot be loaded"), Creations() as creations:
            names = source.load(sizes)
            target = support.build(names, source.entry)
            is_class = isinstance(names[source.entry], type)
            init = support.init_arguments(names) if is_class else None

        with blaming("its inputs cannot be made"):
            with Origins() as origins:
                values = support.example_inputs(names)
            labels = source.arguments or argument_names(target, len(values))
            arguments = dict(zip(labels, values, strict=True))

        inputs = {name: each for name, each in arguments.items() if isinstance(each, torch.Tensor)}
        state = state_in_order(target, creations)
        input_origins = origins.of(list(inputs.values()))

        # PyTorch counts a tensor's changes in place as its version.
        versions = {tensor: tensor._version for tensor in (*inputs.values(), *state.values())}
        with blaming(f"{source.entry} fails on its example inputs"), Costs() as costs:
            results = support.call(target, values, {})

    written = {tensor for tensor, version in versions.items() if tensor._version != version}
    described_inputs = describe_inputs(inputs, input_origins, written)
    weights = describe_weights(state, written)
    outputs = describe_outputs(source, results)

    return Trace(
        sizes=sizes,
        arguments=arguments | described_inputs,
        tensors=[*described_inputs.values(), *weights, *outputs],
        init=init,
        flops=costs.flops,
        largest_intermediate=costs.largest_intermediate,
    )
