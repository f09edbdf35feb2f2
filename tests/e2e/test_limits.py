"""Rate and queue limits, and fair shares."""

import pytest
from harness import refused, submission
from stand_in import StandIn
from stubs import service


def test_full_queue_refuses_without_waiting_for_room(fleet):
    server = fleet("--max-queued", "3", "--max-queued-each", "2")
    team_a, team_b = server.user("team_a"), server.user("team_b")

    first = team_a.submit(request_id="first")
    team_a.submit()
    with refused("RESOURCE_EXHAUSTED", "you have 2 evaluations waiting"):
        team_a.submit()

    of_team_b = team_b.submit()
    with refused("RESOURCE_EXHAUSTED", "the queue is full"):
        team_b.evaluate()

    # A request that is sent again needs no room.
    assert team_a.submit(request_id="first") == first
    assert len(team_a.listed()) == 2

    # A cancellation makes room, and so does a verdict.
    team_b.cancel(of_team_b)
    team_b.cancel(team_b.submit())
    card = StandIn(server)
    card.finish(card.lease())
    team_a.submit()


def test_limit_holds_for_calls_at_one_time(fleet):
    server = fleet("--max-queued-each", "5")
    request = service.SubmitRequest(submission=submission())

    calls = [server.api.Submit.future(request) for _ in range(40)]

    codes = sorted(call.code().name for call in calls)
    assert codes == ["OK"] * 5 + ["RESOURCE_EXHAUSTED"] * 35


def test_rate_is_limited_for_each_submitter(fleet):
    server = fleet("--rate", "0.001")
    team_a = server.user("team_a")
    id = team_a.submit(request_id="first")
    team_a.cancel(id)

    for same in (team_a, server.user("team_a")):
        with refused("RESOURCE_EXHAUSTED", "0.001 submissions a second"):
            same.submit()

    assert team_a.submit(request_id="first") == id
    server.user("team_b").submit()


def serve_in_order(card, count, seconds):
    """Ends the next jobs, and returns their nonces.

    Each takes the time that `seconds` has for its nonce, or else one second.
    """
    nonces = []
    for _ in range(count):
        job = card.lease()
        nonce = job.submission.nonce
        card.finish(job, device_seconds=seconds.get(nonce, 1))
        nonces.append(nonce)
    return nonces


@pytest.mark.parametrize("rate", ["0", "200"])
def test_batch_does_not_hold_up_another_submitters_one(fleet, rate):
    server = fleet("--rate", rate)
    team_a, team_b, card = server.user("team_a"), server.user("team_b"), StandIn(server)

    for _ in range(100):
        team_a.submit(nonce="batch")
    serve_in_order(card, 3, {})

    team_b.submit(nonce="one")
    assert "one" in serve_in_order(card, 2, {})


def test_gpu_time_is_shared_and_idle_time_is_not_saved_up(fleet):
    server = fleet()
    team_a, team_b, card = server.user("team_a"), server.user("team_b"), StandIn(server)

    for _ in range(20):
        team_a.submit(nonce="long")
    serve_in_order(card, 10, {"long": 4})

    for _ in range(20):
        team_b.submit(nonce="short")
    assert serve_in_order(card, 15, {"long": 4}).count("long") == 3
