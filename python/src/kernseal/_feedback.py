"""Describes a verdict in a short text for a model to read."""

import re
from collections.abc import Iterator, Mapping, Sequence

from kernseal._measurement import asks_for_unsupported, own_share_of
from kernseal._outcome import Outcome
from kernseal.v1 import verdict_pb2

# In characters. Each part that a submission controls has its own, so that none crowds out the rest.
_TOTAL_LIMIT = 2000
_MESSAGE_LIMIT = 600
_WARNINGS_LIMIT = 400
_OUTPUT_LIMIT = 300
_OPERATORS_LIMIT = 200
_FILE_NAME_LIMIT = 100
_NAME_LIMIT = 60

_MAX_ROWS = 4
_CUT_MARK = " [cut]"

_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_ERROR_LINE = re.compile(r"\berror\b|^Traceback ", re.IGNORECASE)

_RELATIONS = {verdict_pb2.FASTER: "faster than", verdict_pb2.SLOWER: "slower than"}


def describe(outcome: Outcome, verdict: verdict_pb2.Verdict, provoked: bool) -> str:
    """At most 2,000 characters, the cause first. Tab and newline are its only control codes."""
    feedback = verdict.feedback

    lines = [_headline(outcome, verdict)]
    if provoked and asks_for_unsupported(verdict):
        lines.append("The server cannot do that, so this counts against the submission.")
    elif provoked:
        lines.append(
            "A known-good kernel passes on the same server, so this counts against the submission."
        )
    elif not outcome.judged:
        lines.append("This is no judgement of the kernel.")
    lines += _failure_lines(verdict.failure)
    lines += _library_lines(verdict)
    lines += _preparation_lines(verdict)
    lines += feedback.notes

    timed_cases = [case for case in verdict.cases if case.HasField("timing")]
    slowest_steps = sorted(feedback.step_times, key=lambda step: -step.time_us)
    lines += _first_rows([_case_row(case) for case in timed_cases])
    lines += _first_rows([_tuning_row(tuning) for tuning in feedback.tunings])
    lines += _first_rows([_kernel_row(kernel) for kernel in feedback.kernels])
    lines += _first_rows(["Old: " + _kernel_row(kernel) for kernel in feedback.old_kernels])
    lines += _first_rows([_step_row(step) for step in slowest_steps])

    output = feedback.output.strip()
    if output:
        lines.append("Printed:\n" + _cut(output, _OUTPUT_LIMIT))

    log = feedback.compiler_log.strip()
    if log:
        log_limit = _WARNINGS_LIMIT if outcome.passed else _TOTAL_LIMIT
        lines.append("Compiler:\n" + _cut(_from_first_error(log), log_limit))

    text = _CONTROL_CHARACTER.sub("\ufffd", "\n".join(lines))
    return _cut(text, _TOTAL_LIMIT)


def format_dimensions(dimensions: Mapping[str, int]) -> str:
    """Such as "cols=1024, rows=4096", in the order of the names."""
    return ", ".join(f"{name}={size}" for name, size in sorted(dimensions.items()))


def _cut(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    return text[: limit - len(_CUT_MARK)] + _CUT_MARK


def _first_rows(rows: Sequence[str]) -> list[str]:
    shown = list(rows[:_MAX_ROWS])
    if len(rows) > _MAX_ROWS:
        shown.append(f"({len(rows) - _MAX_ROWS} more)")
    return shown


def _from_first_error(log: str) -> str:
    """The whole log, if it has no error."""
    lines = log.splitlines()
    for index, line in enumerate(lines):
        if _ERROR_LINE.search(line):
            return "\n".join(lines[index:])
    return "\n".join(lines)


def _headline(outcome: Outcome, verdict: verdict_pb2.Verdict) -> str:
    if outcome is Outcome.SCORED:
        return _scored_headline(verdict)

    if outcome is Outcome.CHECKED:
        reason = " (emulated on a CPU)" if verdict.device.emulated else ""
        scope = " on the practice cases" if verdict.practice else ""
        return f"CHECKED: correct{scope}, but not timed{reason}."

    if outcome is Outcome.COMPILED:
        return f"COMPILED for {verdict.device.architecture}, but not run."

    side = " in the old side" if verdict.failure.side == "old" else ""
    place = _place(verdict.feedback)
    message = _cut(verdict.feedback.message, _MESSAGE_LIMIT)
    return f"{outcome}{side}{place}: {message}"


def _scored_headline(verdict: verdict_pb2.Verdict) -> str:
    relation = _RELATIONS.get(verdict.comparison, "indistinguishable from")
    other_side = "the old side" if verdict.compared else "the baseline"
    speedup = verdict.speedup

    return (
        f"SCORED: correct, and {relation} {other_side} on {verdict.device.name}. "
        f"Speedup {speedup.value:.3f} (interval {speedup.low:.3f} to {speedup.high:.3f})."
    )


def _place(feedback: verdict_pb2.Feedback) -> str:
    if not feedback.file:
        return ""

    file = _cut(feedback.file, _FILE_NAME_LIMIT)
    line = f":{feedback.line}" if feedback.line else ""
    return f" at {file}{line}"


def _failure_lines(failure: verdict_pb2.Failure) -> Iterator[str]:
    if failure.case_name:
        shape = f" ({format_dimensions(failure.dimensions)})" if failure.dimensions else ""
        launch = f", launch {failure.launch}" if failure.launch else ""
        profile = f", inputs {failure.profile}" if failure.profile else ""
        yield f"Case {failure.case_name}{shape}{launch}{profile}."

    if failure.HasField("evidence"):
        evidence = failure.evidence
        index = str(list(evidence.index)) if evidence.index else ""
        yield (
            f"Check '{evidence.check}' of {evidence.tensor}{index}: "
            f"got {evidence.value:.9g}, expected {evidence.expected:.9g}, "
            f"error {evidence.error:.3g}, allowed {evidence.allowed_error:.3g}."
        )


def _library_lines(verdict: verdict_pb2.Verdict) -> Iterator[str]:
    if not verdict.library_operators:
        return

    operators = _cut(", ".join(verdict.library_operators), _OPERATORS_LIMIT)
    own_share = own_share_of(verdict)
    if own_share is None:
        yield f"Operators left to PyTorch: {operators}."
    else:
        yield (
            f"PyTorch's operators ({operators}) took {1 - own_share:.0%} of the time, "
            f"and the submission's own kernels {own_share:.0%}."
        )


def _preparation_lines(verdict: verdict_pb2.Verdict) -> Iterator[str]:
    longest = max((case.timing.prepare_us for case in verdict.cases), default=0.0)
    if longest > 0:
        yield f"Preparation, such as repacking weights, took up to {longest:.1f} us, untimed."


def _case_row(case: verdict_pb2.CaseResult) -> str:
    timing = case.timing
    row = (
        f"Case {case.name} ({format_dimensions(case.dimensions)}): "
        f"{timing.submission.mean_us:.1f} us against {timing.baseline.mean_us:.1f} us"
    )

    if timing.library_us:
        row += f", {timing.library_us:.1f} us in PyTorch's operators"

    speed_of_light = timing.speed_of_light
    if speed_of_light.bound:
        row += f", {speed_of_light.share:.0%} of the {speed_of_light.bound} limit"
    return row


def _tuning_row(tuning: verdict_pb2.Tuning) -> str:
    name = _cut(tuning.name, _NAME_LIMIT)
    tried = sum(not trial.note for trial in tuning.trials)
    chosen = next((trial.configuration for trial in tuning.trials if trial.chosen), "none")

    return (
        f"Tuning {name} in {tuning.case_name}: {tried} of {len(tuning.trials)} configurations ran. "
        f"Chosen: {_cut(chosen, _OPERATORS_LIMIT)}"
    )


def _kernel_row(kernel: verdict_pb2.KernelReport) -> str:
    name = _cut(kernel.name, _NAME_LIMIT)
    shared_bytes = kernel.static_shared_bytes + kernel.dynamic_shared_bytes
    occupancy = f", occupancy {kernel.occupancy:.0%}" if kernel.occupancy else ""

    stored = kernel.spill_store_bytes
    loaded = kernel.spill_load_bytes
    spills = f"spills {stored} B stored and {loaded} B loaded" if stored + loaded else "no spills"

    return (
        f"Kernel {name}: {kernel.registers} registers, {spills}, "
        f"{kernel.threads} threads, {shared_bytes} B shared{occupancy}"
    )


def _step_row(step: verdict_pb2.StepTime) -> str:
    name = _cut(step.name, _NAME_LIMIT)
    return f"Step {name} in {step.case_name}: {step.time_us:.1f} us, {step.share:.0%}"
