"""The calls of the CUDA driver that PyTorch does not offer."""

import ctypes
from typing import Any

import torch

Word = ctypes.c_uint64

CUDA_SUCCESS = 0


class Driver:
    """Calls the driver in PyTorch's own context. A call that fails raises RuntimeError.

    Making one gives PyTorch a new current stream, `stream`, so a process should have only one.
    """

    def __init__(self, library: str, stream: int | None = None) -> None:
        """With a `stream`, its context must be current already."""
        if not torch.cuda.is_available():
            raise RuntimeError(f"PyTorch {torch.__version__} cannot use this GPU")

        # A graph cannot be captured on the default stream.
        if stream is None:
            torch.cuda.set_stream(torch.cuda.Stream())
            torch.zeros(1, device="cuda")  # Makes the context current.
        else:
            torch.cuda.set_stream(torch.cuda.ExternalStream(stream))

        self.stream = torch.cuda.current_stream().cuda_stream
        self._library = ctypes.CDLL(library)

    def call(self, name: str, *arguments: Any) -> None:
        """Passes integers as 64 bits, which on x86-64 and Arm serves narrower parameters too."""
        function = getattr(self._library, name)
        passed = [Word(value) if isinstance(value, int) else value for value in arguments]

        result = function(*passed)
        if result != CUDA_SUCCESS:
            raise RuntimeError(f"{name}: {self._describe(result)}")

    def get(self, name: str, *arguments: Any) -> int:
        """For a call whose first parameter receives a handle or an address."""
        result = Word()
        self.call(name, ctypes.byref(result), *arguments)
        return result.value

    def launch_one_thread(self, kernel: int, *addresses: int) -> None:
        """Queues on `stream` a kernel whose parameters are all pointers."""
        values = [Word(address) for address in addresses]
        pointers = (ctypes.c_void_p * len(values))(*map(ctypes.addressof, values))

        grid = block = (1, 1, 1)
        shared_bytes = 0
        self.call(
            "cuLaunchKernel", kernel, *grid, *block, shared_bytes, self.stream, pointers, None
        )

    def _describe(self, result: int) -> str:
        text = ctypes.c_char_p(b"unknown")
        self._library.cuGetErrorString(result, ctypes.byref(text))
        return (text.value or b"unknown").decode()
