"""Generates src/kernseal/v1 from the repository's proto/, for a build, the tests and mypy."""

import shutil
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent


def generate() -> None:
    root, source = HERE.parent / "proto", HERE / "src"
    protos = sorted(root.glob("kernseal/v1/*.proto"))
    if not protos:
        raise FileNotFoundError(f"{root} has no kernseal/v1/*.proto: build from a whole checkout, or from an sdist")
    package = source / "kernseal/v1"
    shutil.rmtree(package, ignore_errors=True)
    outputs = [f"--{kind}_out={source}" for kind in ("python", "pyi", "grpc_python")]
    subprocess.run([sys.executable, "-m", "grpc_tools.protoc", f"-I{root}", *outputs, *protos], check=True)
    (package / "__init__.py").touch()


if __name__ == "__main__":
    generate()
