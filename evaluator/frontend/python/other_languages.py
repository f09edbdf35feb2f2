"""Languages for kernels that kernseal cannot record, and the way in for each."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.abc import MetaPathFinder
from types import ModuleType

WAY_IN = "Submit the PTX that it generates, with a plan"

# By the name of its package: a language, and why it cannot be recorded.
LANGUAGES = {
    "cutlass": ("CuTe DSL", "links its own CUDA runtime"),
    "cupy": ("CuPy", "compiles and launches through the driver itself"),
    "numba": ("Numba", "compiles and launches through the driver itself"),
    "pycuda": ("PyCUDA", "compiles and launches through the driver itself"),
}


class UnsupportedLanguage(ModuleNotFoundError):
    """An ImportError, so that an answer which can do without the package goes on."""


class Refuser(MetaPathFinder):
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> None:
        if name in LANGUAGES:
            language, cause = LANGUAGES[name]
            message = f"{language} {cause}, so its launches cannot be recorded. {WAY_IN}"
            raise UnsupportedLanguage(message, name=name)


@contextmanager
def refused() -> Iterator[None]:
    """Within, none of them can be imported, whether or not the worker has it."""
    refuser = Refuser()
    sys.meta_path.insert(0, refuser)
    try:
        yield
    finally:
        sys.meta_path[:] = [finder for finder in sys.meta_path if finder is not refuser]
