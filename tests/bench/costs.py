"""Measures four costs at a usual size and at ten times that. It needs no GPU.

It uses the tests' servers and stand-in workers, so pytest runs it:

    .deps/venv/bin/python -m pytest -qs tests/bench/costs.py
"""

import statistics
import time

import pytest
from contest import BOARD, Contest, Export, measured, passed
from harness import bearer, run
from stand_in import StandIn
from stubs import board


def milliseconds(work):
    start = time.perf_counter()
    work()
    return (time.perf_counter() - start) * 1000


def report(what, samples):
    print(f"\n{what}: {statistics.median(samples):.1f} ms")


@pytest.mark.parametrize("waiting", [2_000, 20_000])
def test_lease(fleet, waiting):
    server = fleet("--rate", "0", "--max-queued-each", "0")
    other = StandIn(server, model="Another card")
    for number in range(waiting):
        if number % 500 == 0:
            other.register()  # A silent worker goes out of service.
        server.submit(gpu_model="Another card")

    card = StandIn(server)
    samples = []
    for _ in range(20):
        server.submit()
        samples.append(milliseconds(lambda: card.finish(card.lease())))
    report(f"a job behind {waiting} that are for another card, {server.store[0]}", samples)


@pytest.mark.parametrize("files", [6, 60])
def test_verify(fleet, write, files):
    server = fleet()
    sources = {f"{i}.cu": f"// {i}\n" * 2000 for i in range(files)}
    id = server.submit(sources)
    card = StandIn(server)
    card.finish(card.lease())

    command = ["verify", write("receipt", server.finished(id).receipt)]
    command += ["--key", write("key", server.call("GetPublicKey").pem)]
    for name, text in sources.items():
        command += ["--source", write(name, text)]

    samples = [milliseconds(lambda: passed(run(*command))) for _ in range(9)]
    report(f"verify with {files} files", samples)


@pytest.mark.parametrize("entries", [50, 500])
def test_board(tmp_path, entries):
    with Contest(tmp_path, "--rate", "0") as contest:
        passed(contest.create())

        def enter(entrant):
            id = contest.attempt(entrant).id
            request = board.SubmitEntryRequest(board=BOARD, evaluation_id=id, omit_record=True)
            token = bearer(contest.user(entrant).token)

            cost = milliseconds(
                lambda: contest.server.board_api.SubmitEntry(request, metadata=token)
            )
            contest.play(**measured(1.5))
            return cost

        costs = [enter(f"team{number}") for number in range(entries)]
        report(f"entering a board of {entries}", costs[-20:])

        export = Export(contest)
        samples = [milliseconds(lambda: passed(export.audit())) for _ in range(3)]
        report(f"auditing a board of {entries}", samples)
