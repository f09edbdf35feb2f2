"""Triton's compiler as far as PTX, with no cache files and no other process."""

import base64
import functools
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import triton
from triton._C.libtriton import ir
from triton.backends.compiler import GPUTarget
from triton.compiler.errors import CompilationError

from .errors import BackEndError
from .messages import WARP_SIZE, Json, Request
from .recipes import write_recipe
from .report import Report, cut

STANDARD_ERROR = 2
IGNORED_OPTIONS = ("ptx_options", "ir_override")

# A .file directive of PTX, as far as the first character of a path that has no root.
RELATIVE_FILE = re.compile(r'^(\s*\.file\s+\d+\s+")(?!/)', re.MULTILINE)

# As much as is searched for the cause of a failure.
MAX_DIAGNOSTIC_BYTES = 1 << 16
# A compile-time argument can be any object, with a text of any length.
MAX_EXPRESSION_CHARACTERS = 300


@dataclass(frozen=True)
class Variant:
    """A kernel, compiled for one set of compile-time arguments and specialisations."""

    # For people, such as "add[BLOCK=1024, num_warps=4, num_stages=3]".
    expression: str
    ptx: str
    metadata: SimpleNamespace
    # For the interpreter. Empty on a GPU, and for a kernel that it cannot run.
    recipe: bytes

    @functools.cached_property
    def parameter_count(self) -> int:
        heading = self.ptx.partition(".entry ")[2].partition(")")[0]
        return heading.count(".param ")


def diagnostics_position() -> int | None:
    """MLIR's diagnostics go to standard error alone.

    In the sandbox that is a file, which can be read back from here. None where it is not.
    """
    try:
        return os.lseek(STANDARD_ERROR, 0, os.SEEK_CUR)
    except OSError:
        return None


def diagnostics_since(position: int | None) -> str:
    if position is None:
        return ""

    try:
        written = os.pread(STANDARD_ERROR, MAX_DIAGNOSTIC_BYTES, position)
    except OSError:
        return ""
    return written.decode(errors="replace")


def compile_time_arguments(source: Any, options: Any) -> Iterator[str]:
    # A constant's path is its parameter's position, and then its indices within a tuple.
    for path in sorted(source.constants):
        position, *indices = path
        name = source.fn.arg_names[position] + "".join(f"[{index}]" for index in indices)
        value = source.constants[path]
        yield f"{name}={getattr(value, '__name__', value)}"

    yield f"num_warps={options.num_warps}, num_stages={options.num_stages}"


def type_globals(function: Any) -> list[str]:
    """The globals of a kernel that hold a type, which Triton's own hash leaves out."""
    captured = function.get_capture_scope()
    return [
        f"{name}={value}"
        for name, value in captured.items()
        if isinstance(value, triton.language.dtype)
    ]


class Compiler:
    """Compiles each variant once for all scopes of a request, and lists those that are launched.

    Here `source` is always Triton's ASTSource: a kernel with its signature and constants.
    """

    def __init__(self, request: Request, report: Report) -> None:
        target = request.target
        self._target = GPUTarget("cuda", target.capability, WARP_SIZE)
        self._backend = triton.compiler.make_backend(self._target)
        self._is_emulated = target.emulated
        self._ptx_version = request.ptx_version
        self._report = report

        self._variants: dict[tuple[str, ...], Variant] = {}
        # The reply's `compiled`, and the index there of each PTX with its `no_fma`, and of
        # each symbol with its cubin.
        self._launched: list[Json] = []
        self._launched_index: dict[tuple[str, int], int] = {}

        triton.knobs.compilation.disable_line_info = not request.line_info

    def compile(self, source: Any, requested: Json) -> Variant:
        """`requested` holds a launch's options. Raises CompilationError or BackEndError."""
        options = self._parse_options(requested)
        position = diagnostics_position()

        try:
            key = (source.hash(), options.hash(), *type_globals(source.fn))
            if key not in self._variants:
                self._variants[key] = self._build(source, options)
        except CompilationError:
            raise
        except Exception as error:
            code = source.fn.fn.__code__
            kernel = (code.co_filename, code.co_firstlineno)
            raise BackEndError(error, diagnostics_since(position), kernel) from error
        return self._variants[key]

    def add_to_reply(self, variant: Variant) -> int:
        """Gives its index in `launched`, which variants with the same PTX share."""
        no_fma = not variant.metadata.enable_fp_fusion
        key = (variant.ptx, no_fma)

        if key not in self._launched_index:
            self._launched_index[key] = len(self._launched)
            entry = {"expression": variant.expression, "ptx": variant.ptx, "no_fma": no_fma}
            if variant.recipe:
                entry["recipe"] = base64.b64encode(variant.recipe).decode()
            self._launched.append(entry)
        return self._launched_index[key]

    def add_extension_kernel(self, kernel: Json) -> int:
        """Likewise for a Kernel of launch.proto, which an extension has launched."""
        cubin = kernel.get("cubin", 0)
        key = (kernel["symbol"], cubin)

        if key not in self._launched_index:
            self._launched_index[key] = len(self._launched)
            entry = {"expression": kernel["expression"], "symbol": kernel["symbol"], "cubin": cubin}
            self._launched.append(entry)
        return self._launched_index[key]

    def launched(self) -> list[Json]:
        return self._launched

    def _parse_options(self, requested: Json) -> Any:
        for name in IGNORED_OPTIONS:
            if requested.get(name):
                self._report.note(f"The launch option {name} is ignored.")

        wanted_version = requested.get("ptx_version") or self._ptx_version
        imposed = {
            "arch": f"sm{self._target.arch}",
            "ptx_version": min(wanted_version, self._ptx_version),
            **dict.fromkeys(IGNORED_OPTIONS),
        }
        return self._backend.parse_options({**requested, **imposed})

    def _build(self, source: Any, options: Any) -> Variant:
        backend = self._backend
        context = ir.context()
        ir.load_dialects(context)
        backend.load_dialects(context)

        generators = backend.get_codegen_implementation(options)
        modules = backend.get_module_map()
        code = source.make_ir(self._target, options, generators, modules, context)

        stages: Json = {}
        backend.add_stages(stages, options, source.language)
        del stages["cubin"]  # The worker runs ptxas itself.

        metadata = {**vars(options), "target": self._target}
        for stage in stages.values():
            code = stage(code, metadata)

        # Submitted files lie in no folder. The profiler gets their names as NVRTC would give them.
        code = RELATIVE_FILE.sub(r"\1/", code)

        arguments = ", ".join(compile_time_arguments(source, options))
        expression = cut(f"{source.name}[{arguments}]", MAX_EXPRESSION_CHARACTERS)
        recipe = write_recipe(source) if self._is_emulated else b""
        return Variant(expression, code, SimpleNamespace(**metadata), recipe)
