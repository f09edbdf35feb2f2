"""Stands in for Triton's CompiledKernel, and records each launch."""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

from triton.runtime.errors import OutOfResources

from .arguments import Encoder, address_of, pointer
from .compiler import Compiler
from .messages import Json, Target
from .recording import Recording
from .report import Report

MAX_GRID = (2**31 - 1, 65535, 65535)
MAX_THREADS = 1024
MAX_TENSOR_MEMORY_COLUMNS = 512
ASSUMED_REGISTERS = 32


def dim3(x: int, y: int = 1, z: int = 1) -> Json:
    return {"x": x, "y": y, "z": z}


def follow(arguments: Any, path: Sequence[int]) -> Any:
    for index in path:
        arguments = arguments[index]
    return arguments


class Kernel:
    function = packed_metadata = None
    n_spills = 0
    n_max_threads = MAX_THREADS

    def __init__(
        self,
        source: Any,
        options: Json,
        compiler: Compiler,
        target: Target,
        recording: Recording,
        report: Report,
    ) -> None:
        self._compiler, self._target, self._recording, self._report = (
            compiler,
            target,
            recording,
            report,
        )
        self._variant = compiler.compile(source, options)
        self.src = source
        self.metadata = self._variant.metadata
        self.name = self.metadata.name
        self.asm = {"ptx": self._variant.ptx}

    @property
    def n_regs(self) -> int:
        self._report.note(
            f"ptxas runs after the wrapper, so a kernel's n_regs reads {ASSUMED_REGISTERS}."
        )
        return ASSUMED_REGISTERS

    def _init_handles(self) -> None:
        """Raises if the kernel does not fit the GPU, as loading it would."""
        for needed, limit, name in (
            (self.metadata.shared, self._target.max_shared_bytes, "bytes of shared memory"),
            (self.metadata.tmem_size or 0, MAX_TENSOR_MEMORY_COLUMNS, "columns of tensor memory"),
            (32 * self.metadata.num_warps, MAX_THREADS, "threads"),
        ):
            if needed > limit:
                raise OutOfResources(needed, limit, name)

    def launch_metadata(self, *args: Any) -> None:
        """For profilers' hooks, which are not called."""

    def run(self, x: int, y: int, z: int, *rest: Any) -> None:
        # First come the stream, the function, two kinds of metadata and two hooks.
        self._launch((x, y, z), rest[6:])

    def __getitem__(self, grid: Sequence[int]) -> Callable[..., None]:
        def launch(*arguments: Any, stream: Any = None) -> None:
            self._check_specialisation(arguments)
            self._launch((*grid, 1, 1)[:3], arguments)

        return launch

    def _check_specialisation(self, arguments: Sequence[Any]) -> None:
        """Triton does not, when a wrapper launches a compiled kernel itself."""
        names = self.src.fn.arg_names
        if len(arguments) != len(names):
            raise TypeError(
                f"a compiled {self.name} takes all its {len(names)} arguments, constexpr ones too"
            )
        wrong = [
            (path, "a multiple of 16")
            for path, attributes in self.src.attrs.items()
            if attributes and address_of(follow(arguments, path)) % 16 != 0
        ] + [
            (path, str(value))
            for path, value in self.src.constants.items()
            if isinstance(value, int) and follow(arguments, path) != value
        ]
        for path, assumed in wrong:
            self._report.refuse(
                "INVALID_PLAN",
                f"this {self.name} was compiled for `{names[path[0]]}` being {assumed}",
            )

    def _launch(self, programs: Sequence[int], values: Sequence[Any]) -> None:
        self._init_handles()
        metadata = self.metadata
        x, y, z = map(operator.index, programs)
        grid = (x * metadata.num_ctas, y, z)
        if math.prod(grid) <= 0:
            return
        if not all(0 < side <= limit for side, limit in zip(grid, MAX_GRID, strict=True)):
            self._report.refuse(
                "INVALID_PLAN", f"the grid {grid} is beyond CUDA's limit of {MAX_GRID}"
            )
        encoder = Encoder(self._recording, metadata.tensordesc_meta)
        arguments = list(encoder.encode(tuple(self.src.signature.values()), values))
        for size in (metadata.global_scratch_size, metadata.profile_scratch_size):
            arguments.append(
                pointer(self._recording.workspace(size * math.prod(grid)) if size else None)
            )
        launch = {
            "kernel": self._compiler.index(self._variant),
            "grid": dim3(*grid),
            "block": dim3(32 * metadata.num_warps),
            "shared_bytes": metadata.shared,
            "arguments": arguments,
            "cooperative": bool(metadata.launch_cooperative_grid),
            "programmatic": bool(metadata.launch_pdl),
        }
        if metadata.num_ctas != 1:
            launch["cluster"] = dim3(metadata.num_ctas)
        self._recording.add({"launch": launch})
