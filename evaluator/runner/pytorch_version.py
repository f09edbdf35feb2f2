"""Prints the version of the interpreter's PyTorch, without the seconds that importing it takes."""

import importlib.util
import os
import re
import sys

VERSION = re.compile(r"""^__version__ = ['"](.+)['"]""", re.MULTILINE)


def main() -> None:
    spec = importlib.util.find_spec("torch")
    if spec is None or spec.origin is None:
        sys.exit(f"it is not installed for {sys.executable}")

    folder = os.path.dirname(spec.origin)
    try:
        with open(os.path.join(folder, "version.py"), encoding="utf-8") as file:
            version = VERSION.findall(file.read())[0]
    except (OSError, IndexError):
        sys.exit(f"{folder} is not a complete installation of it")

    print("PyTorch", version)
