"""Writes a problem as a prompt for a model."""

import logging
from collections.abc import Iterator
from typing import get_args

from kernseal._errors import KernsealError
from kernseal._feedback import format_dimensions
from kernseal._prompt_python import python_format
from kernseal._prompt_rules import fenced, precision_rule
from kernseal._source import PYTHON_LANGUAGES, Language, check_language
from kernseal.v1.problem_pb2 import Problem

_logger = logging.getLogger("kernseal")

_PLAN_FORMAT = """\
Write one CUDA file with device code only. Its plan, a block comment that begins with the word \
`kernseal`, launches the kernels, and all that it does is timed. The statements of a plan are:
- `kernel<<<grid, block>>>(arguments)`, with dynamic shared bytes as an optional third value. A \
grid or block is a number, `(x, y)` or `(x, y, z)`. Kernels may be templates.
- `let name = expression`
- `scratch name: f32[length]`, a temporary tensor of any type
- `zero name`, for a scratch tensor or an output
- `if condition { ... } else { ... }`

Expressions have C's operators, the names above, `sm_count`, `max_shared`, `min`, `max`, `cdiv` \
and `next_pow2`.
The toolkit's device headers can be included. Kernels may not allocate memory or launch other \
kernels."""

_CUDA_FORMAT = """\
Write one CUDA file with your kernels and an ordinary host launcher, declared as:

{launcher}

The pointers are device pointers. The launcher is run once for each case, with no GPU and no data, \
and what it launches is recorded and timed. It may use `cudaMalloc` for scratch, memsets and \
device copies. It may not read device memory or call a library such as cuBLAS. Write no `main`."""

_ABOUT_PREPARE = "`prepare` is optional. It may repack the weights into scratch, and is not timed."

_ABOUT_STARTER = {
    "plan": "This starter is correct:",
    "cuda": (
        "This starter is correct. Its `kernseal` comment says what it launches: "
        "write `solution` in its place."
    ),
}
_ABOUT_STARTER_IN_PYTHON = (
    "For reference, this CUDA starter is correct. Its `kernseal` comment says what it launches."
)

_ABOUT_EMULATION = (
    "A server without a GPU checks smaller sizes in their place, so take the sizes from the "
    "arguments where you can."
)


def render_prompt(problem: Problem, language: Language) -> str:
    """The prompt in Markdown. It fails as kernseal.Problem.prompt says."""
    check_language(language)
    if language not in languages_of(problem):
        offered = ", ".join(map(repr, languages_of(problem)))
        _logger.warning("no worker has the tools for %r; the service has %s", language, offered)

    paragraphs = [
        f"# {problem.title}",
        problem.statement.strip(),
        "## Interface",
        *_interface_paragraphs(problem),
        precision_rule(problem, language),
        "## Submission",
        *_submission_paragraphs(problem, language),
    ]
    return "\n\n".join(paragraphs) + "\n"


def languages_of(problem: Problem) -> tuple[Language, ...]:
    """Those that the service can build."""
    missing = set(problem.missing_languages)
    if "triton" in missing:
        missing |= {"gluon", "tilelang"}
    return tuple(each for each in get_args(Language) if each not in missing)


def declaration(tensor: Problem.Tensor) -> str:
    """Such as "f32 x[rows, cols]"."""
    shape = ", ".join(tensor.shape)
    return f"{tensor.type} {tensor.name}[{shape}]"


def _interface_paragraphs(problem: Problem) -> Iterator[str]:
    yield _tensor_list(problem)

    if problem.dimensions:
        yield _dimension_list(problem)

    if problem.scalars:
        scalars = [f"`{name}` = {value}" for name, value in sorted(problem.scalars.items())]
        yield "Scalars, which a case may change: " + ", ".join(scalars)

    yield _case_list(problem)
    if _has_emulation_case(problem):
        yield _ABOUT_EMULATION

    profiles = ", ".join(problem.profiles)
    yield (
        f"Every launch gets new inputs, from the profiles {profiles}, and is checked. "
        f"{problem.rule}"
    )
    yield "Inputs are read-only. Outputs and scratch start as garbage."


def _tensor_list(problem: Problem) -> str:
    lines = ["Tensors, row-major, each starting on a 256-byte boundary:"]

    for tensor in problem.tensors:
        line = f"- `{declaration(tensor)}`: {tensor.role}"
        if tensor.weight:
            line += ", a weight"
        if tensor.hot:
            line += ", in L2 at the start"
        lines.append(line)

    return "\n".join(lines)


def _dimension_list(problem: Problem) -> str:
    if problem.listed_cases_only:
        lines = ["Dimensions, which take the values of the cases below:"]
    else:
        lines = [
            "Dimensions. The kernel must be right over the whole range, "
            "from which some cases are drawn at random:"
        ]

    for dimension in problem.dimensions:
        lines.append(f"- `{dimension.name}`: {_values_of(dimension, problem)}")

    if problem.requirement:
        lines.append(f"- always `{problem.requirement}`")
    return "\n".join(lines)


def _values_of(dimension: Problem.Dimension, problem: Problem) -> str:
    least, most = dimension.min, dimension.max

    # The declared range also covers the case that only emulation runs.
    if problem.listed_cases_only and _has_emulation_case(problem):
        sizes = [case.dimensions[dimension.name] for case in _real_cases(problem)]
        least, most = min(sizes, default=least), max(sizes, default=most)
        if least == most:
            return str(least)

    multiple = f", a multiple of {dimension.multiple_of}" if dimension.multiple_of > 1 else ""
    return f"{least} to {most}{multiple}"


def _has_emulation_case(problem: Problem) -> bool:
    return any(case.emulation_only for case in problem.cases)


def _real_cases(problem: Problem) -> list[Problem.Case]:
    return [case for case in problem.cases if not case.emulation_only]


def _case_list(problem: Problem) -> str:
    lines = [f"Cases. The scored ones are timed against {problem.baseline}, and faster is better:"]

    for case in _real_cases(problem):
        label = format_dimensions(case.dimensions) or case.name
        mark = " (scored)" if case.scored else ""
        lines.append(f"- {label}{mark}")

    return "\n".join(lines)


def _submission_paragraphs(problem: Problem, language: Language) -> Iterator[str]:
    if language == "plan":
        yield _PLAN_FORMAT
    elif language == "cuda":
        yield _cuda_format(problem)
    else:
        yield from python_format(problem, language)

    if problem.starter:
        yield _ABOUT_STARTER.get(language, _ABOUT_STARTER_IN_PYTHON)
        yield fenced("cuda", problem.starter)
    elif problem.skeleton and language == "cuda":
        yield "This skeleton is yours to fill in:"
        yield fenced("cuda", problem.skeleton)

    fence_language = "python" if language in PYTHON_LANGUAGES else "cuda"
    yield f"End your reply with the whole file, in one fenced `{fence_language}` block."


def _cuda_format(problem: Problem) -> str:
    if not problem.launcher:
        raise KernsealError(
            f"the server declares no launcher for {problem.name}; use the language 'plan'"
        )

    text = _CUDA_FORMAT.format(launcher=fenced("cuda", problem.launcher))
    if any(tensor.weight for tensor in problem.tensors):
        text += "\n" + _ABOUT_PREPARE
    return text
