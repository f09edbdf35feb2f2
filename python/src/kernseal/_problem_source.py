"""Turns a caller's PyTorch source and options into a ProblemSource message."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, TypeAlias, TypedDict, cast

from kernseal._keywords import check_keywords
from kernseal._source import files_of, warn_if_path
from kernseal._submission import Settings
from kernseal.v1 import service_pb2

# One Python file. A str is always source text, as in a Source.
Reference: TypeAlias = str | bytes | os.PathLike[str]

_MAX_CONTENT_BYTES = 4 << 20


class ImportOptions(TypedDict, total=False):
    """The keyword arguments of an import. All are optional, and any other is a TypeError."""

    # The function or class, where the file has several.
    entry: str
    # "source", the default, checks only the source's sizes. "varied" adds two small ones.
    shapes: Literal["source", "varied"]
    # "source", the default; "tf32", which lets products of fp32 operands use TF32; or a type to
    # which the floating-point inputs and weights are cast.
    precision: Literal["source", "tf32", "fp16", "bf16"]
    # What an answer may leave to PyTorch: "allowed", the default, "forbidden", or operators' names.
    libraries: str | Sequence[str]
    # An answer whose own_share is less is FORBIDDEN.
    min_own_share: float
    # A problem whose tensors hold more is shrunk. By default it keeps its size.
    max_bytes: int | None
    # The baseline runs under torch.compile.
    compile: bool
    # Seconds that a worker may spend on the import: 600 by default, and at most 3,600.
    time_limit: int
    # Seconds to wait for the import, in the queue too. By default the client's queue_timeout.
    timeout: float | None


class ImportAndSettings(ImportOptions, Settings, total=False):
    """The keyword arguments of an import, and those of the evaluation that follows it."""


def split_options(options: ImportAndSettings) -> tuple[ImportOptions, Settings]:
    """Raises TypeError for a name that belongs to neither."""
    check_keywords(options, ImportAndSettings)

    names = ImportOptions.__annotations__
    import_options = {name: value for name, value in options.items() if name in names}
    settings = {name: value for name, value in options.items() if name not in names}
    return cast(ImportOptions, import_options), cast(Settings, settings)


def build_problem_source(reference: Reference, options: ImportOptions) -> service_pb2.ProblemSource:
    """The message, with every default spelt out, so that equal requests have equal bytes.

    A mistake of the caller's raises TypeError or ValueError, and an unreadable path OSError.
    """
    check_keywords(options, ImportOptions)

    shapes = options.get("shapes", "source")
    if shapes not in ("source", "varied"):
        raise ValueError(f"shapes must be 'source' or 'varied', not {shapes!r}")

    precision = options.get("precision", "source")
    if precision not in ("source", "tf32", "fp16", "bf16"):
        raise ValueError(f"precision must be 'source', 'tf32', 'fp16' or 'bf16', not {precision!r}")

    min_own_share = options.get("min_own_share", 0.0)
    if not 0 <= min_own_share <= 1:
        raise ValueError(f"min_own_share must be 0 to 1, not {min_own_share}")

    max_bytes = options.get("max_bytes") or 0
    if max_bytes < 0:
        raise ValueError(f"max_bytes must not be negative, and is {max_bytes}")

    return service_pb2.ProblemSource(
        file=_file_of(reference),
        entry=options.get("entry"),
        shapes=shapes,
        precision=precision,
        libraries=_format_libraries(options.get("libraries", "allowed")),
        min_own_share=min_own_share,
        max_bytes=max_bytes,
        compile=options.get("compile", False),
        time_limit_seconds=options.get("time_limit"),
    )


def _file_of(reference: Reference) -> service_pb2.SourceFile:
    if isinstance(reference, os.PathLike):
        path = Path(reference)
        (file,) = files_of({path.name: path.read_bytes()})
    elif isinstance(reference, str | bytes):
        warn_if_path(reference)
        (file,) = files_of({"problem.py": reference})
    else:
        raise TypeError(f"a reference is text or a path, not {type(reference).__name__}")

    # gRPC's own refusal could not be told from a full queue.
    if len(file.content) > _MAX_CONTENT_BYTES:
        raise ValueError(f"the reference has {len(file.content)} bytes, over the limit of 4 MiB")
    return file


def _format_libraries(libraries: str | Sequence[str]) -> str:
    """The server reads an empty text as "allowed", so no operators must not become that."""
    if not isinstance(libraries, Sequence | set | frozenset):
        raise TypeError(
            f"libraries must be 'allowed', 'forbidden' or operators' names, not {libraries!r}"
        )

    listed = libraries.split(",") if isinstance(libraries, str) else libraries
    names = {name.strip() for name in listed} - {""}
    return ",".join(sorted(names)) or "forbidden"
