"""Finds the headers that sources include. The command's included_headers.cc finds the same."""

import os
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from kernseal._folder import Files, without_comments

# Only code is sent, so that a source cannot have a key or a token sent along with it.
_HEADER_SUFFIXES = {".h", ".cuh", ".hpp", ".hh", ".hxx", ".inl", ".inc", ".ipp", ".cu", ".tpp"}

_INCLUDE = re.compile(
    rb'^(?:\xef\xbb\xbf)?[ \t]*#[ \t]*include[ \t]*(?P<mark>["<])(?P<name>[^">\n\0]+)', re.MULTILINE
)


@dataclass
class Headers:
    """None of the files is among the sources."""

    files: Files = field(default_factory=dict)
    # The folders from which the names in the #include lines lead to them.
    folders: list[Path] = field(default_factory=list)


def find_headers(located: Files, texts: Iterable[bytes], folders: Sequence[Path]) -> Headers:
    """For sources that are `located` on the disk, and for `texts` that are not.

    It follows every #include, whatever #if surrounds it. A source cannot make it take a file that
    is not code, or that lies outside `folders`, by a link or otherwise. Those must be resolved.
    """
    found = Headers()
    if not folders:
        return found

    seen = {path.resolve() for path in located}
    unread = deque([(content, [path.parent]) for path, content in located.items()])
    unread += [(content, []) for content in texts]

    while unread:
        content, own_folder = unread.popleft()
        for place, header in _includes_of(content, own_folder, folders):
            if not _may_be_sent(header, folders) or header.resolve() in seen:
                continue

            seen.add(header.resolve())
            found.files[header] = header.read_bytes()
            found.folders.append(place)
            unread.append((found.files[header], [header.parent]))
    return found


def _includes_of(
    content: bytes, own_folder: list[Path], folders: Sequence[Path]
) -> Iterator[tuple[Path, Path]]:
    """Each included file that exists, after the folder in which a compiler would find it."""
    for include in _INCLUDE.finditer(without_comments(content)):
        name = os.fsdecode(include["name"])
        places = [*own_folder, *folders] if include["mark"] == b'"' else folders

        place = next((each for each in places if os.path.exists(each / name)), None)
        if place is not None:
            header = place / name
            yield place, header.parent.resolve() / header.name


def _may_be_sent(header: Path, folders: Sequence[Path]) -> bool:
    real = header.resolve()
    is_inside = any(real.is_relative_to(folder) for folder in folders)
    return is_inside and real.is_file() and real.suffix.lower() in _HEADER_SUFFIXES
