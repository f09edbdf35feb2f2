"""Imports a submission's files from memory."""

import importlib.util
import linecache
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import CodeType, ModuleType

from .report import Fault


def module_name(file: str) -> str:
    return file.removesuffix(".py").removesuffix("/__init__").replace("/", ".")


class Submission(MetaPathFinder, Loader):
    def __init__(self, files: dict[str, bytes]) -> None:
        self._sources = files
        self._code: dict[str, CodeType] = {}
        self.main_file = next(iter(files))
        self._files = {module_name(file): file for file in files if file.endswith(".py")}
        self._main = module_name(self.main_file)
        if self._main in sys.modules or not self._main.isidentifier():
            self._main = "__submission__"
        self._files[self._main] = self.main_file

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        is_package = any(other.startswith(f"{name}.") for other in self._files)
        if name not in self._files and not is_package:
            return None
        return ModuleSpec(name, self, origin=self._files.get(name), is_package=is_package)

    def exec_module(self, module: ModuleType) -> None:
        if file := self._files.get(module.__name__):
            module.__file__ = file
            exec(self._compile(file), vars(module))

    def _compile(self, file: str) -> CodeType:
        if file not in self._code:
            try:
                text = importlib.util.decode_source(self._sources[file])
            except (SyntaxError, UnicodeError) as error:
                raise Fault(
                    "COMPILE_ERROR", f"the file is not UTF-8 text: {error}", (file, 0)
                ) from None
            if "\0" in text:
                raise Fault(
                    "COMPILE_ERROR",
                    "the file holds a null byte",
                    (file, text.count("\n", 0, text.find("\0")) + 1),
                )
            # Triton reads a kernel's source through this cache, which never checks an entry that has no time.
            linecache.cache[file] = (
                len(text),
                None,
                [f"{line}\n" for line in text.split("\n")],
                file,
            )
            self._code[file] = compile(text, file, "exec", dont_inherit=True)
        return self._code[file]

    @contextmanager
    def imported(self) -> Iterator[ModuleType]:
        """Executes the main file, and afterwards forgets it and all of the submission that it imported."""
        sys.meta_path.insert(0, self)
        try:
            yield importlib.import_module(self._main)
        finally:
            sys.meta_path[:] = [finder for finder in sys.meta_path if finder is not self]
            for name in [name for name in sys.modules if self._owns(name)]:
                del sys.modules[name]

    def _owns(self, name: str) -> bool:
        known = self.find_spec(name, None) is not None
        return known and getattr(sys.modules[name], "__loader__", None) is self
