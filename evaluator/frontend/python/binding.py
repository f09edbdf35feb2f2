"""Makes the parameters and buffers of a ModelNew the problem's tensors, and bars all else that __init__ computed."""

from collections.abc import Iterator
from dataclasses import dataclass

import torch

from .construction import Construction, Origin, is_whole
from .memory import Memory, sides
from .report import Report

# A problem often leaves these out, and they have the shape of the parameters around them.
STATISTICS = {"running_mean", "running_var", "num_batches_tracked"}


@dataclass(frozen=True, eq=False)
class Member:
    """A tensor that the model holds."""

    path: str
    tensor: torch.Tensor
    origin: Origin
    is_registered: bool

    def fits(self, weight: torch.Tensor) -> bool:
        """It may be a view, such as a transpose, of what was made in the weight's shape."""
        shapes = [self.origin.shape]
        if self.tensor.is_contiguous() and is_whole(self.tensor):
            shapes.append(self.tensor.shape)
        same_type = (
            self.tensor.dtype == weight.dtype and self.origin.allocation.bytes == weight.nbytes
        )
        return (
            same_type and not self.origin.is_derived and sides(weight.shape) in map(sides, shapes)
        )


def last_name(path: str) -> str:
    return path.rpartition(".")[2]


def members_of(model: torch.nn.Module, construction: Construction) -> Iterator[Member]:
    for prefix, module in model.named_modules(remove_duplicate=False):
        registered = {**module._parameters, **module._buffers}
        for name, value in {**vars(module), **registered}.items():
            if isinstance(value, torch.Tensor):
                yield Member(
                    f"{prefix}.{name}".lstrip("."),
                    value,
                    construction.origin(value),
                    name in registered,
                )


def match_by_name(state: dict[str, torch.Tensor], members: list[Member]) -> dict[str, Member]:
    named = {member.path: member for member in members}
    # Where the original has `linear.bias` and `bias`, an answer without a `linear` may call either one `bias`.
    doubtful = {last_name(path) for path in state if path not in named}
    return {
        path: named[path]
        for path, weight in state.items()
        if path in named and path not in doubtful and named[path].fits(weight)
    }


def match_by_order(
    state: dict[str, torch.Tensor], members: list[Member], named: list[Member]
) -> dict[str, Member]:
    held = {member.origin for member in members}
    taken = {member.origin for member in named}
    candidates = [
        m for m in members if (m.is_registered or m.origin.varies) and m.origin.copy_of not in held
    ]
    candidates.sort(key=lambda member: member.origin.order)
    matches = {}
    for path, weight in state.items():
        for member in candidates:
            is_other_statistic = last_name(member.path) in STATISTICS - {last_name(path)}
            if member.origin not in taken and member.fits(weight) and not is_other_statistic:
                matches[path] = member
                taken.add(member.origin)
                break
    return matches


def objection(origin: Origin, members: list[Member], unbound: list[str]) -> str:
    """Why no step may use a tensor that is not bound. Empty for one that is as good as scratch."""
    member = next((member for member in members if member.origin is origin), None)
    subject = f"`self.{member.path}`" if member else f"a tensor of shape {list(origin.shape)}"
    if origin.is_derived:
        cause = "was computed in __init__ from a parameter, or by a kernel; weights are drawn anew on every turn"
        return f"{subject} {cause}, so compute it in forward"
    if origin.varies or (member and member.is_registered and origin.has_values):
        left = f"those left over are {', '.join(unbound)}" if unbound else "none is left over"
        return f"{subject} matches no weight of the problem by name, or by shape and type: {left}"
    if origin.has_values:
        return f"{subject} got its values in __init__, which is not run on the GPU, so make it in forward"
    return ""


def bind(
    model: torch.nn.Module,
    state: dict[str, torch.Tensor],
    construction: Construction,
    memory: Memory,
    report: Report,
) -> None:
    """`state` has the problem's tensors by their paths in the original module, in order of creation."""
    members = list(members_of(model, construction))
    by_name = match_by_name(state, members)
    rest = {path: weight for path, weight in state.items() if path not in by_name}
    by_order = match_by_order(rest, members, list(by_name.values()))
    weights = {
        m.origin: memory.place(state[path]).allocation for path, m in (by_name | by_order).items()
    }
    if by_order:
        pairs = ", ".join(
            f"self.{member.path} is `{weights[member.origin].name}`" for member in by_order.values()
        )
        report.note(f"By order of creation and shape, {pairs}.")

    unbound = [
        f"{path} {list(weight.shape)}" for path, weight in rest.items() if path not in by_order
    ]
    for allocation, origin in construction.origins.items():
        weight = weights.get(origin) or weights.get(origin.copy_of or origin)
        if weight is None or origin.is_derived:
            allocation.objection = objection(origin, members, unbound)
        else:
            allocation.index, allocation.name, allocation.writable = (
                weight.index,
                weight.name,
                weight.writable,
            )
