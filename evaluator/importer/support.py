"""Runs an imported source on the judge's tensors. Every imported pack holds a copy of this file."""

from collections.abc import Iterable
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

DRAWS = (torch.rand, torch.randn, torch.randint, torch.rand_like, torch.randn_like)
NORMS = (torch.nn.modules.batchnorm._BatchNorm, torch.nn.modules.instancenorm._InstanceNorm)


def example_inputs(names: dict[str, Any]) -> list[Any]:
    inputs = (names.get("_get_inputs") or names["get_inputs"])()
    return list(inputs) if isinstance(inputs, list | tuple) else [inputs]


def init_arguments(names: dict[str, Any]) -> list[Any]:
    return list(names["get_init_inputs"]()) if "get_init_inputs" in names else []


def build(names: dict[str, Any], entry: str, replaced: Iterable[str] = ()) -> Any:
    """The function or module, without dropout or running statistics. The tensors in `replaced` are freed."""
    target = names[entry](*init_arguments(names)) if isinstance(names[entry], type) else names[entry]
    if not isinstance(target, torch.nn.Module):
        return target
    for module in target.modules():
        if isinstance(module, NORMS) and module.training:
            module.track_running_stats = False
            module.running_mean = module.running_var = module.num_batches_tracked = None
        else:
            module.training = False
    for path in replaced:
        owner, _, name = path.rpartition(".")
        tensor = getattr(target.get_submodule(owner), name)
        tensor.data = tensor.new_empty(0)
    return target.requires_grad_(False)


def call(target: Any, arguments: list[Any], state: dict[str, Any]) -> list[Any]:
    result = torch.func.functional_call(target, state, tuple(arguments)) if state else target(*arguments)
    if isinstance(result, dict):
        return list(result.values())
    return list(result) if isinstance(result, list | tuple) else [result]


class Replay(TorchFunctionMode):  # type: ignore[misc]
    """Answers random calls, by their number, with the judge's tensors."""

    def __init__(self, answers: dict[int, Any]) -> None:
        super().__init__()
        self._answers = answers
        self._calls = 0

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if function in DRAWS:
            answer = self._answers.get(self._calls)
            self._calls += 1
            if answer is not None:
                wanted = function(*args, **kwargs | {"device": "meta"})
                return answer.reshape(wanted.shape).to(wanted.dtype, copy=True)
        return function(*args, **kwargs)


def replay(names: dict[str, Any], answers: dict[int, Any]) -> list[Any]:
    with Replay(answers):
        return example_inputs(names)
