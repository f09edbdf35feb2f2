"""Describes the interpreter's PyTorch for pytorch_setting.cc, without the seconds of importing it.

It prints JSON, or else exits with one line that says what is missing.
"""

import importlib.util
import json
import os
import sys
import sysconfig
from pathlib import Path

from ..launch.interpreter import find_package, readable_paths


def library_folders() -> list[Path]:
    """Some installations find their libraries only by LD_LIBRARY_PATH."""
    folders = map(Path, os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep))
    return [folder for folder in folders if folder.is_absolute()]


def main() -> None:
    torch, version = find_package("it", "torch", "version.py")
    libraries = library_folders()
    # Triton compiles a module against Python's headers.
    headers = Path(sysconfig.get_path("include"))
    # A virtual environment's interpreter is a link, which a program that Python starts may follow.
    programs = [Path(sys.executable).resolve()]

    description = {
        "executable": sys.executable,
        "version": f"PyTorch {version}",
        "has_triton": importlib.util.find_spec("triton") is not None,
        "has_tilelang": importlib.util.find_spec("tilelang") is not None,
        "readable": readable_paths(torch, [headers, *programs, *libraries]),
        "environment": [f"LD_LIBRARY_PATH={os.pathsep.join(map(str, libraries))}"],
    }
    print(json.dumps(description))
