"""Runs Triton kernels on the CPU, under emulation. Importing it puts Triton in its interpreter."""

import os

# Triton reads this as it defines each function, its own library's included.
os.environ["TRITON_INTERPRET"] = "1"

# Generated kernels import Inductor, which looks for a cache folder. Nothing is written there.
os.environ["TORCHINDUCTOR_CACHE_DIR"] = "/"
os.environ["USER"] = "kernseal"
