import time
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from common import HONEST, PATIENCE, wait_for
from stand_ins import Gpu, failed, scored

import kernseal
from kernseal.v1 import service_pb2


def evaluations(client):
    return client._stub.ListEvaluations(service_pb2.ListEvaluationsRequest()).evaluations


def test_lost_answers_are_asked_for_under_one_id(connect, gpu, proxy):
    codes = [grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.RESOURCE_EXHAUSTED]
    front = proxy(gpu.server, lambda _, response, context: context.abort(codes.pop(), "no") if codes else response)
    assert connect(front.address).evaluate("vector_add", HONEST).speedup.value == 2
    assert (len(front.calls), len(gpu.submissions)) == (3, 1)


@pytest.mark.parametrize(("code", "limit"), [("UNAVAILABLE", "retry_for"), ("RESOURCE_EXHAUSTED", "queue_timeout")])
def test_retries_back_off_and_end(connect, server, proxy, code, limit):
    front = proxy(server, lambda _, __, context: context.abort(grpc.StatusCode[code], "not now"))
    with pytest.raises(kernseal.ServiceError, match=f"{code}.*not now"):
        connect(front.address, **{limit: 0.6}).problem("vector_add")
    assert 4 <= len(front.calls) <= 5


def test_evaluation_outlives_a_restart(tmp_path):
    with (
        kernseal.LocalServer(["--no-workers"], state=tmp_path) as first,
        ThreadPoolExecutor() as pool,
        kernseal.Client(first) as client,
    ):
        future = pool.submit(client.evaluate, "vector_add", HONEST)
        wait_for(lambda: evaluations(client))
        first.close()
        with kernseal.LocalServer(["--no-workers"], state=tmp_path, listen=first.address) as second, Gpu(second):
            assert future.result(PATIENCE).outcome == "SCORED"
            assert len(evaluations(client)) == 1


@pytest.mark.parametrize("outcome", ["INCONCLUSIVE", "INTERNAL_ERROR"])
def test_our_failure_is_evaluated_again_and_only_once(connect, gpu, outcome):
    gpu.answer(failed(outcome), scored(3))
    client = connect(gpu.server)
    verdict = client.evaluate("vector_add", HONEST, request_id="x" * 128)
    assert verdict.speedup.value == 3
    assert client.evaluate("vector_add", HONEST, request_id="x" * 128) == verdict
    assert len(gpu.submissions) == 2


def test_rejection_is_not_retried(gpu):
    gpu.answer(failed("TIME_LIMIT"))
    assert gpu.client.evaluate("vector_add", HONEST).outcome == "TIME_LIMIT"


def test_one_attempt_sends_nothing_else(connect, gpu):
    gpu.answer(failed("INCONCLUSIVE"))
    verdict = connect(gpu.server, attempts=1).evaluate("vector_add", HONEST)
    assert (verdict.outcome, verdict.provoked, len(gpu.submissions)) == ("INCONCLUSIVE", False, 1)


def test_wait_for_a_worker_is_limited(connect):
    with kernseal.LocalServer(["--no-workers"]) as server, kernseal.Client(server) as observer:
        with pytest.raises(kernseal.ServiceError, match="no worker took"):
            connect(server, queue_timeout=0.3).evaluate("vector_add", HONEST)
        assert [evaluation.state for evaluation in evaluations(observer)] == [service_pb2.STATE_CANCELLED]


def test_cancelled_evaluation_is_an_error():
    with (
        kernseal.LocalServer(["--no-workers"]) as server,
        ThreadPoolExecutor() as pool,
        kernseal.Client(server) as client,
    ):
        future = pool.submit(client.evaluate, "vector_add", HONEST)
        wait_for(lambda: evaluations(client))
        client._stub.CancelEvaluation(service_pb2.CancelEvaluationRequest(id=evaluations(client)[0].id))
        assert future.exception(PATIENCE).code == "CANCELLED"


def test_slow_kernel_does_not_escape_its_verdict(gpu):
    gpu.measure = lambda submission: time.sleep(1.5) or failed("TIME_LIMIT")
    with kernseal.Client(gpu.server, queue_timeout=1) as client:
        assert client.evaluate("vector_add", HONEST).outcome == "TIME_LIMIT"
    assert len(gpu.submissions) == 1
