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


@dataclass(frozen=True)
class Tensor:
    # An argument's name, the path of a parameter or buffer, or an output's name.
    label: str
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
        return f"{self.role} {self.label}"

    @property
    def elements(self) -> int:
        return math.prod(self.shape)

    @property
    def bytes(self) -> int:
        return self.elements * int(self.dtype.itemsize)


@dataclass
class Trace:
    sizes: Sizes
    # By name: a Tensor or a plain value.
    arguments: dict[str, Any]
    # With the roles input, weight and output, in that order.
    tensors: list[Tensor]
    # None unless the entry is a class.
    init: list[Any] | None
    flops: int
    largest_intermediate: int

    def having(self, *roles: str) -> list[Tensor]:
        return [tensor for tensor in self.tensors if tensor.role in roles]

    def elements(self, *roles: str) -> int:
        return sum(tensor.elements for tensor in (self.having(*roles) if roles else self.tensors))

    @property
    def bytes(self) -> int:
        return sum(tensor.bytes for tensor in self.tensors)

    @property
    def form(self) -> list[Any]:
        """What all cases of a problem must share."""
        return [(t.key, len(t.shape), t.dtype, t.origin.plain, t.origin.call) for t in self.tensors]


class Costs(TorchDispatchMode):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.flops = 0
        self.largest = 0

    def __torch_dispatch__(
        self, operator: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape} & set(operator.tags):
            indices = args[1] if operator is torch.ops.aten.index.Tensor else None
            if indices is None or any(
                index is not None and index.dtype == torch.bool for index in indices
            ):
                raise Refusal(
                    f"the host reads a tensor's values ({operator}), which a CUDA graph cannot capture"
                )
        if operator is torch.ops.aten.convolution.default:
            # The meta kernel does not check this.
            data, weight, transposed, groups = args[0], args[1], args[6], args[8]
            if data.shape[1] != (weight.shape[0] if transposed else weight.shape[1] * groups):
                raise ValueError("a convolution's input and weight differ in their channels")
        result = operator(*args, **kwargs)
        if formula := flop_registry.get(operator.overloadpacket):
            self.flops += formula(*args, **kwargs, out_val=result)
        if not operator.is_view:
            made = [leaf.numel() for leaf in tree_leaves(result) if isinstance(leaf, torch.Tensor)]
            self.largest = max([self.largest, *made])
        return result


def check_count(tensors: list[Tensor]) -> None:
    if len(tensors) > limits.TENSORS:
        raise Refusal(
            f"it has {len(tensors)} tensors with its weights, and a problem may have {limits.TENSORS}"
        )


def state_of(target: Any) -> dict[str, Any]:
    """A module's floating-point parameters, buffers and tensor attributes. Tied ones come once."""
    found: dict[Any, str] = {}
    for prefix, module in target.named_modules() if isinstance(target, torch.nn.Module) else ():
        for name, value in (module._parameters | module._buffers | vars(module)).items():
            if isinstance(value, torch.Tensor) and value.is_floating_point():
                found.setdefault(value, f"{prefix}.{name}".lstrip("."))
    return {path: tensor for tensor, path in found.items()}


def argument_names(target: Any, count: int) -> list[str]:
    parameters = inspect.signature(
        target.forward if isinstance(target, torch.nn.Module) else target
    ).parameters
    names = [
        name for name, given in parameters.items() if given.kind <= given.POSITIONAL_OR_KEYWORD
    ]
    return names[:count] + [f"input_{i}" for i in range(len(names), count)]


def describe(label: str, role: str, tensor: Any, dtype: Any = None, **more: Any) -> Tensor:
    if not isinstance(tensor, torch.Tensor):
        raise Refusal(f"the {role} {label} is a {type(tensor).__name__}, not a tensor")
    if tensor.dtype not in NAME_OF_DTYPE or tensor.layout != torch.strided:
        raise Refusal(
            f"the {role} {label} is a {tensor.layout} tensor of {tensor.dtype}, which problems do not have"
        )
    if tensor.numel() == 0:
        raise Refusal(f"the {role} {label} is empty")
    return Tensor(label, role, tuple(tensor.shape), dtype or tensor.dtype, **more)


def describe_outputs(source: Source, results: list[Any]) -> list[Tensor]:
    declared = source.outputs or {
        "y" if len(results) == 1 else f"y{i}": None for i in range(len(results))
    }
    if len(declared) != len(results) or not results:
        raise Refusal(f"it returns {len(results)} outputs, not {len(declared) or 'one or more'}")
    return [
        describe(name, "output", result, declared[name])
        for name, result in zip(declared, results, strict=True)
    ]


def trace(source: Source, sizes: Sizes) -> Trace:
    with torch.device("meta"), torch.no_grad():
        with blaming("it cannot be loaded"), Creations() as creations:
            names = source.load(sizes)
            target = support.build(names, source.entry)
            init = support.init_arguments(names) if isinstance(names[source.entry], type) else None
        with blaming("its inputs cannot be made"):
            with Origins() as origins:
                values = support.example_inputs(names)
            arguments = dict(
                zip(source.arguments or argument_names(target, len(values)), values, strict=True)
            )
        inputs = {
            name: value for name, value in arguments.items() if isinstance(value, torch.Tensor)
        }
        state = dict(sorted(state_of(target).items(), key=lambda item: creations.place(item[1])))
        found = origins.of(list(inputs.values()))
        versions = {tensor: tensor._version for tensor in (*inputs.values(), *state.values())}
        with blaming(f"{source.entry} fails on its example inputs"), Costs() as costs:
            results = support.call(target, values, {})
    written = {tensor for tensor, version in versions.items() if tensor._version != version}
    for (name, value), origin in zip(inputs.items(), found, strict=True):
        arguments[name] = describe(name, "input", value, origin=origin, written=value in written)
    weights = [
        describe(
            path,
            "weight",
            value,
            written=value in written,
            buffer=not isinstance(value, torch.nn.Parameter),
        )
        for path, value in state.items()
    ]
    tensors = [arguments[name] for name in inputs] + weights + describe_outputs(source, results)
    return Trace(sizes, arguments, tensors, init, costs.flops, costs.largest)
