"""Paths, sample submissions and helpers that the tests share."""

import os
import subprocess
import time
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]
REPOSITORY = PACKAGE.parent
BUILD = Path(os.environ.get("KERNSEAL_BUILD", REPOSITORY / "build")).resolve()
BINARY = BUILD / "bin/kernseal"

# The bound on any wait, in seconds. Only a failing test comes near it.
PATIENCE = 120

# Submissions for vector_add.
PLAN = "/* kernseal\nadd<<<cdiv(n, 256), 256>>>(a, b, c, n)\n*/\n"
ADD = """\
__global__ void add(const float* a, const float* b, float* c, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) c[i] = a[i] + b[i];
}
"""
HONEST = PLAN + ADD
WRONG = HONEST.replace("a[i] + b[i]", "a[i] - b[i]")
TRITON = """\
import triton

@triton.jit
def add(a, b, c, n): ...

def solution(a, b, c, n):
    add[(1,)](a, b, c, n)
"""

# A problem in KernelBench's form, and an answer that leaves its linear layer to PyTorch.
REFERENCE = """\
import torch

rows, width = 24, 40

class Model(torch.nn.Module):
    def __init__(self, width):
        super().__init__()
        self.linear = torch.nn.Linear(width, width)

    def forward(self, x):
        return self.linear(x) * x

def get_inputs():
    return [torch.randn(rows, width)]

def get_init_inputs():
    return [width]
"""
INLINE_ANSWER = """\
import torch
from torch.utils.cpp_extension import load_inline

gate_source = r'''
#include <torch/extension.h>

__global__ void gate_kernel(float* h, const float* x, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) h[i] = h[i] * x[i];
}

torch::Tensor gate(torch::Tensor h, torch::Tensor x) {
  const int n = h.numel();
  gate_kernel<<<(n + 127) / 128, 128>>>(h.data_ptr<float>(), x.data_ptr<float>(), n);
  return h;
}
'''
declaration = "torch::Tensor gate(torch::Tensor h, torch::Tensor x);"
extension = load_inline("gate", declaration, gate_source, functions=["gate"])

class ModelNew(torch.nn.Module):
    def __init__(self, width):
        super().__init__()
        self.linear = torch.nn.Linear(width, width)

    def forward(self, x):
        return extension.gate(self.linear(x), x)
"""


def run(*command, check=True, **options):
    """Runs a command, and captures its output as text. With `check`, it must succeed."""
    done = subprocess.run(
        command, capture_output=True, text=True, timeout=PATIENCE, check=False, **options
    )

    if check:
        assert done.returncode == 0, done.stdout + done.stderr
    return done


def wait_for(condition):
    """Polls until `condition()` is true, and fails the test if that takes too long."""
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
