"""What every confined Python does before it imports PyTorch."""

import ctypes.util
import os


def prepare_for_pytorch() -> None:
    # The CPU gets only small shapes, a fork has only the thread that made it, and OpenBLAS ends
    # the process if it cannot start its own.
    os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", MKL_NUM_THREADS="1")

    # It would start other programs, and write files. NVIDIA's bindings call it as they load, and
    # fall back on the usual name.
    ctypes.util.find_library = lambda name: None
