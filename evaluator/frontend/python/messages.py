"""RecordRequest of child.proto, read from Protobuf's JSON."""

import base64
import re
from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]


@dataclass(frozen=True)
class Tensor:
    name: str
    type: str
    shape: tuple[int, ...]
    writable: bool = False
    weight: bool = False

    @staticmethod
    def parse(message: Json) -> "Tensor":
        shape = tuple(map(int, message.get("shape", [])))
        writable, weight = message.get("writable", False), message.get("weight", False)
        return Tensor(message["name"], message["type"], shape, writable, weight)


@dataclass(frozen=True)
class Module:
    """How a KernelBench answer is made and called. `init` and `forward` are Python arguments."""

    init: str
    forward: str
    # By the path of each parameter or buffer of the original, in order of creation: the tensor that it became.
    state: dict[str, str]

    @staticmethod
    def parse(message: Json) -> "Module":
        entries = [entry.partition("=") for entry in message.get("state", [])]
        state = {path.strip(): tensor.strip() for tensor, _, path in entries}
        return Module(message.get("init", ""), message.get("forward", ""), state)


@dataclass(frozen=True)
class Scope:
    case_name: str
    tensors: list[Tensor]
    # In the order in which a solution takes them.
    numbers: dict[str, int | float]
    module: Module | None = None

    @staticmethod
    def parse(message: Json) -> "Scope":
        integers, reals = message.get("integers", {}), message.get("reals", {})
        return Scope(
            message.get("case_name", ""),
            [Tensor.parse(tensor) for tensor in message.get("tensors", [])],
            {
                n: int(integers[n]) if n in integers else float(reals[n])
                for n in message.get("numbers", [])
            },
            Module.parse(message["module"]) if "module" in message else None,
        )


@dataclass(frozen=True)
class Target:
    architecture: str
    sm_count: int
    max_shared_bytes: int
    max_scratch_bytes: int = 4 << 30
    name: str = ""
    memory_bytes: int = 0
    attributes: dict[int, int] = field(default_factory=dict)

    @property
    def capability(self) -> int:
        return int(re.sub(r"\D", "", self.architecture))

    @staticmethod
    def parse(message: Json) -> "Target":
        return Target(
            message["architecture"],
            message.get("sm_count", 0),
            message.get("max_shared_bytes", 0),
            int(message.get("max_scratch_bytes", 0)),
            message.get("name", ""),
            int(message.get("memory_bytes", 0)),
            {int(number): value for number, value in message.get("attributes", {}).items()},
        )


@dataclass(frozen=True)
class Request:
    scopes: list[Scope]
    target: Target
    # The first has `solution` or `ModelNew`.
    files: dict[str, bytes]
    ptx_version: int

    @staticmethod
    def parse(message: Json) -> "Request":
        return Request(
            [Scope.parse(scope) for scope in message.get("scopes", [])],
            Target.parse(message["target"]),
            {file["name"]: base64.b64decode(file.get("text", "")) for file in message["files"]},
            message["ptx_version"],
        )
