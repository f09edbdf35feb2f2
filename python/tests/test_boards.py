"""Reading, entering and organising boards, with both clients."""

import pickle
from datetime import datetime, timedelta, timezone

import pytest
from board_server import EXPORT, GPU_MODEL, BoardServer, record_of
from common import HONEST
from stand_ins import failed, text_of

import kernseal
from kernseal import BoardProblem, Interval, Match, ServiceError, Standing
from kernseal.v1 import board_pb2, problem_pb2

CLOSES = datetime(2027, 1, 31, 18, tzinfo=timezone.utc)
CLOSES_IN_TOKYO = datetime(2027, 2, 1, 3, tzinfo=timezone(timedelta(hours=9)))
NAIVE = datetime(2027, 1, 31, 18)

# A client's method, its arguments after the board's name, and the request that they must make.
ADMIN_CALLS = [
    ("close_board", {}, board_pb2.CloseBoardRequest(name="winter")),
    (
        "extend_board",
        {"close_time": CLOSES_IN_TOKYO, "reason": "outage"},
        board_pb2.ExtendBoardRequest(name="winter", close_time=CLOSES, reason="outage"),
    ),
    (
        "grant_attempts",
        {"entrant": "ada", "attempts": 3, "reason": "outage"},
        board_pb2.GrantAttemptsRequest(board="winter", entrant="ada", attempts=3, reason="outage"),
    ),
    (
        "disqualify",
        {"entrant": "ada", "reason": "copied"},
        board_pb2.DisqualifyEntryRequest(board="winter", entrant="ada", reason="copied"),
    ),
    (
        "reinstate",
        {"entrant": "ada", "reason": "appeal"},
        board_pb2.ReinstateEntryRequest(board="winter", entrant="ada", reason="appeal"),
    ),
    (
        "rejudge_board",
        {"reason": "new pack"},
        board_pb2.RejudgeBoardRequest(name="winter", reason="new pack"),
    ),
]


@pytest.fixture
def server():
    with BoardServer() as server:
        yield server


@pytest.fixture
def client(connect, server):
    return connect(server.address)


# Reading


def test_board_describes_its_record(client, server):
    ranked = {
        "rank": 1,
        "entrant": "ada",
        "score": {"value": 2, "low": 1.5, "high": 2.5},
        "too_close_to_call": True,
        "attempts": 4,
    }
    unranked = {"entrant": "bob", "attempts": 1, "note": "disqualified"}
    record = record_of("winter", standings=[ranked, unranked], needs_rejudge=True)
    record.board.title = "Winter cup"
    record.board.problems.add(name="softmax", digest="abc", resolution=0.1)
    server.records["winter"] = record

    board = client.board("winter")

    assert (board.name, board.title, board.gpu_model) == ("winter", "Winter cup", GPU_MODEL)
    assert board.state is kernseal.BoardState.OPEN
    assert board.needs_rejudge is True
    assert board.problems == (
        BoardProblem("vector_add", digest="", resolution=None),
        BoardProblem("softmax", digest="abc", resolution=0.1),
    )
    assert board.standings == (
        Standing(1, "ada", Interval(2, 1.5, 2.5), too_close_to_call=True, attempts=4, note=""),
        Standing(None, "bob", None, too_close_to_call=False, attempts=1, note="disqualified"),
    )
    assert board.proto == record
    assert pickle.loads(pickle.dumps(board)) == board


def test_board_lists_its_matches():
    speedup = {"value": 1.1, "low": 1.05, "high": 1.15}
    won = {"leader": "ada", "challenger": "bob", "winner": "bob", "speedup": speedup}
    awaited = {"leader": "ada", "challenger": "cyd", "awaited": True, "rematches": 2}

    board = kernseal.Board(record_of("winter", matches=[won, awaited]))

    assert board.matches == (
        Match("ada", "bob", "bob", awaited=False, speedup=Interval(1.1, 1.05, 1.15), note=""),
        Match("ada", "cyd", None, awaited=True, speedup=None, note="", rematches=2),
    )


def test_every_state_has_a_name():
    numbers = [*board_pb2.BoardState.values(), 99]

    states = [kernseal.Board(record_of("winter", number)).state for number in numbers]

    assert states == ["UNKNOWN", "UPCOMING", "OPEN", "JUDGING", "CLOSED", "UNKNOWN"]


def test_board_gives_its_opening_time_and_its_attempts():
    record = record_of("winter")
    record.board.open_time.FromDatetime(CLOSES_IN_TOKYO)
    record.board.max_attempts = 7

    board = kernseal.Board(record)

    assert (board.open_time, board.max_attempts) == (CLOSES, 7)


def test_close_time_follows_an_extension():
    record = record_of("winter")
    assert kernseal.Board(record).close_time is None

    record.board.close_time.FromDatetime(CLOSES)
    assert kernseal.Board(record).close_time == CLOSES

    record.extended_close_time.FromDatetime(CLOSES + timedelta(days=1))
    assert kernseal.Board(record).close_time == CLOSES + timedelta(days=1)


def test_problems_follow_the_last_rejudging():
    def rejudging(digest, resolution):
        problem = {"name": "vector_add", "digest": digest, "resolution": resolution}
        return {"rejudging": {"problems": [problem]}}

    events = [rejudging("second", 0.5), rejudging("third", 0.25), {"closing": {}}]

    board = kernseal.Board(record_of("winter", events=events))

    assert board.problems == (BoardProblem("vector_add", "third", 0.25),)


def test_boards_come_whole_from_every_page(client, server):
    server.records = {name: record_of(name, "BOARD_STATE_CLOSED") for name in "abcde"}

    boards = client.boards()

    assert [board.name for board in boards] == list("abcde")
    assert {board.state for board in boards} == {"CLOSED"}
    assert len(server.requests("ListBoards")) == 3


def test_unknown_board_is_an_error(client):
    with pytest.raises(ServiceError, match="NOT_FOUND: there is no such board"):
        client.board("summer")


def test_export_is_the_envelope_as_it_was_signed(client, server):
    assert client.export_board("winter") == EXPORT
    assert server.requests("ExportBoard")[0].name == "winter"


# Entering


def test_scored_attempt_is_nominated(client, server):
    verdict = client.submit_to_board("winter", "vector_add", HONEST, fast_math=True)

    (request,) = server.requests("Evaluate")
    assert text_of(request.submission) == HONEST
    assert request.submission.options.fast_math
    assert request.submission.gpu_model == GPU_MODEL

    assert verdict.speedup.value == 2
    assert server.requests("SubmitEntry") == [
        board_pb2.SubmitEntryRequest(board="winter", evaluation_id="evaluation-1", omit_record=True)
    ]


@pytest.mark.parametrize("outcome", ["WRONG_ANSWER", "CHECKED", "INCONCLUSIVE", "UNSUPPORTED"])
def test_other_attempt_is_neither_nominated_nor_repeated(client, server, outcome):
    server.measurement = failed(outcome)

    verdict = client.submit_to_board("winter", "vector_add", HONEST)

    assert verdict.outcome == outcome
    assert server.methods == ["GetBoard", "Evaluate"]


def test_refusal_spends_no_attempt_on_a_control(client, server):
    server.failures["Evaluate"] = ["INVALID_ARGUMENT"]

    with pytest.raises(ServiceError, match="INVALID_ARGUMENT"):
        client.submit_to_board("winter", "vector_add", HONEST)

    assert server.methods == ["GetBoard", "Evaluate"]


@pytest.mark.parametrize("outcome", ["INCONCLUSIVE", "INTERNAL_ERROR"])
def test_evaluate_spends_no_attempt_on_a_control(client, server, outcome):
    server.measurement = failed(outcome, boards=["winter"])

    verdict = client.evaluate("vector_add", HONEST)

    sent = [text_of(request.submission) for request in server.requests("Evaluate")]
    assert sent == [HONEST] * 3
    assert (verdict.outcome, verdict.provoked) == (outcome, False)


def test_control_after_a_refusal_is_practice(client, server):
    server.failures["Evaluate"] = ["INVALID_ARGUMENT"]

    verdict = client.evaluate("vector_add", HONEST, control=HONEST)

    assert verdict.outcome == "REFUSED"
    assert [request.submission.practice for request in server.requests("Evaluate")] == [False, True]


def test_oversized_source_is_not_sent_and_cannot_be_nominated(client, server):
    verdict = client.submit_to_board("winter", "vector_add", "x" * (5 << 20))

    assert verdict.outcome == "REFUSED"
    with pytest.raises(ValueError, match="cannot be nominated"):
        client.nominate("winter", verdict)
    assert server.methods == ["GetBoard"]


@pytest.mark.parametrize("state", ["UPCOMING", "JUDGING", "CLOSED"])
def test_nothing_is_spent_on_a_board_that_is_not_open(client, server, state):
    server.records["winter"] = record_of("winter", f"BOARD_STATE_{state}")

    with pytest.raises(ServiceError, match=f"FAILED_PRECONDITION: the board winter is {state}"):
        client.submit_to_board("winter", "vector_add", HONEST)

    assert server.methods == ["GetBoard"]


def test_nothing_is_spent_on_a_problem_that_the_board_lacks(client, server):
    with pytest.raises(ValueError, match="has vector_add, and not 'softmax'"):
        client.submit_to_board("winter", "softmax", HONEST)

    assert server.methods == ["GetBoard"]


@pytest.mark.parametrize(
    ("name", "value"),
    [("check_only", True), ("practice", True), ("effort", "quick"), ("device", "cpu")],
)
def test_nothing_is_spent_with_a_setting_that_cannot_rank(client, server, name, value):
    with pytest.raises(ValueError, match=f"{name}={value!r} cannot rank"):
        client.submit_to_board("winter", "vector_add", HONEST, **{name: value})

    assert server.methods == []


def test_outage_costs_no_second_attempt(client, server):
    server.failures = {name: ["UNAVAILABLE"] for name in ("GetBoard", "Evaluate", "SubmitEntry")}

    verdict = client.submit_to_board("winter", "vector_add", HONEST)

    lost, repeated = server.requests("Evaluate")
    assert lost.request_id == repeated.request_id != ""
    nominated = [request.evaluation_id for request in server.requests("SubmitEntry")]
    assert nominated == [verdict.evaluation_id] * 2


def test_failed_nomination_names_the_evaluation(client, server):
    server.failures["SubmitEntry"] = ["FAILED_PRECONDITION"]

    with pytest.raises(ServiceError, match="evaluation-1 is SCORED.*as the test says") as caught:
        client.submit_to_board("winter", "vector_add", HONEST)

    assert caught.value.code == "FAILED_PRECONDITION"


def test_earlier_evaluation_is_nominated_by_verdict_or_by_id(client, server):
    verdict = client.evaluate("vector_add", HONEST)

    client.nominate("winter", verdict)
    client.nominate("spring", "older")

    nominated = [(entry.board, entry.evaluation_id) for entry in server.requests("SubmitEntry")]
    assert nominated == [("winter", "evaluation-1"), ("spring", "older")]


# Organising


@pytest.mark.parametrize("problems", ["softmax", ["softmax"]])
def test_new_board_has_ten_attempts_and_no_margin(client, problems):
    board = client.create_board("spring", problems, gpu_model="H100")

    assert board.proto.board == board_pb2.Board(
        name="spring", problems=[{"name": "softmax"}], gpu_model="H100", max_attempts=10
    )


def test_every_option_reaches_the_server(client):
    options = {
        "title": "Spring cup",
        "software": "CUDA 13",
        "open_time": CLOSES - timedelta(days=7, microseconds=1),
        "close_time": CLOSES_IN_TOKYO,
        "max_attempts": 5,
        "margin": 0.02,
        "cards": 2,
        "head_to_head": True,
    }
    problems = ["softmax", kernseal.Problem(problem_pb2.Problem(name="topk"))]

    board = client.create_board("spring", problems, gpu_model="H100", **options)

    assert options.keys() == kernseal.BoardOptions.__annotations__.keys()
    assert board.close_time == CLOSES
    assert board.proto.board == board_pb2.Board(
        name="spring", problems=[{"name": "softmax"}, {"name": "topk"}], gpu_model="H100", **options
    )


@pytest.mark.parametrize(
    ("options", "error", "cause"),
    [
        ({"open_time": NAIVE}, ValueError, "open_time must have a time zone"),
        ({"close_time": NAIVE}, ValueError, "close_time must have a time zone"),
        ({"close_time": "2027-01-31T18:00Z"}, TypeError, "must be a datetime, not str"),
        ({"closes": CLOSES}, TypeError, "unknown argument 'closes'"),
    ],
)
def test_wrong_option(client, server, options, error, cause):
    with pytest.raises(error, match=cause):
        client.create_board("spring", ["softmax"], gpu_model="H100", **options)

    assert server.methods == []


def test_extension_needs_a_time_zone(client, server):
    with pytest.raises(ValueError, match="close_time must have a time zone"):
        client.extend_board("winter", NAIVE, reason="outage")

    assert server.methods == []


@pytest.mark.parametrize(("method", "arguments", "expected"), ADMIN_CALLS)
def test_admin_call_sends_its_request(client, server, method, arguments, expected):
    board = getattr(client, method)("winter", **arguments)

    assert [request for _, request in server.calls] == [expected]
    assert board.proto == server.records["winter"]


def test_only_calls_that_cannot_take_effect_twice_are_retried(client, server):
    not_retried = {}
    for method, arguments, request in ADMIN_CALLS:
        server.failures = {request.DESCRIPTOR.name.removesuffix("Request"): ["UNAVAILABLE"]}
        try:
            getattr(client, method)("winter", **arguments)
        except ServiceError as error:
            not_retried[method] = error.code

    assert not_retried == {"grant_attempts": "UNAVAILABLE", "rejudge_board": "UNAVAILABLE"}
