"""The part of a prompt that asks for a Python file, in any of its languages."""

from collections.abc import Iterator

from kernseal._prompt_examples import EXAMPLES
from kernseal._prompt_rules import fenced, library_rules
from kernseal._source import Language
from kernseal.v1.problem_pb2 import Problem

_KERNELS = {
    "load_inline": "CUDA kernels, built with `torch.utils.cpp_extension.load_inline`",
    "triton": "`@triton.jit` kernels",
    "gluon": "`@gluon.jit` kernels, from `triton.experimental.gluon`",
    "tilelang": "TileLang kernels",
}

_MODULE = """\
Write one Python file with {kernels}, and an `nn.Module` named `ModelNew` that takes the place of \
the reference. It is called as `{call}`, and returns what the reference returns. Give it the \
reference's parameters and buffers, under the same names: the judge sets their values."""

_FUNCTION = """\
Write one Python file with {kernels}, and a function that takes the place of the reference. It is \
called as `{call}`, and returns what the reference returns."""

_SOLUTION = """\
Write one Python file with {kernels}, and a function that launches them and writes the outputs in \
place:

{skeleton}

Tensors are contiguous PyTorch tensors, dimensions are ints and scalars are floats."""

_RECORDING = """\
Your code is run on tensors that have shapes and no data. What it launches is recorded, and then \
performed and timed on the GPU, so the Python itself costs no time. The rules:"""

_HOST_RULES = [
    "- Reading a tensor's values on the host is refused: no `item()`, `.cpu()`, `tolist()` or "
    "`if` on a tensor. Pass the tensor to a kernel, and read it there.",
    "- A fallback to PyTorch behind `try`/`except` does not help. If a kernel fails, so does the "
    "answer.",
    "- Every call must compute its result anew. A CUDA graph of your own is allowed and gains "
    "nothing, since the steps are timed as one graph anyway.",
]

_ABOUT_INIT = (
    "- `__init__` may make constants, and may repack, cast or fold the weights. That is not timed, "
    "but it is under the same rule on operators."
)
_ABOUT_PREPARE = (
    "- An optional `prepare({weights})` runs first, and is not timed. It may repack the weights "
    "into module globals."
)
_ABOUT_AUTOTUNE = (
    "- `{tuner}` works: the judge tries every configuration, and each must be correct."
)
_TUNERS = {"triton": "triton.autotune", "gluon": "triton.autotune", "tilelang": "tilelang.autotune"}


def python_format(problem: Problem, language: Language) -> Iterator[str]:
    """The paragraphs that say what to write. `language` is one of PYTHON_LANGUAGES."""
    yield _entry_point(problem, _KERNELS[language])

    rules = [_RECORDING, *library_rules(problem), *_HOST_RULES, *_preparation_rules(problem)]
    if language in _TUNERS:
        rules.append(_ABOUT_AUTOTUNE.format(tuner=_TUNERS[language]))
    yield "\n".join(rules)

    yield "This unrelated example shows how to build and call a kernel:"
    yield fenced("python", EXAMPLES[language])


def _entry_point(problem: Problem, kernels: str) -> str:
    if problem.module_call:
        return _MODULE.format(kernels=kernels, call=problem.module_call)
    if problem.function_call:
        return _FUNCTION.format(kernels=kernels, call=problem.function_call)

    parameters = [tensor.name for tensor in problem.tensors]
    parameters += [dimension.name for dimension in problem.dimensions]
    parameters += sorted(problem.scalars)

    skeleton = f"def solution({', '.join(parameters)}):\n    ..."
    return _SOLUTION.format(kernels=kernels, skeleton=fenced("python", skeleton))


def _preparation_rules(problem: Problem) -> Iterator[str]:
    weights = [tensor.name for tensor in problem.tensors if tensor.weight]

    if problem.module_call:
        yield _ABOUT_INIT
    elif weights and not problem.function_call:
        yield _ABOUT_PREPARE.format(weights=", ".join(weights))
