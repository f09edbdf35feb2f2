"""The server's state folder, its workers, and what happens when either is killed."""

import os
import signal
import stat
import subprocess

import pytest
from harness import BINARY, HONEST, PATIENCE, WRONG, descendants, expect, kernel, refused, run, submission, wait_for
from stubs import service, verdicts, worker

WORKER_METHODS = [method.name for method in worker.DESCRIPTOR.services_by_name["WorkerService"].methods]


def token_of(server):
    return (server.state / "worker-token").read_text().strip()


def as_worker(server, method, authorization=None, **fields):
    """An empty `authorization` sends none; the default sends the right one."""
    if authorization is None:
        authorization = f"Bearer {token_of(server)}"
    metadata = [("authorization", authorization)] if authorization else []
    request = getattr(worker, method + "Request")(**fields)
    return getattr(server.worker_api, method)(request, metadata=metadata, timeout=PATIENCE)


def lease(server):
    return as_worker(server, "Lease", worker="fake", emulated=True).job


def finish(server, job, outcome="CHECKED", **fields):
    as_worker(server, "Finish", lease=job.lease, measurement=verdicts.Verdict(outcome=outcome, **fields))


def kill(server):
    server.process.kill()
    server.process.wait()


def kill_worker(server):
    (victim,) = server.processes("kernseal")
    os.kill(victim.pid, signal.SIGKILL)
    return victim


def await_end(processes):
    assert processes
    wait_for(lambda: not any(process.alive() for process in processes), "the processes to end", patience=30)


class TestWorkerService:
    @pytest.mark.parametrize("method", WORKER_METHODS)
    def test_every_call_needs_the_token(self, server, method):
        token = token_of(server)
        for authorization in [
            "",
            "Bearer",
            token,
            f"Bearer {token[:-1]}",
            f"Bearer {token}0",
            "Bearer " + "0" * len(token),
        ]:
            with refused("UNAUTHENTICATED"):
                as_worker(server, method, authorization)

    def test_measurement_is_signed_once_with_what_only_the_server_knows(self, serve):
        server = serve("--no-workers")
        id = server.submit(nonce="the caller's")
        job = lease(server)
        assert job.submission == submission(nonce="the caller's")
        assert "reference.cu" in as_worker(server, "GetPack", problem="vector_add").files
        as_worker(server, "Renew", lease=job.lease, progress="pretending")
        assert (server.get(id).state, server.get(id).progress) == (service.STATE_RUNNING, "pretending")
        finish(server, job, "WRONG_ANSWER", nonce="the worker's", evaluation_id="another", problem="softmax")
        verdict = expect("WRONG_ANSWER", server.get(id))
        assert (verdict.nonce, verdict.evaluation_id, verdict.problem) == ("the caller's", id, "vector_add")
        with refused("FAILED_PRECONDITION"):
            finish(server, job)
        assert server.get(id).verdict == verdict

    def test_stale_lease_cannot_finish(self, serve):
        first = serve("--no-workers")
        id = first.submit()
        stale = lease(first)
        kill(first)
        server = serve("--no-workers", state=first.state)
        fresh = lease(server)
        for job in (stale, worker.Job()):
            with refused("FAILED_PRECONDITION"):
                as_worker(server, "Renew", lease=job.lease)
            with refused("FAILED_PRECONDITION"):
                finish(server, job)
        finish(server, fresh, "WRONG_ANSWER")
        expect("WRONG_ANSWER", server.get(id))

    def test_cancelled_job_is_neither_leased_nor_finished(self, serve):
        server = serve("--no-workers")
        server.cancel(server.submit(nonce="cancelled while queued"))
        id = server.submit(nonce="cancelled while leased")
        job = lease(server)
        assert job.submission.nonce == "cancelled while leased"
        server.cancel(id)
        with refused("FAILED_PRECONDITION"):
            finish(server, job)
        assert server.get(id).state == service.STATE_CANCELLED

    def test_emulating_server_takes_no_score(self, serve):
        server = serve("--no-workers")
        server.submit()
        with refused("FAILED_PRECONDITION"):
            as_worker(server, "Lease", worker="fake", emulated=False)
        with refused("INVALID_ARGUMENT", "cannot score"):
            finish(server, lease(server), "SCORED")

    def test_job_that_keeps_losing_its_worker_is_our_failure(self, serve):
        server = serve("--no-workers")
        id = server.submit()
        for _ in range(3):
            assert lease(server).lease
            kill(server)
            server = serve("--no-workers", state=server.state)
        expect("INTERNAL_ERROR", server.get(id))


def test_worker_can_be_started_apart(serve):
    server = serve("--no-workers")
    id = server.submit()
    with subprocess.Popen(
        [BINARY, "worker", "--device", "cpu", "--server", server.address, "--state", server.state]
    ) as process:
        try:
            expect("CHECKED", server.finished(id))
        finally:
            process.terminate()
    assert process.returncode == 0


@pytest.mark.parametrize(
    ("address", "cause"),
    [("0.0.0.0:0", "loopback"), ("[::]:0", "loopback"), (":0", "loopback"), ("127.0.0.1", "HOST:PORT")],
)
def test_only_loopback_is_listened_on(tmp_path, address, cause):
    # Without bind, a server that took the address still could not listen on it.
    result = run(
        "serve", "--device", "cpu", "--no-workers", "--state", tmp_path, "--listen", address, without_call="bind"
    )
    assert (result.code, result.out) == (2, "")
    assert cause in result.err


def test_state_folder_is_private(server):
    expect("INVALID_PLAN", server.evaluate(""))
    modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in [server.state, *server.state.iterdir()]}
    assert modes["signing-key.pem"] == modes["worker-token"] == modes["store.sqlite"] == 0o600
    assert [name for name, mode in modes.items() if mode & 0o077] == []


def test_second_server_is_refused(server, tmp_path):
    for state, address, cause in [
        (server.state, "127.0.0.1:0", str(server.state)),
        (tmp_path, server.address, server.address),
    ]:
        result = run("serve", "--device", "cpu", "--no-workers", "--state", state, "--listen", address)
        assert (result.code, result.out) == (3, "")
        assert "another server" in result.err
        assert cause in result.err


def test_stopped_server_leaves_no_process_and_keeps_its_key(serve, server):
    first = serve()
    key = first.call("GetPublicKey")
    processes = descendants(first.process.pid)
    assert first.stop() == 0
    await_end(processes)
    assert serve("--no-workers", state=first.state).call("GetPublicKey") == key != server.call("GetPublicKey")


def test_killed_worker_is_restarted_and_its_job_gets_a_verdict(serve):
    server = serve()
    id = server.submit(kernel("slow.cu", MILLISECONDS=40))
    server.await_kernel(id)
    victim = kill_worker(server)
    assert server.get(id).state != service.STATE_DONE
    expect("CHECKED", server.finished(id))
    (successor,) = server.processes("kernseal")
    assert successor != victim


def test_runners_do_not_outlive_a_killed_worker(serve):
    server = serve()
    id = server.submit(kernel("slow.cu", MILLISECONDS=60000))
    server.busy_runner()
    processes = descendants(server.process.pid)
    kill_worker(server)
    server.cancel(id)
    await_end(processes)


def test_queue_and_verdicts_survive_a_killed_server(serve):
    first = serve()
    done = first.evaluate(WRONG)
    running = first.submit(kernel("slow.cu", MILLISECONDS=40))
    first.await_kernel(running)
    waiting = [first.submit(HONEST, request_id=str(i)) for i in range(3)]
    assert first.get(waiting[-1]).state == service.STATE_QUEUED
    processes = descendants(first.process.pid)
    kill(first)
    await_end(processes)

    server = serve(state=first.state)
    assert server.get(done.id) == done
    assert server.submit(HONEST, request_id="0") == waiting[0]
    for id in [running, *waiting]:
        expect("CHECKED", server.finished(id))
