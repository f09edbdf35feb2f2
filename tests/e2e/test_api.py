"""EvaluationService, as a gRPC client sees it."""

import uuid

import pytest
from google.protobuf import descriptor_pb2
from google.rpc import error_details_pb2
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection_pb2, reflection_pb2_grpc
from grpc_status import rpc_status
from harness import (
    HONEST,
    MIB,
    PATIENCE,
    WRONG,
    expect,
    kernel,
    refused,
    run,
    statement_of,
    submission,
    wait_for,
)
from stubs import service


@pytest.fixture
def idle(serve):
    """A server with no worker, so that what is submitted stays queued."""
    return serve("--no-workers")


def test_rejection_is_a_successful_call(server):
    evaluation = server.evaluate(WRONG)

    verdict = expect("WRONG_ANSWER", evaluation)
    assert (evaluation.state, evaluation.problem) == (service.STATE_DONE, "vector_add")
    assert (verdict.outcome, verdict.evaluation_id) == (evaluation.outcome, evaluation.id)
    assert statement_of(evaluation.receipt)["predicate"]["evaluation_id"] == evaluation.id

    assert server.get(evaluation.id) == evaluation
    assert server.watch(evaluation.id) == [evaluation]
    assert server.cancel(evaluation.id) == evaluation


def test_watch_streams_progress_and_then_the_verdict(server):
    id = server.submit(kernel("slow.cu", MILLISECONDS=20))

    *before, last = server.watch(id)

    expect("CHECKED", last)
    checking = {update.progress for update in before if update.progress.startswith("checking")}
    assert len(checking) > 1
    assert not any(update.HasField("verdict") or update.receipt for update in before)


def test_concurrent_evaluations_get_their_own_verdicts(server):
    sources = [(HONEST, "CHECKED"), (WRONG, "WRONG_ANSWER")] * 3
    outcomes = {server.submit(source): outcome for source, outcome in sources}

    verdicts = [expect(outcome, server.finished(id)) for id, outcome in outcomes.items()]

    seeds = {verdict.seed for verdict in verdicts}
    assert len(seeds) == len(sources)


def test_cancel_while_queued(idle):
    id = idle.submit()
    updates = idle.call("WatchEvaluation", id=id)
    assert next(updates).evaluation.state == service.STATE_QUEUED

    cancelled = idle.cancel(id)

    assert (cancelled.state, cancelled.receipt) == (service.STATE_CANCELLED, "")
    assert [update.evaluation for update in updates] == [cancelled]


def test_cancel_while_running_stops_the_kernel(server):
    # Left alone, its launches would take 48 seconds.
    id = server.submit(kernel("slow.cu", MILLISECONDS=1000))
    server.await_kernel(id)
    runner = server.busy_runner()

    assert server.cancel(id).state == service.STATE_CANCELLED
    wait_for(lambda: not runner.alive(), "the runner to end", patience=30)

    expect("CHECKED", server.evaluate())
    assert (server.get(id).state, server.get(id).receipt) == (service.STATE_CANCELLED, "")


def test_request_id_gives_the_same_evaluation(server):
    request_id = str(uuid.uuid4())
    id = server.submit(request_id=request_id)
    assert server.submit(request_id=request_id) == id

    evaluation = server.call("Evaluate", submission=submission(), request_id=request_id).evaluation
    assert (evaluation.id, evaluation.state) == (id, service.STATE_DONE)

    with refused("ALREADY_EXISTS", "request_id"):
        server.submit(WRONG, request_id=request_id)
    with refused("ALREADY_EXISTS"):
        server.submit(nonce="another", request_id=request_id)
    assert server.get(id) == evaluation


def test_deadline_cancels_an_evaluation_unless_it_has_a_request_id(idle):
    for request_id in ("kept", ""):
        with refused("DEADLINE_EXCEEDED"):
            idle.call("Evaluate", submission=submission(), request_id=request_id, timeout=1)

    dropped, kept = idle.call("ListEvaluations").evaluations
    assert idle.finished(dropped.id).state == service.STATE_CANCELLED

    with refused("DEADLINE_EXCEEDED"):
        list(idle.call("WatchEvaluation", id=kept.id, timeout=0.3))
    assert idle.get(kept.id).state == service.STATE_QUEUED
    assert idle.submit(request_id="kept") == kept.id


class TestLists:
    def test_evaluations_are_paged_newest_first(self, idle):
        ids = [idle.submit() for _ in range(4)]

        first = idle.call("ListEvaluations", page_size=2)
        idle.submit()
        second = idle.call("ListEvaluations", page_size=2, page_token=first.next_page_token)

        listed = [evaluation.id for evaluation in [*first.evaluations, *second.evaluations]]
        assert listed == ids[::-1]
        assert second.next_page_token == ""

    def test_evaluations_are_filtered_by_problem(self, idle):
        idle.submit()
        id = idle.submit(problem="softmax")
        assert idle.listed(problem="softmax") == [id]

    def test_listed_evaluations_have_an_outcome_but_no_verdict(self, server):
        evaluation = server.evaluate("")
        evaluation.ClearField("verdict")
        evaluation.ClearField("receipt")
        assert list(server.call("ListEvaluations", page_size=1).evaluations) == [evaluation]

    def test_problems_are_paged_by_name(self, server):
        whole = list(server.call("ListProblems").problems)

        pages = [server.call("ListProblems", page_size=2)]
        while pages[-1].next_page_token:
            token = pages[-1].next_page_token
            pages.append(server.call("ListProblems", page_size=2, page_token=token))

        assert len(pages) > 1
        paged = [problem for page in pages for problem in page.problems]
        assert paged == sorted(whole, key=lambda problem: problem.name)
        assert not any(problem.statement or problem.starter for problem in whole)

    @pytest.mark.parametrize("method", ["ListEvaluations", "ListProblems"])
    @pytest.mark.parametrize(
        ("field", "value"), [("page_token", "nonsense"), ("page_token", "ü!"), ("page_size", -1)]
    )
    def test_bad_page_is_refused(self, server, method, field, value):
        with refused("INVALID_ARGUMENT", field):
            server.call(method, **{field: value})

    def test_token_serves_only_its_own_list(self, idle):
        idle.submit()
        idle.submit()
        token = idle.call("ListEvaluations", page_size=1).next_page_token

        with refused("INVALID_ARGUMENT", "page_token"):
            idle.call("ListProblems", page_token=token)
        with refused("INVALID_ARGUMENT", "page_token"):
            idle.call("ListEvaluations", page_token=token, problem="vector_add")


def test_problem_has_the_interface_and_a_starter_that_passes(server):
    problem = server.call("GetProblem", name="vector_add").problem

    tensors = [
        (tensor.name, tensor.role, tensor.type, list(tensor.shape)) for tensor in problem.tensors
    ]
    assert tensors == [
        ("a", "input", "f32", ["n"]),
        ("b", "input", "f32", ["n"]),
        ("c", "output", "f32", ["n"]),
    ]

    assert expect("CHECKED", server.evaluate(problem.starter)).problem_digest == problem.digest


def test_public_key_is_the_state_folders(server):
    pem = server.call("GetPublicKey").pem
    assert pem.startswith("-----BEGIN PUBLIC KEY-----\n")
    assert run("key", "--state", server.state).out == server.run("key").out == pem


@pytest.mark.parametrize(
    ("method", "fields", "code"),
    [
        ("GetEvaluation", {"id": "absent"}, "NOT_FOUND"),
        ("CancelEvaluation", {"id": "absent"}, "NOT_FOUND"),
        ("GetProblem", {"name": "x" * 100000}, "NOT_FOUND"),
        ("Evaluate", {"submission": submission(problem="absent")}, "NOT_FOUND"),
        ("Evaluate", {}, "INVALID_ARGUMENT"),
        (
            "Submit",
            {"submission": submission(device=service.DEVICE_KIND_GPU)},
            "FAILED_PRECONDITION",
        ),
    ],
)
def test_error_carries_error_info(server, method, fields, code):
    with refused(code) as caught:
        server.call(method, **fields)

    info = error_details_pb2.ErrorInfo()
    assert rpc_status.from_call(caught.value).details[0].Unpack(info)
    assert (info.domain, info.reason) == ("kernseal", code)


def test_unknown_evaluation_cannot_be_watched(server):
    with refused("NOT_FOUND"):
        server.watch("absent")


def test_bad_submissions_are_refused_and_the_next_is_served(server, tmp_path):
    bad_names = [
        "",
        str(tmp_path / "a.cu"),
        "../a.cu",
        "a/../b.cu",
        "a//b.cu",
        'a".cu',
        "a\\b.cu",
        "a\n.cu",
        "a\0.cu",
        "a" * 201,
    ]
    for name in bad_names:
        with refused("INVALID_ARGUMENT", "file name"):
            server.submit({name: HONEST})

    old_files = submission(" " * 2 * MIB).files
    bad_fields = [
        ("4 MiB", {"source": HONEST.ljust(4 * MIB + 1)}),
        ("4 MiB", {"source": HONEST.ljust(2 * MIB + 1), "old_files": old_files}),
        ("1024 files", {"source": {f"{i}.cu": "" for i in range(1025)}}),
        ("no files", {"source": {}}),
        ("a file and a folder", {"source": {"a": "", "a/b.cu": HONEST}}),
        ("two files", {"old_files": [service.SourceFile(name="a.cu")] * 2}),
        ("nonce", {"nonce": "n" * 257}),
        ("request_id", {"request_id": "r" * 129}),
        ("device", {"device": 9}),
    ]
    for cause, fields in bad_fields:
        with refused("INVALID_ARGUMENT", cause):
            server.submit(**fields)

    with refused("RESOURCE_EXHAUSTED"):
        server.submit(" " * 73 * MIB)

    files = {f"{i}.cuh": "" for i in range(63)} | {"my kernels/größe (1).cu": HONEST}
    at_the_limits = server.submit(files, nonce="n" * 256, request_id="r" * 128)
    expect("CHECKED", server.finished(at_the_limits))


@pytest.mark.parametrize("name", ["", "kernseal.v1.EvaluationService"])
def test_health(server, name):
    stub = health_pb2_grpc.HealthStub(server.channel)
    response = stub.Check(health_pb2.HealthCheckRequest(service=name), timeout=PATIENCE)
    assert response.status == response.SERVING


def test_reflection_describes_the_service(server):
    name = "kernseal.v1.EvaluationService"
    questions = [
        reflection_pb2.ServerReflectionRequest(list_services=""),
        reflection_pb2.ServerReflectionRequest(file_containing_symbol=name),
    ]

    stub = reflection_pb2_grpc.ServerReflectionStub(server.channel)
    listed, described = stub.ServerReflectionInfo(iter(questions), timeout=PATIENCE)
    assert name in [each.name for each in listed.list_services_response.service]

    serialized = described.file_descriptor_response.file_descriptor_proto[0]
    file = descriptor_pb2.FileDescriptorProto.FromString(serialized)
    methods = service.DESCRIPTOR.services_by_name["EvaluationService"].methods
    assert [method.name for method in file.service[0].method] == [method.name for method in methods]
