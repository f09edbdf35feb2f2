"""Finds what a confined process must read to import Triton and PyTorch, without importing either.

It prints that as JSON, or else exits with one line that says what is missing.
"""

import importlib.util
import json
import platform
import sys
from pathlib import Path

from ...launch.interpreter import find_package, readable_paths


def tilelang_headers() -> list[str]:
    """The folders that its generated code includes from. Empty if it is not installed."""
    spec = importlib.util.find_spec("tilelang")
    if spec is None or spec.origin is None:
        return []

    package = Path(spec.origin).resolve().parent
    return [str(package / "src"), str(package / "3rdparty/cutlass/include")]


def main() -> None:
    triton, triton_version = find_package("Triton", "triton", "__init__.py")
    torch, torch_version = find_package("PyTorch", "torch", "version.py")

    python_version = platform.python_version()
    description = {
        "executable": sys.executable,
        "readable": readable_paths(torch, [triton]),
        "version": f"Triton {triton_version}, PyTorch {torch_version}, Python {python_version}",
        "tilelang_headers": tilelang_headers(),
    }
    print(json.dumps(description))
