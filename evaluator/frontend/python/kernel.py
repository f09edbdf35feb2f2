"""Stands in for Triton's CompiledKernel, and records each launch."""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import triton
from triton.runtime.errors import OutOfResources

from .arguments import Encoder, address_of, pointer
from .compiler import Compiler
from .messages import WARP_SIZE, Json, Target
from .recording import Recording
from .report import Report

# What a GPU can do.
MAX_GRID = (2**31 - 1, 65535, 65535)
MAX_THREADS = 1024
MAX_TENSOR_MEMORY_COLUMNS = 512

ASSUMED_REGISTERS = 32

# Triton compiles a variant of its own for a pointer or an integer that is a multiple of this.
SPECIALISED_MULTIPLE = 16

# Before a kernel's arguments, `run` gets a stream, a function, two kinds of metadata and two hooks.
UNUSED_RUN_ARGUMENTS = 6


def dim3(x: int, y: int = 1, z: int = 1) -> Json:
    return {"x": x, "y": y, "z": z}


def argument_at(arguments: Any, path: Sequence[int]) -> Any:
    """A path is a parameter's position, and then the indices within a tuple."""
    for index in path:
        arguments = arguments[index]
    return arguments


class Kernel:
    """A variant of a kernel, whose launches become steps of one recording.

    The public members and `_init_handles` have the names that Triton and wrappers use.
    """

    function = None
    packed_metadata = None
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
        self._compiler = compiler
        self._target = target
        self._recording = recording
        self._report = report

        self._variant = compiler.compile(source, options)
        self._threads = WARP_SIZE * self._variant.metadata.num_warps

        self.src = source
        self.metadata = self._variant.metadata
        self.name = self.metadata.name
        self.asm = {"ptx": self._variant.ptx}

    @property
    def n_regs(self) -> int:
        note = f"ptxas runs after the wrapper, so a kernel's n_regs reads {ASSUMED_REGISTERS}."
        self._report.note(note)
        return ASSUMED_REGISTERS

    def _init_handles(self) -> None:
        """Raises if the kernel does not fit the GPU, as loading it would."""
        resources = [
            (self.metadata.shared, self._target.max_shared_bytes, "bytes of shared memory"),
            (self.metadata.tmem_size or 0, MAX_TENSOR_MEMORY_COLUMNS, "columns of tensor memory"),
            (self._threads, MAX_THREADS, "threads"),
        ]

        for needed, limit, name in resources:
            if needed > limit:
                raise OutOfResources(needed, limit, name)

    def launch_metadata(self, *args: Any) -> None:
        """For profilers' hooks, which are not called."""

    def run(self, x: int, y: int, z: int, *rest: Any) -> None:
        """How Triton launches a kernel, once it has chosen the variant."""
        self._launch((x, y, z), rest[UNUSED_RUN_ARGUMENTS:])

    def __getitem__(self, grid: Sequence[int]) -> Callable[..., None]:
        """How a wrapper launches a compiled kernel itself."""

        def launch(*arguments: Any, stream: Any = None) -> None:
            self._check_specialisation(arguments)
            programs = (*grid, 1, 1)[:3]
            self._launch(programs, arguments)

        return launch

    def _check_specialisation(self, arguments: Sequence[Any]) -> None:
        """Triton does not, when a wrapper launches a compiled kernel itself."""
        count = len(self.src.fn.arg_names)
        if len(arguments) != count:
            raise TypeError(
                f"a compiled {self.name} takes all its {count} arguments, constexpr ones too"
            )

        broken = []
        for path, attributes in self.src.attrs.items():
            if attributes and address_of(argument_at(arguments, path)) % SPECIALISED_MULTIPLE != 0:
                broken.append((path, f"a multiple of {SPECIALISED_MULTIPLE}"))
        for path, value in self.src.constants.items():
            if isinstance(value, int) and argument_at(arguments, path) != value:
                broken.append((path, str(value)))

        if broken:
            path, assumed = broken[0]
            parameter = self.src.fn.arg_names[path[0]]
            self._refuse(f"this {self.name} was compiled for `{parameter}` being {assumed}")

    def _launch(self, programs: Sequence[int], values: Sequence[Any]) -> None:
        self._init_handles()
        metadata = self.metadata

        # Each program is a cluster of num_ctas blocks.
        x, y, z = map(operator.index, programs)
        grid = (x * metadata.num_ctas, y, z)
        blocks = math.prod(grid)
        if blocks <= 0:
            return
        if not all(0 < side <= limit for side, limit in zip(grid, MAX_GRID, strict=True)):
            self._refuse(f"the grid {grid} is beyond CUDA's limit of {MAX_GRID}")

        arguments = self._encode(values, blocks)
        launch = {
            "kernel": self._compiler.add_to_reply(self._variant),
            "grid": dim3(*grid),
            "block": dim3(self._threads),
            "shared_bytes": metadata.shared,
            "arguments": arguments,
            "cooperative": bool(metadata.launch_cooperative_grid),
            "programmatic": bool(metadata.launch_pdl),
        }
        if metadata.num_ctas != 1:
            launch["cluster"] = dim3(metadata.num_ctas)

        self._recording.launch(launch)

    def _encode(self, values: Sequence[Any], blocks: int) -> list[Json]:
        if any(each.get("is_im2col") for each in self.metadata.tensordesc_meta or []):
            self._report.refuse("UNSUPPORTED", "a tensor descriptor in im2col mode")

        encoder = Encoder(self._recording, self.metadata.tensordesc_meta)
        signature = tuple(self.src.signature.values())
        arguments = list(encoder.encode(signature, values))

        # Triton gives every kernel two more parameters.
        for block_bytes in (self.metadata.global_scratch_size, self.metadata.profile_scratch_size):
            workspace = self._recording.workspace(block_bytes * blocks) if block_bytes else None
            arguments.append(pointer(workspace))

        # The warm-up comes here too, and so tries a version that kernseal does not know.
        if len(arguments) != self._variant.parameter_count:
            cause = f"Triton {triton.__version__} passes its arguments in a way that is not known"
            self._report.refuse("UNSUPPORTED", cause)
        return arguments

    def _refuse(self, message: str) -> NoReturn:
        self._report.refuse("INVALID_PLAN", message)
