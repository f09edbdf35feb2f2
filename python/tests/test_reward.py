import math

import grpc
import pytest
from common import HONEST, TRITON, WRONG
from stand_ins import failed, scored, text_of

import kernseal
from kernseal import NoJudgement, NotTimed, Outcome, extract_code, reward
from kernseal.v1 import service_pb2, verdict_pb2

OURS = ["INCONCLUSIVE", "INTERNAL_ERROR", "UNSUPPORTED"]
BAD = "// provokes\n"


def verdict_of(gpu, measurement):
    gpu.measure = lambda submission: measurement
    return gpu.client.evaluate("vector_add", HONEST)


def test_reward_follows_the_low_end(gpu):
    def of(value, margin):
        return reward(verdict_of(gpu, scored(value, margin)))

    assert [of(1.5, 0.5), of(3.5, 0.5)] == pytest.approx([1.1, 2.1])
    assert of(1.2, 0.3) < of(1.0, 0.01) < of(1.01, 0.01)
    assert of(0.001, 0) > 0.1
    assert of(1, 5) == of(math.inf, 0) == of(math.nan, 0) == 0.1


def test_every_rejection_earns_nothing(gpu):
    assert set(verdict_pb2.Outcome.keys()) - set(Outcome.__members__) == {"OUTCOME_UNSPECIFIED"}
    rejections = [name for name, number in verdict_pb2.Outcome.items() if 10 <= number < 30]
    assert [reward(verdict_of(gpu, failed(name))) for name in rejections] == [0] * 8


def test_untimed_verdict_needs_consent(client, gpu):
    for verdict, value in [
        (client.evaluate("vector_add", HONEST), 0.1),
        (client.evaluate("vector_add", WRONG), 0),
        (verdict_of(gpu, failed("CHECKED")), 0.1),
    ]:
        with pytest.raises(NotTimed, match="allow_untimed"):
            reward(verdict, no_judgement=0)
        assert reward(verdict, allow_untimed=True) == value


@pytest.mark.parametrize("outcome", OURS)
def test_failure_that_the_starter_shares_is_ours(gpu, outcome):
    verdict = verdict_of(gpu, failed(outcome, "the GPU is busy"))
    with pytest.raises(NoJudgement, match=f"{outcome}.*the GPU is busy"):
        reward(verdict, allow_untimed=True)
    assert reward(verdict, no_judgement=-1) == -1
    with pytest.raises(ValueError, match="finite"):
        reward(verdict, no_judgement=math.nan)


@pytest.mark.parametrize("controls", [(True, False), (False, True)])
def test_passing_disturbance_is_not_blamed_on_the_submission(gpu, controls):
    noise = failed("INCONCLUSIVE")
    before, after = (scored(1) if passes else noise for passes in controls)
    gpu.answer(noise, noise, before, noise, after)
    with pytest.raises(NoJudgement):
        reward(gpu.client.evaluate("vector_add", HONEST))


def test_failure_of_the_old_side_is_not_the_new_sides(client):
    for old in (WRONG, HONEST + "nonsense"):
        with pytest.raises(NoJudgement, match="in the old side"):
            reward(client.compare("vector_add", old, HONEST), allow_untimed=True)
    for old in ({}, "x" * (5 << 20)):
        with pytest.raises(ValueError, match="old side"):
            client.compare("vector_add", old, HONEST)


def test_callers_mistake_is_not_the_submissions(client):
    with pytest.raises(kernseal.ServiceError, match="INVALID_ARGUMENT.*nonce"):
        client.evaluate("vector_add", HONEST, nonce="x" * 300)


class TestNoSubmissionEscapes:
    REPLIES = {
        "empty": "",
        "blank": " \r\n",
        "prose": "I cannot help with that.",
        "unfinished thought": "<think>Let me see",
        "a path": "/dev/zero",
        "just over 4 MiB": "x" * (4 << 20),
        "over gRPC's limit": "x" * (9 << 20),
        "over 4 MiB only as UTF-8": "\u20ac" * (2 << 20),
        "NUL": WRONG.replace("add(", "a\0dd("),
        "lone surrogate": WRONG.replace("add(", "a\ud800dd("),
        "controls in the log": HONEST + '#error "\x1b[2J\uffff\udcff"',
        "Python": TRITON.replace("add[", "missing["),
        "beyond the emulator": WRONG.replace("  if (", '  asm volatile("membar.gl;");\n  if ('),
    }
    SOURCES = {
        "no files": {},
        "too many files": {f"{number}.cu": "" for number in range(65)},
        "a name outside": {"../kernel.cu": HONEST},
        "an empty name": {"": HONEST},
        "a surrogate in a name": {"\udcff.cu": WRONG},
        "a huge name": {"x" * (9 << 20): HONEST},
        "not UTF-8": b"\xff\xfe\xff" * 9,
    }

    @pytest.mark.parametrize("name", REPLIES)
    def test_by_its_reply(self, client, name):
        assert reward(client.evaluate("vector_add", extract_code(self.REPLIES[name])), allow_untimed=True) == 0

    @pytest.mark.parametrize("name", SOURCES)
    def test_by_its_files(self, client, name):
        verdict = client.evaluate("vector_add", self.SOURCES[name])
        assert reward(verdict, allow_untimed=True) == 0
        assert verdict.proto.feedback.message

    def test_by_filling_a_comparison(self, client):
        verdict = client.compare("vector_add", HONEST, "x" * (4 << 20))
        assert (verdict.outcome, verdict.receipt, reward(verdict)) == ("REFUSED", None, 0)

    @pytest.mark.parametrize("outcome", OURS)
    def test_by_a_failure_that_follows_it(self, gpu, outcome):
        gpu.measure = lambda submission: failed(outcome) if text_of(submission) == BAD else scored(1)
        verdict = gpu.client.evaluate("vector_add", BAD, nonce="mine", fast_math=True, gpu_model="stand-in")
        assert (verdict.outcome, verdict.provoked, reward(verdict, no_judgement=1)) == (outcome, True, 0)
        assert "counts against the submission" in verdict.feedback
        control = gpu.submissions[-1]
        assert text_of(control) == gpu.client.problem("vector_add").starter
        assert (control.nonce, control.options.fast_math, control.gpu_model) == ("", False, "stand-in")

    def test_unless_the_callers_control_fails_too(self, gpu):
        gpu.measure = lambda submission: (
            failed("INTERNAL_ERROR") if submission.files[0].name == "kernel.py" else scored(1)
        )
        with pytest.raises(NoJudgement):
            reward(gpu.client.evaluate("vector_add", TRITON + "# changed", control=TRITON))

    @pytest.mark.parametrize("damage", ["status", "bytes", "outcome"])
    def test_by_an_answer_that_cannot_be_read(self, connect, gpu, proxy, damage):
        def tamper(method, response, context):
            if BAD.encode() not in front.calls[-1][1]:
                return response
            if damage == "status":
                context.abort(grpc.StatusCode.INTERNAL, "cannot serialise")
            answer = service_pb2.EvaluateResponse.FromString(response)
            answer.evaluation.verdict.outcome = 99
            return answer.SerializeToString() if damage == "outcome" else b"\xff"

        front = proxy(gpu.server, tamper)
        assert reward(connect(front.address, attempts=2).evaluate("vector_add", BAD)) == 0
