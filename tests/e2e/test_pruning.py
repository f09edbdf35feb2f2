"""kernseal prune, --keep-days, and each submitter's quota of bytes."""

import random

from contest import Contest, Export, measured, passed
from harness import refused, run, wait_for
from stand_in import StandIn
from stubs import service, verdicts

SOURCE = random.Random(0).randbytes(40_000)


def evaluate(server, **fields):
    id = server.submit(SOURCE, **fields)
    card = StandIn(server)
    card.finish(card.lease(), "WRONG_ANSWER", feedback=verdicts.Feedback(message="c[0] is wrong"))
    return server.finished(id)


def test_only_the_sources_and_feedback_of_old_verdicts_go(fleet, store):
    server = fleet()
    done = evaluate(server, request_id="first")
    server.submit(SOURCE)

    assert "Pruned 0 " in passed(run("prune", "--older-than", 1, *store)).out
    assert "Pruned 1 " in passed(run("prune", "--older-than", 0, *store)).out

    done.verdict.ClearField("feedback")
    assert server.get(done.id) == done
    assert StandIn(server).lease().submission.files[0].content == SOURCE

    # A repeated request is still told from another with its id.
    assert server.submit(SOURCE, request_id="first") == done.id
    with refused("ALREADY_EXISTS"):
        server.submit("another source", request_id="first")


def test_server_prunes_by_itself(fleet):
    server = fleet()
    done = evaluate(server)
    server.stop()

    server = fleet("--keep-days", "1e-9")

    wait_for(lambda: not server.get(done.id).verdict.feedback.message, "the pruning")
    assert server.get(done.id).receipt == done.receipt


def test_quota_is_each_submitters_own_and_pruning_frees_it(fleet, store):
    server = fleet("--max-bytes-each", "100kB")
    one, other = server.user("one"), server.user("other")
    evaluate(one)
    evaluate(one)

    with refused("FAILED_PRECONDITION", "your quota is 100000"):
        one.submit(SOURCE)
    other.submit(SOURCE)

    passed(run("prune", "--older-than", 0, *store))
    assert one.get(one.submit(SOURCE)).state == service.STATE_QUEUED


def test_board_loses_nothing(tmp_path):
    with Contest(tmp_path) as contest:
        passed(contest.create())
        contest.enter("first", **measured(1.5))
        later = contest.attempt("second")

        assert "Pruned 0 " in passed(run("prune", "--older-than", 0, *contest.server.store)).out

        passed(contest.nominate("second", later.id))
        contest.play(**measured(1.2))
        assert contest.speedups() == [("first", 1.5), ("second", 1.2)]
        passed(Export(contest).audit())
