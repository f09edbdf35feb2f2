"""Rate and queue limits, and fair shares."""

import pytest
from harness import refused, submission
from stand_in import StandIn
from stubs import service


def test_full_queue_refuses_without_waiting_for_room(fleet):
    server = fleet("--max-queued", "3", "--max-queued-each", "2")
    alice, bob = server.user("alice"), server.user("bob")
    first = alice.submit(request_id="first")
    alice.submit()
    with refused("RESOURCE_EXHAUSTED", "you have 2 evaluations waiting"):
        alice.submit()
    his = bob.submit()
    with refused("RESOURCE_EXHAUSTED", "the queue is full"):
        bob.evaluate()
    assert alice.submit(request_id="first") == first
    assert len(alice.call("ListEvaluations").evaluations) == 2
    bob.cancel(his)
    bob.cancel(bob.submit())
    card = StandIn(server)
    card.finish(card.lease())
    alice.submit()


def test_limit_holds_for_calls_at_one_time(fleet):
    server = fleet("--max-queued-each", "5")
    request = service.SubmitRequest(submission=submission())
    calls = [server.api.Submit.future(request) for _ in range(40)]
    assert sorted(call.code().name for call in calls) == ["OK"] * 5 + ["RESOURCE_EXHAUSTED"] * 35


def test_rate_is_limited_for_each_submitter(fleet):
    server = fleet("--rate", "0.001")
    alice = server.user("alice")
    id = alice.submit(request_id="first")
    alice.cancel(id)
    for same in (alice, server.user("alice")):
        with refused("RESOURCE_EXHAUSTED", "0.001 submissions a second"):
            same.submit()
    assert alice.submit(request_id="first") == id
    server.user("bob").submit()


def serve_in_order(card, count, seconds):
    """The nonces of the next jobs, each of which takes the time that `seconds` has for its nonce."""
    order = []
    for _ in range(count):
        job = card.lease()
        order.append(job.submission.nonce)
        card.finish(job, device_seconds=seconds.get(order[-1], 1))
    return order


@pytest.mark.parametrize("rate", ["0", "200"])
def test_batch_does_not_hold_up_another_submitters_one(fleet, rate):
    server = fleet("--rate", rate)
    alice, bob, card = server.user("alice"), server.user("bob"), StandIn(server)
    for _ in range(100):
        alice.submit(nonce="batch")
    serve_in_order(card, 3, {})
    bob.submit(nonce="one")
    assert "one" in serve_in_order(card, 2, {})


def test_gpu_time_is_shared_and_idle_time_is_not_saved_up(fleet):
    server = fleet()
    alice, bob, card = server.user("alice"), server.user("bob"), StandIn(server)
    for _ in range(20):
        alice.submit(nonce="long")
    serve_in_order(card, 10, {"long": 4})
    for _ in range(20):
        bob.submit(nonce="short")
    assert serve_in_order(card, 15, {"long": 4}).count("long") == 3
