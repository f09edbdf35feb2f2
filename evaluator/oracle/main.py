"""The process in which a pack's generator, reference and checker run, if they are in PyTorch."""

from ..launch.channel import Json
from ..runner.service import Executor, serve


def start_executor(start: Json) -> Executor:
    from .oracle_executor import OracleExecutor

    return OracleExecutor(start)


def main() -> None:
    serve(start_executor)
