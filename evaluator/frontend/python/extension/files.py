"""The C++ files that an answer can read: its own, and those that it has written.

The process can write no file, so written ones are kept in memory.
"""

import builtins
import io
import itertools
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from typing import Any

SUFFIXES = (".cu", ".cuh", ".cpp", ".cc", ".cxx", ".c", ".h", ".hpp", ".inc", ".inl")

TEMPORARY_FOLDER = "/tmp"


@contextmanager
def replaced(owner: Any, name: str, replacement: Any) -> Iterator[None]:
    """Sets an attribute for a while. It need not exist."""
    missing = object()
    original = vars(owner).get(name, missing)

    setattr(owner, name, replacement)
    try:
        yield
    finally:
        if original is missing:
            delattr(owner, name)
        else:
            setattr(owner, name, original)


def absolute(path: Any) -> str:
    """Empty for what is no path, such as a descriptor."""
    if not isinstance(path, str | bytes | os.PathLike):
        return ""
    return os.path.abspath(os.fsdecode(path))


class WrittenFile(io.BytesIO):
    """Puts what it is given into `contents` at once."""

    def __init__(self, contents: dict[str, bytes], path: str, start: bytes) -> None:
        super().__init__()
        self._contents = contents
        self.name = path
        self.write(start)

    def write(self, data: Any) -> int:
        count = super().write(data)
        self._contents[self.name] = self.getvalue()
        return count


class Files:
    def __init__(self, submitted: dict[str, bytes]) -> None:
        # By absolute path. The submission's files are in the working folder.
        self.contents = {
            absolute(name): data for name, data in submitted.items() if name.endswith(SUFFIXES)
        }
        self._folders: set[str] = set()
        self._numbers = itertools.count()

    @contextmanager
    def in_memory(self) -> Iterator[None]:
        """Within this, Python's usual ways to write a source file write to `contents`."""
        opener = self._opener(io.open)
        replacements = [
            (builtins, "open", opener),
            (io, "open", opener),
            (os, "mkdir", self._make_folder),
            (os, "remove", self._remover(os.remove)),
            (os, "unlink", self._remover(os.unlink)),
            (os.path, "exists", self._finder(os.path.exists)),
            (shutil, "rmtree", lambda *_, **__: None),
            (tempfile, "tempdir", TEMPORARY_FOLDER),
            (tempfile, "mkdtemp", self._temporary_folder),
            (tempfile, "TemporaryDirectory", self._temporary_folder_context),
            (tempfile, "NamedTemporaryFile", self._temporary_file),
        ]

        with ExitStack() as stack:
            for owner, name, replacement in replacements:
                stack.enter_context(replaced(owner, name, replacement))
            yield

    def _open(self, path: str, mode: str) -> Any:
        file: io.BytesIO
        if "r" in mode:
            file = io.BytesIO(self.contents[path])
        else:
            start = self.contents.get(path, b"") if "a" in mode else b""
            file = WrittenFile(self.contents, path, start)
        return file if "b" in mode else io.TextIOWrapper(file, "utf-8", write_through=True)

    def _opener(self, original: Callable[..., Any]) -> Callable[..., Any]:
        def open_file(file: Any, mode: str = "r", *args: Any, **kwargs: Any) -> Any:
            path = absolute(file)
            if path in self.contents or ("r" not in mode and path.endswith(SUFFIXES)):
                return self._open(path, mode)
            return original(file, mode, *args, **kwargs)

        return open_file

    def _make_folder(self, path: Any, *_: Any, **__: Any) -> None:
        self._folders.add(absolute(path))

    def _remover(self, original: Callable[..., None]) -> Callable[..., None]:
        def remove(path: Any, **kwargs: Any) -> None:
            if self.contents.pop(absolute(path), None) is None:
                original(path, **kwargs)

        return remove

    def _finder(self, original: Callable[[Any], bool]) -> Callable[[Any], bool]:
        def exists(path: Any) -> bool:
            return absolute(path) in (*self.contents, *self._folders) or original(path)

        return exists

    def _temporary_folder(self, *_: Any, **__: Any) -> str:
        return f"{TEMPORARY_FOLDER}/temporary{next(self._numbers)}"

    def _temporary_folder_context(self, *_: Any, **__: Any) -> nullcontext[str]:
        return nullcontext(self._temporary_folder())

    def _temporary_file(self, mode: str = "wb", *_: Any, suffix: str = "", **__: Any) -> Any:
        return self._open(self._temporary_folder() + suffix, mode)
