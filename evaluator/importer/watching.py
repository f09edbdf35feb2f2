"""Watches the operators of one run of a source: what they cost, and which memory they touch."""

import math
import re
from typing import Any

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only
from torch.utils.flop_counter import flop_registry

from .refusal import Refusal
from .runtime.host_reads import SCALAR_READS, HostReads
from .runtime.orders import by_name, is_summing

aten = torch.ops.aten

# The operators whose result, or its shape, the host can only know by reading values.
DATA_DEPENDENT_TAGS = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}

# These use no more of their first argument than its shape.
OVERWRITES = (aten.copy_, aten.fill_, aten.zero_)
MAKERS = (aten.empty_like, aten.zeros_like, aten.ones_like, aten.full_like)
MAKERS_FROM_TYPE = (aten.new_empty, aten.new_zeros, aten.new_ones, aten.new_full)

RECURRENT_LAYERS = (torch.lstm, torch.gru, torch.rnn_tanh, torch.rnn_relu)


class NeedsValues(Refusal):
    """The host reads a value, and the meta device has none."""


class SameReads(HostReads):
    """Raises Refusal where the host reads anything but the `expected` numbers."""

    def __init__(self, expected: list[Any]) -> None:
        super().__init__()
        self._expected = iter(expected)

    def _read(self, read: Any) -> Any:
        value = super()._read(read)
        if value != next(self._expected, None):
            raise Refusal(
                "the host reads a tensor's values, which differ from one input to the next, and a "
                "CUDA graph cannot capture that"
            )
        return value


def storage_of(tensor: Any) -> Any:
    """The same for all views of one piece of memory."""
    return tensor.untyped_storage() if tensor.layout == torch.strided else tensor


def tensors_in(value: Any) -> list[Any]:
    return [leaf for leaf in tree_leaves(value) if isinstance(leaf, torch.Tensor)]


def reads_values_on_host(operator: Any, args: Any) -> bool:
    if DATA_DEPENDENT_TAGS.isdisjoint(operator.tags):
        return False
    if operator is not aten.index.Tensor:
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


def without_computing(operator: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    """Zeros in place of a costly result, which only a trace that has values gets here."""
    on_meta = tree_map_only(torch.Tensor, lambda tensor: tensor.to("meta"), (args, kwargs))
    result = operator(*on_meta[0], **on_meta[1])
    return tree_map_only(torch.Tensor, lambda each: torch.zeros_like(each, device="cpu"), result)


class Watcher(TorchDispatchMode):  # type: ignore[misc]
    """Adds up what the operators within do. Raises Refusal for one that no graph can hold.

    It must lie beneath HostReads, whose own reads it lets pass.
    """

    def __init__(self) -> None:
        super().__init__()
        self.flops = 0
        # In elements.
        self.largest_intermediate = 0
        # The most terms of a sum that is not part of a product, and the fewest that a norm has.
        self.longest_sum = 0
        self.shortest_norm = math.inf
        # Whether a softmax follows a product, as in attention.
        self.has_scores = False

        # The storages whose first values are used, and those in which they are replaced unseen.
        self.read: set[Any] = set()
        self._replaced: set[Any] = set()
        # The storages that are changed in any way.
        self.written: set[Any] = set()

    def __torch_dispatch__(
        self, operator: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        self._check(operator, args, kwargs)

        count_flops = flop_registry.get(operator.overloadpacket)
        is_costly = count_flops and not args[0].is_meta and not operator._schema.is_mutable
        result = (
            without_computing(operator, args, kwargs) if is_costly else operator(*args, **kwargs)
        )
        if operator.is_view:
            return result

        if count_flops:
            self.flops += count_flops(*args, **kwargs, out_val=result)
        if self.flops > 0 and re.search("softmax|scaled_dot_product", operator.name()):
            self.has_scores = True

        made = [leaf.numel() for leaf in tensors_in(result)]
        self.largest_intermediate = max([self.largest_intermediate, *made])

        self._note_sums(operator, args, result)
        self._note_memory(operator, args, kwargs)
        return result

    def _check(self, operator: Any, args: Any, kwargs: dict[str, Any]) -> None:
        if operator is aten.convolution.default:
            check_channels(args)
        if not reads_values_on_host(operator, args) or kwargs.get("output_size") is not None:
            return

        if operator not in SCALAR_READS:
            raise Refusal(
                f"the host reads a tensor's values ({operator}), which a CUDA graph cannot capture"
            )
        if args[0].is_meta:
            raise NeedsValues("the host reads a tensor's values, which a CUDA graph cannot capture")

    def _note_sums(self, operator: Any, args: Any, result: Any) -> None:
        if is_summing(operator, args):
            x = args[0]
            fewest_results = min(each.numel() for each in tensors_in(result) if each.numel() > 0)
            # A scan and a softmax have a result for each term.
            side = by_name(operator, args).get("dim")
            keeps_side = fewest_results == x.numel() and isinstance(side, int)
            terms = x.shape[side] if keeps_side else x.numel() // fewest_results
            self.longest_sum = max(self.longest_sum, terms)

        norms = (aten.native_batch_norm, aten.native_group_norm, aten.native_layer_norm)
        if operator.overloadpacket in norms and result[1].numel() > 0:
            self.shortest_norm = min(self.shortest_norm, args[0].numel() // result[1].numel())

    def _note_memory(self, operator: Any, args: Any, kwargs: dict[str, Any]) -> None:
        parameters = operator._schema.arguments
        named = by_name(operator, args) | kwargs
        for parameter in parameters:
            if parameter.alias_info and parameter.alias_info.is_write:
                self.written.update(map(storage_of, tensors_in(named.get(parameter.name))))

        packet = operator.overloadpacket
        targets = [kwargs[each.name] for each in parameters if each.is_out]
        if packet in OVERWRITES:
            targets.append(args[0])

        ignores_first = packet in (*OVERWRITES, *MAKERS, *MAKERS_FROM_TYPE)
        others = [value for value in kwargs.values() if not any(value is each for each in targets)]
        for tensor in tensors_in([args[1:] if ignores_first else args, others]):
            if storage_of(tensor) not in self._replaced:
                self.read.add(storage_of(tensor))

        for tensor in tensors_in(targets):
            if tensor.nbytes == storage_of(tensor).nbytes():
                self._replaced.add(storage_of(tensor))

    def is_replaced_unseen(self, tensor: Any) -> bool:
        return storage_of(tensor) in self._replaced and storage_of(tensor) not in self.read


class Shortcuts(TorchFunctionMode):  # type: ignore[misc]
    """Gives a recurrent layer's results by formula. Stepping through one would take minutes."""

    def __init__(self, watcher: Watcher) -> None:
        super().__init__()
        self._watcher = watcher

    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        # A packed sequence has its lengths where the weights would be.
        if function not in RECURRENT_LAYERS or not isinstance(args[2], list):
            return function(*args, **kwargs)

        x, state, weights, *_, is_bidirectional, _ = args
        states = tensors_in(state)
        width = states[0].shape[-1] * (2 if is_bidirectional else 1)
        output = x.new_zeros((*x.shape[:2], width))

        steps = x.shape[0] * x.shape[1]
        self._watcher.flops += 2 * steps * sum(each.numel() for each in weights if each.dim() > 1)
        self._watcher.read.update(map(storage_of, [x, *states, *weights]))
        return output, *map(torch.zeros_like, states)
