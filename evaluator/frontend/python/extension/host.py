"""What extensions need from the rest of the front end: a compiler, and the recording's memory."""

import ctypes
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import torch


@dataclass(frozen=True)
class Options:
    """The compiler options that a submission may choose."""

    fast_math: bool = False
    # 0 for no limit, or from 16 to 255.
    max_registers: int = 0
    # NAME or NAME=VALUE. At most 64, each of 200 printable ASCII bytes with no backslash.
    defines: tuple[str, ...] = ()
    # Relative, among the sources' files.
    include_folders: tuple[str, ...] = ()


@dataclass(frozen=True)
class Sources:
    """All that goes into one library."""

    # The text of units and headers, by relative paths of the characters [A-Za-z0-9_./-].
    files: dict[str, str]
    # The files to compile: those that end with .cu by nvcc, and the others by g++.
    units: tuple[str, ...]
    options: Options


class BuildError(Exception):
    """`log` is the output of the compiler or loader that failed, with paths as in `files`."""

    def __init__(self, log: str) -> None:
        super().__init__(log)
        self.log = log


class Host(Protocol):
    def build(self, sources: Sources) -> ctypes.CDLL:
        """Compiles, links and loads a fresh copy, with its own statics. Raises BuildError."""

    def tensor_at(
        self, address: int, dtype: torch.dtype, shape: Sequence[int], strides: Sequence[int]
    ) -> torch.Tensor:
        """A view over a made-up device address. Raises ValueError if it lies in no tensor."""
