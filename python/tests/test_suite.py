"""The figures of a Suite, and the command kernseal-suite."""

import json
import sys

import pytest
from common import HONEST, WRONG, run
from stand_ins import failed, scored

import kernseal
from kernseal import NotTimed, Outcome, Suite, Verdict
from kernseal.v1 import verdict_pb2


def scored_case(time, baseline=100, floor=20):
    timing = {
        "submission": {"mean_us": time},
        "baseline": {"mean_us": baseline},
        "speed_of_light": {"time_us": floor},
    }
    return verdict_pb2.CaseResult(scored=True, timing=timing)


def timed(time, baseline=100, margin=0.01):
    """A measurement with one case that is only checked, and one that takes `time`."""
    cases = [verdict_pb2.CaseResult(name="small"), scored_case(time, baseline)]
    return scored(baseline / time, margin, cases=cases)


def verdict(problem, measurement, device="H100", provoked=False):
    measurement.problem = problem
    measurement.device.name = device
    return Verdict(Outcome.of(measurement), measurement, provoked=provoked)


def run_suite(server, *arguments):
    command = [sys.executable, "-m", "kernseal._suite_command"]
    return run(*command, *arguments, "--server", server.address, check=False)


@pytest.mark.parametrize(
    ("time", "baseline", "score"),
    [
        (100, 100, 0.5),
        (20, 100, 1),
        (19, 100, 1),
        (40, 100, 0.8),
        (260, 100, 0.25),
        (21, 20, 0),
        (21, 19, 0),
    ],
)
def test_score_of_a_case(time, baseline, score):
    suite = Suite([verdict("a", timed(time, baseline))])

    assert suite.speed_of_light_score() == pytest.approx(score)


def test_score_is_the_mean_over_cases_and_cards():
    first_card = scored(1, cases=[scored_case(100), scored_case(40)])
    second_card = scored(1, cases=[scored_case(20), scored_case(20)])
    combined = scored(1, cases=first_card.cases, cards=[first_card, second_card])

    suite = Suite([verdict("a", combined)])

    assert suite.speed_of_light_score() == pytest.approx((0.5 + 0.8 + 1 + 1) / 4)


def test_failed_and_missing_problems_count_against_a_suite():
    verdicts = [
        verdict("a", timed(40)),
        verdict("b", timed(99, margin=0.02)),
        verdict("c", timed(100)),
        verdict("d", failed("WRONG_ANSWER")),
    ]

    suite = Suite(verdicts, problems="abcde")

    shares = [suite.fast_p(p) for p in (0, 0.5, 1, 2, 2.5)]
    assert shares == [0.6, 0.6, 0.4, 0.2, 0]
    assert suite.fast_p(1, sure=True) == 0.2
    assert suite.speed_of_light_score() == pytest.approx((0.8 + 80 / 159 + 0.5) / 5)

    assert suite.table([1, 0]).splitlines() == [
        "problem  outcome       speedup                 score",
        "a        SCORED        2.500 (2.490 to 2.510)  0.800",
        "b        SCORED        1.010 (0.990 to 1.030)  0.503",
        "c        SCORED        1.000 (0.990 to 1.010)  0.500",
        "d        WRONG_ANSWER                          0.000",
        "e        MISSING                               0.000",
        "",
        "p             0      1",
        "fast_p        60.0%  40.0%",
        "beyond noise  60.0%  20.0%",
        "",
        "speed-of-light score: 0.361 on H100",
    ]


def test_our_failures_are_named():
    ours = verdict("a", failed("INCONCLUSIVE"))
    provoked = verdict("b", failed("INCONCLUSIVE"), provoked=True)

    suite = Suite([ours, provoked])

    assert suite.unjudged == ["a"]
    assert json.loads(suite.json())["unjudged"] == ["a"]
    assert str(suite).endswith("these are lower bounds: there is no judgement of a")


def test_untimed_suite_has_no_speed():
    suite = Suite([verdict("a", timed(40)), verdict("b", failed("CHECKED"))])

    assert suite.fast_p(0) == 1
    with pytest.raises(NotTimed):
        suite.fast_p(1)
    with pytest.raises(NotTimed):
        suite.speed_of_light_score()


@pytest.mark.parametrize(
    ("verdicts", "problems", "cause"),
    [
        ([], None, "needs a problem"),
        ([verdict("a", timed(40)), verdict("a", timed(30))], None, "has more for a"),
        ([verdict("a", timed(40))], ["b"], "not among the suite's problems: a"),
        ([verdict("a", timed(40)), verdict("b", timed(40), "H200")], None, "H100 and H200"),
        ([verdict("a", scored(2, compared=True))], None, "no comparison"),
    ],
)
def test_verdicts_that_make_no_suite(verdicts, problems, cause):
    with pytest.raises(ValueError, match=cause):
        Suite(verdicts, problems)


def test_command_gives_receipts_of_every_answer(gpu, tmp_path):
    def measure(submission):
        return timed(40) if submission.problem == "softmax" else failed("WRONG_ANSWER")

    gpu.measure = measure
    (tmp_path / "softmax").mkdir()
    for name in ("vector_add.cu", "softmax/kernel.cu", "reduce_sum.cu", "README.md"):
        (tmp_path / name).write_text(HONEST)
    problems = ["vector_add", "softmax", "matmul_f32"]

    done = run_suite(gpu.server, tmp_path, "--json", "--p", "2", "--problems", *problems)

    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    assert result["fast_p"] == [{"p": 2, "share": 1 / 3, "sure": 1 / 3}]
    assert result["speed_of_light_score"] == pytest.approx(0.8 / 3)

    matmul, softmax, vector_add = result["problems"]
    assert matmul["outcome"] == "MISSING"
    assert softmax["outcome"] == "SCORED"
    assert vector_add["outcome"] == "WRONG_ANSWER"

    signed = kernseal.verify_receipt(json.dumps(softmax["receipt"]), gpu.client.public_keys())
    assert signed.verdict.speedup.value == 2.5
    assert softmax["speedup"]["value"] == 2.5

    gpu.measure = lambda submission: failed("UNSUPPORTED")
    unjudged = run_suite(gpu.server, tmp_path, "--all")
    assert unjudged.returncode == 3


def test_command_under_emulation_shows_no_time(server, tmp_path):
    (tmp_path / "vector_add.cu").write_text(HONEST)
    (tmp_path / "reduce_sum.cu").write_text(WRONG)

    done = run_suite(server, tmp_path)

    assert done.returncode == 0, done.stderr
    assert "vector_add  CHECKED\n" in done.stdout
    assert "fast_p  50.0%\n" in done.stdout
    assert "speedup" not in done.stdout
    assert "score" not in done.stdout


@pytest.mark.parametrize(
    ("files", "options", "cause"),
    [
        ([], [], "has no PROBLEM.cu"),
        (["softmax.cu", "softmax.py"], [], "both answer softmax"),
        (["softmax.cu", "sofmax.cu"], ["--all"], "no problem named 'sofmax'"),
        (["softmax.cu"], ["--p", "nan"], "p must be a finite speedup"),
    ],
)
def test_command_refuses_before_it_evaluates(gpu, tmp_path, files, options, cause):
    for name in files:
        (tmp_path / name).write_text(HONEST)

    done = run_suite(gpu.server, tmp_path, *options)

    assert done.returncode == 2, done.stderr
    assert cause in done.stderr
    assert gpu.submissions == []
