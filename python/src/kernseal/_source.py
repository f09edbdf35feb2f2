"""Turns text, a path or a mapping into the files of a submission."""

import logging
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias, get_args

from kernseal._folder import Files, name_to_send, read_folder, top_folder
from kernseal._headers import find_headers
from kernseal.v1 import service_pb2

Language: TypeAlias = Literal["plan", "cuda", "triton", "load_inline", "gluon", "tilelang"]
PYTHON_LANGUAGES = ("triton", "load_inline", "gluon", "tilelang")

# A str is always source text, so that no reply of a model can name a file to be read.
Source: TypeAlias = str | bytes | os.PathLike[str] | Mapping[str, str | bytes]

_logger = logging.getLogger("kernseal")

_UTF8_BOM = b"\xef\xbb\xbf"
_LOOKS_LIKE_A_PATH = re.compile(r"[\w./-]{1,200}\.(cu|py)")

# The start of a line that is plainly Python, or plainly CUDA.
_LANGUAGE_SIGN = re.compile(
    rb"^(?:(?P<python>import \w|from [\w.]+ import\b|def \w+\(|class \w+(?:\(|:\s*$)|@\w|try:"
    rb"""|r?"{3}|r?'{3}|\w+(?:: ?str)? ?= ?(?:[(\\]|[rRfF]{0,2}["']))"""
    rb'|[ \t]*(?:#include ?[<"]|#define [A-Z_]|/[/*]|template\b|extern |__global__|__device__))',
    re.MULTILINE,
)


def check_language(language: str) -> None:
    """Raises ValueError unless it is a Language."""
    if language not in get_args(Language):
        names = ", ".join(map(repr, get_args(Language)))
        raise ValueError(f"language must be one of {names}, not {language!r}")


def warn_if_path(source: object) -> None:
    """Logs a warning for a str that the caller may have meant as a file's name."""
    if isinstance(source, str) and _LOOKS_LIKE_A_PATH.fullmatch(source):
        _logger.warning("%r is taken as source text. For a file, pass a pathlib.Path", source)


@dataclass(frozen=True)
class Side:
    """What is sent for one source."""

    files: list[service_pb2.SourceFile]
    # The folders of headers, by their names among the files.
    include_folders: list[str]


def files_of(source: Source, language: Language | None = None) -> list[service_pb2.SourceFile]:
    """The files to send. Text becomes kernel.py or kernel.cu, by `language` or else by its look.

    Raises ValueError for an unknown language, TypeError for what is no Source, and OSError for a
    path that cannot be read.
    """
    return side_of(source, language).files


def side_of(
    source: Source, language: Language | None = None, header_folders: Sequence[Path] = ()
) -> Side:
    """Likewise, with the headers that it includes from these folders, which must be resolved."""
    if language is not None:
        check_language(language)
    warn_if_path(source)

    is_one_file = isinstance(source, os.PathLike) and not Path(source).is_dir()
    located: Files = {}
    texts: dict[str, bytes] = {}
    if isinstance(source, os.PathLike):
        located = _read_path(Path(source))
    else:
        texts = _texts_by_name(source, language)

    headers = find_headers(located, texts.values(), header_folders)
    located |= headers.files
    if not located:
        return Side(_messages_of(texts), [])

    if is_one_file and not headers.files:
        top = next(iter(located)).parent
    else:
        top = top_folder(located, also_holding=headers.folders)

    for path, content in located.items():
        texts.setdefault(name_to_send(path.relative_to(top).as_posix()), content)

    include_folders = [
        folder.relative_to(top).as_posix()
        for folder in header_folders
        if top in folder.parents and any(folder in path.parents for path in located)
    ]
    return Side(_messages_of(texts), include_folders)


def _read_path(path: Path) -> Files:
    if path.is_dir():
        return read_folder(path)

    # A link keeps its own name.
    return {path.parent.resolve() / path.name: path.read_bytes()}


def _texts_by_name(source: object, language: Language | None) -> dict[str, bytes]:
    if isinstance(source, str | bytes):
        content = _encode(source)
        is_python = (language in PYTHON_LANGUAGES) if language else _looks_like_python(content)
        name = "kernel.py" if is_python else "kernel.cu"
        return {name: content}

    if isinstance(source, Mapping):
        return {name: _encode(content) for name, content in source.items()}

    raise TypeError(
        f"a source is text, a path or a mapping of file names to text, not {type(source).__name__}"
    )


def _messages_of(texts: Mapping[str, bytes]) -> list[service_pb2.SourceFile]:
    # Protobuf takes only valid UTF-8 for a string, and a str may hold a lone surrogate.
    return [
        service_pb2.SourceFile(name=_encode(name).decode(), content=content)
        for name, content in texts.items()
    ]


def _encode(text: str | bytes) -> bytes:
    return text.encode(errors="replace") if isinstance(text, str) else text


def _looks_like_python(content: bytes) -> bool:
    """The first sign decides, since either language may quote the other further down."""
    first_sign = _LANGUAGE_SIGN.search(content.removeprefix(_UTF8_BOM))
    return first_sign is not None and first_sign["python"] is not None
