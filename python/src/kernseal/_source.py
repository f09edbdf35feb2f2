"""Text, a path or a mapping to the files of a submission."""

import logging
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Literal, TypeAlias, get_args

from kernseal.v1 import service_pb2

Language: TypeAlias = Literal["plan", "cuda", "triton"]
# A str is always source text, so that no reply of a model can name a file to be read.
Source: TypeAlias = str | bytes | os.PathLike[str] | Mapping[str, str | bytes]

_SUFFIXES = {".cu", ".cuh", ".h", ".hpp", ".inl", ".py"}
_FIRST_SIGN = re.compile(
    rb'^(?:(?P<python>import \w|from [\w.]+ import |def \w+\(|@triton\.|""")'
    rb"|[ \t]*(?:#include|#define|/[/*]|template\b|extern |__global__|__device__))",
    re.MULTILINE,
)


def check_language(language: str) -> None:
    if language not in get_args(Language):
        raise ValueError(f"language must be 'plan', 'cuda' or 'triton', not {language!r}")


def files_of(source: Source, language: Language | None = None) -> list[service_pb2.SourceFile]:
    if language is not None:
        check_language(language)
    if isinstance(source, str) and re.fullmatch(r"[\w./-]{1,200}\.(cu|py)", source):
        logging.getLogger("kernseal").warning("%r is taken as source text. For a file, pass a pathlib.Path", source)
    contents: Mapping[str, str | bytes]
    if isinstance(source, str | bytes):
        content = _encode(source)
        python = language == "triton" if language else _is_python(content)
        contents = {"kernel.py" if python else "kernel.cu": content}
    elif isinstance(source, os.PathLike):
        contents = _read(Path(source))
    elif isinstance(source, Mapping):
        contents = source
    else:
        raise TypeError(f"a source is text, a path or a mapping of file names to text, not {type(source).__name__}")
    return [
        service_pb2.SourceFile(name=_encode(name).decode(), content=_encode(content))
        for name, content in contents.items()
    ]


def _encode(text: str | bytes) -> bytes:
    return text.encode(errors="replace") if isinstance(text, str) else text


def _is_python(content: bytes) -> bool:
    sign = _FIRST_SIGN.search(content.removeprefix(b"\xef\xbb\xbf"))
    return sign is not None and sign["python"] is not None


def _read(path: Path) -> dict[str, bytes]:
    if not path.is_dir():
        return {path.name: path.read_bytes()}
    names = sorted(file.relative_to(path) for file in path.rglob("*") if file.suffix in _SUFFIXES and file.is_file())
    visible = [name for name in names if not any(part.startswith(".") for part in name.parts)]
    return {name.as_posix(): (path / name).read_bytes() for name in visible}
