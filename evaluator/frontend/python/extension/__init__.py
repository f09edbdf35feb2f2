"""PyTorch's C++ extensions, built on light headers so that what they do can be recorded.

A tensor in C++ is a handle, and each operator is a call back into Python. docs/extensions.md says
what a submission can use.
"""

import functools
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from types import ModuleType
from typing import Any, NoReturn

import torch

from ..report import Report
from .builder import Builder
from .files import TEMPORARY_FOLDER, replaced
from .host import Host

MODULE_NAME = "torch.utils.cpp_extension"

# The usual place, for answers that make flags from it. No compiler is given this path.
CUDA_HOME = "/usr/local/cuda"

# That of the submission which is running.
_builders: list[Builder] = []


def registered_operator(qualified_name: str) -> Callable[..., Any] | None:
    """The function behind an operator of TORCH_LIBRARY's, by a name such as "space::add"."""
    return _builders[-1].operators.find(qualified_name) if _builders else None


def stand_in_module(builder: Builder, report: Report) -> ModuleType:
    """Takes the place of PyTorch's own module, which would import setuptools."""

    def unsupported(name: str, *args: Any, **kwargs: Any) -> NoReturn:
        report.refuse("UNSUPPORTED", f"{name} is for setuptools: use load_inline or load")

    module = ModuleType(MODULE_NAME)
    vars(module).update(
        load=builder.load,
        load_inline=builder.load_inline,
        COMMON_NVCC_FLAGS=builder.common_nvcc_flags,
        CUDA_HOME=CUDA_HOME,
        CUDNN_HOME=None,
        ROCM_HOME=None,
        IS_HIP_EXTENSION=False,
        IS_WINDOWS=False,
        include_paths=lambda *_, **__: [f"{CUDA_HOME}/include"],
        library_paths=lambda *_, **__: [f"{CUDA_HOME}/lib64"],
        get_default_build_root=lambda: TEMPORARY_FOLDER,
        _get_build_directory=lambda name, *_, **__: f"{TEMPORARY_FOLDER}/{name}",
        is_ninja_available=lambda: True,
        verify_ninja_availability=lambda: None,
    )
    for name in ("BuildExtension", "CppExtension", "CUDAExtension"):
        setattr(module, name, functools.partial(unsupported, name))
    return module


@contextmanager
def importable(module: ModuleType) -> Iterator[None]:
    original = sys.modules.get(MODULE_NAME)

    sys.modules[MODULE_NAME] = module
    try:
        with replaced(torch.utils, "cpp_extension", module):
            yield
    finally:
        sys.modules.pop(MODULE_NAME, None)
        if original:
            sys.modules[MODULE_NAME] = original


@contextmanager
def installed(host: Host, report: Report, files: dict[str, bytes]) -> Iterator[None]:
    """Lets one execution of the submission `files` build extensions, and then forgets them."""
    builder = Builder(host, report, files)

    with ExitStack() as stack:
        stack.callback(builder.close)
        _builders.append(builder)
        stack.callback(_builders.pop)

        stack.enter_context(importable(stand_in_module(builder, report)))
        if any(b"cpp_extension" in text for text in files.values()):
            stack.enter_context(builder.files.in_memory())
        yield
