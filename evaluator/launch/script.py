"""A Script of launch.proto: one of a pack's Python files, for one case."""

import base64
import importlib.util
import inspect
import json
import linecache
import sys
from collections import OrderedDict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, TypeVar

import torch

from ..problem.data_types import DTYPE_OF_NAME
from .channel import Json

T = TypeVar("T")

# By name.
Tensors = dict[str, torch.Tensor]

# The scripts that a process keeps loaded. Beyond these, it loads and compiles one again.
MAX_KEPT_SCRIPTS = 64


class PackError(Exception):
    """A fault of the pack, whose text needs no type before it."""


@dataclass(frozen=True)
class DeclaredTensor:
    """A Scope.Tensor of launch.proto."""

    name: str
    dtype: torch.dtype
    shape: tuple[int, ...]
    bytes: int
    writable: bool
    in_place: bool
    batch: bool

    @staticmethod
    def parse(message: Json) -> "DeclaredTensor":
        return DeclaredTensor(
            name=message["name"],
            dtype=DTYPE_OF_NAME[message["type"]],
            shape=tuple(map(int, message["shape"])),
            bytes=int(message["bytes"]),
            writable=message.get("writable", False),
            in_place=message.get("in_place", False),
            batch=message.get("batch", False),
        )


class PackImporter(MetaPathFinder, Loader):
    """Imports a pack's files from memory.

    Packs have files of the same names, so only one importer is active at a time.
    """

    def __init__(self, sources: dict[str, bytes]) -> None:
        self._sources = sources

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        return ModuleSpec(name, self) if f"{name}.py" in self._sources else None

    def exec_module(self, module: ModuleType) -> None:
        file = f"{module.__name__}.py"
        module.__file__ = file

        text = importlib.util.decode_source(self._sources[file])
        linecache.cache[file] = (len(text), None, text.splitlines(keepends=True), file)

        code = compile(text, file, "exec", dont_inherit=True)
        exec(code, vars(module))

    def activate(self, imported: dict[str, ModuleType]) -> None:
        """Makes `import` find this pack's files and no other's, with some already `imported`."""
        others = [finder for finder in sys.meta_path if not isinstance(finder, PackImporter)]
        sys.meta_path[:] = [self, *others]

        for name in pack_modules():
            del sys.modules[name]
        sys.modules.update(imported)

        clear_compilers_module_cache()


def pack_modules() -> dict[str, ModuleType]:
    """The imported modules that came from a pack."""
    return {name: module for name, module in sys.modules.items() if is_of_a_pack(module)}


def is_of_a_pack(module: object) -> bool:
    if type(module) is not ModuleType:
        return False
    return isinstance(vars(module).get("__loader__"), PackImporter)


def clear_compilers_module_cache() -> None:
    """torch.compile remembers modules by their names."""
    tracer = sys.modules.get("torch._dynamo.symbolic_convert")
    cached_import: Any = getattr(tracer, "_import_module", None)
    if hasattr(cached_import, "cache_clear"):
        cached_import.cache_clear()


class Script:
    """What to run, and the tensors and numbers of its case. Nothing runs until `load`."""

    # For the whole process. The keys are messages as JSON, the least recently used first.
    _kept: "OrderedDict[str, Any]" = OrderedDict()

    def __init__(self, message: Json, device: torch.device) -> None:
        self._message = message
        self.device = device
        self.file: str = message["files"][0]["name"]
        self.precision: str = message["precision"]
        self.compiles: bool = message.get("compile", False)
        self.pieces = int(message.get("pieces", 1))
        self.has_choices: bool = message.get("choices", False)
        # In their whole shapes.
        self.outputs = [DeclaredTensor.parse(tensor) for tensor in message.get("outputs", [])]

        scope = message["scope"]
        self.tensors = [DeclaredTensor.parse(tensor) for tensor in scope["tensors"]]

        integers = {name: int(value) for name, value in scope.get("integers", {}).items()}
        reals = {name: float(value) for name, value in scope.get("reals", {}).items()}
        self.numbers: dict[str, Any] = {**integers, **reals}

    def keep(self, make: Callable[[], T]) -> T:
        """What `make` gives, or gave for an equal script not long ago.

        Otherwise every evaluation would compile the script again.
        """
        key = json.dumps(self._message, sort_keys=True)
        if key not in self._kept:
            self._make_room()
            self._kept[key] = make()

        self._kept.move_to_end(key)
        value: T = self._kept[key]
        return value

    def _make_room(self) -> None:
        if len(self._kept) < MAX_KEPT_SCRIPTS:
            return

        oldest, _ = self._kept.popitem(last=False)
        if json.loads(oldest).get("compile"):
            torch.compiler.reset()  # It has no way to forget one function.

    def load(self) -> "LoadedScript":
        """Executes the file afresh, and its `setup`."""
        files = self._message["files"]
        sources = {file["name"]: base64.b64decode(file.get("text", "")) for file in files}
        return LoadedScript(self, PackImporter(sources))


class LoadedScript:
    """A script whose file has been executed, and whose functions can be called.

    A missing function or parameter raises PackError. What the pack's code raises is passed on.
    """

    def __init__(self, script: Script, importer: PackImporter) -> None:
        self._script = script
        self._importer = importer

        importer.activate({})
        with script.device:
            self._module = importlib.import_module(script.file.removesuffix(".py"))
            if self.has("setup"):
                setup = self.function("setup")
                setup(**self.arguments("setup", {}))

        self._imported = pack_modules()

    def activate(self) -> None:
        """Must come before a call, since the process holds other files of the same names."""
        if sys.meta_path[0] is not self._importer:
            self._importer.activate(self._imported)

    def has(self, name: str) -> bool:
        return callable(getattr(self._module, name, None))

    def constant(self, name: str, default: Any) -> Any:
        return getattr(self._module, name, default)

    def function(self, name: str) -> Any:
        if not self.has(name):
            raise PackError(f"{self._script.file} must define the function `{name}`")
        return getattr(self._module, name)

    def arguments(self, name: str, tensors: Tensors) -> dict[str, Any]:
        """Those of the tensors and the numbers that the function names. `**kwargs` takes all."""
        offered = tensors | self._script.numbers
        parameters = inspect.signature(self.function(name)).parameters

        for parameter in parameters.values():
            if is_required(parameter) and parameter.name not in offered:
                names = ", ".join(offered) or "nothing"
                raise PackError(
                    f"{self._script.file}: `{name}` takes `{parameter.name}`, "
                    f"but can have only {names}"
                )

        if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
            return offered
        return {wanted: offered[wanted] for wanted in parameters if wanted in offered}

    def call(self, name: str, tensors: Tensors) -> Any:
        """Calls a function with its `arguments`, and with the script's device as the default."""
        self.activate()
        with self._script.device:
            function = self.function(name)
            return function(**self.arguments(name, tensors))


def is_required(parameter: inspect.Parameter) -> bool:
    return parameter.default is parameter.empty and parameter.kind is not parameter.VAR_KEYWORD


def as_list(returned: Any) -> list[Any]:
    """A function with one result may return it bare."""
    return list(returned) if isinstance(returned, tuple | list) else [returned]


def results_for(function: str, returned: Any, outputs: Tensors) -> list[torch.Tensor]:
    """What a function returned, in the shapes of the outputs. Only sides of 1 may differ."""
    results = as_list(returned)
    all_tensors = all(isinstance(result, torch.Tensor) for result in results)
    if len(results) != len(outputs) or not all_tensors:
        raise PackError(f"`{function}` must return {', '.join(outputs)}")

    for result, (name, output) in zip(results, outputs.items(), strict=True):
        if result.squeeze().shape != output.squeeze().shape:
            raise PackError(
                f"`{function}` returned {list(result.shape)} for {name}, "
                f"which is {list(output.shape)}"
            )

    pairs = zip(results, outputs.values(), strict=True)
    return [result.reshape(output.shape) for result, output in pairs]
