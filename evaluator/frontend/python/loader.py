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

# GPU MODE's submissions import these from their task, for annotations and for checking themselves.
# A submission's own file of the same name comes first.
GPU_MODE_FILES = {
    "task.py": b"from typing import Any as TestSpec, Any as input_t, Any as output_t",
    "utils.py": b"from contextlib import nullcontext as DeterministicContext\n"
    b"def make_match_reference(*args, **kwargs): pass",
}


def module_name(file: str) -> str:
    return file.removesuffix(".py").removesuffix("/__init__").replace("/", ".")


def decode(file: str, source: bytes) -> str:
    """Raises Fault unless it is text that Python can compile."""
    try:
        text = importlib.util.decode_source(source)
    except (SyntaxError, UnicodeError) as error:
        raise Fault("COMPILE_ERROR", f"the file is not UTF-8 text: {error}", (file, 0)) from None

    if "\0" in text:
        line = text.count("\n", 0, text.find("\0")) + 1
        raise Fault("COMPILE_ERROR", "the file holds a null byte", (file, line))
    return text


class Submission(MetaPathFinder, Loader):
    """A submission's files as modules, which `import` finds only within `imported`.

    The first file is the main one. A folder is a package, with or without an __init__.py.
    """

    def __init__(self, files: dict[str, bytes]) -> None:
        self.main_file = next(iter(files))
        self._sources = files = GPU_MODE_FILES | files
        self._code: dict[str, CodeType] = {}

        self._main_module = module_name(self.main_file)
        if self._main_module in sys.modules or not self._main_module.isidentifier():
            self._main_module = "__submission__"

        self._file_of_module = {module_name(file): file for file in files if file.endswith(".py")}
        self._file_of_module[self._main_module] = self.main_file

    @contextmanager
    def imported(self) -> Iterator[ModuleType]:
        """Executes the main file, and afterwards forgets all modules of the submission."""
        sys.meta_path.insert(0, self)
        try:
            yield importlib.import_module(self._main_module)
        finally:
            sys.meta_path[:] = [finder for finder in sys.meta_path if finder is not self]

            own_modules = [name for name in sys.modules if self._owns(name)]
            for name in own_modules:
                del sys.modules[name]

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        file = self._file_of_module.get(name)
        is_package = any(other.startswith(f"{name}.") for other in self._file_of_module)

        if file is None and not is_package:
            return None
        return ModuleSpec(name, self, origin=file, is_package=is_package)

    def exec_module(self, module: ModuleType) -> None:
        if file := self._file_of_module.get(module.__name__):
            module.__file__ = file
            exec(self._compile(file), vars(module))

    def _compile(self, file: str) -> CodeType:
        if file in self._code:
            return self._code[file]
        text = decode(file, self._sources[file])

        # Triton reads a kernel's source through this cache, which never checks an entry that has
        # no time.
        lines = [f"{line}\n" for line in text.split("\n")]
        linecache.cache[file] = (len(text), None, lines, file)

        self._code[file] = compile(text, file, "exec", dont_inherit=True)
        return self._code[file]

    def _owns(self, name: str) -> bool:
        is_known = self.find_spec(name, None) is not None
        return is_known and getattr(sys.modules[name], "__loader__", None) is self
