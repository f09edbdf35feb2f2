"""Gives a ModelNew the modes in which the reference runs."""

import torch

from .binding import held_tensors, last_name
from .memory import Memory
from .operators import Operators
from .recording import Recording
from .steps import Place

BATCH_COUNT = "num_batches_tracked"


def switch_off_dropout(model: torch.nn.Module) -> None:
    """PyTorch's own dropout makes no step in any case. This is for a kernel that is given `p`."""
    for module in model.modules():
        if isinstance(module, torch.nn.modules.dropout._DropoutNd):
            module.p = 0.0
            module.training = False


def is_statistic(path: str) -> bool:
    return "running_" in last_name(path) or last_name(path) == BATCH_COUNT


class RunningStatistics:
    """Lets a model update its running statistics, and keeps the updates from any later call."""

    def __init__(
        self, model: torch.nn.Module, memory: Memory, recording: Recording, operators: Operators
    ) -> None:
        """One that is a weight of the problem moves to a copy."""
        self._model = model
        self._originals: dict[str, torch.Tensor] = {}

        for path, tensor, _ in held_tensors(model):
            allocation = memory.find(tensor)
            if allocation is None or not is_statistic(path):
                continue

            if not allocation.writable:
                weight = Place(allocation)
                allocation = memory.track(tensor)
                recording.copy(Place(allocation), weight, allocation.bytes)
            allocation.is_statistic = True
            self._originals[path] = tensor.detach()

            # The reference does not count its batches, so the answer is not charged for it.
            if last_name(path) == BATCH_COUNT:
                operators.counters.add(allocation)

    def restore(self) -> None:
        """For a model that has replaced them by new tensors."""
        for path, original in self._originals.items():
            owner, _, name = path.rpartition(".")
            module = self._model.get_submodule(owner)

            is_parameter = name in module._parameters
            setattr(
                module, name, torch.nn.Parameter(original) if is_parameter else original.detach()
            )
