"""RecordRequest of child.proto, read from Protobuf's JSON.

That leaves out a field that has its default, and gives a 64-bit integer as a string.
"""

import base64
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]

WARP_SIZE = 32


@dataclass(frozen=True)
class Tensor:
    """A Scope.Tensor of launch.proto."""

    name: str
    type: str
    shape: tuple[int, ...]
    writable: bool = False
    weight: bool = False
    in_place: bool = False
    view_sizes: tuple[int, ...] = ()
    view_strides: tuple[int, ...] = ()

    @staticmethod
    def parse(message: Json) -> "Tensor":
        return Tensor(
            name=message["name"],
            type=message["type"],
            shape=tuple(map(int, message.get("shape", []))),
            writable=message.get("writable", False),
            weight=message.get("weight", False),
            in_place=message.get("in_place", False),
            view_sizes=tuple(map(int, message.get("view_sizes", []))),
            view_strides=tuple(map(int, message.get("view_strides", []))),
        )


@dataclass(frozen=True)
class Module:
    """How a KernelBench answer is made and called. `init` and `forward` are Python arguments."""

    init: str
    forward: str
    # By the path of each parameter or buffer of the original, in order of creation: the tensor
    # that it became.
    state: dict[str, str]
    # PyTorch's, while the module is made.
    default_type: str = "f32"

    @staticmethod
    def parse(message: Json) -> "Module":
        state = {}
        for entry in message.get("state", []):
            tensor, _, path = entry.partition("=")
            state[path.strip()] = tensor.strip()

        default_type = message.get("default_type", "f32")
        return Module(message.get("init", ""), message.get("forward", ""), state, default_type)


@dataclass(frozen=True)
class Function:
    """How an answer's function is called. `arguments` are Python's."""

    name: str
    arguments: str = ""


@dataclass(frozen=True)
class Libraries:
    """What the problem leaves to PyTorch, beside moving data."""

    all: bool = False
    operators: Sequence[str] = ()
    min_own_share: float = 0


@dataclass(frozen=True)
class Scope:
    """The tensors and numbers of one case."""

    case_name: str
    tensors: list[Tensor]
    # In the order in which a solution takes them.
    numbers: dict[str, int | float]
    module: Module | None = None
    function: Function | None = None
    libraries: Libraries = Libraries()
    precision: str = ""

    @staticmethod
    def parse(message: Json) -> "Scope":
        integers = message.get("integers", {})
        reals = message.get("reals", {})
        numbers: dict[str, int | float] = {}
        for name in message.get("numbers", []):
            numbers[name] = int(integers[name]) if name in integers else float(reals[name])

        return Scope(
            case_name=message.get("case_name", ""),
            tensors=[Tensor.parse(tensor) for tensor in message.get("tensors", [])],
            numbers=numbers,
            module=Module.parse(message["module"]) if "module" in message else None,
            function=Function(**message["function"]) if "function" in message else None,
            libraries=Libraries(**message.get("libraries", {})),
            precision=message.get("precision", ""),
        )


@dataclass(frozen=True)
class Target:
    """The GPU that the launches are for."""

    # Such as "sm_90a".
    architecture: str
    sm_count: int
    max_shared_bytes: int
    max_scratch_bytes: int = 4 << 30
    name: str = ""
    memory_bytes: int = 0
    # By the numbers of CUdevice_attribute.
    attributes: dict[int, int] = field(default_factory=dict)
    emulated: bool = False

    @property
    def capability(self) -> int:
        """Such as 90."""
        return int(re.sub(r"\D", "", self.architecture))

    @property
    def major_and_minor(self) -> tuple[int, int]:
        return divmod(self.capability, 10)

    @staticmethod
    def parse(message: Json) -> "Target":
        attributes = message.get("attributes", {})

        return Target(
            architecture=message["architecture"],
            sm_count=message.get("sm_count", 0),
            max_shared_bytes=message.get("max_shared_bytes", 0),
            max_scratch_bytes=int(message.get("max_scratch_bytes", 0)),
            name=message.get("name", ""),
            memory_bytes=int(message.get("memory_bytes", 0)),
            attributes={int(number): value for number, value in attributes.items()},
            emulated=message.get("emulated", False),
        )


@dataclass(frozen=True)
class Request:
    """A submission, and the cases for which its launches are wanted."""

    scopes: list[Scope]
    target: Target
    # The first has the entry point.
    files: dict[str, bytes]
    # The newest that the worker's ptxas reads, such as 90.
    ptx_version: int
    # The configuration to take, by the name of what is tuned.
    choices: dict[str, int] = field(default_factory=dict)
    line_info: bool = False

    @staticmethod
    def parse(message: Json) -> "Request":
        files = {file["name"]: base64.b64decode(file.get("text", "")) for file in message["files"]}

        return Request(
            scopes=[Scope.parse(scope) for scope in message.get("scopes", [])],
            target=Target.parse(message["target"]),
            files=files,
            ptx_version=message["ptx_version"],
            choices=message.get("choices", {}),
            line_info=message.get("line_info", False),
        )
