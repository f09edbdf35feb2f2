"""Turns an exception into a fault that names a line of the submission."""

import linecache
import re
from collections.abc import Collection

from triton.compiler.errors import CompilationError
from triton.runtime.errors import OutOfResources

from .other_languages import UnsupportedLanguage
from .report import NOWHERE, Fault, Location, Outcome, Report

MLIR_ERROR = re.compile(r"^(?P<file>.+?):(?P<line>\d+):\d+: error: (?P<text>.+)", re.MULTILINE)
# With the line before it.
LLVM_ERROR = re.compile(r"^(?:.+\n)?LLVM ERROR: .+", re.MULTILINE)

# The lines of the submission that a fault's log quotes. A recursion passes through a thousand.
MAX_QUOTED_LINES = 8


class BackEndError(RuntimeError):
    """A kernel that Triton parsed, and then could not compile.

    `kernel` is where it is defined, and `location` is the line that MLIR blames, or else the same.
    """

    def __init__(self, cause: Exception, diagnostics: str, kernel: Location) -> None:
        of_mlir = MLIR_ERROR.search(diagnostics)
        of_llvm = LLVM_ERROR.search(diagnostics)

        # An error of LLVM's has no line. After it, MLIR blames the whole kernel with no reason.
        if of_llvm:
            message = of_llvm[0].replace("\n", "; ")
        elif of_mlir:
            message = of_mlir["text"]
        else:
            message = summary(cause)

        super().__init__(message)
        self.kernel = kernel
        self.location = (of_mlir["file"], int(of_mlir["line"])) if of_mlir else kernel


def summary(error: BaseException) -> str:
    # The exception may be the submission's own, with a __str__ that raises.
    try:
        text = str(error).strip()
    except Exception:
        text = ""

    # Triton binds a kernel's arguments in a function of this name.
    text = text.replace("dynamic_func()", "the kernel's launch")
    return f"{type(error).__name__}: {text}" if text else type(error).__name__


def locate(error: CompilationError, files: Collection[str]) -> Location | None:
    """Triton gives a function's text and a line within it, but no file."""
    if not error.src:
        return None
    function = [line.strip() for line in error.src.rstrip("\n").split("\n")]

    for file in files:
        lines = [line.strip() for line in linecache.getlines(file)]
        for start, line in enumerate(lines):
            if line == function[0] and lines[start : start + len(function)] == function:
                return file, start + getattr(error.node, "lineno", 1)
    return None


def kernel_error(error: BaseException, files: Collection[str]) -> tuple[str, list[Location]]:
    """The deepest cause, and the lines of the kernels that led to it, from the innermost."""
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

    if cause is not None:
        message = summary(cause)
    return message, trail


def classify(
    error: BaseException, otherwise: Outcome, files: Collection[str]
) -> tuple[Outcome, str, list[Location]]:
    """An outcome, a message, and the lines of the submission that the traceback does not have."""
    if isinstance(error, SyntaxError) and error.filename in files:
        location = (str(error.filename), error.lineno or 0)
        return "COMPILE_ERROR", f"{type(error).__name__}: {error.msg}", [location]

    if isinstance(error, UnsupportedLanguage):
        return "UNSUPPORTED", str(error), []

    if isinstance(error, ImportError):
        return "COMPILE_ERROR", summary(error), []

    if isinstance(error, CompilationError):
        message, trail = kernel_error(error, files)
        return "COMPILE_ERROR", message, trail

    if isinstance(error, BackEndError):
        own = [(file, line) for file, line in (error.location, error.kernel) if file in files]
        return "COMPILE_ERROR", f"Triton cannot compile this: {error}", own[:1]

    if isinstance(error, OutOfResources):
        needs = f"the kernel needs {error.required} {error.name}"
        return "INVALID_PLAN", f"{needs}, and a block may have {error.limit}", []

    return otherwise, summary(error), []


def explain(
    error: BaseException, otherwise: Outcome, report: Report, files: Collection[str]
) -> Fault:
    """`otherwise` is the outcome for an exception whose type does not decide it."""
    outcome, message, innermost = classify(error, otherwise, files)
    trail = innermost + report.trail(error)

    log = ""
    for file, line in trail[:MAX_QUOTED_LINES]:
        code = linecache.getline(file, line).strip()
        log += f"{file}:{line}: {code}\n"

    location = trail[0] if trail else NOWHERE
    return Fault(outcome, message, location, log)
