"""Ctrl-C, a cancelled request, and a long silence."""

import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from common import PATIENCE, wait_for
from stand_ins import NO_HTTP_PROXY, Gpu

import kernseal
from kernseal import _endpoint
from kernseal.v1 import service_pb2, service_pb2_grpc

BATCH = """
import sys, kernseal
with kernseal.Client(sys.argv[1]) as client:
    client.evaluate_many([("vector_add", str(i)) for i in range(50)], concurrency=3)
"""


@pytest.fixture
def idle():
    """A server at which every evaluation waits."""
    with kernseal.LocalServer(["--no-workers"]) as server:
        yield server


@pytest.fixture
def api(idle):
    with grpc.insecure_channel(idle.address, NO_HTTP_PROXY) as channel:
        yield service_pb2_grpc.EvaluationServiceStub(channel)


def listed(api):
    return api.ListEvaluations(service_pb2.ListEvaluationsRequest()).evaluations


def test_ctrl_c_ends_a_batch_and_cancels_what_waits(idle, api):
    def allow_interrupt():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    command = [sys.executable, "-c", BATCH, idle.address]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL, preexec_fn=allow_interrupt) as child:
        try:
            wait_for(lambda: len(listed(api)) == 3)
            child.send_signal(signal.SIGINT)
            assert child.wait(PATIENCE) == -signal.SIGINT
        finally:
            child.kill()

    assert [each.state for each in listed(api)] == [service_pb2.STATE_CANCELLED] * 3


def test_cancelled_request_id_can_be_used_again(idle, api):
    with kernseal.Client(idle) as client, ThreadPoolExecutor(1) as pool:
        first = pool.submit(client.evaluate, "vector_add", "source", request_id="mine")
        wait_for(lambda: listed(api))
        api.CancelEvaluation(service_pb2.CancelEvaluationRequest(id=listed(api)[0].id))
        with pytest.raises(kernseal.ServiceError, match="CANCELLED"):
            first.result()

        with Gpu(idle) as gpu:
            second = client.evaluate("vector_add", "source", request_id="mine")
            third = client.evaluate("vector_add", "source", request_id="mine")

    assert second.outcome.name == "SCORED"
    assert (third.receipt, len(gpu.submissions)) == (second.receipt, 1)


def test_client_pings_while_it_waits(monkeypatch):
    monkeypatch.setattr(_endpoint, "_PING_MILLISECONDS", 200)
    settings_frame = bytes([0, 0, 0, 4, 0, 0, 0, 0, 0])
    ping_header = bytes([0, 0, 8, 6, 0, 0, 0, 0, 0])
    ping_reply_header = bytes([0, 0, 8, 6, 1, 0, 0, 0, 0])

    with socket.create_server(("127.0.0.1", 0)) as listener:
        client = kernseal.Client(f"127.0.0.1:{listener.getsockname()[1]}")

        def wait_in_vain():
            with pytest.raises(kernseal.KernsealError):
                client.problem("vector_add")

        caller = threading.Thread(target=wait_in_vain)
        caller.start()

        # It speaks just enough HTTP/2 to answer pings. By default gRPC would stop after two.
        with client, listener.accept()[0] as connection:
            connection.settimeout(PATIENCE)
            connection.sendall(settings_frame + bytes([0, 0, 0, 4, 1, 0, 0, 0, 0]))
            pings = 0
            while pings < 5:
                received = connection.recv(65536)
                assert received
                for after_header in received.split(ping_header)[1:]:
                    connection.sendall(ping_reply_header + after_header[:8])
                    pings += 1
        caller.join()
