"""Answers for the GPU that is not there: torch.cuda and Triton's driver, from the target."""

from collections.abc import Callable
from contextlib import nullcontext
from types import SimpleNamespace
from typing import Any, NoReturn

import torch
import triton
import triton.testing
from triton.backends.compiler import GPUTarget

from .disguise import GPU
from .messages import WARP_SIZE, Target
from .report import Report

# By property: its number in CUdevice_attribute, and the answer where the target has none.
TORCH_PROPERTIES = {
    "max_threads_per_block": (1, 1024),
    "shared_memory_per_block": (8, 49152),
    "warp_size": (10, 32),
    "clock_rate": (13, 0),
    "memory_clock_rate": (36, 0),
    "memory_bus_width": (37, 0),
    "L2_cache_size": (38, 0),
    "max_threads_per_multi_processor": (39, 2048),
    "regs_per_multiprocessor": (82, 65536),
}
TRITON_PROPERTIES = {
    "warpSize": (10, 32),
    "max_num_regs": (12, 65536),
    "sm_clock_rate": (13, 0),
    "mem_clock_rate": (36, 0),
    "mem_bus_width": (37, 0),
}
SHARED_MEMORY_PER_MULTIPROCESSOR = 81

FIRST_MAJOR_WITH_BF16 = 8


def returning(value: Any) -> Callable[..., Any]:
    """A stand-in that takes any arguments."""
    return lambda *_, **__: value


def refusing(report: Report, name: str) -> Callable[..., NoReturn]:
    """A stand-in for what cannot be pretended."""

    def refuse(*args: Any, **kwargs: Any) -> NoReturn:
        report.refuse("FORBIDDEN", f"{name} needs a GPU, and a wrapper is recorded without one")

    return refuse


def look_up(target: Target, properties: dict[str, tuple[int, int]]) -> dict[str, int]:
    return {
        name: target.attributes.get(number, otherwise)
        for name, (number, otherwise) in properties.items()
    }


class Event:
    """Steps are recorded in program order, so there is never anything to wait for."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        pass

    record = wait = synchronize = returning(None)
    query = returning(True)


class Stream(nullcontext[None]):
    """It also stands in for the context managers that choose a stream or a device."""

    cuda_stream = 0
    device = GPU

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__()

    wait_event = wait_stream = synchronize = returning(None)
    query = returning(True)

    def record_event(self, event: Event | None = None) -> Event:
        return event or torch.cuda.Event()


def torch_properties(target: Target) -> SimpleNamespace:
    major, minor = target.major_and_minor
    shared_bytes_per_sm = target.attributes.get(
        SHARED_MEMORY_PER_MULTIPROCESSOR, target.max_shared_bytes
    )

    return SimpleNamespace(
        name=target.name,
        major=major,
        minor=minor,
        total_memory=target.memory_bytes,
        multi_processor_count=target.sm_count,
        shared_memory_per_block_optin=target.max_shared_bytes,
        shared_memory_per_multiprocessor=shared_bytes_per_sm,
        **look_up(target, TORCH_PROPERTIES),
    )


def torch_answers(target: Target) -> dict[str, Any]:
    """What each of these functions of torch.cuda returns, whatever it is given."""
    major, minor = target.major_and_minor
    only_stream = Stream()

    return {
        "is_available": True,
        "is_initialized": True,
        "is_bf16_supported": major >= FIRST_MAJOR_WITH_BF16,
        "is_current_stream_capturing": False,
        "device_count": 1,
        "current_device": 0,
        "get_device_name": target.name,
        "get_device_capability": (major, minor),
        "get_device_properties": torch_properties(target),
        "mem_get_info": (target.memory_bytes, target.memory_bytes),
        "current_stream": only_stream,
        "default_stream": only_stream,
        "init": None,
        "set_device": None,
        "set_stream": None,
        "synchronize": None,
        "empty_cache": None,
        "manual_seed": None,
        "manual_seed_all": None,
    }


def torch_cuda(target: Target, report: Report) -> dict[str, Any]:
    """The stand-ins for the members of torch.cuda."""

    class SideStream(Stream):
        def __init__(self, *args: Any, **kwargs: Any) -> None:
            super().__init__()
            report.note("Side streams gain nothing: all steps run in program order, on one stream.")

    class UntimedEvent(Event):
        elapsed_time = refusing(report, "torch.cuda.Event.elapsed_time")

    members: dict[str, Any] = {"Stream": SideStream, "Event": UntimedEvent}
    for name, answer in torch_answers(target).items():
        members[name] = returning(answer)
    for name in ("stream", "device", "device_of", "_DeviceGuard"):
        members[name] = Stream
    return members


def triton_driver(target: Target) -> SimpleNamespace:
    properties = look_up(target, TRITON_PROPERTIES)
    properties["max_shared_mem"] = target.max_shared_bytes
    properties["multiprocessor_count"] = target.sm_count

    return SimpleNamespace(
        utils=SimpleNamespace(get_device_properties=returning(properties)),
        get_current_target=returning(GPUTarget("cuda", target.capability, WARP_SIZE)),
        get_device_capability=returning(target.major_and_minor),
        get_active_torch_device=returning(GPU),
        get_device_interface=returning(torch.cuda),
        get_current_device=returning(0),
        set_current_device=returning(None),
        get_current_stream=returning(0),
        get_benchmarker=lambda: triton.testing.do_bench,
    )


def leave_uncompiled(model: Any = None, *_: Any, **__: Any) -> Any:
    """Stands in for torch.compile and TorchScript. Without a model it gives a decorator."""
    if model is None:
        return lambda function: function
    return model


def install(target: Target, report: Report) -> None:
    """Patches PyTorch and Triton for the rest of the process."""
    vars(torch.cuda).update(torch_cuda(target, report))
    for name in ("range_push", "range_pop", "mark"):
        setattr(torch.cuda.nvtx, name, returning(0))

    # Generated code takes these short cuts.
    torch._C._cuda_getDevice = returning(0)
    torch._C._cuda_getCurrentRawStream = returning(0)

    torch.set_default_device = returning(None)
    torch.Tensor.record_stream = returning(None)
    torch.Tensor.pin_memory = lambda tensor, *_: tensor
    torch.nn.RNNBase.flatten_parameters = returning(None)

    # Newer PyTorchs draw again until they have seen no value outside the bounds. Here the judge
    # draws the weights.
    torch.nn.init._no_grad_trunc_normal_ = lambda tensor, *_, **__: torch.nn.init.normal_(tensor)

    torch.compile = leave_uncompiled
    for name in ("script", "trace", "trace_module", "freeze", "optimize_for_inference"):
        setattr(torch.jit, name, leave_uncompiled)

    # Else wrap_triton would make each launch an operator, for torch.compile to trace.
    torch._library.triton.wrap_triton_enabled_default = False

    for name in ("do_bench", "do_bench_cudagraph"):
        setattr(triton.testing, name, refusing(report, f"triton.testing.{name}"))
    triton.runtime.driver.set_active(triton_driver(target))
