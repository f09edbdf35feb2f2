"""Which files of a folder are a submission. The command's source_folder.cc chooses the same."""

import os
import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

_SOURCE_SUFFIXES = {".cu", ".cuh", ".h", ".hpp", ".inl", ".py"}
_HOST_SUFFIXES = {".cpp", ".cc", ".cxx"}

# A tool made a folder that has one of the first names, or holds a file of one of the second.
_MADE_FOLDERS = {"build", "CMakeFiles", "__MACOSX", "__pycache__"}
_SIGNS_OF_MADE_FOLDERS = ("CMakeCache.txt", "pyvenv.cfg")

_ENTRY_POINTS = (b"class ModelNew", b"def custom_kernel", b"def run(", b"def solution")
# A literal is matched too, so that a comment's marks within it start no comment.
_LITERAL = rb""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'"""
_LITERAL_OR_COMMENT = re.compile(rb"(%b)|//[^\n]*|/\*.*?\*/" % _LITERAL, re.DOTALL)
_PLAN = re.compile(rb"/\*[\s*]*kernseal\b(?:(?!\*/).)*?<<<", re.DOTALL)

Files = dict[Path, bytes]


def read_folder(folder: Path) -> Files:
    """The submission's files, by their absolute paths."""
    return _without_tooling({path: path.read_bytes() for path in _sources_under(folder)})


def top_folder(files: Files, also_holding: Sequence[Path] = ()) -> Path:
    """The folder from which the files are named when they are sent. There must be some."""
    common = Path(os.path.commonpath([*(path.parent for path in files), *also_holding]))

    # Sources that all lie in src/ may still include each other as "src/x.h".
    long_names = [os.fsencode(path.relative_to(common.parent)) for path in files]
    mentions = [quote + name for quote in (b'"', b"<") for name in long_names]
    is_included = any(each in content for each in mentions for content in files.values())
    return common.parent if is_included else common


def without_comments(code: bytes) -> bytes:
    return _LITERAL_OR_COMMENT.sub(lambda found: found[1] or b" ", code)


def name_to_send(name: str) -> str:
    """Workers tell a file's language by a suffix in lower case."""
    path = PurePosixPath(name)
    suffix = path.suffix.lower()
    return str(path.with_suffix(suffix)) if suffix in (".cu", ".py") else name


def _sources_under(folder: Path) -> list[Path]:
    sources = []
    for path in sorted(folder.resolve().iterdir()):
        if path.name.startswith("."):
            continue

        if path.is_dir():
            if not path.is_symlink() and not _is_made(path):
                sources += _sources_under(path)
        elif path.suffix.lower() in _SOURCE_SUFFIXES | _HOST_SUFFIXES:
            sources.append(path)
    return sources


def _is_made(folder: Path) -> bool:
    has_sign = any((folder / sign).exists() for sign in _SIGNS_OF_MADE_FOLDERS)
    return has_sign or folder.name in _MADE_FOLDERS


def _having(files: Files, suffixes: set[str]) -> Files:
    return {path: content for path, content in files.items() if path.suffix.lower() in suffixes}


def _names_function(content: bytes, name: bytes) -> bool:
    return re.search(rb"\b%b\s*\(" % name, without_comments(content)) is not None


def _is_answer_that_builds(python: bytes) -> bool:
    return b"cpp_extension" in python and any(entry in python for entry in _ENTRY_POINTS)


def _is_bare_extension(contents: list[bytes]) -> bool:
    binds = any(_names_function(content, b"PYBIND11_MODULE") for content in contents)
    launches = any(_names_function(each, b"solution") or _PLAN.search(each) for each in contents)
    return binds and not launches


def _without_tooling(files: Files) -> Files:
    python = _having(files, {".py"})
    if any(map(_is_answer_that_builds, python.values())):
        return files

    # A program that tries the solution out is no part of it.
    host = _having(files, _HOST_SUFFIXES)
    programs = {path for path, content in host.items() if _names_function(content, b"main")}
    has_host_solution = any(
        _names_function(host[path], b"solution") for path in host.keys() - programs
    )

    native = [files[path] for path in files.keys() - python.keys() - programs]
    is_extension = _having(files, {".cu"}) and _is_bare_extension(native)

    dropped = programs if has_host_solution or is_extension else set(host)
    if has_host_solution or _having(files, {".cu"}):
        dropped |= python.keys()
    return {path: content for path, content in files.items() if path not in dropped}
