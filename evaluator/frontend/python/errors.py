"""Turns an exception into a fault that names a line of the submission."""

import linecache
import re
from collections.abc import Collection

from triton.compiler.errors import CompilationError
from triton.runtime.errors import OutOfResources

from .report import NOWHERE, Fault, Location, Outcome, Report


class BackEndError(RuntimeError):
    """A kernel that Triton parsed, and then could not compile."""

    def __init__(self, cause: Exception, diagnostics: str, kernel: Location) -> None:
        found = re.search(r"^(.+?):(\d+):\d+: error: (.+)", diagnostics, re.MULTILINE)
        # An error of LLVM's has no line. After it, MLIR blames the whole kernel and gives no reason.
        fatal = re.search(r"^(?:.+\n)?LLVM ERROR: .+", diagnostics, re.MULTILINE)
        super().__init__(
            fatal[0].replace("\n", "; ") if fatal else found[3] if found else summary(cause)
        )
        self.location = (found[1], int(found[2])) if found else kernel
        self.kernel = kernel


def summary(error: BaseException) -> str:
    try:
        text = str(error).strip()
    except Exception:
        text = ""
    # Triton binds a kernel's arguments in a function of this name.
    text = text.replace("dynamic_func()", "the kernel's launch")
    return f"{type(error).__name__}: {text}" if text else type(error).__name__


def locate(error: CompilationError, files: Collection[str]) -> Location | None:
    """Triton gives a function's text and a line within it, but no file."""
    function = [line.strip() for line in (error.src or "").rstrip("\n").split("\n")]
    for file in files:
        lines = [line.strip() for line in linecache.getlines(file)]
        for start, line in enumerate(lines):
            if (
                error.src
                and line == function[0]
                and lines[start : start + len(function)] == function
            ):
                return file, start + getattr(error.node, "lineno", 1)
    return None


def kernel_error(error: BaseException, files: Collection[str]) -> tuple[str, list[Location]]:
    """The deepest cause, and the lines of the submission's kernels that led to it, from the innermost."""
    message = "Triton cannot compile this"
    trail: list[Location] = []
    cause: BaseException | None = error
    while isinstance(cause, CompilationError):
        message = cause.error_message or message
        if location := locate(cause, files):
            trail.insert(0, location)
        if type(cause).__name__ == "CompileTimeAssertionFailure":
            message = f"static_assert failed: {cause.error_message or ''}".removesuffix(": ")
        cause = cause.__cause__
    return (message if cause is None else summary(cause)), trail


def explain(
    error: BaseException, otherwise: Outcome, report: Report, files: Collection[str]
) -> Fault:
    outcome, message, trail = otherwise, summary(error), report.trail(error)
    if isinstance(error, SyntaxError) and error.filename in files:
        outcome, message = "COMPILE_ERROR", f"{type(error).__name__}: {error.msg}"
        trail.insert(0, (str(error.filename), error.lineno or 0))
    elif isinstance(error, ImportError):
        outcome = "COMPILE_ERROR"
    elif isinstance(error, CompilationError):
        message, inner = kernel_error(error, files)
        outcome, trail = "COMPILE_ERROR", inner + trail
    elif isinstance(error, BackEndError):
        outcome, message = "COMPILE_ERROR", f"Triton cannot compile this: {error}"
        trail = [place for place in (error.location, error.kernel) if place[0] in files][:1] + trail
    elif isinstance(error, OutOfResources):
        outcome = "INVALID_PLAN"
        message = (
            f"the kernel needs {error.required} {error.name}, and a block may have {error.limit}"
        )
    log = "".join(
        f"{file}:{line}: {linecache.getline(file, line).strip()}\n" for file, line in trail[:8]
    )
    return Fault(outcome, message, trail[0] if trail else NOWHERE, log)
