"""Opens the user's files. A source may name others, so each must be of the expected kind."""

import importlib.util
import os
import stat
from pathlib import Path

from .refusal import Refusal

MAX_PYTHON_BYTES = 1 << 20
MAX_TEXT_BYTES = 64 << 20

BROKEN_LINK = "it is a broken link"
OTHER_KIND = "it is a link to another kind of file"


class FileRefusal(Refusal):
    """A file cannot be used at all. `cause` is the same text for all files with that fault."""

    def __init__(self, path: Path, cause: str, line: int = 0) -> None:
        place = f"{path.name}:{line}" if line else path.name
        super().__init__(f"{place}: {cause}")
        self.cause = cause


def unreadable(error: OSError) -> str:
    return f"it cannot be read: {error.strerror}"


def checked_file(path: Path, suffix: str) -> Path:
    """The regular file that `path` leads to. Both must have the suffix."""
    if path.suffix != suffix:
        raise FileRefusal(path, f"it is not a {suffix} file")

    try:
        mode = path.stat().st_mode
    except OSError as error:
        is_broken = os.path.islink(path) and not isinstance(error, PermissionError)
        raise FileRefusal(path, BROKEN_LINK if is_broken else unreadable(error)) from None
    if not stat.S_ISREG(mode):
        raise FileRefusal(path, "it is not a regular file")

    target = path.resolve()
    if target.suffix != suffix:
        raise FileRefusal(path, OTHER_KIND)
    return target


def read_bytes(path: Path, suffix: str, limit: int) -> bytes:
    try:
        with checked_file(path, suffix).open("rb") as file:
            content = file.read(limit + 1)
    except OSError as error:
        raise FileRefusal(path, unreadable(error)) from None

    if len(content) > limit:
        raise FileRefusal(path, f"it is larger than {limit >> 20} MiB")
    return content


def first_undecodable_line(content: bytes) -> int:
    """0 if all of it is UTF-8."""
    try:
        content.decode()
    except UnicodeDecodeError as error:
        return content.count(b"\n", 0, error.start) + 1
    return 0


def read_text(path: Path, suffix: str) -> str:
    content = read_bytes(path, suffix, MAX_TEXT_BYTES)
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise FileRefusal(path, "it is not UTF-8", first_undecodable_line(content)) from None


def read_python(path: Path) -> str:
    """Decodes as Python does, by the byte-order mark or coding line. Lines end in a line feed."""
    content = read_bytes(path, ".py", MAX_PYTHON_BYTES)
    try:
        return importlib.util.decode_source(content)
    except (SyntaxError, UnicodeError, LookupError):
        cause = "it is not in UTF-8, or in the encoding that its coding line names"
        raise FileRefusal(path, cause, first_undecodable_line(content) or 1) from None
