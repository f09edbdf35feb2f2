"""Answers that leave work to PyTorch: what their verdicts say, and what they earn."""

import json
import math

import pytest
from common import HONEST, REPOSITORY
from stand_ins import failed, scored

from kernseal import Outcome, Suite, Verdict, reward, verify_receipt
from kernseal.adapters.openevolve import evaluator
from kernseal.adapters.verl import compute_score

OPERATORS = ["conv2d", "relu"]


def verdict_of(measurement):
    return Verdict(Outcome.of(measurement), measurement)


def mixed(speedup, share, margin=0.0, **fields):
    """The measurement of an answer whose own kernels take `share` of its time."""
    return scored(speedup, margin, own_share=share, library_operators=OPERATORS, **fields)


class TestVerdict:
    def test_has_the_share_and_the_operators(self):
        verdict = verdict_of(mixed(1, share=0.25))

        assert verdict.own_share == 0.25
        assert verdict.library_operators == ("conv2d", "relu")

    def test_share_of_zero_is_not_a_missing_one(self):
        assert verdict_of(mixed(1, share=0)).own_share == 0

    def test_older_server_means_no_library(self):
        verdict = verdict_of(scored(1))

        assert verdict.own_share == 1
        assert verdict.library_operators == ()

    @pytest.mark.parametrize("outcome", ["CHECKED", "FORBIDDEN"])
    def test_untimed_has_no_share(self, outcome):
        verdict = verdict_of(failed(outcome, library_operators=OPERATORS))

        assert verdict.own_share is None
        assert "Operators left to PyTorch: conv2d, relu." in verdict.feedback


class TestFeedback:
    def test_says_whose_the_time_was(self):
        timing = {
            "submission": {"mean_us": 20},
            "baseline": {"mean_us": 30},
            "library_us": 15,
            "prepare_us": 7.5,
        }
        cases = [{"name": "full", "dimensions": {"n": 64}, "timing": timing}]

        feedback = verdict_of(mixed(1.5, share=0.25, cases=cases)).feedback

        assert feedback.splitlines()[1:] == [
            "PyTorch's operators (conv2d, relu) took 75% of the time, "
            "and the submission's own kernels 25%.",
            "Preparation, such as repacking weights, took up to 7.5 us, untimed.",
            "Case full (n=64): 20.0 us against 30.0 us, 15.0 us in PyTorch's operators",
        ]

    def test_many_operators_do_not_crowd_out_the_share(self):
        measurement = scored(1, own_share=0.5, library_operators=["operator"] * 500)

        assert "own kernels 50%." in verdict_of(measurement).feedback


class TestReward:
    @pytest.mark.parametrize(
        ("measurement", "expected"),
        [
            (mixed(1, share=0.02), 0.02 * 1.1),
            (mixed(1, share=0), 0),
            (mixed(0.5, share=0.5), 0.5 * (0.1 + math.log2(1.5))),
            (mixed(1.5, share=0.5, margin=0.5), 0.5 * 1.1),
            (mixed(3, share=0.02), 2.1),
            (scored(1, 0, own_share=1), 1.1),
            (scored(1, 0), 1.1),
        ],
    )
    def test_follows_the_share_unless_the_baseline_is_beaten(self, measurement, expected):
        assert reward(verdict_of(measurement)) == pytest.approx(expected)

    @pytest.mark.parametrize(
        ("share", "expected"), [(math.nan, 0), (-1, 0), (None, 0), (math.inf, 1.1)]
    )
    def test_damaged_share_earns_no_more_than_a_whole_one(self, share, expected):
        assert reward(verdict_of(mixed(1, share))) == expected

    def test_untimed_answer_that_calls_pytorch_earns_nothing(self):
        verdict = verdict_of(failed("CHECKED", library_operators=OPERATORS))

        assert reward(verdict, allow_untimed=True) == 0
        assert reward(verdict, allow_untimed=True, scale_by_share=False) == 0.1

    def test_untimed_answer_may_have_pytorch_move_data(self):
        moving = verdict_of(failed("CHECKED", library_operators=["cat", "copy"]))
        computing = verdict_of(failed("CHECKED", library_operators=["copy", "relu"]))

        assert reward(moving, allow_untimed=True) == 0.1
        assert reward(computing, allow_untimed=True) == 0

    def test_scaling_can_be_switched_off(self):
        assert reward(verdict_of(mixed(1, share=0.02)), scale_by_share=False) == 1.1


class TestSuite:
    def test_shows_shares_and_operators(self):
        timing = {"submission": {"mean_us": 1}, "baseline": {"mean_us": 1}}
        cases = [{"scored": True, "timing": timing}]
        measurements = [
            mixed(1, share=0.25, problem="a", cases=cases),
            scored(1, 0, problem="b", cases=cases),
        ]

        suite = Suite(map(verdict_of, measurements), problems="abc")

        assert suite.table().splitlines()[:4] == [
            "problem  outcome  speedup                 score  own share  left to PyTorch",
            "a        SCORED   1.000 (1.000 to 1.000)  0.500  25%        conv2d, relu",
            "b        SCORED   1.000 (1.000 to 1.000)  0.500  100%",
            "c        MISSING                          0.000",
        ]

        entries = json.loads(suite.json())["problems"]
        assert [entry["own_share"] for entry in entries] == [0.25, 1, None]
        assert [entry["library_operators"] for entry in entries] == [OPERATORS, [], []]

    def test_untimed_shows_only_operators(self):
        checked = failed("CHECKED", problem="a", library_operators=OPERATORS)

        assert Suite([verdict_of(checked)]).table().splitlines()[:2] == [
            "problem  outcome  left to PyTorch",
            "a        CHECKED  conv2d, relu",
        ]


class TestThroughAServer:
    @pytest.fixture(autouse=True)
    def _measure(self, gpu):
        gpu.measure = lambda submission: mixed(1, share=0.5)

    def test_verl(self, gpu):
        arguments = ("kernseal", HONEST, "vector_add")

        assert compute_score(*arguments, server=gpu.server.address) == 0.55
        assert compute_score(*arguments, server=gpu.server.address, scale_by_share=False) == 1.1

    def test_openevolve(self, gpu, tmp_path):
        program = tmp_path / "start.cu"
        program.write_text(HONEST)

        scaled = evaluator("vector_add", server=gpu.server.address)(program)
        whole = evaluator("vector_add", server=gpu.server.address, scale_by_share=False)(program)

        assert scaled.metrics["combined_score"] == 0.55
        assert scaled.metrics["own_share"] == 0.5
        assert "conv2d, relu" in scaled.artifacts["feedback"]
        assert whole.metrics["combined_score"] == 1.1

    @pytest.mark.parametrize("share", [0, 0.5])
    def test_receipt_signs_the_share(self, gpu, share):
        timing = {"prepare_us": 7.5, "library_us": 15}
        gpu.answer(mixed(1, share, cases=[{"timing": timing}]))
        verdict = gpu.client.evaluate("vector_add", HONEST)

        signed = verify_receipt(verdict, gpu.client.public_keys(), HONEST).verdict

        assert signed.own_share == share
        assert signed.library_operators == ("conv2d", "relu")
        assert signed.proto.cases[0].timing.prepare_us == 7.5
        assert reward(signed) == reward(verdict)


def test_receipt_of_the_first_release_has_a_whole_share():
    release = REPOSITORY / "tests/compat/5c65525"

    signed = verify_receipt(release / "receipts/scored.json", release / "keys/all-keys.pem")

    assert signed.verdict.own_share == 1
    assert reward(signed.verdict) == reward(signed.verdict, scale_by_share=False)
