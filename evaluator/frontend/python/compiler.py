"""Triton's compiler as far as PTX, with no cache files and no other process."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import triton
from triton._C.libtriton import ir
from triton.backends.compiler import GPUTarget
from triton.compiler.errors import CompilationError

from .errors import BackEndError
from .messages import Json, Target
from .report import Report, cut

STANDARD_ERROR = 2
UNUSED_OPTIONS = ("ptx_options", "ir_override")


@dataclass(frozen=True)
class Variant:
    """A kernel, compiled for one set of compile-time arguments and specialisations."""

    expression: str
    ptx: str
    metadata: SimpleNamespace


def output_position() -> int | None:
    with suppress(OSError):
        return os.lseek(STANDARD_ERROR, 0, os.SEEK_CUR)
    return None


def output_since(position: int | None) -> str:
    """MLIR's diagnostics go to standard error alone, which in the sandbox is a file that can be read back."""
    with suppress(OSError):
        return (
            ""
            if position is None
            else os.pread(STANDARD_ERROR, 1 << 16, position).decode(errors="replace")
        )
    return ""


def compile_time_arguments(source: Any, options: Any) -> Iterator[str]:
    for (position, *within), value in sorted(
        source.constants.items(), key=lambda constant: constant[0]
    ):
        name = source.fn.arg_names[position] + "".join(f"[{index}]" for index in within)
        yield f"{name}={getattr(value, '__name__', value)}"
    yield f"num_warps={options.num_warps}, num_stages={options.num_stages}"


class Compiler:
    def __init__(self, target: Target, ptx_version: int, report: Report) -> None:
        self._target = GPUTarget("cuda", target.capability, 32)
        self._backend = triton.compiler.make_backend(self._target)
        self._ptx_version = ptx_version
        self._report = report
        self._variants: dict[tuple[str, ...], Variant] = {}
        self._launched: dict[tuple[str, bool], tuple[int, str]] = {}
        triton.knobs.compilation.disable_line_info = True

    def compile(self, source: Any, requested: Json) -> Variant:
        for name in UNUSED_OPTIONS:
            if requested.get(name):
                self._report.note(f"The launch option {name} is ignored.")
        ptx_version = min(requested.get("ptx_version") or self._ptx_version, self._ptx_version)
        fixed = {
            "arch": f"sm{self._target.arch}",
            "ptx_version": ptx_version,
            **dict.fromkeys(UNUSED_OPTIONS),
        }
        options = self._backend.parse_options({**requested, **fixed})
        position = output_position()
        try:
            # Triton's own hash leaves out globals that hold a type.
            key = (source.hash(), options.hash(), *self._type_globals(source.fn))
            if key not in self._variants:
                self._variants[key] = self._build(source, options)
        except CompilationError:
            raise
        except Exception as error:
            code = source.fn.fn.__code__
            raise BackEndError(
                error, output_since(position), (code.co_filename, code.co_firstlineno)
            ) from error
        return self._variants[key]

    @staticmethod
    def _type_globals(function: Any) -> list[str]:
        values = function.get_capture_scope().items()
        return [
            f"{name}={value}" for name, value in values if isinstance(value, triton.language.dtype)
        ]

    def _build(self, source: Any, options: Any) -> Variant:
        backend = self._backend
        context = ir.context()
        ir.load_dialects(context)
        backend.load_dialects(context)
        generators, modules = backend.get_codegen_implementation(options), backend.get_module_map()
        code = source.make_ir(self._target, options, generators, modules, context)
        stages: Json = {}
        backend.add_stages(stages, options, source.language)
        del stages["cubin"]
        metadata = {**vars(options), "target": self._target}
        for stage in stages.values():
            code = stage(code, metadata)
        expression = cut(
            f"{source.name}[{', '.join(compile_time_arguments(source, options))}]", 300
        )
        return Variant(expression, code, SimpleNamespace(**metadata))

    def index(self, variant: Variant) -> int:
        """Its place in the reply, which variants with the same PTX share."""
        key = (variant.ptx, not variant.metadata.enable_fp_fusion)
        return self._launched.setdefault(key, (len(self._launched), variant.expression))[0]

    def launched(self) -> list[Json]:
        entries = self._launched.items()
        return [
            {"expression": name, "ptx": ptx, "no_fma": no_fma}
            for (ptx, no_fma), (_, name) in entries
        ]
