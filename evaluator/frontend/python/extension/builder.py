"""`load_inline` and `load`."""

import functools
import os
import re
import sys
from collections.abc import Iterable
from types import ModuleType
from typing import Any

from ..report import Report
from . import module
from .bridge import Bridge, NativeFunction
from .cublas import Cublas
from .failure import FROM_FUNCTIONS, Failure
from .files import Files, absolute
from .flags import Flags
from .host import BuildError, Host
from .library import Block, Operators
from .services import basic_services
from .sources import OWN, lay_out, path_in_build, reached_from

INLINE_CPP = f"{OWN}/inline.main.cpp"
INLINE_CUDA = f"{OWN}/inline.cuda.cu"

# What PyTorch puts before the sources of `load_inline`.
IMPLICIT_CPP_HEADERS = ("torch/extension.h",)
IMPLICIT_CUDA_HEADERS = ("torch/types.h", "cuda.h", "cuda_runtime.h")

# The macros that PyTorch gives nvcc. They hide the operators of CUDA's 16-bit types.
CUDA_MACROS = (
    "__CUDA_NO_HALF_OPERATORS__",
    "__CUDA_NO_HALF_CONVERSIONS__",
    "__CUDA_NO_HALF2_OPERATORS__",
    "__CUDA_NO_BFLOAT16_CONVERSIONS__",
)

Texts = Iterable[str] | str | None


def as_list(given: Texts) -> list[str]:
    return [given] if isinstance(given, str) else list(given or ())


def joined(headers: Iterable[str], sources: Texts) -> str:
    return "\n".join([*(f"#include <{header}>" for header in headers), *as_list(sources)])


def module_definition(functions: Texts) -> str:
    """A dict has a docstring for each name."""
    lines = ["", f"PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {{  {FROM_FUNCTIONS}"]
    for name in dict.fromkeys(as_list(functions)):
        docstring = functions[name] if isinstance(functions, dict) else name
        lines.append(f'm.def("{name}", {name}, "{docstring}");  {FROM_FUNCTIONS}')
    return "\n".join([*lines, "}"])


class Builder:
    """Builds the extensions of one execution of a submission, and owns what they define."""

    def __init__(self, host: Host, report: Report, submitted: dict[str, bytes]) -> None:
        self._host = host
        self._report = report
        self._submitted = submitted
        self.files = Files(submitted)
        self.operators = Operators(report)
        # An answer may remove some, as it may from PyTorch's list.
        self.common_nvcc_flags = [f"-D{macro}" for macro in CUDA_MACROS]

        # What the library that is being loaded has announced.
        self._module_bodies: dict[str, NativeFunction] = {}
        self._library_bodies: list[tuple[str, str, NativeFunction]] = []

        # By all that went into each. To ask again gives the same one, with its statics.
        self._loaded: dict[str, ModuleType | str] = {}
        self._libraries: list[object] = []

        self._bridge = Bridge()
        self._bridge.offer(basic_services(host, report))
        self._bridge.offer(Cublas(host, report).services())
        self._bridge.offer(
            {
                "define": functools.partial(module.define, report),
                "module": self._module_bodies.__setitem__,
                "library": lambda *block: self._library_bodies.append(block),
            }
        )

    def close(self) -> None:
        for loaded in self._loaded.values():
            if isinstance(loaded, ModuleType) and sys.modules.get(loaded.__name__) is loaded:
                del sys.modules[loaded.__name__]
        self.operators.close()
        self._bridge.close()

    def load_inline(
        self,
        name: str,
        cpp_sources: Texts,
        cuda_sources: Texts = None,
        sycl_sources: Texts = None,
        functions: Texts = None,
        extra_cflags: Texts = None,
        extra_cuda_cflags: Texts = None,
        extra_sycl_cflags: Texts = None,
        extra_ldflags: Texts = None,
        extra_include_paths: Texts = None,
        build_directory: Any = None,
        verbose: bool = False,
        with_cuda: bool | None = None,
        with_sycl: bool | None = None,
        is_python_module: bool = True,
        with_pytorch_error_handling: bool = True,
        keep_intermediates: bool = True,
        use_pch: bool = False,
        no_implicit_headers: bool = False,
    ) -> ModuleType | str:
        if sycl_sources:
            self._report.refuse("UNSUPPORTED", "an extension cannot have sycl_sources")

        units = {
            INLINE_CPP: joined(() if no_implicit_headers else IMPLICIT_CPP_HEADERS, cpp_sources)
        }
        if functions is not None:
            units[INLINE_CPP] += module_definition(functions)
        if cuda_sources:
            headers = () if no_implicit_headers else IMPLICIT_CUDA_HEADERS
            units[INLINE_CUDA] = joined(headers, cuda_sources)

        flags = self._flags(extra_include_paths, extra_cflags, extra_cuda_cflags, extra_ldflags)
        return self._build(name, self._texts() | units, list(units), flags, is_python_module)

    def load(
        self,
        name: str,
        sources: Any,
        extra_cflags: Texts = None,
        extra_cuda_cflags: Texts = None,
        extra_sycl_cflags: Texts = None,
        extra_ldflags: Texts = None,
        extra_include_paths: Texts = None,
        build_directory: Any = None,
        verbose: bool = False,
        with_cuda: bool | None = None,
        with_sycl: bool | None = None,
        is_python_module: bool = True,
        is_standalone: bool = False,
        keep_intermediates: bool = True,
    ) -> ModuleType | str:
        if is_standalone:
            self._report.refuse("UNSUPPORTED", "an extension cannot be a program: is_standalone")

        units = []
        for path in [sources] if isinstance(sources, str | os.PathLike) else sources:
            if absolute(path) not in self.files.contents:
                missing = f"{os.path.basename(path)} is no C++ or CUDA file of the submission"
                self._report.refuse("COMPILE_ERROR", f"{missing}, nor one that it has written")
            units.append(path_in_build(absolute(path)))

        flags = self._flags(extra_include_paths, extra_cflags, extra_cuda_cflags, extra_ldflags)
        return self._build(name, self._texts(), units, flags, is_python_module)

    def _texts(self) -> dict[str, str]:
        contents = self.files.contents.items()
        return {path_in_build(path): data.decode(errors="replace") for path, data in contents}

    def _flags(self, include_paths: Texts, *lists: Texts) -> Flags:
        flags = Flags(self._report, include_paths=as_list(include_paths))
        for given in lists:
            flags.read(given)
        return flags

    def _build(
        self, name: str, texts: dict[str, str], units: list[str], flags: Flags, is_module: bool
    ) -> ModuleType | str:
        """Gives the module, or else what stands for the library's path."""
        if not re.fullmatch(r"\w+", name, re.ASCII):
            self._report.refuse("COMPILE_ERROR", f"the extension's name {name!r} is no identifier")

        macros = [
            macro
            for macro in CUDA_MACROS
            if f"-D{macro}" in self.common_nvcc_flags and macro not in flags.undefined
        ]
        sources = lay_out(name, texts, units, flags, macros)
        key = repr((sources, is_module))
        if key in self._loaded:
            return self._loaded[key]

        self._module_bodies.clear()
        self._library_bodies.clear()
        self._bridge.announce()
        try:
            self._libraries.append(self._host.build(sources))
        except BuildError as error:
            Failure(self._report, self._submitted, reached_from(units, texts)).refuse(error.log)

        with module.reporting_failure(self._report):
            for space, dispatch_key, body in self._library_bodies:
                body(Block(self.operators, space, dispatch_key))
            self._loaded[key] = self._module(name) if is_module else f"{name}.so"
        return self._loaded[key]

    def _module(self, name: str) -> ModuleType:
        if name not in self._module_bodies:
            remedy = "pass `functions`, or write PYBIND11_MODULE(TORCH_EXTENSION_NAME, m)"
            self._report.refuse("COMPILE_ERROR", f"no source defines the module {name}: {remedy}")

        made = module.new_module(name, self._report)
        self._module_bodies[name](made)
        sys.modules.setdefault(name, made)
        return made
