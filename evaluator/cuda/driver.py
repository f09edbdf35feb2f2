"""The calls of the CUDA driver that PyTorch does not offer, in PyTorch's own context and on its present stream."""

import ctypes
from typing import Any

import torch

Word = ctypes.c_uint64


class Driver:
    def __init__(self, library: str) -> None:
        if not torch.cuda.is_available():
            raise RuntimeError(f"PyTorch {torch.__version__} cannot use this GPU")
        # A graph cannot be captured on the default stream.
        torch.cuda.set_stream(torch.cuda.Stream())
        torch.zeros(1, device="cuda")  # Makes the context current.
        self.stream = torch.cuda.current_stream().cuda_stream
        self._library = ctypes.CDLL(library)

    def call(self, name: str, *arguments: Any) -> None:
        """Integers are passed as 64 bits, which on x86-64 and Arm serves narrower parameters too."""
        result = getattr(self._library, name)(
            *(Word(a) if isinstance(a, int) else a for a in arguments)
        )
        if result != 0:
            text = ctypes.c_char_p(b"unknown")
            self._library.cuGetErrorString(result, ctypes.byref(text))
            raise RuntimeError(f"{name}: {(text.value or b'unknown').decode()}")

    def get(self, name: str, *arguments: Any) -> int:
        """For a call whose first parameter receives a handle or an address."""
        result = Word()
        self.call(name, ctypes.byref(result), *arguments)
        return result.value

    def launch_one_thread(self, kernel: int, *addresses: int) -> None:
        values = [Word(address) for address in addresses]
        pointers = (ctypes.c_void_p * len(values))(*map(ctypes.addressof, values))
        self.call("cuLaunchKernel", kernel, 1, 1, 1, 1, 1, 1, 0, self.stream, pointers, None)
