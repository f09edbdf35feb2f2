"""A problem as a prompt."""

from collections.abc import Iterator

from kernseal._errors import KernsealError
from kernseal._feedback import shape
from kernseal._source import Language, check_language
from kernseal.v1.problem_pb2 import Problem

_PLAN = """\
Write one CUDA file with device code only. Its plan, a block comment that begins with the word `kernseal`, launches \
the kernels, and all that it does is timed. The statements of a plan are:
- `kernel<<<grid, block>>>(arguments)`, with dynamic shared bytes as an optional third value. A grid or block is a \
number, `(x, y)` or `(x, y, z)`. Kernels may be templates.
- `let name = expression`
- `scratch name: f32[length]`, a temporary tensor of any type
- `zero name`, for a scratch tensor or an output
- `if condition { ... } else { ... }`

Expressions have C's operators, the names above, `sm_count`, `max_shared`, `min`, `max`, `cdiv` and `next_pow2`.
The toolkit's device headers can be included. Kernels may not allocate memory or launch other kernels."""

_CUDA = """\
Write one CUDA file with your kernels and an ordinary host launcher, declared as:

{launcher}

The pointers are device pointers. The launcher is run once for each case, with no GPU and no data, and what it \
launches is recorded and timed. It may use `cudaMalloc` for scratch, memsets and device copies. It may not read \
device memory or call a library such as cuBLAS. Write no `main`."""

_PREPARE = "\n`prepare` is optional. It may repack the weights into scratch, and is not timed."

_TRITON = """\
Write one Python file with `@triton.jit` kernels, and a function that launches them and writes the outputs in place:

{skeleton}

Tensors are contiguous PyTorch tensors, dimensions are ints and scalars are floats. `solution` is run once for each \
case, on tensors that have shapes and no data, and what it launches is recorded and timed. It may allocate \
(`torch.empty`, `torch.zeros`), take views and fill with zeros. Any PyTorch computation, and reading a tensor's \
values, is forbidden: do all the arithmetic in Triton kernels. `triton.autotune` measures nothing, and takes its \
first configuration that fits."""

_SKELETON = """\
import torch
import triton
import triton.language as tl


def solution({parameters}):
    ...
"""


def render(problem: Problem, language: Language) -> str:
    check_language(language)
    sections = [f"# {problem.title}", problem.statement.strip(), "## Interface", *_interface(problem)]
    sections += ["## Submission", *_submission(problem, language)]
    return "\n\n".join(sections) + "\n"


def declaration(tensor: Problem.Tensor) -> str:
    return f"{tensor.type} {tensor.name}[{', '.join(tensor.shape)}]"


def _fenced(language: str, code: str) -> str:
    return f"```{language}\n{code.strip()}\n```"


def _interface(problem: Problem) -> Iterator[str]:
    lines = ["Tensors, row-major, each starting on a 256-byte boundary:"]
    for tensor in problem.tensors:
        notes = [tensor.role, *["a weight"] * tensor.weight, *["in L2 at the start"] * tensor.hot]
        lines.append(f"- `{declaration(tensor)}`: {', '.join(notes)}")
    yield "\n".join(lines)

    lines = ["Dimensions. The kernel must be right over the whole range, from which some cases are drawn at random:"]
    if problem.listed_cases_only:
        lines = ["Dimensions, which take the values of the cases below:"]
    for dimension in problem.dimensions:
        step = f", a multiple of {dimension.multiple_of}" if dimension.multiple_of > 1 else ""
        lines.append(f"- `{dimension.name}`: {dimension.min} to {dimension.max}{step}")
    if problem.requirement:
        lines.append(f"- always `{problem.requirement}`")
    if problem.dimensions:
        yield "\n".join(lines)

    if problem.scalars:
        scalars = ", ".join(f"`{name}` = {value}" for name, value in sorted(problem.scalars.items()))
        yield f"Scalars, which a case may change: {scalars}"
    cases = [f"- {shape(case.dimensions) or case.name}{' (scored)' * case.scored}" for case in problem.cases]
    yield "\n".join([f"Cases. The scored ones are timed against {problem.baseline}, and faster is better:", *cases])
    profiles = ", ".join(problem.profiles)
    yield f"Every launch gets new inputs, from the profiles {profiles}, and is checked. {problem.rule}"
    yield "Inputs are read-only. Outputs and scratch start as garbage."


def _submission(problem: Problem, language: Language) -> Iterator[str]:
    if language == "plan":
        yield _PLAN
        about_starter = "This starter is correct:"
    elif language == "cuda":
        if not problem.launcher:
            raise KernsealError(f"the server declares no launcher for {problem.name}; use the language 'plan'")
        weights = any(tensor.weight for tensor in problem.tensors)
        yield _CUDA.format(launcher=_fenced("cuda", problem.launcher)) + _PREPARE * weights
        about_starter = (
            "This starter is correct. Its `kernseal` comment says what it launches: write `solution` in its place."
        )
    else:
        names = [*(t.name for t in problem.tensors), *(d.name for d in problem.dimensions), *sorted(problem.scalars)]
        yield _TRITON.format(skeleton=_fenced("python", _SKELETON.format(parameters=", ".join(names))))
        if problem.module_call:
            yield f"In place of `solution`, the file may have a module, which is called as `{problem.module_call}`."
        about_starter = "For reference, this CUDA starter is correct. Its `kernseal` comment says what it launches."
    if problem.starter:
        yield about_starter
        yield _fenced("cuda", problem.starter)
    yield f"End your reply with the whole file, in one fenced `{'python' if language == 'triton' else 'cuda'}` block."
