"""The program of the ForkServer in interpreters.cc. Each fork answers one RecordRequest."""

import os
import sys
from types import ModuleType

from ...launch.before_pytorch import prepare_for_pytorch
from ...launch.plugins import serve_forks


def load_service() -> ModuleType:
    """Imports the service, and with it PyTorch and Triton, in a way that works in the sandbox."""
    sys.dont_write_bytecode = True

    prepare_for_pytorch()
    # Importing torch._dynamo asks for the user's name, and for a cache folder that exists.
    os.environ.update(USER="kernseal", TORCHINDUCTOR_CACHE_DIR="/")
    # This is Triton's default up to 3.9, which warns each kernel that it will change.
    os.environ.update(TRITON_DEFAULT_FP_FUSION="1")

    from . import service

    return service


def main() -> None:
    service = load_service()
    service.warm_up()

    serve_forks()
    service.serve()
