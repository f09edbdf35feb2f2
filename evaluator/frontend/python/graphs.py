"""An answer's own CUDA graphs. A replay is recorded as the steps that were captured."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch

from .recording import Recording
from .steps import Step


def install(recording: Recording) -> None:
    """Patches torch.cuda for one scope's recording."""

    class Graph:
        """Stands in for torch.cuda.CUDAGraph."""

        def __init__(self, *args: Any, **kwargs: Any) -> None:
            self._capture = ExitStack()
            self._steps: list[Step] | None = None

        def capture_begin(self, *args: Any, **kwargs: Any) -> None:
            self._steps = self._capture.enter_context(recording.diverting_steps())

        def capture_end(self) -> None:
            self._capture.close()

        def replay(self) -> None:
            if self._steps is None:
                raise RuntimeError("this CUDA graph is replayed before it was captured")
            for step in self._steps:
                recording.add(step)

        def reset(self) -> None:
            self._steps = None

        def pool(self) -> None:
            """Graphs share no memory here."""

    @contextmanager
    def graph(captured: Graph, *args: Any, **kwargs: Any) -> Iterator[None]:
        captured.capture_begin()
        try:
            yield
        finally:
            captured.capture_end()

    members = {
        "CUDAGraph": Graph,
        "graph": graph,
        "graph_pool_handle": lambda: None,
        "make_graphed_callables": lambda callables, *_, **__: callables,
    }
    for module in (torch.cuda, torch.cuda.graphs):
        vars(module).update(members)
