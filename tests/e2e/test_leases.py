"""WorkerService: registering, leases, and what becomes of a job whose worker is late or lost."""

import pytest
from harness import expect, refused, submission, wait_for
from stand_in import StandIn
from stubs import service, worker


def test_measurement_is_signed_once_with_what_only_the_server_knows(fleet):
    server = fleet()
    card = StandIn(server)
    id = server.submit(nonce="the caller's")

    job = card.lease()
    assert job.submission == submission(nonce="the caller's")
    card.renew(job, "pretending")
    assert (server.get(id).state, server.get(id).progress) == (service.STATE_RUNNING, "pretending")

    forged = {
        "evaluation_id": "another",
        "problem": "softmax",
        "submitter": "mallory",
        "boards": ["cup"],
    }
    card.finish(job, "WRONG_ANSWER", nonce="the worker's", **forged)

    verdict = expect("WRONG_ANSWER", server.get(id))
    assert verdict.nonce == "the caller's"
    assert (verdict.evaluation_id, verdict.problem) == (id, "vector_add")
    assert (verdict.submitter, verdict.boards) == ("local", [])

    with refused("FAILED_PRECONDITION"):
        card.finish(job)
    assert server.get(id).verdict == verdict


def test_pack_is_fetched_by_its_digest(fleet):
    server = fleet()
    card = StandIn(server)
    server.submit()
    digest = card.lease().problem_digest

    assert "reference.cu" in card.call("GetPack", problem="vector_add", digest=digest).files

    for problem, other in [("vector_add", ""), ("vector_add", "0" * 64), ("softmax", digest)]:
        with refused("NOT_FOUND"):
            card.call("GetPack", problem=problem, digest=other)


def test_only_a_registered_worker_leases(fleet):
    server = fleet()
    server.submit()
    card = StandIn(server)
    card.leave()

    for name in ("stranger", card.name):
        with refused("NOT_FOUND", "not registered"):
            card.call("Lease", worker=name)


def test_long_progress_is_cut_between_characters(fleet):
    server = fleet()
    card = StandIn(server)
    id = server.submit()

    card.renew(card.lease(), "a" + "ü" * 300 + "\0")

    assert server.get(id).progress.startswith("aü")
    assert len(server.get(id).progress) < 200


def test_late_worker_cannot_overwrite_a_result(fleet):
    first = fleet("--lease", "2")
    id = first.submit()
    late = StandIn(first)
    stale = late.lease()
    wait_for(lambda: first.get(id).state == service.STATE_QUEUED, "the lease to end")
    first.stop()

    server = late.server = fleet()
    card = StandIn(server)
    fresh = card.lease()

    for job in (stale, worker.Job()):
        with refused("FAILED_PRECONDITION"):
            late.renew(job)
        with refused("FAILED_PRECONDITION"):
            late.score(job, 9)

    card.finish(fresh, "WRONG_ANSWER")
    evaluation = server.get(id)
    with refused("FAILED_PRECONDITION"):
        late.score(stale, 9)
    assert expect("WRONG_ANSWER", evaluation).device == card.device
    assert server.get(id) == evaluation


def test_lease_outlives_a_killed_server(fleet):
    first = fleet()
    id = first.submit()
    card = StandIn(first)
    job = card.lease()

    first.kill()
    server = card.server = fleet()
    assert server.get(id).state == service.STATE_RUNNING

    card.score(job, 2)
    expect("SCORED", server.get(id))


def test_cancelled_job_is_neither_leased_nor_finished(fleet):
    server = fleet()
    card = StandIn(server)
    server.cancel(server.submit(nonce="cancelled while queued"))

    id = server.submit(nonce="cancelled while leased")
    job = card.lease()
    assert job.submission.nonce == "cancelled while leased"

    server.cancel(id)
    with refused("FAILED_PRECONDITION"):
        card.finish(job)
    assert server.get(id).state == service.STATE_CANCELLED


def test_gpu_server_takes_no_emulating_worker(fleet):
    with refused("FAILED_PRECONDITION"):
        StandIn(fleet(), emulated=True)


def test_emulating_server_takes_no_score(serve):
    server = serve("--no-workers")
    server.submit()
    with refused("FAILED_PRECONDITION"):
        StandIn(server)

    card = StandIn(server, emulated=True)
    with refused("INVALID_ARGUMENT", "cannot score"):
        card.score(card.lease(), 2)


# The first loss is never held against a job, since it may have shared its worker.
@pytest.mark.parametrize(
    ("begun", "losses", "outcome", "cause"),
    [
        (True, 1 + 3, "RUNTIME_ERROR", "brought down 3 workers"),
        (False, 10, "INTERNAL_ERROR", "10 workers were lost"),
    ],
)
def test_job_that_keeps_losing_its_worker_ends(fleet, begun, losses, outcome, cause):
    server = fleet()
    card = StandIn(server)
    id = server.submit()

    for _ in range(losses):
        job = card.lease()
        if begun:
            card.renew(job)
        card.register()

    assert server.get(id).state != service.STATE_QUEUED
    assert cause in expect(outcome, server.finished(id)).feedback.message


def test_workers_that_stop_are_not_held_against_a_job(fleet):
    server = fleet()
    id = server.submit()

    # That is one more than the losses that would end it.
    for _ in range(11):
        card = StandIn(server)
        card.renew(card.lease())
        card.leave()

    card = StandIn(server)
    card.score(card.lease(), 2)
    expect("SCORED", server.get(id))


def test_gpu_that_fails_leaves_service_until_it_registers_again(fleet):
    server = fleet()
    broken, sound = StandIn(server), StandIn(server)
    id = server.submit()
    job = broken.lease()

    broken.leave("uncorrectable ECC error")
    with refused("NOT_FOUND"):
        broken.lease()
    with refused("FAILED_PRECONDITION"):
        broken.finish(job, "WRONG_ANSWER")
    with refused("FAILED_PRECONDITION", "1 x NVIDIA H100"):
        server.submit(cards=2)

    sound.score(sound.lease(), 2)
    assert expect("SCORED", server.get(id)).device == sound.device
    assert "uncorrectable ECC error" in server.log.read_text()

    StandIn(server, uuid=broken.device.uuid)
    server.submit(cards=2)


def test_gpu_that_fails_leaves_service_for_all_its_workers(fleet):
    server = fleet()
    first, _ = StandIn(server, uuid="GPU-1"), StandIn(server, uuid="GPU-1")
    first.leave("uncorrectable ECC error")
    with refused("FAILED_PRECONDITION", "none"):
        server.submit(gpu_model="H100")
