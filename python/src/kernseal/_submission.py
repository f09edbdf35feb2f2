"""Turns a caller's arguments into a Submission message."""

import os
import posixpath
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, TypedDict, TypeVar, cast

from kernseal._arrays import input_of
from kernseal._keywords import check_keywords
from kernseal._problem import Problem
from kernseal._source import Language, Side, Source, side_of
from kernseal.v1 import service_pb2, verdict_pb2

_Item = TypeVar("_Item")

_MAX_CONTENT_BYTES = 4 << 20
# The whole message also has the files' names and the settings.
_MAX_MESSAGE_BYTES = _MAX_CONTENT_BYTES * 3 // 2
_MAX_INPUT_BYTES = 64 << 20

_DEVICE_KINDS = {
    "auto": service_pb2.DEVICE_KIND_UNSPECIFIED,
    "gpu": service_pb2.DEVICE_KIND_GPU,
    "cpu": service_pb2.DEVICE_KIND_CPU,
}

_EFFORTS = {
    # Left unset, so that a request is the same as before there was a choice.
    None: verdict_pb2.EFFORT_UNSPECIFIED,
    "quick": verdict_pb2.EFFORT_QUICK,
    "standard": verdict_pb2.EFFORT_STANDARD,
    "thorough": verdict_pb2.EFFORT_THOROUGH,
}


class BuildSettings(TypedDict, total=False):
    """How a source is compiled. Those without a comment are fields of CompilerOptions."""

    fast_math: bool
    line_info: bool
    # A mapping, where None gives a bare name, or a list of NAME=VALUE.
    defines: Mapping[str, object] | Sequence[str]
    # The values to try for each macro, such as {"BLOCK": [128, 256]}.
    sweeps: Mapping[str, Sequence[object]]
    max_registers: int
    # A str names a folder among the source's files. A path is a folder on this machine, from which
    # the headers that the source includes are sent too.
    include_folders: Sequence[str | os.PathLike[str]]


class Settings(BuildSettings, total=False):
    """The keyword arguments of an evaluation. All are optional, and any other is a TypeError.

    Those without a comment are the fields of that name in the Submission message.
    """

    # The language of a source that is text, in place of a guess.
    language: Language | None

    check_only: bool
    practice: bool
    compile_only: bool
    # Such as "sm_86", with `compile_only`.
    architecture: str
    effort: Literal["quick", "standard", "thorough"]
    device: Literal["auto", "gpu", "cpu"]
    gpu_model: str
    cards: int
    nonce: str

    # Configurations to take without tuning, as a case of an earlier verdict lists them.
    choices: Sequence[verdict_pb2.Choice]
    # In a comparison, the old side is built with these, in place of the new side's.
    old_settings: BuildSettings

    want_ptx: bool
    want_sass: bool
    want_step_times: bool
    want_profile: bool
    want_profile_report: bool
    want_sanitizer: bool

    # The same id gives the same verdict again, and evaluates nothing twice.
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
    # Real values for some inputs, by name: arrays of NumPy's or PyTorch's, of 64 MiB in all.
    inputs: Mapping[str, Any] = field(default_factory=dict, hash=False)


def build_submission(
    problem: str | Problem | Interface, source: Source, old: Source | None, settings: Settings
) -> service_pb2.Submission:
    """The message for `source`, compared with `old` if there is one.

    A mistake of the caller's raises TypeError or ValueError. A `source` that is too large does
    not, since that is the submission's fault and must become a verdict.
    """
    submission = _from_settings(settings)

    if isinstance(problem, Interface):
        submission.interface.tensors = problem.tensors
        submission.interface.shapes.extend(_as_sequence(problem.shapes))
        submission.interface.tolerance = problem.tolerance
        submission.interface.inputs.extend(input_of(*each) for each in problem.inputs.items())
    elif isinstance(problem, Problem):
        submission.problem = problem.name
    else:
        submission.problem = problem

    if old is not None:
        _add_old_side(old, settings, submission)
    elif "old_settings" in settings:
        raise TypeError("only a comparison takes old_settings")

    cause = why_too_large(submission)
    if cause:
        raise ValueError(f"with only its old side and its settings, {cause}")

    side = side_of(source, settings.get("language"), _header_folders(settings))
    submission.files.extend(side.files)
    _add_include_folders(side, submission.options)
    return submission


def why_too_large(submission: service_pb2.Submission) -> str | None:
    """Why it is too large to send, or None if it is not.

    The client checks this because gRPC's own refusal could not be told from a full queue.
    """
    files = [*submission.files, *submission.old_files]
    content_bytes = sum(len(file.content) for file in files)
    input_bytes = sum(len(each.data) for each in submission.interface.inputs)
    if input_bytes > _MAX_INPUT_BYTES:
        return f"the given inputs have {input_bytes} bytes, over the limit of 64 MiB"

    if content_bytes > _MAX_CONTENT_BYTES:
        size = content_bytes
    elif submission.ByteSize() - input_bytes > _MAX_MESSAGE_BYTES:
        size = submission.ByteSize()
    else:
        return None

    return f"the submission has {size} bytes, over the limit of 4 MiB"


def _from_settings(settings: Settings) -> service_pb2.Submission:
    """A submission that has no problem and no files yet."""
    check_keywords(settings, Settings, called="settings")

    device = settings.get("device", "auto")
    if device not in _DEVICE_KINDS:
        raise ValueError(f"device must be 'auto', 'gpu' or 'cpu', not {device!r}")

    effort = settings.get("effort")
    if effort not in _EFFORTS:
        raise ValueError(f"effort must be 'quick', 'standard' or 'thorough', not {effort!r}")

    return service_pb2.Submission(
        effort=_EFFORTS[effort],
        check_only=settings.get("check_only", False),
        practice=settings.get("practice", False),
        compile_only=settings.get("compile_only", False),
        architecture=settings.get("architecture"),
        device=_DEVICE_KINDS[device],
        nonce=settings.get("nonce"),
        options=_compiler_options(settings),
        sweeps=_sweeps(settings),
        choices=settings.get("choices", []),
        want_ptx=settings.get("want_ptx", False),
        want_sass=settings.get("want_sass", False),
        want_step_times=settings.get("want_step_times", False),
        want_profile=settings.get("want_profile", False),
        want_profile_report=settings.get("want_profile_report", False),
        want_sanitizer=settings.get("want_sanitizer", False),
        gpu_model=settings.get("gpu_model"),
        cards=settings.get("cards"),
    )


def _add_old_side(old: Source, settings: Settings, submission: service_pb2.Submission) -> None:
    build = settings.get("old_settings", settings)
    options = submission.options
    if "old_settings" in settings:
        check_keywords(build, BuildSettings, called="settings")
        own = service_pb2.BuildSettings(options=_compiler_options(build), sweeps=_sweeps(build))
        submission.old_settings.CopyFrom(own)
        options = submission.old_settings.options

    side = side_of(old, None, _header_folders(build))
    if not side.files:
        raise ValueError("the old side has no files")
    submission.old_files.extend(side.files)
    _add_include_folders(side, options)


def _sweeps(settings: BuildSettings) -> list[str]:
    return [_format_sweep(*each) for each in settings.get("sweeps", {}).items()]


def _compiler_options(settings: BuildSettings) -> verdict_pb2.CompilerOptions | None:
    """None if every option has its default."""
    defines = settings.get("defines", ())
    if isinstance(defines, Mapping):
        defines = [_format_define(name, value) for name, value in defines.items()]

    options = verdict_pb2.CompilerOptions(
        fast_math=settings.get("fast_math", False),
        line_info=settings.get("line_info", False),
        defines=_as_sequence(defines),
        max_registers=settings.get("max_registers"),
        include_folders=_include_folders(settings),
    )
    return options if options.ByteSize() else None


def _include_folders(settings: BuildSettings) -> list[str]:
    """The top of the submission is always searched, so "." needs no naming."""
    given = _as_sequence(settings.get("include_folders", ()))
    folders = [posixpath.normpath(each) for each in given if isinstance(each, str)]
    return [folder for folder in folders if folder != "."]


def _header_folders(settings: BuildSettings) -> list[Path]:
    """The include folders that lie on this machine. Raises OSError if one does not exist."""
    given = _as_sequence(settings.get("include_folders", ()))
    return [Path(each).resolve(strict=True) for each in given if not isinstance(each, str)]


def _add_include_folders(side: Side, options: verdict_pb2.CompilerOptions) -> None:
    for folder in side.include_folders:
        if folder not in options.include_folders:
            options.include_folders.append(folder)


def _format_define(name: str, value: object) -> str:
    if value is None:
        return name
    if isinstance(value, bool):
        return f"{name}={int(value)}"  # The preprocessor would read "True" as 0.
    return f"{name}={value}"


def _format_sweep(name: str, values: Sequence[object]) -> str:
    texts = [_format_define("", value).removeprefix("=") for value in values]
    if isinstance(values, str) or any("," in text for text in texts):
        raise ValueError(f"the sweep of {name} must be a list of values that have no comma")
    return f"{name}={','.join(texts)}"


def _as_sequence(items: Sequence[_Item]) -> Sequence[_Item]:
    """A lone str or path is one item. A str is not a sequence of characters here."""
    return [cast(_Item, items)] if isinstance(items, str | os.PathLike) else items
