"""The server's state folder, its workers, and what happens when either is killed."""

import os
import signal
import stat

from harness import (
    EXIT_NO_JUDGEMENT,
    HONEST,
    PATIENCE,
    WRONG,
    Worker,
    code_of,
    descendants,
    expect,
    kernel,
    refused,
    run,
    wait_for,
)
from stand_in import StandIn
from stubs import service


def kill_worker(server):
    """Kills the one worker that the server has started, and returns its process."""
    (victim,) = server.processes("kernseal")
    os.kill(victim.pid, signal.SIGKILL)
    return victim


def await_end(processes):
    def all_ended():
        return not any(process.alive() for process in processes)

    assert processes
    wait_for(all_ended, "the processes to end", patience=30)


def test_worker_can_be_started_apart_with_the_state_folder(serve, tmp_path):
    server = serve("--no-workers")
    id = server.submit()

    worker = Worker(server.address, server.state, tmp_path / "log")
    try:
        expect("CHECKED", server.finished(id))
        worker.process.terminate()
        assert worker.process.wait(PATIENCE) == 0
    finally:
        worker.kill()


def test_state_folder_is_private(server):
    expect("INVALID_PLAN", server.evaluate(""))

    paths = [server.state, *server.state.iterdir()]
    modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in paths}
    assert modes["signing-key.pem"] == modes["worker-token"] == modes["store.sqlite"] == 0o600
    assert [name for name, mode in modes.items() if mode & 0o077] == []


def test_second_server_is_refused(server, tmp_path):
    same_state = (server.state, "127.0.0.1:0", str(server.state))
    same_address = (tmp_path, server.address, server.address)

    for state, address, cause in [same_state, same_address]:
        options = ["--device", "cpu", "--no-workers", "--state", state, "--listen", address]
        result = run("serve", *options)
        assert (result.code, result.out) == (EXIT_NO_JUDGEMENT, "")
        assert "another server" in result.err
        assert cause in result.err


def test_stopped_server_leaves_no_process_and_keeps_its_key(serve, server):
    first = serve()
    key = first.call("GetPublicKey")
    processes = descendants(first.process.pid)

    assert first.stop() == 0
    await_end(processes)

    restarted = serve("--no-workers", state=first.state)
    assert restarted.call("GetPublicKey") == key
    assert server.call("GetPublicKey") != key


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
    first.kill()
    await_end(processes)

    server = serve(state=first.state)
    assert server.get(done.id) == done
    assert server.submit(HONEST, request_id="0") == waiting[0]
    for id in [running, *waiting]:
        expect("CHECKED", server.finished(id))


class TestSigterm:
    def test_server_finishes_what_runs_and_takes_nothing_new(self, serve):
        server = serve("--drain", str(PATIENCE))
        id = server.submit(kernel("slow.cu", MILLISECONDS=20))
        updates = server.call("WatchEvaluation", id=id)
        server.await_kernel(id)
        (worker,) = server.processes("kernseal")

        def draining():
            return code_of(lambda: server.submit(problem="absent")) == "UNAVAILABLE"

        # Held still, the job cannot end before the server has been seen to drain.
        os.kill(worker.pid, signal.SIGSTOP)
        try:
            server.process.terminate()
            wait_for(draining, "the drain")
            with refused("UNAVAILABLE", "stopping"):
                server.submit()
            assert server.get(id).state == service.STATE_RUNNING
        finally:
            os.kill(worker.pid, signal.SIGCONT)

        expect("CHECKED", list(updates)[-1].evaluation)
        assert server.process.wait(PATIENCE) == 0

    def test_job_that_outlasts_the_drain_goes_back_to_the_queue(self, serve):
        first = serve("--drain", "1")
        id = first.submit(kernel("slow.cu", MILLISECONDS=60000))
        first.busy_runner()
        processes = descendants(first.process.pid)

        assert first.stop() == 0
        await_end(processes)

        restarted = serve("--no-workers", state=first.state)
        assert restarted.get(id).state == service.STATE_QUEUED

    def test_worker_finishes_its_job_and_leaves(self, serve, work):
        server = serve("--no-workers")
        worker = work(server, "--drain", str(PATIENCE))
        id = server.submit(kernel("slow.cu", MILLISECONDS=20))
        server.await_kernel(id)

        worker.process.terminate()
        assert worker.process.wait(PATIENCE) == 0

        expect("CHECKED", server.get(id))
        with refused("FAILED_PRECONDITION", "none"):
            server.submit(gpu_model="emulation")

    def test_worker_gives_back_a_job_that_outlasts_the_drain(self, serve, work):
        server = serve("--no-workers", "--lease", "600")
        worker = work(server, "--drain", "0")
        id = server.submit(kernel("slow.cu", MILLISECONDS=60000), nonce="given back")
        server.await_kernel(id)

        worker.process.terminate()
        assert worker.process.wait(PATIENCE) == 0

        assert server.get(id).state == service.STATE_QUEUED
        job = StandIn(server, emulated=True).lease()
        assert job.submission.nonce == "given back"
