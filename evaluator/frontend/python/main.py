"""The program of the ForkServer in interpreters.cc. Each fork answers one RecordRequest."""

import os
import sys
from types import ModuleType

from ...launch.plugins import serve_forks


def load_service() -> ModuleType:
    """Imports the service, and with it PyTorch and Triton, in a way that works in the sandbox."""
    sys.dont_write_bytecode = True

    # OpenBLAS, which NumPy loads, ends the process if it cannot start its threads.
    os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", MKL_NUM_THREADS="1")
    # Importing torch._dynamo asks for the user's name, and for a cache folder that exists.
    os.environ.update(USER="kernseal", TORCHINDUCTOR_CACHE_DIR="/")

    from . import service

    return service


def main() -> None:
    service = load_service()
    service.warm_up()

    serve_forks()
    service.serve()
