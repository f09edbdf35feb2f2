"""What the clients repeat, how long they wait, and when they give up."""

import time
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from common import HONEST, PATIENCE, wait_for
from stand_ins import Gpu, failed, scored

import kernseal
from kernseal.v1 import service_pb2


def server_without_workers(**options):
    return kernseal.LocalServer(["--no-workers"], **options)


def list_evaluations(client):
    request = service_pb2.ListEvaluationsRequest()
    return client._stub.ListEvaluations(request).evaluations


def test_lost_answers_are_asked_for_under_one_id(connect, gpu, proxy):
    codes = [grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.RESOURCE_EXHAUSTED]

    def lose_first_answers(method, response, context):
        if codes:
            context.abort(codes.pop(), "no")
        return response

    front = proxy(gpu.server, lose_first_answers)

    verdict = connect(front.address).evaluate("vector_add", HONEST)

    assert verdict.speedup.value == 2
    assert len(front.calls) == 3
    assert len(gpu.submissions) == 1


@pytest.mark.parametrize(
    ("code", "limit"), [("UNAVAILABLE", "retry_for"), ("RESOURCE_EXHAUSTED", "queue_timeout")]
)
def test_retries_back_off_and_end(connect, server, proxy, code, limit):
    def refuse(method, response, context):
        context.abort(grpc.StatusCode[code], "not now")

    front = proxy(server, refuse)
    client = connect(front.address, **{limit: 0.6})

    with pytest.raises(kernseal.ServiceError, match=f"{code}.*not now"):
        client.problem("vector_add")

    assert 4 <= len(front.calls) <= 5


def test_evaluation_outlives_a_restart(tmp_path):
    with (
        server_without_workers(state=tmp_path) as first,
        ThreadPoolExecutor() as pool,
        kernseal.Client(first) as client,
    ):
        future = pool.submit(client.evaluate, "vector_add", HONEST)
        wait_for(lambda: list_evaluations(client))

        first.close()

        with server_without_workers(state=tmp_path, listen=first.address) as second, Gpu(second):
            assert future.result(PATIENCE).outcome == "SCORED"
            assert len(list_evaluations(client)) == 1


@pytest.mark.parametrize("outcome", ["INCONCLUSIVE", "INTERNAL_ERROR"])
def test_our_failure_is_evaluated_again_and_only_once(connect, gpu, outcome):
    gpu.answer(failed(outcome), scored(3))
    client = connect(gpu.server)
    longest_id = "x" * 128

    verdict = client.evaluate("vector_add", HONEST, request_id=longest_id)
    repeated = client.evaluate("vector_add", HONEST, request_id=longest_id)

    assert verdict.speedup.value == 3
    assert repeated == verdict
    assert len(gpu.submissions) == 2


def test_rejection_is_not_retried(gpu):
    gpu.answer(failed("TIME_LIMIT"))

    verdict = gpu.client.evaluate("vector_add", HONEST)

    assert verdict.outcome == "TIME_LIMIT"


def test_one_attempt_sends_nothing_else(connect, gpu):
    gpu.answer(failed("INCONCLUSIVE"))

    verdict = connect(gpu.server, attempts=1).evaluate("vector_add", HONEST)

    assert verdict.outcome == "INCONCLUSIVE"
    assert verdict.provoked is False
    assert len(gpu.submissions) == 1


def test_wait_for_a_worker_is_limited(connect):
    with server_without_workers() as server, kernseal.Client(server) as observer:
        with pytest.raises(kernseal.ServiceError, match="no worker took"):
            connect(server, queue_timeout=0.3).evaluate("vector_add", HONEST)

        states = [evaluation.state for evaluation in list_evaluations(observer)]
        assert states == [service_pb2.STATE_CANCELLED]


def test_cancelled_evaluation_is_an_error():
    with (
        server_without_workers() as server,
        ThreadPoolExecutor() as pool,
        kernseal.Client(server) as client,
    ):
        future = pool.submit(client.evaluate, "vector_add", HONEST)
        wait_for(lambda: list_evaluations(client))
        queued = list_evaluations(client)[0]

        client._stub.CancelEvaluation(service_pb2.CancelEvaluationRequest(id=queued.id))

        assert future.exception(PATIENCE).code == "CANCELLED"


def test_slow_kernel_does_not_escape_its_verdict(gpu):
    def measure_slowly(submission):
        time.sleep(1.5)
        return failed("TIME_LIMIT")

    gpu.measure = measure_slowly

    with kernseal.Client(gpu.server, queue_timeout=1) as client:
        verdict = client.evaluate("vector_add", HONEST)

    assert verdict.outcome == "TIME_LIMIT"
    assert len(gpu.submissions) == 1
