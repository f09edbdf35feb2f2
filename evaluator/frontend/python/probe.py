"""Finds what a confined process must read to import Triton and PyTorch, without importing either.

It prints that as JSON, or else exits with one line that says what is missing.
"""

import json
import platform
import sys

from ...launch.interpreter import find_package, readable_paths


def main() -> None:
    triton, triton_version = find_package("Triton", "triton", "__init__.py")
    torch, torch_version = find_package("PyTorch", "torch", "version.py")

    python_version = platform.python_version()
    description = {
        "executable": sys.executable,
        "readable": readable_paths(torch, [triton]),
        "version": f"Triton {triton_version}, PyTorch {torch_version}, Python {python_version}",
    }
    print(json.dumps(description))
