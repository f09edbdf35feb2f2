"""Runs an imported source on the judge's tensors.

An imported pack holds copies of those files of this folder that it needs. So each imports only
PyTorch.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_map_only

NEW_DRAWS = (torch.rand, torch.randn, torch.randint, torch.rand_like, torch.randn_like)
DRAWS_IN_PLACE = (torch.Tensor.uniform_, torch.Tensor.normal_)
DRAWS = NEW_DRAWS + DRAWS_IN_PLACE

NORMS = (torch.nn.modules.batchnorm._BatchNorm, torch.nn.modules.instancenorm._InstanceNorm)


def leaves(value: Any) -> list[Any]:
    """All that is nested in tuples, lists and dicts, in order."""
    if isinstance(value, dict):
        value = list(value.values())
    if not isinstance(value, list | tuple):
        return [value]
    return [leaf for item in value for leaf in leaves(item)]


def cast(names: dict[str, Any], value: Any) -> Any:
    """Gives floating-point tensors the type that the source was cast to, if it was."""
    if "_cast_type" not in names:
        return value

    def cast_one(tensor: torch.Tensor) -> torch.Tensor:
        # Narrower types are quantised data, which keep their meaning only as they are.
        is_cast = tensor.is_floating_point() and tensor.itemsize > 1
        return tensor.to(names["_cast_type"]) if is_cast else tensor

    return tree_map_only(torch.Tensor, cast_one, value)


def example_inputs(names: dict[str, Any]) -> list[Any]:
    inputs = cast(names, (names.get("_get_inputs") or names["get_inputs"])())
    return list(inputs) if isinstance(inputs, list | tuple) else [inputs]


def init_arguments(names: dict[str, Any]) -> list[Any]:
    return list(names["get_init_inputs"]()) if "get_init_inputs" in names else []


def build(names: dict[str, Any], entry: str, replaced: Iterable[str] = ()) -> Any:
    """The function or module, without dropout or running statistics.

    The tensors at the paths in `replaced` are freed.
    """
    target = names[entry]
    if isinstance(target, type):
        target = target(*init_arguments(names))
    if not isinstance(target, torch.nn.Module):
        return target

    # Older constructors, such as torch.Tensor, ignore the default device.
    device = torch.get_default_device()
    target.to(device)
    for tensor in (*target.parameters(), *target.buffers()):
        tensor.data = cast(names, tensor.data)

    for module in target.modules():
        for name, value in vars(module).items():
            if torch.is_tensor(value):
                vars(module)[name] = value.to(device)

        if isinstance(module, NORMS) and module.training:
            module.track_running_stats = False
            module.running_mean = module.running_var = module.num_batches_tracked = None
        else:
            module.training = False

        # It would move the judge's weights into a buffer of its own, and so keep one turn's.
        if isinstance(module, torch.nn.RNNBase):
            module.flatten_parameters = lambda: None

    for path in replaced:
        owner, _, name = path.rpartition(".")
        tensor = getattr(target.get_submodule(owner), name)
        tensor.data = tensor.new_empty(0)
    return target.requires_grad_(False)


def call(target: Any, arguments: list[Any], state: dict[str, Any]) -> Any:
    if state:
        return torch.func.functional_call(target, state, tuple(arguments))
    return target(*arguments)


class Replay(TorchFunctionMode):  # type: ignore[misc]
    """Answers random calls, by their number, with the judge's tensors."""

    def __init__(self, answers: dict[int, Any]) -> None:
        super().__init__()
        self._answers = answers
        self._calls = 0

    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if function not in DRAWS:
            return function(*args, **kwargs)

        answer = self._answers.get(self._calls)
        self._calls += 1
        if answer is None:
            return function(*args, **kwargs)
        if function in DRAWS_IN_PLACE:
            return draw_in_place(function, answer, args, kwargs)

        wanted = function(*args, **kwargs | {"device": "meta"})
        return answer.reshape(wanted.shape).to(wanted.dtype, copy=True)


def draw_in_place(function: Any, answer: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    """`answer` stands for the draw with the default parameters, and is moved and scaled."""
    tensor, *numbers = args
    is_uniform = function is torch.Tensor.uniform_
    keys = ("from", "to") if is_uniform else ("mean", "std")
    given = dict(zip(keys, numbers, strict=False)) | kwargs

    start = given.get(keys[0], 0)
    width = given.get(keys[1], 1) - (start if is_uniform else 0)
    return tensor.copy_(answer.reshape(tensor.shape)).mul_(width).add_(start)


def replay(names: dict[str, Any], answers: dict[int, Any]) -> list[Any]:
    """The leaves of the source's inputs."""
    with Replay(answers):
        return leaves(example_inputs(names))


def fill(view: Any, values: Any) -> None:
    """Copies into a view of any layout and type."""
    for side, stride in enumerate(view.stride()):
        if stride == 0:
            view = view.narrow(side, 0, 1)
            values = values.narrow(side, 0, 1)

    # PyTorch cannot copy all of its small types.
    if view.dtype.itemsize == 1:
        view = view.view(torch.uint8)
        values = values.view(torch.uint8)
    view.copy_(values)
