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

MAX_KEPT = 64


class PackError(Exception):
    """A fault of the pack, whose text needs no type before it."""


@dataclass(frozen=True)
class Declared:
    name: str
    dtype: torch.dtype
    shape: tuple[int, ...]
    bytes: int
    writable: bool
    in_place: bool

    @staticmethod
    def parse(message: Json) -> "Declared":
        shape = tuple(map(int, message["shape"]))
        writable, in_place = message.get("writable", False), message.get("in_place", False)
        return Declared(
            message["name"],
            DTYPE_OF_NAME[message["type"]],
            shape,
            int(message["bytes"]),
            writable,
            in_place,
        )


class Files(MetaPathFinder, Loader):
    """Imports a pack's files from memory."""

    def __init__(self, sources: dict[str, bytes]) -> None:
        self._sources = sources

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        return ModuleSpec(name, self) if f"{name}.py" in self._sources else None

    def exec_module(self, module: ModuleType) -> None:
        file = module.__file__ = f"{module.__name__}.py"
        text = importlib.util.decode_source(self._sources[file])
        linecache.cache[file] = (len(text), None, text.splitlines(keepends=True), file)
        exec(compile(text, file, "exec", dont_inherit=True), vars(module))

    def enter(self, modules: dict[str, ModuleType]) -> None:
        """Makes these the only pack files that `import` finds, with `modules` as already imported."""
        sys.meta_path[:] = [
            self,
            *(finder for finder in sys.meta_path if not isinstance(finder, Files)),
        ]
        for name in [name for name, module in sys.modules.items() if is_of_a_pack(module)]:
            del sys.modules[name]
        sys.modules.update(modules)
        # torch.compile remembers modules by their names.
        if tracer := sys.modules.get("torch._dynamo.symbolic_convert"):
            getattr(getattr(tracer, "_import_module", None), "cache_clear", lambda: None)()


def is_of_a_pack(module: object) -> bool:
    return type(module) is ModuleType and isinstance(vars(module).get("__loader__"), Files)


class Script:
    _kept: "OrderedDict[str, Any]" = OrderedDict()

    def __init__(self, message: Json, device: torch.device) -> None:
        scope = message["scope"]
        self.file: str = message["files"][0]["name"]
        self.device = device
        self.precision: str = message["precision"]
        self.compiles: bool = message.get("compile", False)
        self.tensors = [Declared.parse(tensor) for tensor in scope["tensors"]]
        self.numbers: dict[str, Any] = {
            name: int(value) for name, value in scope.get("integers", {}).items()
        }
        self.numbers |= {name: float(value) for name, value in scope.get("reals", {}).items()}
        self._message = message

    def keep(self, make: Callable[[], T]) -> T:
        """What `make` gave for an equal script not long ago, so that nothing is compiled for each evaluation."""
        key = json.dumps(self._message, sort_keys=True)
        if key not in self._kept and len(self._kept) == MAX_KEPT:
            oldest, _ = self._kept.popitem(last=False)
            if json.loads(oldest).get("compile"):
                torch.compiler.reset()  # It has no way to forget one function.
        value: T = self._kept.pop(key) if key in self._kept else make()
        self._kept[key] = value
        return value

    def load(self) -> "Loaded":
        """Executes the file afresh, and its `setup`."""
        sources = {
            file["name"]: base64.b64decode(file.get("text", "")) for file in self._message["files"]
        }
        return Loaded(self, Files(sources))


class Loaded:
    def __init__(self, script: Script, files: Files) -> None:
        self._script, self._files = script, files
        files.enter({})
        with script.device:
            self._module = importlib.import_module(script.file.removesuffix(".py"))
            if self.has("setup"):
                self.function("setup")(**self.arguments("setup", {}))
        self._modules = {
            name: module for name, module in sys.modules.items() if is_of_a_pack(module)
        }

    def enter(self) -> None:
        """Must come before a call, since the process holds other files of the same names."""
        if sys.meta_path[0] is not self._files:
            self._files.enter(self._modules)

    def has(self, name: str) -> bool:
        return callable(getattr(self._module, name, None))

    def function(self, name: str) -> Any:
        if not self.has(name):
            raise PackError(f"{self._script.file} must define the function `{name}`")
        return getattr(self._module, name)

    def arguments(self, name: str, tensors: dict[str, torch.Tensor]) -> dict[str, Any]:
        """Those of the tensors and the numbers that the function names."""
        known = tensors | self._script.numbers
        parameters = inspect.signature(self.function(name)).parameters.values()
        for parameter in parameters:
            is_required = (
                parameter.default is parameter.empty and parameter.kind is not parameter.VAR_KEYWORD
            )
            if is_required and parameter.name not in known:
                names = ", ".join(known) or "nothing"
                raise PackError(
                    f"{self._script.file}: `{name}` takes `{parameter.name}`, but can have only {names}"
                )
        if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters):
            return known
        return {
            parameter.name: known[parameter.name]
            for parameter in parameters
            if parameter.name in known
        }

    def call(self, name: str, tensors: dict[str, torch.Tensor]) -> Any:
        self.enter()
        with self._script.device:
            return self.function(name)(**self.arguments(name, tensors))


def results_for(
    function: str, returned: Any, outputs: dict[str, torch.Tensor]
) -> list[torch.Tensor]:
    """What a function returned, in the shapes of the outputs."""
    results = list(returned) if isinstance(returned, tuple | list) else [returned]
    if len(results) != len(outputs) or not all(
        isinstance(result, torch.Tensor) for result in results
    ):
        raise PackError(f"`{function}` must return {', '.join(outputs)}")
    for result, (name, output) in zip(results, outputs.items(), strict=True):
        if result.squeeze().shape != output.squeeze().shape:
            raise PackError(
                f"`{function}` returned {list(result.shape)} for {name}, which is {list(output.shape)}"
            )
    return [
        result.reshape(output.shape)
        for result, output in zip(results, outputs.values(), strict=True)
    ]
