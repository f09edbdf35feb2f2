"""Finds what a confined process must read to import Triton and PyTorch, without importing either."""

import importlib.util
import json
import os
import platform
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

# The front end relies on Triton's internals, which change with each minor version.
TRITON_SERIES = "3.6."
SYSTEM_LIBRARIES = [
    Path(p) for p in ("/usr/lib/x86_64-linux-gnu", "/usr/lib64", "/lib/x86_64-linux-gnu", "/lib64")
]


def find(title: str, package: str, version_file: str) -> tuple[Path, str]:
    spec = importlib.util.find_spec(package)
    if spec is None or spec.origin is None:
        sys.exit(f"{title} is not installed for {sys.executable}")
    folder = Path(spec.origin).parent
    file = folder / version_file
    version = re.search(
        r"""^__version__ = ['"](.+)['"]""", file.read_text() if file.is_file() else "", re.MULTILINE
    )
    if version is None:
        sys.exit(f"{folder} is not a complete installation of {title}")
    return folder, version[1]


def linked_folders(*binaries: Path) -> Iterator[Path]:
    if ldd := shutil.which("ldd", path=os.defpath):
        listing = subprocess.run([ldd, *binaries], env={}, capture_output=True, text=True).stdout
        for library in re.findall(r"=> (/.*) \(0x", listing):
            yield Path(os.path.normpath(library)).parent
            yield Path(library).resolve().parent


def needed_paths(triton: Path, torch: Path) -> Iterator[Path]:
    # Not the interpreter's own folder: bubblewrap cannot bind the interpreter over a symbolic link in it.
    yield Path(sys.prefix, "pyvenv.cfg")
    # PyTorch seeds its generator from this as it is imported.
    yield Path("/dev/urandom")
    yield from (triton, torch)
    if sys.base_prefix != "/usr":
        yield Path(sys.base_prefix, "lib")
    for entry in map(Path, sys.path):
        yield entry
        if entry.is_dir():
            yield from (child.resolve() for child in entry.iterdir() if child.is_symlink())
    yield from linked_folders(Path(sys.executable), torch / "lib" / "libtorch_python.so")


def readable_paths(triton: Path, torch: Path) -> list[str]:
    paths = {
        form
        for path in needed_paths(triton, torch)
        if path.exists()
        for form in (path, path.resolve())
    }
    covered = paths.union(SYSTEM_LIBRARIES)
    return sorted(
        str(path) for path in paths.difference(SYSTEM_LIBRARIES) if covered.isdisjoint(path.parents)
    )


def main() -> None:
    triton, triton_version = find("Triton", "triton", "__init__.py")
    torch, torch_version = find("PyTorch", "torch", "version.py")
    if not triton_version.startswith(TRITON_SERIES):
        sys.exit(
            f"{sys.executable} has Triton {triton_version}, and kernseal needs {TRITON_SERIES}x"
        )
    version = (
        f"Triton {triton_version}, PyTorch {torch_version}, Python {platform.python_version()}"
    )
    print(
        json.dumps(
            {
                "executable": sys.executable,
                "readable": readable_paths(triton, torch),
                "version": version,
            }
        )
    )
