"""Runs a pack's file in the widest arithmetic that it can run in."""

import re
from collections.abc import Callable
from typing import Any

import torch

from ..launch.script import LoadedScript, PackError, Script, Tensors
from ..problem import precision

WIDEST_FIRST = [torch.float64, torch.float32, None]


class Arithmetic:
    """A script, and the search for its arithmetic. It outlasts an evaluation."""

    def __init__(self, script: Script, widens: bool) -> None:
        self._script = script
        # The one in use, and then those still to try. None runs the file as it is written.
        self._candidates: list[Any] = WIDEST_FIRST if widens else [None]
        self._loaded: LoadedScript | None = None
        # The file has run in it, so a failure is no longer put down to types.
        self._proven = False

    @property
    def dtype(self) -> torch.dtype | None:
        return self._candidates[0]

    def perform(self, work: Callable[[], None]) -> None:
        """Only `work` may use the rest of this class. It is begun again in a narrower type."""
        while True:
            try:
                self._load()
                work()
            except Exception as error:
                can_narrow = not self._proven and len(self._candidates) > 1
                if not (can_narrow and is_about_types(error)):
                    raise
                self._candidates = self._candidates[1:]
                self._loaded = None
            else:
                self._proven = True
                return

    @property
    def loaded(self) -> LoadedScript:
        assert self._loaded is not None
        return self._loaded

    def call(self, name: str, tensors: Tensors) -> Any:
        with precision.arithmetic(self.dtype):
            return self.loaded.call(name, tensors)

    def copies(self, tensors: Tensors) -> Tensors:
        return precision.widened(tensors, self.dtype)

    def _load(self) -> None:
        if self._loaded is not None:
            return

        with precision.arithmetic(self.dtype):
            self._loaded = self._script.load()
        # The file may have changed PyTorch's settings.
        precision.allow("fp32")

        if self.dtype is not None and not self._loaded.constant("WIDEN", True):
            self._candidates = [None]
            self._loaded = None
            self._load()


def is_about_types(error: Exception) -> bool:
    """Any other failure may be a passing one, and must not cost the reference its precision."""
    if isinstance(error, AssertionError | NotImplementedError):
        return True
    if isinstance(error, PackError) or str(error).startswith("CUDA"):
        return False
    return re.search(r"type|double|float(16|32|64)", str(error), re.IGNORECASE) is not None
