"""Makes a ModelNew's parameters and buffers the problem's weights.

What its __init__ computed from them is then computed again before every turn.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import torch

from .construction import Construction, Origin
from .memory import Memory, is_whole, sides
from .report import Report
from .steps import Allocation

# The problem's weights, by their paths in the original module, in order of creation.
State = dict[str, torch.Tensor]

# A problem often leaves these out, and they have the shape of the parameters around them.
STATISTICS = {"running_mean", "running_var", "num_batches_tracked"}


@dataclass(frozen=True, eq=False)
class Member:
    """A tensor that the model holds, or a parameter from which it computed one."""

    path: str
    origin: Origin
    dtype: torch.dtype
    # It may be a view, such as a transpose, of what was made in the weight's shape.
    shapes: list[list[int]]
    # As a parameter or a buffer, and not as a plain attribute.
    is_registered: bool

    def fits(self, weight: torch.Tensor) -> bool:
        if self.dtype != weight.dtype or self.origin.allocation.bytes != weight.nbytes:
            return False
        return sides(weight.shape) in self.shapes


def last_name(path: str) -> str:
    return path.rpartition(".")[2]


def held_tensors(model: torch.nn.Module) -> Iterator[tuple[str, torch.Tensor, bool]]:
    """Each with its path, and with whether it is registered."""
    for prefix, module in model.named_modules(remove_duplicate=False):
        registered = {**module._parameters, **module._buffers}
        attributes = {**vars(module), **registered}

        for name, value in attributes.items():
            if isinstance(value, torch.Tensor):
                yield f"{prefix}.{name}".lstrip("."), value, name in registered


def members_of(model: torch.nn.Module, construction: Construction) -> list[Member]:
    """A parameter that the model holds only in a computed form goes by that form's path."""
    members = []
    roots: dict[Origin, str] = {}
    for path, tensor, is_registered in held_tensors(model):
        origin = construction.origin(tensor)
        for root in origin.roots:
            roots.setdefault(root, path if len(origin.roots) == 1 else f"{path}'s source")
        if origin.roots:
            continue

        shapes = [sides(origin.shape)]
        if tensor.is_contiguous() and is_whole(tensor):
            shapes.append(sides(tensor.shape))
        members.append(Member(path, origin, tensor.dtype, shapes, is_registered))

    held = {member.origin for member in members} | {member.origin.copy_of for member in members}
    for root, path in roots.items():
        if root not in held:
            members.append(Member(path, root, root.dtype, [sides(root.shape)], is_registered=True))
    return members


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

    def is_constant(member: Member) -> bool:
        return not member.origin.varies and not member.origin.is_drawn

    candidates = []
    for member in members:
        may_be_weight = member.is_registered or not is_constant(member)
        if may_be_weight and member.origin.copy_of not in held:
            candidates.append(member)
    return sorted(candidates, key=lambda member: (is_constant(member), member.origin.order))


def objection(origin: Origin, members: list[Member], unbound: list[str]) -> str:
    """Why no step may read a tensor that is not bound, if __init__ drew it at random."""
    holder = next((member for member in members if member.origin is origin), None)
    subject = f"`self.{holder.path}`" if holder else f"a tensor of shape {list(origin.shape)}"

    left = f"those left over are {', '.join(unbound)}" if unbound else "none is left over"
    return f"{subject} matches no weight of the problem by name, or by shape and type: {left}"


def bind(
    model: torch.nn.Module, state: State, construction: Construction, memory: Memory, report: Report
) -> None:
    """Makes each allocation of the construction that matches a weight stand for that."""
    members = members_of(model, construction)
    by_name = match_by_name(state, members)
    rest = {path: weight for path, weight in state.items() if path not in by_name}
    by_order = match_by_order(rest, members, list(by_name.values()))

    weights: dict[Origin, Allocation] = {}
    for path, member in (by_name | by_order).items():
        weight = memory.place(state[path]).allocation
        weights[member.origin] = weight
        weights.setdefault(member.origin.copy_of or member.origin, weight)

    if by_order:
        pairs = [
            f"self.{member.path} is `{weights[member.origin].name}`" for member in by_order.values()
        ]
        report.note(f"By order of creation and shape, {', '.join(pairs)}.")

    unbound = [f"{path} {list(rest[path].shape)}" for path in rest if path not in by_order]
    if unbound:
        report.note(f"Nothing in ModelNew matches these weights: {', '.join(unbound)}.")

    for allocation, origin in construction.origins.items():
        bound = weights.get(origin) or weights.get(origin.copy_of or origin)
        if bound is not None:
            allocation.stand_for(bound.index, bound.name, bound.writable)
        elif origin.is_drawn:
            allocation.objection = objection(origin, members, unbound)
