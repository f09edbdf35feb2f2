"""Gives a ModelNew the modes in which the reference runs."""

import torch

from .binding import STATISTICS, held_tensors, last_name
from .memory import Memory
from .operators import Operators
from .recording import Recording
from .steps import Place


def switch_off_dropout(model: torch.nn.Module) -> None:
    """PyTorch's own dropout makes no step in any case. This is for a kernel that is given `p`."""
    for module in model.modules():
        if isinstance(module, torch.nn.modules.dropout._DropoutNd):
            module.p = 0.0
            module.training = False


def free_running_statistics(
    model: torch.nn.Module, memory: Memory, recording: Recording, operators: Operators
) -> None:
    """Lets the model update them. One that is a weight of the problem moves to a copy."""
    for path, tensor, _ in held_tensors(model):
        allocation = memory.find(tensor)
        if allocation is None or last_name(path) not in STATISTICS:
            continue

        if not allocation.writable:
            weight = Place(allocation)
            allocation = memory.track(tensor)
            recording.copy(Place(allocation), weight, allocation.bytes)

        # The reference does not count its batches, so the answer is not charged for it.
        if last_name(path) == "num_batches_tracked":
            operators.counters.add(allocation)
