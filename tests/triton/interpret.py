"""Runs one sample under Triton's interpreter on CPU tensors for each argument, and prints its worst relative error."""

import json
import os
import runpy
import sys

os.environ["TRITON_INTERPRET"] = "1"

import torch  # noqa: E402


def vector_add():
    for n in (1, 1025, 4096):
        a, b = torch.randn(n), torch.randn(n)
        yield (a, b), (n,), a.double() + b.double()


def softmax():
    for rows, cols in ((1, 1), (3, 3), (2, 1025), (2, 8192), (2, 8193), (2, 50257)):
        x = 2 * torch.randn(rows, cols) + 300 * torch.randn(rows, 1)
        x[0, : cols // 2] = -torch.inf
        yield (x,), (rows, cols), x.double().softmax(1)


def matmul_bf16():
    # The interpreter has no bf16 arithmetic, and the samples take their type from their tensors.
    for m, n, k in ((256, 256, 256), (1280, 512, 256), (256, 768, 512)):
        a, b = torch.randn(m, k).half(), torch.randn(n, k).half()
        yield (a, b), (m, n, k), a.double() @ b.double().T


def worst_error(path):
    solution = runpy.run_path(path)["solution"]
    cases = next(
        c
        for c in (vector_add, softmax, matmul_bf16)
        if os.path.basename(path).startswith(c.__name__)
    )
    errors = []
    for inputs, numbers, expected in cases():
        output = torch.full_like(expected, torch.nan, dtype=inputs[0].dtype)
        if solution.__code__.co_argcount == len(inputs):
            output = solution(*inputs)
        else:
            solution(*inputs, output, *numbers)
        errors.append((output - expected).abs().max() / expected.abs().max())
    return torch.stack(errors).max().item()


torch.manual_seed(0)
print(json.dumps([worst_error(path) for path in sys.argv[1:]]))
