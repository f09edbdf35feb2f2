"""Loads the parts of kernseal in C++ that a worker's Python calls."""

import ctypes
from pathlib import Path

# This package lies in share/python of the installation.
LIBRARIES = Path(__file__).parents[4] / "lib"


def load_plugin(name: str) -> ctypes.CDLL:
    return ctypes.CDLL(str(LIBRARIES / f"libkernseal-{name}.so"))


def serve_forks() -> None:
    """For the program of a ForkServer. Returns in each fork, which is then confined."""
    load_plugin("forks").kernseal_serve_forks()
