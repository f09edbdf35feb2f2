"""Makes a ModelNew's parameters and buffers the problem's weights.

All else that its __init__ computed is barred, since __init__ is never run on the GPU.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import torch

from .construction import Construction, Origin, is_whole
from .memory import Memory, sides
from .recording import Allocation
from .report import Report

# The problem's weights, by their paths in the original module, in order of creation.
State = dict[str, torch.Tensor]

# A problem often leaves these out, and they have the shape of the parameters around them.
STATISTICS = {"running_mean", "running_var", "num_batches_tracked"}


@dataclass(frozen=True, eq=False)
class Member:
    """A tensor that the model holds."""

    path: str
    tensor: torch.Tensor
    origin: Origin
    # As a parameter or a buffer, and not as a plain attribute.
    is_registered: bool

    def fits(self, weight: torch.Tensor) -> bool:
        """It may be a view, such as a transpose, of what was made in the weight's shape."""
        if self.origin.is_derived:
            return False
        if self.tensor.dtype != weight.dtype or self.origin.allocation.bytes != weight.nbytes:
            return False

        shapes = [sides(self.origin.shape)]
        if self.tensor.is_contiguous() and is_whole(self.tensor):
            shapes.append(sides(self.tensor.shape))
        return sides(weight.shape) in shapes


def last_name(path: str) -> str:
    return path.rpartition(".")[2]


def members_of(model: torch.nn.Module, construction: Construction) -> Iterator[Member]:
    for prefix, module in model.named_modules(remove_duplicate=False):
        registered = {**module._parameters, **module._buffers}
        attributes = {**vars(module), **registered}

        for name, value in attributes.items():
            if isinstance(value, torch.Tensor):
                path = f"{prefix}.{name}".lstrip(".")
                yield Member(path, value, construction.origin(value), name in registered)


def match_by_name(state: State, members: list[Member]) -> dict[str, Member]:
    """By the paths of the weights."""
    by_path = {member.path: member for member in members}
    # Where the original has `linear.bias` and `bias`, an answer without a `linear` may call either
    # one `bias`.
    doubtful = {last_name(path) for path in state if path not in by_path}

    matches = {}
    for path, weight in state.items():
        if path in by_path and path not in doubtful and by_path[path].fits(weight):
            matches[path] = by_path[path]
    return matches


def match_by_order(state: State, members: list[Member], matched: list[Member]) -> dict[str, Member]:
    """Gives each weight the earliest member that fits it, and is not yet `matched`."""
    candidates = candidates_in_order(members)
    taken = {member.origin for member in matched}

    matches = {}
    for path, weight in state.items():
        other_statistics = STATISTICS - {last_name(path)}
        for member in candidates:
            if member.origin in taken or last_name(member.path) in other_statistics:
                continue
            if member.fits(weight):
                matches[path] = member
                taken.add(member.origin)
                break
    return matches


def candidates_in_order(members: list[Member]) -> list[Member]:
    """Those that may be weights. A copy of another member is left out, and follows its source."""
    held = {member.origin for member in members}

    candidates = []
    for member in members:
        may_be_weight = member.is_registered or member.origin.varies
        if may_be_weight and member.origin.copy_of not in held:
            candidates.append(member)
    return sorted(candidates, key=lambda member: member.origin.order)


def objection(origin: Origin, members: list[Member], unbound: list[str]) -> str:
    """Why no step may use a tensor that is not bound. Empty for one that is as good as scratch."""
    holder = next((member for member in members if member.origin is origin), None)
    subject = f"`self.{holder.path}`" if holder else f"a tensor of shape {list(origin.shape)}"

    if origin.is_derived:
        return (
            f"{subject} was computed in __init__ from a parameter, or by a kernel; weights are "
            "drawn anew on every turn, so compute it in forward"
        )

    is_registered = holder is not None and holder.is_registered
    if origin.varies or (is_registered and origin.has_values):
        left = f"those left over are {', '.join(unbound)}" if unbound else "none is left over"
        return f"{subject} matches no weight of the problem by name, or by shape and type: {left}"

    if origin.has_values:
        return (
            f"{subject} got its values in __init__, which is not run on the GPU, so make it in "
            "forward"
        )
    return ""


def bind(
    model: torch.nn.Module, state: State, construction: Construction, memory: Memory, report: Report
) -> None:
    """Makes each allocation of the construction a weight, or scratch, or barred."""
    members = list(members_of(model, construction))
    by_name = match_by_name(state, members)
    rest = {path: weight for path, weight in state.items() if path not in by_name}
    by_order = match_by_order(rest, members, list(by_name.values()))

    weights: dict[Origin, Allocation] = {}
    for path, member in (by_name | by_order).items():
        weights[member.origin] = memory.place(state[path]).allocation

    if by_order:
        pairs = [
            f"self.{member.path} is `{weights[member.origin].name}`" for member in by_order.values()
        ]
        report.note(f"By order of creation and shape, {', '.join(pairs)}.")

    unbound = [f"{path} {list(rest[path].shape)}" for path in rest if path not in by_order]
    for allocation, origin in construction.origins.items():
        weight = weights.get(origin)
        if weight is None and origin.copy_of is not None:
            weight = weights.get(origin.copy_of)

        if weight is None or origin.is_derived:
            allocation.objection = objection(origin, members, unbound)
        else:
            allocation.stand_for(weight.index, weight.name, weight.writable)
