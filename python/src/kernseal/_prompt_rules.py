"""What a prompt says of a problem's precision, and of the libraries that it allows."""

from collections.abc import Iterator

from kernseal._source import Language
from kernseal.v1.problem_pb2 import Problem

_NO_TF32_IN_TRITON = (
    "TF32 is too coarse, and fails the check. `tl.dot` uses TF32 by default, so call it as "
    '`tl.dot(a, b, input_precision="ieee")`.'
)
_NO_TF32_IN_CUDA = (
    "TF32 is too coarse, and fails the check, so multiply in fp32 and not on TF32 tensor cores."
)

_MOVING_DATA = (
    "- Allocating, taking views and moving data are always allowed: copies, casts, fills, `cat` "
    "and `contiguous()`. Moving data is timed."
)
_KERNELS_ARE_NEEDED = (
    "- Your own kernels must be needed for the result. An answer whose output is right without "
    "them is refused."
)


def precision_rule(problem: Problem, language: Language) -> str:
    """One paragraph, which for fp32 says how to stay clear of TF32."""
    if problem.precision == "tf32":
        return "The precision is tf32: products of fp32 operands may use TF32."

    statement = f"The precision is {problem.precision}."
    if problem.precision != "fp32":
        return statement

    advice = _NO_TF32_IN_TRITON if language == "triton" else _NO_TF32_IN_CUDA
    return f"{statement} {advice}"


def library_rules(problem: Problem) -> Iterator[str]:
    """The items of a Markdown list, for an answer in Python."""
    libraries = problem.libraries

    if libraries.all:
        yield "- You may leave any part of the work to PyTorch's operators. They are timed too."
    elif libraries.operators:
        names = ", ".join(f"`{name}`" for name in libraries.operators)
        yield (
            f"- Of PyTorch's operators that compute, you may call only {names}. They are timed "
            "too. Do all the other arithmetic in your own kernels."
        )
    else:
        yield (
            "- No PyTorch operator that computes is allowed, and no library such as cuBLAS. "
            "Do all the arithmetic in your own kernels."
        )

    yield _MOVING_DATA
    yield _KERNELS_ARE_NEEDED

    if libraries.min_own_share > 0:
        yield (
            f"- Your own kernels must account for at least {100 * libraries.min_own_share:g}% of "
            "the answer's time, or it is refused."
        )


def fenced(language: str, code: str) -> str:
    """A Markdown block of code."""
    return f"```{language}\n{code.strip()}\n```"
