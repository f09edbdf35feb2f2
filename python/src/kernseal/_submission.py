"""A caller's arguments to a Submission."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, TypedDict

from kernseal._problem import Problem
from kernseal._source import Language, Source, files_of
from kernseal.v1 import service_pb2, verdict_pb2

_MAX_BYTES = 4 << 20
_DEVICES = {
    "auto": service_pb2.DEVICE_KIND_UNSPECIFIED,
    "gpu": service_pb2.DEVICE_KIND_GPU,
    "cpu": service_pb2.DEVICE_KIND_CPU,
}


class Settings(TypedDict, total=False):
    """The keyword arguments of an evaluation."""

    language: Language | None
    check_only: bool
    device: Literal["auto", "gpu", "cpu"]
    gpu_model: str
    cards: int
    nonce: str
    fast_math: bool
    defines: Mapping[str, object] | Sequence[str]
    max_registers: int
    include_folders: Sequence[str]
    want_ptx: bool
    want_step_times: bool
    request_id: str
    # A known-good submission, in place of the problem's starter.
    control: Source


@dataclass(frozen=True)
class Interface:
    """Stands in for a problem in a comparison, whose old side is then the reference."""

    # Such as "f32 x[rows, cols] -> f32 y[rows]".
    tensors: str
    # Such as ["rows=4096, cols=1024"].
    shapes: Sequence[str]
    tolerance: float = 0.0


def build(
    problem: str | Problem | Interface, source: Source, old: Source | None, settings: Settings
) -> service_pb2.Submission:
    if unknown := settings.keys() - Settings.__annotations__.keys():
        raise TypeError(f"unknown argument {min(unknown)!r}; the settings are {', '.join(Settings.__annotations__)}")
    device = settings.get("device", "auto")
    if device not in _DEVICES:
        raise ValueError(f"device must be 'auto', 'gpu' or 'cpu', not {device!r}")
    submission = service_pb2.Submission(
        check_only=settings.get("check_only", False),
        device=_DEVICES[device],
        nonce=settings.get("nonce"),
        options=_options(settings),
        want_ptx=settings.get("want_ptx", False),
        want_step_times=settings.get("want_step_times", False),
        gpu_model=settings.get("gpu_model"),
        cards=settings.get("cards"),
    )
    if isinstance(problem, Interface):
        submission.interface.tensors = problem.tensors
        submission.interface.shapes.extend(_listed(problem.shapes))
        submission.interface.tolerance = problem.tolerance
    else:
        submission.problem = problem.name if isinstance(problem, Problem) else problem
    if old is not None:
        submission.old_files.extend(files_of(old))
        if not submission.old_files:
            raise ValueError("the old side has no files")
    if cause := oversize(submission):
        raise ValueError(f"with only its old side and its settings, {cause}")
    submission.files.extend(files_of(source, settings.get("language")))
    return submission


def oversize(submission: service_pb2.Submission) -> str | None:
    """Why it is too large to send, if it is. gRPC's own refusal could not be told from a full queue."""
    size = sum(len(file.content) for file in (*submission.files, *submission.old_files))
    if size <= _MAX_BYTES and submission.ByteSize() > _MAX_BYTES * 3 // 2:
        size = submission.ByteSize()
    return f"the submission has {size} bytes, over the limit of 4 MiB" if size > _MAX_BYTES else None


def _listed(items: Sequence[str]) -> Sequence[str]:
    return [items] if isinstance(items, str) else items


def _options(settings: Settings) -> verdict_pb2.CompilerOptions | None:
    defines = settings.get("defines", ())
    if isinstance(defines, Mapping):
        values = {name: int(value) if isinstance(value, bool) else value for name, value in defines.items()}
        defines = [name if value is None else f"{name}={value}" for name, value in values.items()]
    options = verdict_pb2.CompilerOptions(
        fast_math=settings.get("fast_math", False),
        defines=_listed(defines),
        max_registers=settings.get("max_registers"),
        include_folders=_listed(settings.get("include_folders", ())),
    )
    return options if options.ByteSize() else None
