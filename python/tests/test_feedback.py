"""The text of Verdict.feedback."""

import re

from common import HONEST, WRONG
from stand_ins import scored

from kernseal.v1 import verdict_pb2


def test_compile_error_has_its_place(client):
    source = HONEST.replace("b[i]", "missing")

    feedback = client.evaluate("vector_add", source).feedback

    assert re.match(r"COMPILE_ERROR at kernel.cu:6: .*missing", feedback)
    assert "c[i] = a[i] + missing" in feedback


def test_wrong_answer_has_its_evidence(client):
    verdict = client.evaluate("vector_add", WRONG)

    failure = verdict.proto.failure
    evidence = failure.evidence
    assert f"Case {failure.case_name} (n={failure.dimensions['n']}), launch 1" in verdict.feedback
    assert f"got {evidence.value:.9g}, expected {evidence.expected:.9g}" in verdict.feedback


def test_score_has_times_and_resources(gpu):
    timing = {
        "submission": {"mean_us": 20},
        "baseline": {"mean_us": 30},
        "speed_of_light": {"bound": "memory", "share": 0.8},
    }
    cases = [{"name": "one"}, {"name": "large", "dimensions": {"n": 64}, "timing": timing}]

    kernel = {
        "name": "add",
        "registers": 255,
        "spill_store_bytes": 8,
        "spill_load_bytes": 12,
        "threads": 256,
        "static_shared_bytes": 100,
        "dynamic_shared_bytes": 28,
        "occupancy": 0.25,
    }
    step = {"case_name": "large", "name": "add", "time_us": 19, "share": 0.95}
    feedback = {"kernels": [kernel], "step_times": [step], "ptx": "long"}
    gpu.answer(scored(1.5, cases=cases, feedback=feedback))

    verdict = gpu.client.evaluate("vector_add", HONEST)

    assert verdict.feedback.splitlines() == [
        (
            "SCORED: correct, and faster than the baseline on Stand-in GPU. "
            "Speedup 1.500 (interval 1.490 to 1.510)."
        ),
        "Case large (n=64): 20.0 us against 30.0 us, 80% of the memory limit",
        (
            "Kernel add: 255 registers, spills 8 B stored and 12 B loaded, "
            "256 threads, 128 B shared, occupancy 25%"
        ),
        "Step add in large: 19.0 us, 95%",
    ]


def test_feedback_is_bounded_and_keeps_the_first_error(gpu):
    warnings = "a.cu(1): warning: unused\n" * 500
    feedback = {
        "message": "m" * 9000,
        "output": "\x1b[2J" * 4000,
        "compiler_log": warnings + "a.cu(9): error: the cause\n" + "noise\n" * 500,
        "kernels": [{"name": "k" * 900}] * 100,
    }
    gpu.answer(verdict_pb2.Verdict(outcome="COMPILE_ERROR", feedback=feedback))

    text = gpu.client.evaluate("vector_add", HONEST).feedback

    assert len(text) == 2000
    assert "error: the cause" in text
    assert "(96 more)" in text
    assert "\x1b" not in text
