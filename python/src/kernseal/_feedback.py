"""A verdict as a short text."""

import re
from collections.abc import Iterator, Mapping, Sequence

from kernseal._outcome import Outcome
from kernseal.v1 import verdict_pb2

LIMIT = 2000
_ROWS = 4
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_DIAGNOSTIC = re.compile(r"\berror\b|^Traceback ", re.IGNORECASE)


def describe(outcome: Outcome, verdict: verdict_pb2.Verdict, provoked: bool) -> str:
    feedback = verdict.feedback
    lines = [_headline(outcome, verdict)]
    if provoked:
        lines.append("A known-good kernel passes on the same server, so this counts against the submission.")
    elif not outcome.judged:
        lines.append("This is no judgement of the kernel.")
    lines += _failure(verdict.failure)
    lines += _some([_times(case) for case in verdict.cases if case.HasField("timing")])
    lines += _some([_resources(kernel) for kernel in feedback.kernels])
    slowest = sorted(feedback.step_times, key=lambda step: -step.time_us)
    lines += _some([f"Step {_cut(s.name, 60)} in {s.case_name}: {s.time_us:.1f} us, {s.share:.0%}" for s in slowest])
    if feedback.output.strip():
        lines.append("Printed:\n" + _cut(feedback.output.strip(), 300))
    if feedback.compiler_log.strip():
        lines.append("Compiler:\n" + _cut(_from_first_error(feedback.compiler_log), 400 if outcome.passed else LIMIT))
    return _cut(_CONTROLS.sub("\ufffd", "\n".join(lines)), LIMIT)


def shape(dimensions: Mapping[str, int]) -> str:
    return ", ".join(f"{name}={size}" for name, size in sorted(dimensions.items()))


def _cut(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 6] + " [cut]"


def _some(rows: Sequence[str]) -> list[str]:
    return [*rows[:_ROWS], f"({len(rows) - _ROWS} more)"] if len(rows) > _ROWS else list(rows)


def _from_first_error(log: str) -> str:
    lines = log.strip().splitlines()
    first = next((i for i, line in enumerate(lines) if _DIAGNOSTIC.search(line)), 0)
    return "\n".join(lines[first:])


def _headline(outcome: Outcome, verdict: verdict_pb2.Verdict) -> str:
    if outcome is Outcome.SCORED:
        speedup, other = verdict.speedup, "the old side" if verdict.compared else "the baseline"
        relations = {verdict_pb2.FASTER: "faster than", verdict_pb2.SLOWER: "slower than"}
        relation = relations.get(verdict.comparison, "indistinguishable from")
        return (
            f"SCORED: correct, and {relation} {other} on {verdict.device.name}. "
            f"Speedup {speedup.value:.3f} (interval {speedup.low:.3f} to {speedup.high:.3f})."
        )
    if outcome is Outcome.CHECKED:
        return "CHECKED: correct, but not timed" + (" (emulated on a CPU)." if verdict.device.emulated else ".")
    feedback = verdict.feedback
    side = " in the old side" if verdict.failure.side == "old" else ""
    place = f" at {_cut(feedback.file, 100)}" + (f":{feedback.line}" if feedback.line else "") if feedback.file else ""
    return f"{outcome}{side}{place}: {_cut(feedback.message, 600)}"


def _failure(failure: verdict_pb2.Failure) -> Iterator[str]:
    if failure.case_name:
        launch = f", launch {failure.launch}" if failure.launch else ""
        profile = f", inputs {failure.profile}" if failure.profile else ""
        yield f"Case {failure.case_name} ({shape(failure.dimensions)}){launch}{profile}."
    if failure.HasField("evidence"):
        evidence = failure.evidence
        element = evidence.tensor + (str(list(evidence.index)) if evidence.index else "")
        yield (
            f"Check '{evidence.check}' of {element}: got {evidence.value:.9g}, expected {evidence.expected:.9g}, "
            f"error {evidence.error:.3g}, allowed {evidence.allowed_error:.3g}."
        )


def _times(case: verdict_pb2.CaseResult) -> str:
    timing, light = case.timing, case.timing.speed_of_light
    ceiling = f", {light.share:.0%} of the {light.bound} limit" if light.bound else ""
    return (
        f"Case {case.name} ({shape(case.dimensions)}): "
        f"{timing.submission.mean_us:.1f} us against {timing.baseline.mean_us:.1f} us{ceiling}"
    )


def _resources(kernel: verdict_pb2.KernelReport) -> str:
    spilled = kernel.spill_store_bytes + kernel.spill_load_bytes
    spills = f"spills {kernel.spill_store_bytes} B stored and {kernel.spill_load_bytes} B loaded"
    shared = kernel.static_shared_bytes + kernel.dynamic_shared_bytes
    occupancy = f", occupancy {kernel.occupancy:.0%}" if kernel.occupancy else ""
    return (
        f"Kernel {_cut(kernel.name, 60)}: {kernel.registers} registers, {spills if spilled else 'no spills'}, "
        f"{kernel.threads} threads, {shared} B shared{occupancy}"
    )
