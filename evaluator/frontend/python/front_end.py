"""From a RecordRequest to a RecordReply."""

import _thread
import functools
import threading
from contextlib import ExitStack, redirect_stderr, redirect_stdout
from typing import Any, NoReturn

import torch
import triton

from . import autotune, device, extension, generated_code, graphs, other_languages, tilelang_kernels
from .building import Builder, Worker
from .compiler import Compiler
from .disguise import Disguise
from .errors import explain
from .kernel import Kernel
from .loader import Submission
from .memory import Memory
from .messages import Json, Request, Scope, Target
from .operators import Operators
from .recording import Recording
from .registrations import Registrations
from .report import Fault, Outcome, Report
from .runtime import Runtime, make_address
from .wrapper import Wrapper

# Triton's own, from before it is replaced.
RUN_KERNEL = triton.JITFunction.run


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


def note_failed_launches(report: Report) -> None:
    """Patches Triton, so that a wrapper cannot hide a kernel that fails."""

    @functools.wraps(RUN_KERNEL)
    def run_and_note(*args: Any, **kwargs: Any) -> Any:
        try:
            return RUN_KERNEL(*args, **kwargs)
        except Exception as error:
            # An autotuner only tries whether a configuration fits.
            if not kwargs.get("warmup"):
                report.kernel_failed(error)
            raise

    triton.JITFunction.run = run_and_note


class Recorder:
    """Records one request. Making one patches PyTorch and Triton for good."""

    def __init__(self, request: Request, worker: Worker) -> None:
        self._request = request
        self._worker = worker
        self._report = Report(request.files)
        self._submission = Submission(request.files)
        self._compiler = Compiler(request, self._report)
        # The reply's.
        self._variables: list[Json] = []
        self._tunables: list[Json] = []

        self._tilelang = tilelang_kernels.load_if_named(request.files.values(), request.target)

        device.install(request.target, self._report)
        forbid_threads(self._report)
        note_failed_launches(self._report)

    def record(self) -> Json:
        """Stops at the first scope with a fault."""
        printed = self._report.printed

        lists = []
        with redirect_stdout(printed), redirect_stderr(printed):
            for index, scope in enumerate(self._request.scopes):
                tunables = autotune.Tunables(self._request.choices, self._report)
                try:
                    lists.append(self._record_scope(scope, tunables))
                except Fault as fault:
                    return self._refusal(fault, scope)
                self._tunables += [{**each, "scope": index} for each in tunables.met]

        return {
            "lists": lists,
            "compiled": self._compiler.launched(),
            "variables": self._variables,
            "tunables": self._tunables,
            "log": self._report.log(),
        }

    def _refusal(self, fault: Fault, scope: Scope) -> Json:
        return {"fault": fault.to_json(scope.case_name), "log": self._report.log()}

    def _record_scope(self, scope: Scope, tunables: autotune.Tunables) -> Json:
        """Executes the submission afresh, and gives the scope's LaunchList. Raises Fault."""
        report = self._report
        target = self._request.target

        def end(fault: Fault) -> NoReturn:
            self._worker.finish(self._refusal(fault, scope))

        recording = Recording(scope, report, target.max_scratch_bytes, make_address)
        runtime = Runtime(target, recording, self._compiler, self._variables, report, end)
        record_launches(self._compiler, target, recording, report)
        autotune.install(tunables, recording)
        generated_code.install(self._request.files.values(), target.sm_count, tunables)
        graphs.install(recording)

        self._run(scope, recording, runtime, tunables)
        if report.kernel_failure and recording.falls_back_on_pytorch:
            fault = explain(*report.kernel_failure, report, self._request.files)
            fault.message += ". The answer catches this, but may not fall back on PyTorch"
            raise fault

        self._note_ignored_switches(scope)
        return recording.launch_list()

    def _run(
        self, scope: Scope, recording: Recording, runtime: Runtime, tunables: autotune.Tunables
    ) -> None:
        report = self._report
        files = self._request.files

        memory = Memory(recording)
        operators = Operators(memory, recording, report)
        wrapper = Wrapper(scope, self._submission.main_file, memory, operators, recording, report)
        registrations = Registrations(files)
        builder = Builder(self._worker, runtime, memory)
        if self._tilelang is not None:
            self._tilelang.install(builder, tunables)

        # A refusal in the report comes before whatever the wrapper went on to do.
        outcome_of_exception: Outcome = "COMPILE_ERROR"
        try:
            with ExitStack() as stack:
                stack.enter_context(extension.installed(builder, report, files))
                stack.enter_context(registrations.watching())
                stack.enter_context(other_languages.refused())
                stack.enter_context(torch._C._AutoDispatchBelowAutograd())
                stack.enter_context(operators)
                stack.enter_context(Disguise(memory, operators, registrations))
                with recording.untimed():
                    module = stack.enter_context(self._submission.imported())

                outcome_of_exception = "RUNTIME_ERROR"
                wrapper.run(module)
        except Fault as fault:
            raise report.fault or fault from None
        except BaseException as error:
            raise report.fault or explain(error, outcome_of_exception, report, files) from None
        if report.fault:
            raise report.fault

    def _note_ignored_switches(self, scope: Scope) -> None:
        if scope.precision == "fp32" and torch.backends.cuda.matmul.fp32_precision == "tf32":
            self._report.note(
                "PyTorch's switches for TF32 are ignored: operators run in fp32 here."
            )
