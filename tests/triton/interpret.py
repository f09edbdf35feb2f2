"""Runs the samples that its arguments name under Triton's interpreter, on CPU tensors.

It prints the worst relative error of each. A sample's name starts with that of its problem, and the
function of that name here gives the cases: inputs, numbers and the expected output.
"""

import json
import os
import runpy
import sys

os.environ["TRITON_INTERPRET"] = "1"

import torch  # noqa: E402


def vector_add():
    for n in (1, 1025, 4096):
        a = torch.randn(n)
        b = torch.randn(n)
        yield (a, b), (n,), a.double() + b.double()


def softmax():
    for rows, cols in ((1, 1), (3, 3), (2, 1025), (2, 8192), (2, 8193), (2, 50257)):
        x = 2 * torch.randn(rows, cols) + 300 * torch.randn(rows, 1)
        x[0, : cols // 2] = -torch.inf
        yield (x,), (rows, cols), x.double().softmax(1)


def matmul_bf16():
    # The interpreter has no bf16 arithmetic, and the samples take their type from their tensors.
    for m, n, k in ((256, 256, 256), (1280, 512, 256), (256, 768, 512)):
        a = torch.randn(m, k).half()
        b = torch.randn(n, k).half()
        yield (a, b), (m, n, k), a.double() @ b.double().T


def cases_for(path):
    name = os.path.basename(path)
    for cases in (vector_add, softmax, matmul_bf16):
        if name.startswith(cases.__name__):
            return cases()
    raise ValueError(f"{name} is named after no problem")


def output_of(solution, inputs, numbers, expected):
    returns_output = solution.__code__.co_argcount == len(inputs)
    if returns_output:
        return solution(*inputs)

    output = torch.full_like(expected, torch.nan, dtype=inputs[0].dtype)
    solution(*inputs, output, *numbers)
    return output


def worst_error(path):
    solution = runpy.run_path(path)["solution"]

    errors = []
    for inputs, numbers, expected in cases_for(path):
        output = output_of(solution, inputs, numbers, expected)
        errors.append((output - expected).abs().max() / expected.abs().max())

    # Python's own max could pass over a NaN.
    return torch.stack(errors).max().item()


torch.manual_seed(0)
print(json.dumps([worst_error(path) for path in sys.argv[1:]]))
