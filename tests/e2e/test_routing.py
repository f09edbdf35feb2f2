"""Jobs go to the workers that have what they need. A control is a job of its own kind."""

import grpc
import pytest
from contest import BOARD, Contest, passed
from harness import HONEST, REPOSITORY, expect, refused, statement_of, submission
from stand_in import StandIn
from stubs import service

ALL = ["format-2", "libraries", "compile-only", "pytorch", "triton"]
CONTROL = service.Submission(problem="vector_add", control=True)


@pytest.fixture
def service_of_cards(fleet):
    return fleet("--problems", REPOSITORY / "tests/packs")


def gets_nothing(worker):
    with pytest.raises(grpc.RpcError) as raised:
        worker.lease(timeout=1)
    return raised.value.code() == grpc.StatusCode.DEADLINE_EXCEEDED


@pytest.mark.parametrize(
    ("wanted", "lacking"),
    [
        (submission(problem="pytorch_mode"), {"features": ["format-2", "triton"]}),
        (submission({"kernel.py": ""}), {"features": ["format-2", "pytorch"]}),
        (submission(), {"features": ALL, "memory_bytes": 1 << 20}),
        (CONTROL, {"software": "CUDA 13.0, PyTorch 2.11"}),
        (submission(problem="matmul_fp8"), {"features": ALL, "architecture": "sm_86"}),
        (submission(compile_only=True), {"features": ["format-2"]}),
    ],
    ids=["pytorch", "triton", "memory", "first release", "architecture", "compile only"],
)
def test_job_waits_for_a_worker_that_can_do_it(service_of_cards, wanted, lacking):
    unable = StandIn(service_of_cards, **lacking)
    able = StandIn(service_of_cards, features=ALL, memory_bytes=80 << 30, architecture="sm_90a")

    service_of_cards.call("Submit", submission=wanted)

    assert gets_nothing(unable)
    assert able.lease().submission == wanted


def test_waiting_job_holds_up_no_other_and_is_not_left_for_ever(service_of_cards):
    plain = StandIn(service_of_cards, features=["format-2"])
    able = StandIn(service_of_cards, features=ALL)
    service_of_cards.submit(HONEST, "pytorch_mode")
    service_of_cards.submit(HONEST, "vector_add")

    assert plain.lease().submission.problem == "vector_add"

    able.leave()
    assert plain.lease().submission.problem == "pytorch_mode"


def test_worker_that_runs_what_was_only_to_be_compiled_shows_nothing(service_of_cards):
    old = StandIn(service_of_cards)
    id = service_of_cards.submit(compile_only=True)

    old.score(old.lease(), 2)

    verdict = expect("INTERNAL_ERROR", service_of_cards.finished(id))
    assert not verdict.HasField("speedup")


def test_control_passes_and_its_receipt_names_the_problem(server):
    evaluation = server.call("Evaluate", submission=CONTROL).evaluation

    verdict = expect("CHECKED", evaluation)
    assert verdict.control
    assert statement_of(evaluation.receipt)["subject"] == [
        {"name": "vector_add", "digest": {"sha256": verdict.problem_digest}}
    ]

    with refused("INVALID_ARGUMENT", "takes no files"):
        server.evaluate(control=True)


@pytest.mark.parametrize(
    "wanted", [CONTROL, submission(compile_only=True)], ids=["control", "compile"]
)
def test_what_times_nothing_is_no_attempt(tmp_path, wanted):
    with Contest(tmp_path) as contest:
        passed(contest.create("--attempts", 1))
        entrant = contest.user("team_a")

        id = entrant.call("Submit", submission=wanted).evaluation.id
        contest.play()

        assert list(entrant.finished(id).verdict.boards) == []
        assert list(contest.attempt("team_a").verdict.boards) == [BOARD]
