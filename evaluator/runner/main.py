"""The runner of a baseline that is written in PyTorch."""

from ..launch.channel import Json
from .service import Executor, serve


def start_executor(start: Json) -> Executor:
    from .baseline_executor import BaselineExecutor

    return BaselineExecutor(start)


def main() -> None:
    serve(start_executor)
