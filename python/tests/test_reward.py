"""The reward of each verdict, and whose failure a verdict without a judgement is."""

import math

import grpc
import pytest
from common import HONEST, PACKAGE, TRITON, WRONG
from stand_ins import Gpu, failed, scored, text_of

import kernseal
from kernseal import NoJudgement, NotTimed, Outcome, extract_code, reward
from kernseal.v1 import service_pb2, verdict_pb2

UNJUDGED_OUTCOMES = ["INCONCLUSIVE", "INTERNAL_ERROR", "UNSUPPORTED"]
# The numbers that verdict.proto gives to the outcomes that reject a kernel.
REJECTION_NUMBERS = range(10, 30)
PROVOKING_SOURCE = "// provokes\n"


def verdict_of(gpu, measurement):
    """The verdict from a GPU that reports `measurement` for everything, controls included."""
    gpu.measure = lambda submission: measurement
    return gpu.client.evaluate("vector_add", HONEST)


def test_reward_follows_the_low_end(gpu):
    def reward_of(speedup, margin):
        verdict = verdict_of(gpu, scored(speedup, margin))
        return reward(verdict)

    assert reward_of(1.5, margin=0.5) == pytest.approx(1.1)
    assert reward_of(3.5, margin=0.5) == pytest.approx(2.1)

    noisy_gain = reward_of(1.2, margin=0.3)
    no_gain = reward_of(1.0, margin=0.01)
    small_gain = reward_of(1.01, margin=0.01)
    assert noisy_gain < no_gain < small_gain

    assert reward_of(0.001, margin=0) > 0.1
    assert reward_of(1, margin=5) == 0.1
    assert reward_of(math.inf, margin=0) == 0.1
    assert reward_of(math.nan, margin=0) == 0.1


def test_every_rejection_earns_nothing(gpu):
    unknown_to_the_client = set(verdict_pb2.Outcome.keys()) - set(Outcome.__members__)
    assert unknown_to_the_client == {"OUTCOME_UNSPECIFIED"}

    rewards = []
    for name, number in verdict_pb2.Outcome.items():
        if number in REJECTION_NUMBERS:
            verdict = verdict_of(gpu, failed(name))
            rewards.append(reward(verdict))

    assert rewards == [0] * 8


def test_untimed_verdict_needs_consent(client, gpu):
    emulated_correct = client.evaluate("vector_add", HONEST)
    emulated_wrong = client.evaluate("vector_add", WRONG)
    checked_on_gpu = verdict_of(gpu, failed("CHECKED"))

    for verdict, expected in [(emulated_correct, 0.1), (emulated_wrong, 0), (checked_on_gpu, 0.1)]:
        with pytest.raises(NotTimed, match="allow_untimed"):
            reward(verdict, no_judgement=0)

        assert reward(verdict, allow_untimed=True) == expected


@pytest.mark.parametrize("outcome", UNJUDGED_OUTCOMES)
def test_failure_that_the_starter_shares_is_ours(gpu, outcome):
    verdict = verdict_of(gpu, failed(outcome, "the GPU is busy"))

    with pytest.raises(NoJudgement, match=f"{outcome}.*the GPU is busy"):
        reward(verdict, allow_untimed=True)

    assert reward(verdict, no_judgement=-1) == -1

    with pytest.raises(ValueError, match="finite"):
        reward(verdict, no_judgement=math.nan)


@pytest.mark.parametrize("passing_control", ["before", "after"])
def test_passing_disturbance_is_not_blamed_on_the_submission(gpu, passing_control):
    noise = failed("INCONCLUSIVE")
    control_before = scored(1) if passing_control == "before" else noise
    control_after = scored(1) if passing_control == "after" else noise
    gpu.answer(noise, noise, control_before, noise, control_after)

    verdict = gpu.client.evaluate("vector_add", HONEST)

    with pytest.raises(NoJudgement):
        reward(verdict)


def test_failure_of_the_old_side_is_not_the_new_sides(client):
    for failing_old in (WRONG, HONEST + "nonsense"):
        verdict = client.compare("vector_add", failing_old, HONEST)
        with pytest.raises(NoJudgement, match="in the old side"):
            reward(verdict, allow_untimed=True)

    too_large = "x" * (5 << 20)
    for unusable_old in ({}, too_large):
        with pytest.raises(ValueError, match="old side"):
            client.compare("vector_add", unusable_old, HONEST)


def test_callers_mistake_is_not_the_submissions(client):
    with pytest.raises(kernseal.ServiceError, match="INVALID_ARGUMENT.*nonce"):
        client.evaluate("vector_add", HONEST, nonce="x" * 300)


class TestNoSubmissionEscapes:
    """A sample without a reward gets dropped, so a bad one must get a 0 and not an exception."""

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
        "beyond the emulator": WRONG.replace("  if (", '  asm volatile("membar.gl;");\n  if ('),
    }

    SOURCES = {
        "no files": {},
        "too many files": {f"{number}.cu": "" for number in range(1025)},
        "a name outside": {"../kernel.cu": HONEST},
        "an empty name": {"": HONEST},
        "a surrogate in a name": {"\udcff.cu": WRONG},
        "a huge name": {"x" * (9 << 20): HONEST},
        "not UTF-8": b"\xff\xfe\xff" * 9,
    }

    @pytest.mark.parametrize("name", REPLIES)
    def test_by_its_reply(self, client, name):
        source = extract_code(self.REPLIES[name])

        verdict = client.evaluate("vector_add", source)

        assert reward(verdict, allow_untimed=True) == 0

    def test_by_a_language_that_the_worker_lacks(self, gpu):
        gpu.answer(failed("UNSUPPORTED", missing_language="triton"))

        verdict = gpu.client.evaluate("vector_add", TRITON)

        # It may be good code, so only the caller can say that it gets 0. None gets more.
        with pytest.raises(NoJudgement):
            reward(verdict)
        assert reward(verdict, no_judgement=0.5) == 0

    @pytest.mark.parametrize("name", SOURCES)
    def test_by_its_files(self, client, name):
        verdict = client.evaluate("vector_add", self.SOURCES[name])

        assert reward(verdict, allow_untimed=True) == 0
        assert verdict.proto.feedback.message

    def test_by_filling_a_comparison(self, client):
        as_large_as_the_limit = "x" * (4 << 20)

        verdict = client.compare("vector_add", HONEST, as_large_as_the_limit)

        assert verdict.outcome == "REFUSED"
        assert verdict.receipt is None
        assert reward(verdict) == 0

    @pytest.mark.parametrize("outcome", UNJUDGED_OUTCOMES)
    def test_by_a_failure_that_follows_it(self, gpu, outcome):
        def measure(submission):
            provoking = text_of(submission) == PROVOKING_SOURCE
            return failed(outcome) if provoking else scored(1)

        gpu.measure = measure

        verdict = gpu.client.evaluate(
            "vector_add", PROVOKING_SOURCE, nonce="mine", fast_math=True, gpu_model="stand-in"
        )

        assert verdict.outcome == outcome
        assert verdict.provoked is True
        assert reward(verdict, no_judgement=1) == 0
        assert "counts against the submission" in verdict.feedback

        control = gpu.submissions[-1]
        assert text_of(control) == gpu.client.problem("vector_add").starter
        assert control.nonce == ""
        assert control.options.fast_math is False
        assert control.gpu_model == "stand-in"

    def test_unless_the_callers_control_fails_too(self, gpu):
        def measure_with_broken_triton(submission):
            is_triton = submission.files[0].name == "kernel.py"
            return failed("INTERNAL_ERROR") if is_triton else scored(1)

        gpu.measure = measure_with_broken_triton

        verdict = gpu.client.evaluate("vector_add", TRITON + "# changed", control=TRITON)

        with pytest.raises(NoJudgement):
            reward(verdict)

    @pytest.mark.parametrize("damage", ["status", "bytes", "outcome"])
    def test_by_an_answer_that_cannot_be_read(self, connect, gpu, proxy, damage):
        def damage_its_answers(method, response, context):
            request = front.calls[-1].request
            if PROVOKING_SOURCE.encode() not in request:
                return response

            if damage == "status":
                context.abort(grpc.StatusCode.INTERNAL, "cannot serialise")
            if damage == "bytes":
                return b"\xff"

            answer = service_pb2.EvaluateResponse.FromString(response)
            answer.evaluation.verdict.outcome = 99
            return answer.SerializeToString()

        front = proxy(gpu.server, damage_its_answers)

        verdict = connect(front.address, attempts=2).evaluate("vector_add", PROVOKING_SOURCE)

        assert reward(verdict) == 0


class TestChosenUnsupported:
    """A submitter can name something that the server lacks. That must not beat a failure."""

    CHOSEN = failed("UNSUPPORTED", "at::lacking is not supported", failure={"side": "submission"})

    @pytest.mark.parametrize(
        ("attempts", "measurements"),
        [
            (1, [CHOSEN]),
            (3, [CHOSEN, scored(1)]),
            (3, [CHOSEN, failed("INCONCLUSIVE")]),
            (3, [failed("INCONCLUSIVE"), CHOSEN, failed("INTERNAL_ERROR")]),
        ],
    )
    def test_earns_nothing(self, connect, gpu, attempts, measurements):
        gpu.answer(*measurements)

        verdict = connect(gpu.server, attempts=attempts).evaluate("vector_add", PROVOKING_SOURCE)

        assert verdict.provoked
        assert reward(verdict) == reward(verdict, no_judgement=1) == 0
        assert "at::lacking" in verdict.feedback
        assert "counts against the submission" in verdict.feedback
        assert kernseal.Suite([verdict]).unjudged == []

    def test_is_ours_if_the_control_shares_it_but_never_pays(self, gpu):
        verdict = verdict_of(gpu, self.CHOSEN)

        with pytest.raises(NoJudgement):
            reward(verdict)

        assert reward(verdict, no_judgement=1) == 0
        assert reward(verdict, no_judgement=-1) == -1


def test_old_side_as_a_control_is_built_with_its_own_settings(gpu):
    interface = kernseal.Interface("f32 a[n], f32 b[n] -> f32 c[n]", ["n=1000"])
    gpu.measure = lambda submission: failed("INCONCLUSIVE")
    old_settings = {"defines": "OLD", "sweeps": {"TILE": [1, 2]}}

    gpu.client.compare(interface, HONEST, WRONG, defines="NEW", old_settings=old_settings)

    control = next(sent for sent in gpu.submissions if text_of(sent) == HONEST)
    assert (control.options.defines, control.sweeps) == (["OLD"], ["TILE=1,2"])


def test_problem_without_a_starter_has_the_servers_control():
    options = ["--no-workers", "--problems", str(PACKAGE.parent / "tests/packs")]
    with kernseal.LocalServer(options) as server, Gpu(server) as gpu:
        gpu.measure = lambda sent: failed("CHECKED" if sent.control else "INCONCLUSIVE")

        verdict = gpu.client.evaluate("pytorch_mode", PROVOKING_SOURCE)
        problem = gpu.client.problem("pytorch_mode")

    assert verdict.provoked
    assert "void solution(" in problem.skeleton
    assert problem.skeleton.strip() in problem.prompt("cuda")
