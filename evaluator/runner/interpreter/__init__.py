"""Runs Triton kernels on the CPU, under emulation. Importing it puts Triton in its interpreter."""

import os

# Triton reads this as it defines each function, its own library's included.
os.environ["TRITON_INTERPRET"] = "1"
