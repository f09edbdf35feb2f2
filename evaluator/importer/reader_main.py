"""The importer's reader: the process that sees the user's files.

It never executes their code and never imports PyTorch. It reads each format into a Source, which
the confined converter gets as JSON.
"""

import dataclasses
from pathlib import Path

from ..launch.channel import Json, answer_all, prepare_process
from .definition import read_definition
from .gpu_mode import read_task
from .listing import list_sources, source_at
from .python_file import read_python_file
from .refusal import Refusal, blaming
from .source import Source
from .task_file import TASK_FILE


def read_source(path: Path, entry: str) -> Source:
    """`entry` may be empty, and only a Python file has a use for it. Raises Refusal."""
    path = source_at(path)
    with blaming(f"{path.name}: it cannot be read"):
        if path.name == TASK_FILE:
            return read_task(path)
        if path.suffix == ".json":
            return read_definition(path)
        return read_python_file(path, entry)


def answer(request: Json) -> Json:
    """Lists the sources under a path, or reads one of them."""
    if "list" in request:
        try:
            with blaming(f"{request['list']} cannot be searched"):
                return list_sources(Path(request["list"]))
        except Refusal as refusal:
            return {"error": str(refusal)}

    try:
        source = read_source(Path(request["read"]), request.get("entry", ""))
    except Refusal as refusal:
        return {"refusal": str(refusal)}
    return {"source": dataclasses.asdict(source)}


def main() -> None:
    prepare_process()
    answer_all(answer)
