"""The program of the library runners' ForkServer. It imports PyTorch, and never opens the GPU."""

import ctypes
import gc
import os
import sys
import warnings

from ..launch.before_pytorch import prepare_for_pytorch
from ..launch.plugins import load_plugin, serve_forks

Callback = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_char_p)


def main() -> None:
    on_gpu = sys.argv[-1] == "gpu"
    sys.dont_write_bytecode = True
    warnings.simplefilter("ignore")

    prepare_for_pytorch()
    # A fork may write no file.
    os.environ.update(USE_PYTORCH_KERNEL_CACHE="0")

    from .library_host import LibraryHost, warm_up

    executors = load_plugin("library-runner")
    warm_up()
    gc.freeze()

    serve_forks()
    executors.kernseal_serve_library_runner(on_gpu, Callback(LibraryHost().answer))
