"""Asking for a model of GPU, and for several cards."""

import pytest
from harness import expect, refused, statement_of
from stand_in import MODEL, StandIn
from stubs import service, verdicts


def test_two_workers_with_one_uuid_are_one_card(fleet):
    server = fleet()
    first = StandIn(server, uuid="GPU-1")
    twin = StandIn(server, uuid="GPU-1")
    with refused("FAILED_PRECONDITION", f"1 x {MODEL}"):
        server.submit(cards=2)

    other = StandIn(server, uuid="GPU-2")
    id = server.submit(cards=2)
    for nonce in ("while the first runs", "after it"):
        server.submit(nonce=nonce)

    job = first.lease()
    assert twin.lease().submission.nonce == "while the first runs"
    first.score(job, 2)
    assert twin.lease().submission.nonce == "after it"
    assert server.get(id).state != service.STATE_DONE

    other.score(other.lease(), 2)
    verdict = expect("SCORED", server.get(id))
    assert [card.device.uuid for card in verdict.cards] == ["GPU-1", "GPU-2"]


@pytest.mark.parametrize(
    ("outcomes", "combined"),
    [
        (["SCORED", "WRONG_ANSWER", "SCORED"], "WRONG_ANSWER"),
        (["INCONCLUSIVE", "SCORED", "WRONG_ANSWER"], "WRONG_ANSWER"),
        (["SCORED", "INCONCLUSIVE", "SCORED"], "INCONCLUSIVE"),
    ],
)
def test_one_card_fails_the_verdict(fleet, outcomes, combined):
    server = fleet()
    cards = [StandIn(server) for _ in outcomes]
    id = server.submit(cards=3)

    jobs = [card.lease() for card in cards]
    for card, job, outcome in zip(cards, jobs, outcomes, strict=True):
        if outcome == "SCORED":
            card.score(job, 2)
        else:
            card.finish(job, outcome, feedback=verdicts.Feedback(message=f"private {outcome}"))

    evaluation = server.get(id)
    verdict = expect(combined, evaluation)
    deciding_card = cards[outcomes.index(combined)]
    assert verdict.device == deciding_card.device
    assert verdict.feedback.message == f"private {combined}"
    assert not verdict.HasField("speedup")

    signed = statement_of(evaluation.receipt)["predicate"]
    assert [card["outcome"] for card in signed["cards"]] == outcomes
    assert "private" not in str(signed)


def test_rejection_spares_the_cards_that_have_not_begun(fleet):
    server = fleet()
    first, _ = StandIn(server), StandIn(server)
    id = server.submit(cards=2)
    first.finish(first.lease(), "COMPILE_ERROR")
    expect("COMPILE_ERROR", server.get(id))


@pytest.mark.parametrize(
    ("speedups", "mean", "comparison"),
    [((2, 8), 4, "FASTER"), ((0.5, 2), 1, "INDISTINGUISHABLE"), ((2, 0.125), 0.5, "SLOWER")],
)
def test_intervals_are_combined(fleet, speedups, mean, comparison):
    server = fleet()
    cards = [StandIn(server), StandIn(server)]
    id = server.submit(cards=2)

    # The geometric mean of 1.44 and 1 is 1.2.
    spreads = (0.44, 0)
    for card, speedup, spread in zip(cards, speedups, spreads, strict=True):
        own_comparison = "FASTER" if speedup > 1 else "SLOWER"
        card.score(card.lease(), speedup, spread, comparison=own_comparison)

    verdict = expect("SCORED", server.get(id))
    interval = (verdict.speedup.low, verdict.speedup.value, verdict.speedup.high)
    assert interval == pytest.approx((mean / 1.2, mean, mean * 1.2))
    assert verdicts.Comparison.Name(verdict.comparison) == comparison
    assert tuple(card.speedup.value for card in verdict.cards) == speedups


def test_more_cards_than_exist_is_a_clear_error(fleet):
    server = fleet()
    with refused("FAILED_PRECONDITION", "in service are: none"):
        server.submit(cards=2)

    for model in (MODEL, MODEL, "NVIDIA H200"):
        StandIn(server, model=model)
    shortage = "3 different GPUs of one model, and those in service are: 2 x NVIDIA H100"
    with refused("FAILED_PRECONDITION", shortage):
        server.submit(cards=3)
    with refused("FAILED_PRECONDITION", "1 x NVIDIA H200"):
        server.submit(cards=2, gpu_model="H200")

    for cards in (-1, 17):
        with refused("INVALID_ARGUMENT", "cards"):
            server.submit(cards=cards)

    assert not server.call("ListEvaluations").evaluations


def test_model_is_named_by_a_part_of_its_name(fleet):
    server = fleet()
    models = (MODEL, "NVIDIA H200", "NVIDIA H200 NVL")
    cards = {model: StandIn(server, model=model) for model in models}

    with refused("INVALID_ARGUMENT", "could mean any of these"):
        server.submit(gpu_model="h200")
    with refused("FAILED_PRECONDITION", "'B200'"):
        server.submit(gpu_model="B200")

    meanings = {"h100": MODEL, "NVIDIA H200": "NVIDIA H200", "nvl": "NVIDIA H200 NVL"}
    for part in meanings:
        server.submit(gpu_model=part)
    for part, model in reversed(meanings.items()):
        assert cards[model].lease().submission.gpu_model == part


def test_cards_of_one_evaluation_have_one_model(fleet):
    server = fleet()
    odd = StandIn(server, model="NVIDIA H200")
    for _ in range(2):
        StandIn(server, model=MODEL)

    server.submit(cards=2)
    server.submit(nonce="for any card")

    assert odd.lease().submission.nonce == "for any card"
