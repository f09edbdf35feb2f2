"""From a RecordRequest to a RecordReply."""

import _thread
import threading
from contextlib import redirect_stderr, redirect_stdout
from typing import Any, NoReturn

import triton

from . import autotune, device
from .compiler import Compiler
from .disguise import Disguise
from .errors import explain
from .kernel import Kernel
from .loader import Submission
from .memory import Memory
from .messages import Json, Request, Scope, Target
from .operators import Operators
from .recording import Recording
from .report import Fault, Outcome, Report
from .wrapper import Wrapper


def forbid_threads(report: Report) -> None:
    """The sandbox stops them in any case. This says why."""

    def refuse(*args: Any, **kwargs: Any) -> NoReturn:
        report.refuse("FORBIDDEN", "a wrapper may not start a thread")

    setattr(threading.Thread, "start", refuse)  # noqa: B010
    vars(_thread).update(start_new_thread=refuse, start_new=refuse)


def record_launches(compiler: Compiler, gpu: Target, recording: Recording, report: Report) -> None:
    """Patches Triton, so that its kernels launch into this recording."""

    def compile_kernel(source: Any, target: Any = None, options: Json | None = None) -> Kernel:
        return Kernel(source, options or {}, compiler, gpu, recording, report)

    triton.compile = compile_kernel
    triton.compiler.compile = compile_kernel
    autotune.install(recording, report)


def record_scope(
    scope: Scope, request: Request, submission: Submission, compiler: Compiler, report: Report
) -> Json:
    """Executes the submission afresh, and gives the scope's LaunchList. Raises Fault."""
    recording = Recording(report, request.target.max_scratch_bytes)
    memory = Memory(recording)
    operators = Operators(memory, recording, report)
    wrapper = Wrapper(scope, submission.main_file, memory, operators, recording, report)
    record_launches(compiler, request.target, recording, report)

    # A refusal in the report comes before whatever the wrapper went on to do.
    outcome_of_exception: Outcome = "COMPILE_ERROR"
    try:
        with operators, Disguise(memory, operators), submission.imported() as module:
            outcome_of_exception = "RUNTIME_ERROR"
            wrapper.run(module)
    except Fault as fault:
        raise report.fault or fault from None
    except BaseException as error:
        raise report.fault or explain(error, outcome_of_exception, report, request.files) from None
    if report.fault:
        raise report.fault

    return recording.launch_list(len(scope.tensors))


def record(request: Request) -> Json:
    """Stops at the first scope with a fault. Patches PyTorch and Triton for good."""
    report = Report(request.files)
    submission = Submission(request.files)
    compiler = Compiler(request.target, request.ptx_version, report)

    device.install(request.target, report)
    forbid_threads(report)

    lists = []
    with redirect_stdout(report.printed), redirect_stderr(report.printed):
        for scope in request.scopes:
            try:
                lists.append(record_scope(scope, request, submission, compiler, report))
            except Fault as fault:
                return {"fault": fault.to_json(scope.case_name), "log": report.log()}

    return {"lists": lists, "compiled": compiler.launched(), "log": report.log()}
