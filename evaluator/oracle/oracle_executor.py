"""What each request does in the PyTorch oracle."""

from collections.abc import Iterator

from ..launch.channel import Json
from ..runner.memory import Memory
from .oracle import Oracle


class OracleExecutor:
    """Holds a pack's scripts for one case. It plays no turns, so it has no use for a gate."""

    def __init__(self, start: Json) -> None:
        self._memory = Memory(start)
        self._by_file: dict[str, Oracle] = {}

    def perform(self, request: Json, descriptors: list[int]) -> Iterator[Json]:
        if "bind" in request:
            script, tensors = self._memory.bind(request["bind"], descriptors)
            self._by_file[script.file] = Oracle(script, tensors)
        elif "run" in request:
            run = request["run"]
            self._by_file[run["file"]].run(run)
        elif "release" in request:
            self._by_file.clear()
            self._memory.release()

        self._memory.synchronize()
        yield {}
