"""Finds what a confined process must read to import PyTorch, without importing it."""

import importlib.util
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

# The sandbox lets every process read these.
SYSTEM_LIBRARIES = [
    Path("/usr/lib/x86_64-linux-gnu"),
    Path("/usr/lib64"),
    Path("/lib/x86_64-linux-gnu"),
    Path("/lib64"),
]

VERSION = re.compile(r"""^__version__ = ['"](.+)['"]""", re.MULTILINE)
LIBRARY_IN_LDD = re.compile(r"=> (/.*) \(0x")


def find_package(title: str, package: str, version_file: str) -> tuple[Path, str]:
    """Its folder and its version."""
    spec = importlib.util.find_spec(package)
    if spec is None or spec.origin is None:
        sys.exit(f"{title} is not installed for {sys.executable}")
    folder = Path(spec.origin).parent

    file = folder / version_file
    text = file.read_text() if file.is_file() else ""
    version = VERSION.search(text)
    if version is None:
        sys.exit(f"{folder} is not a complete installation of {title}")
    return folder, version[1]


def linked_folders(*binaries: Path) -> Iterator[Path]:
    """The folders of their shared libraries, before and after symbolic links."""
    ldd = shutil.which("ldd", path=os.defpath)
    if not ldd:
        return

    listing = subprocess.run([ldd, *binaries], env={}, capture_output=True, text=True)
    for library in LIBRARY_IN_LDD.findall(listing.stdout):
        yield Path(os.path.normpath(library)).parent
        yield Path(library).resolve().parent


def needed_paths(torch: Path, others: list[Path]) -> Iterator[Path]:
    """Some may not exist, and some lie within others."""
    # Not the interpreter's own folder: bubblewrap cannot bind the interpreter over a symbolic link
    # in it.
    yield Path(sys.prefix, "pyvenv.cfg")
    # PyTorch seeds its generator from this as it is imported.
    yield Path("/dev/urandom")

    yield torch
    yield from others
    if sys.base_prefix != "/usr":
        yield Path(sys.base_prefix, "lib")

    for entry in map(Path, sys.path):
        yield entry
        if entry.is_dir():
            yield from (child.resolve() for child in entry.iterdir() if child.is_symlink())

    yield from linked_folders(Path(sys.executable), torch / "lib" / "libtorch_python.so")


def readable_paths(torch: Path, others: list[Path]) -> list[str]:
    """The fewest paths that cover the interpreter, PyTorch's folder and the `others`."""
    paths = set()
    for path in needed_paths(torch, others):
        if path.exists():
            paths.add(path)
            paths.add(path.resolve())

    covered = paths.union(SYSTEM_LIBRARIES)
    wanted = paths.difference(SYSTEM_LIBRARIES)
    outermost = [path for path in wanted if covered.isdisjoint(path.parents)]
    return sorted(map(str, outermost))
