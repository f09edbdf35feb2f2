"""The command `kernseal` of a wheel: runs the real program with what was installed beside it.

It is no part of the package `kernseal`, whose import would take longer than most commands do.
"""

import importlib.metadata
import importlib.util
import os
import sys
from pathlib import Path


def installed_file(distribution: str, ending: str) -> Path | None:
    try:
        files = importlib.metadata.files(distribution) or []
    except importlib.metadata.PackageNotFoundError:
        return None

    matches = (file.locate() for file in files if str(file).endswith(ending))
    return next((Path(match).resolve() for match in matches), None)


def main() -> None:
    program = installed_file("kernseal", "libexec/kernseal/bin/kernseal")
    if program is None:
        sys.exit("kernseal: the program is missing from this installation; install it again")

    # PyTorch brings some of NVIDIA's wheels too, but only the extra `cuda` brings them all.
    nvcc = installed_file("nvidia-cuda-nvcc", "bin/nvcc")
    if nvcc is not None and not os.environ.get("CUDA_HOME"):
        os.environ["CUDA_HOME"] = str(nvcc.parent.parent)

    # A toolkit that CUDA_HOME names may lack it, and a worker then looks on PATH.
    nvdisasm = installed_file("nvidia-cuda-nvdisasm", "bin/nvdisasm")
    if nvdisasm is not None:
        folders = [os.environ.get("PATH", os.defpath), str(nvdisasm.parent)]
        os.environ["PATH"] = os.pathsep.join(folders)

    # A worker takes the first python3 on PATH, and the environment need not be activated.
    if importlib.util.find_spec("torch") is not None:
        folders = [str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)]
        os.environ["PATH"] = os.pathsep.join(folders)

    os.execv(program, [str(program), *sys.argv[1:]])
