"""How a board ranks its entries, runs its final, and is judged again."""

import shutil

import pytest
from contest import (
    BOARD,
    Contest,
    Export,
    assert_refused,
    from_now,
    measured,
    passed,
    source_of,
    verdict_of,
)
from harness import BUILD, HONEST, WRONG, adding, wait_for
from stand_in import StandIn

OTHER = adding("(void)0;")


@pytest.fixture
def empty(tmp_path):
    """A contest that has no board yet."""
    with Contest(tmp_path) as contest:
        yield contest


@pytest.fixture
def contest(empty):
    passed(empty.create())
    return empty


def test_rank_is_by_the_low_end_and_a_doubtful_order_is_marked(contest):
    contest.enter("erratic", **measured(1.5, spread=0.3))
    contest.enter("steady", **measured(1.3))
    contest.enter("clear", **measured(2.5))
    contest.enter("unwitnessed", **measured(1.1, witness=0.9))
    contest.enter("last", **measured(1))

    marks = [
        (name, standing["rank"], standing["too_close_to_call"])
        for name, standing in contest.standings().items()
    ]
    assert marks == [
        ("clear", 1, False),
        ("steady", 2, True),
        ("erratic", 3, False),
        ("unwitnessed", 4, True),
        ("last", 5, False),
    ]
    assert contest.order("show").out.count("too close to call") == 2


def test_only_scored_ranks_and_a_rejection_is_not_tried_again(contest):
    contest.enter("team-a", **measured(1.5))
    contest.enter("team-a", OTHER, outcome="WRONG_ANSWER")
    contest.enter("team-b", outcome="CHECKED")
    contest.enter("team-c", **measured(0.5))

    assert contest.speedups() == [("team-c", 0.5)]
    assert contest.notes() == {
        "team-a": "WRONG_ANSWER on vector_add",
        "team-b": "CHECKED on vector_add",
    }
    assert contest.waiting() == []


def test_run_with_no_judgement_waits_before_it_is_tried_again(tmp_path):
    with Contest(tmp_path, "--lease", "3600") as contest:
        passed(contest.create())
        contest.enter("team-a", outcome="INCONCLUSIVE")
        contest.enter("team-b", **measured(1.1))

        assert contest.waiting() == []
        assert contest.notes() == {"team-a": "awaiting its confirmation"}


def test_run_with_no_judgement_is_tried_twice_more(tmp_path):
    with Contest(tmp_path, "--lease", "2") as contest:
        passed(contest.create())
        contest.enter("team-a", outcome="INCONCLUSIVE")
        contest.play(**measured(1.2))
        assert contest.speedups() == [("team-a", 1.2)]

        contest.order("close")
        contest.play(outcome="INCONCLUSIVE")
        contest.play(outcome="INTERNAL_ERROR")
        wait_for(contest.waiting, "the second retry")
        contest.play(outcome="INCONCLUSIVE")

        assert contest.record()["state"] == "BOARD_STATE_CLOSED"
        assert contest.notes() == {"team-a": "INCONCLUSIVE on vector_add"}


def test_score_is_the_geometric_mean_over_all_problems(empty):
    passed(empty.create(problems=["vector_add", "softmax"]))
    empty.enter("team-a", **measured(1))
    assert empty.notes() == {"team-a": "no entry for softmax"}

    empty.enter("team-a", problem="softmax", **measured(1.44))
    assert empty.speedups() == [("team-a", 1.2)]


def play_final(gpu, speedups_by_source):
    """Ends one thorough job for each source, in whatever order they come."""
    left = dict(speedups_by_source)
    while left:
        job = gpu.lease()
        assert job.thorough
        speedup = left.pop(source_of(job))
        gpu.finish(job, **measured(speedup))


def test_final_runs_every_entry_thoroughly_on_the_same_cards(empty):
    second = StandIn(empty.server, uuid="GPU-2")
    spare = StandIn(empty.server, uuid="GPU-3")
    passed(empty.create("--cards", 2))
    empty.enter("team-a", HONEST, **measured(1.5))
    empty.enter("team-b", OTHER, **measured(1.2))
    late = empty.attempt("team-b")

    closed = empty.order("close", "--json").json
    assert closed["state"] == "BOARD_STATE_JUDGING"
    assert closed["events"][-1]["cards"] == ["GPU-1", "GPU-2"]
    assert set(empty.notes().values()) == {"awaiting its final"}
    assert_refused(empty.nominate("team-b", late.id), "has closed")

    # The spare card passes over the final's jobs, to one that came after them.
    empty.user("team-c").submit(WRONG)
    job = empty.play(spare, outcome="WRONG_ANSWER")
    assert source_of(job) == WRONG

    play_final(empty.gpu, {HONEST: 1, OTHER: 1.3})
    play_final(second, {HONEST: 1.21, OTHER: 1.3})
    assert empty.speedups() == [("team-b", 1.3), ("team-a", 1.1)]

    again = empty.order("close", "--json").json
    assert again["state"] == "BOARD_STATE_CLOSED"
    assert again["events"] == closed["events"]
    assert empty.waiting() == []


def test_board_closes_at_its_time(empty):
    # A machine too busy to enter in time tries again, with more of it.
    team = empty.user("team-a")
    for seconds in [1, 3, 9]:
        name = f"within-{seconds}"
        empty.create("--closes", from_now(seconds=seconds), name=name)
        attempt = empty.attempt("team-a")
        nomination = team.run("board", "nominate", name, attempt.id)
        if nomination.code == 0:
            break
    passed(nomination)

    job = empty.gpu.lease()
    while not job.thorough:
        empty.gpu.finish(job, **measured(1.5))
        job = empty.gpu.lease()
    empty.gpu.finish(job, **measured(1.2))

    record = passed(empty.server.run("board", "show", name, "--json")).json
    assert record["state"] == "BOARD_STATE_CLOSED"
    assert record["standings"][0]["score"]["value"] == 1.2
    assert "closing" in record["events"][-1]
    assert record["events"][-1]["actor"] == ""


def test_disqualified_entry_stays_in_sight_with_its_reason(contest):
    contest.enter("team-a", **measured(1.5))
    contest.enter("team-b", OTHER, **measured(1.2))

    disqualify = ["board", "disqualify", BOARD]
    assert_refused(contest.admin.run(*disqualify, "team-c", "--reason", "copied"), "no entry")
    assert_refused(contest.admin.run(*disqualify, "team-a", "--reason", ""), "reason")

    assert "disqualified: copied" in contest.order("disqualify", "team-a", "--reason", "copied").out
    attempt = contest.attempt("team-a")
    assert_refused(contest.nominate("team-a", attempt.id), "copied")

    contest.order("close")
    final = contest.play(**measured(1.2))
    assert source_of(final) == OTHER
    assert contest.record()["state"] == "BOARD_STATE_CLOSED"
    assert contest.waiting() == []
    assert contest.speedups() == [("team-b", 1.2)]
    assert contest.notes() == {"team-a": "disqualified: copied"}


def test_pushed_pack_counts_once_the_board_is_judged_again(contest, tmp_path):
    old_digest = contest.record()["board"]["problems"][0]["digest"]
    pack = shutil.copytree(BUILD / "share/kernels/vector_add", tmp_path / "vector_add")
    hidden_cases = 'format = 1\nsalt = "0123456789abcdef"\ncases = [{ n = 333 }]\n'
    (pack / "hidden.toml").write_text(hidden_cases)
    passed(contest.admin.run("problem", "push", pack))

    attempt = contest.attempt("team-a")
    new_digest = attempt.verdict.problem_digest
    assert new_digest != old_digest
    passed(contest.nominate("team-a", attempt.id))
    assert contest.play(**measured(1.5)).problem_digest == old_digest

    contest.order("rejudge", "--reason", "a hidden case")
    assert contest.notes() == {"team-a": "awaiting its confirmation"}
    assert contest.play(**measured(1.4)).problem_digest == new_digest

    contest.order("close")
    contest.play(**measured(1.3))
    rejudged = contest.order("rejudge", "--reason", "a hot card", "--json").json
    assert rejudged["state"] == "BOARD_STATE_JUDGING"
    job = contest.play(**measured(1.2))
    assert (job.problem_digest, job.thorough) == (new_digest, True)
    assert contest.speedups() == [("team-a", 1.2)]

    export = Export(contest)
    reasons = [event["reason"] for event in export.record["events"]]
    assert reasons == ["", "a hidden case", "", "a hot card"]
    speedups = [verdict_of(receipt)["speedup"]["value"] for receipt in export.record["receipts"]]
    assert speedups == [1, 1.5, 1.4, 1.3, 1.2]
    passed(export.audit())
