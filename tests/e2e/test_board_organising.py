"""What an organiser needs: defaults that work, practice, late attempts and rulings."""

import shutil
import sqlite3
import time
from contextlib import closing

import pytest
from contest import BOARD, Contest, assert_refused, from_now, measured, passed
from harness import HONEST, refused, run, wait_for
from stand_in import StandIn


@pytest.fixture
def empty(tmp_path, store):
    """A contest that has no board yet, on each kind of store."""
    _, state, *database = store
    shutil.copytree(state, tmp_path / "state")

    with Contest(tmp_path, *database) as contest:
        yield contest


def rule(contest, command, *arguments):
    return contest.admin.run("board", command, BOARD, *arguments, "--reason", "as agreed")


def audit(contest):
    export, key = contest.folder / "export.json", contest.folder / "key.pem"
    export.write_text(contest.order("export").out)
    key.write_text(passed(contest.admin.run("key")).out)
    return run("board", "audit", export, "--key", key)


def submit(contest, entrant, **settings):
    files = [{"name": "add.cu", "content": HONEST.encode()}]
    submission = {"problem": "vector_add", "files": files} | settings
    return contest.user(entrant).call("Submit", submission=submission).evaluation.id


def assert_has_no_attempt_left(contest, entrant):
    with refused("FAILED_PRECONDITION", "used all"):
        submit(contest, entrant)


def test_without_a_margin_a_board_states_what_it_resolves(empty):
    created = empty.admin.run("board", "create", BOARD, "vector_add", "--gpu-model", "h100")

    (problem,) = empty.record()["board"]["problems"]
    assert 0.5 < problem["resolution"] < 1
    percent = f"{100 * problem['resolution']:g}%"
    assert f"On vector_add it resolves a difference of {percent}" in passed(created).out
    assert percent in empty.get(f"/boards/{BOARD}")[1]

    assert_refused(empty.create("--margin", 1, name="strict"), f"supports a margin of {percent}")


def test_practice_costs_no_attempt_and_needs_none(empty):
    passed(empty.create("--attempts", 1))
    empty.attempt("ann")
    assert_has_no_attempt_left(empty, "ann")

    id = submit(empty, "ann", practice=True)
    job = empty.play(practice=True)

    verdict = empty.user("ann").finished(id).verdict
    assert job.submission.practice
    assert (verdict.practice, list(verdict.boards)) == (True, [])


def test_a_worker_that_knows_no_practice_gives_no_free_look(empty):
    id = submit(empty, "ann", practice=True)
    empty.play(**measured(1.5))

    verdict = empty.user("ann").finished(id).verdict
    assert not verdict.cases
    assert not verdict.HasField("speedup")
    assert "too old" in verdict.feedback.message


def test_an_attempt_with_no_judgement_is_not_spent(empty):
    passed(empty.create("--attempts", 1))

    empty.attempt("ann", outcome="INCONCLUSIVE")
    empty.enter("ann", **measured(1.2))

    assert_has_no_attempt_left(empty, "ann")
    assert empty.standings()["ann"]["attempts"] == 1
    passed(audit(empty))


def test_an_attempt_that_is_not_spent_shows_no_time(empty):
    second = StandIn(empty.server, uuid="GPU-2")
    passed(empty.create())

    id = submit(empty, "ann", cards=2)
    empty.play(**measured(1.5))
    empty.play(second, **measured(1.5) | {"outcome": "INCONCLUSIVE"})

    verdict = empty.user("ann").finished(id).verdict
    assert [len(each.cases) for each in (verdict, *verdict.cards)] == [2, 2, 2]
    for each in (verdict, *verdict.cards):
        assert not each.HasField("speedup")
        assert not any(case.HasField("timing") for case in each.cases)


def test_a_receipt_that_cannot_be_written_costs_no_nomination(empty, write):
    passed(empty.create())
    command = ["board", "submit", BOARD, "vector_add", write("add.cu", HONEST)]

    result = empty.command("ann", *command, "--receipt", "/dev/full", **measured(1.2))

    assert_refused(result, "No space left")
    assert "ann" in empty.standings()


def test_a_quick_attempt_is_spent_and_never_ranks(empty):
    passed(empty.create("--attempts", 1))

    quick = empty.attempt("ann", effort="EFFORT_QUICK", **measured(1.2))

    assert_refused(empty.nominate("ann", quick.id), "quick")
    assert_has_no_attempt_left(empty, "ann")


def test_grants_add_up_for_one_entrant(empty):
    passed(empty.create("--attempts", 1))
    empty.user("ann")
    assert_refused(rule(empty, "grant", "Ann", 1), "no token has the name 'Ann'")
    for _ in range(2):
        passed(rule(empty, "grant", "ann", 1))

    for entrant in ("ann", "ann", "bob"):
        empty.attempt(entrant)
    empty.enter("ann", **measured(1.2))

    assert_has_no_attempt_left(empty, "ann")
    assert_has_no_attempt_left(empty, "bob")
    page = empty.get(f"/boards/{BOARD}")[1]
    assert "3 of 3" in page
    assert "granted ann more attempts" in page

    passed(audit(empty))
    assert_refused(rule(empty, "grant", "ann", 0), "1 to 10000")


def test_a_reinstated_entry_gets_its_final(empty):
    passed(empty.create())
    empty.enter("ann", **measured(1.2))
    assert_refused(rule(empty, "reinstate", "ann"), "not disqualified")
    passed(rule(empty, "disqualify", "ann"))
    empty.order("close")

    passed(rule(empty, "reinstate", "ann"))
    assert empty.play(**measured(1.3)).thorough

    wait_for(lambda: empty.speedups() == [("ann", 1.3)], "the final's score")
    passed(audit(empty))


def test_an_extended_board_takes_entries_after_its_first_closing_time(empty):
    first = from_now(seconds=3)
    passed(empty.create("--closes", first))
    assert "closes 2999-01-01" in passed(rule(empty, "extend", "2999-01-01")).out
    assert_refused(rule(empty, "extend", "2998-01-01"), "a later one")

    wait_for(lambda: from_now() > first, "the first closing time")
    empty.enter("ann", **measured(1.2))

    assert empty.record()["state"] == "BOARD_STATE_OPEN"
    passed(audit(empty))

    assert "closes 2999" not in empty.order("close").out
    assert_refused(rule(empty, "extend", "3000-01-01"), "has closed")


@pytest.mark.parametrize("is_rejudged", [False, True])
def test_an_attempt_that_is_sent_in_time_counts_though_it_ends_late(empty, is_rejudged):
    user = empty.user("ann")
    passed(empty.create("--closes", from_now(seconds=2)))
    id = submit(empty, "ann")

    wait_for(lambda: empty.record()["state"] == "BOARD_STATE_JUDGING", "the closing time")
    assert empty.record()["events"] == []
    if is_rejudged:
        passed(rule(empty, "rejudge"))
    empty.play(**measured(1.1))
    user.finished(id)
    passed(empty.nominate("ann", id))

    empty.play(**measured(1.2))
    assert empty.play(**measured(1.3)).thorough
    wait_for(lambda: empty.record()["state"] == "BOARD_STATE_CLOSED", "the final's end")
    assert empty.speedups() == [("ann", 1.3)]
    passed(audit(empty))


def test_the_final_waits_for_an_attempt_that_has_queued_for_hours(tmp_path):
    with Contest(tmp_path) as contest:
        user = contest.user("ann")
        passed(contest.create("--closes", from_now(seconds=2)))
        id = submit(contest, "ann")
        with closing(sqlite3.connect(contest.server.state / "store.sqlite")) as store, store:
            store.execute("UPDATE evaluations SET created_us = created_us - 3 * 3600 * 1000000")

        # Each pause gives the server its chance to start the final too soon.
        wait_for(lambda: contest.record()["state"] != "BOARD_STATE_OPEN", "the closing time")
        time.sleep(2)
        contest.play(**measured(1.1))
        user.finished(id)
        time.sleep(2)

        passed(contest.nominate("ann", id))


def test_an_earlier_board_does_not_show_an_upcoming_boards_problem(empty):
    passed(empty.create())
    empty.order("close")
    passed(empty.create("--opens", "2999-01-01", name="next"))

    assert empty.get(f"/boards/{BOARD}/problems/vector_add")[0] == 404


def test_the_pages_name_no_winner_while_the_final_runs(empty):
    passed(empty.create())
    for entrant in ("ann", "bob"):
        empty.enter(entrant, **measured(1.2))

    empty.order("close")
    empty.play(**measured(1.1))

    assert "The final so far" in empty.get(f"/boards/{BOARD}")[1]
    assert 'class="leader"' not in empty.get("/")[1]


def test_an_upcoming_boards_problems_are_closed_to_all_but_admins(empty):
    passed(empty.create("--opens", "2999-01-01"))
    user = empty.user("ann")

    for settings in ({}, {"practice": True}):
        with refused("FAILED_PRECONDITION", f"until the board {BOARD} opens"):
            submit(empty, "ann", **settings)
    with refused("FAILED_PRECONDITION", "until the board"):
        user.call("GetProblem", name="vector_add")

    listed = [problem.name for problem in user.call("ListProblems").problems]
    assert "softmax" in listed
    assert "vector_add" not in listed
    assert empty.admin.call("GetProblem", name="vector_add").problem.name == "vector_add"

    passed(empty.create(name="now"))
    assert submit(empty, "ann")


def test_a_run_under_another_protocol_does_not_rank(empty):
    passed(empty.create())

    empty.enter("ann", protocol_version=1, **measured(1.2))

    wait_for(lambda: "as the board pins it" in empty.notes()["ann"], "the confirmation")
    assert not empty.record()["needs_rejudge"]


def test_the_standings_and_a_runs_page_show_a_rate(empty):
    passed(empty.create())
    fields = measured(1.25)
    time_us = fields["cases"][1].timing.submission.mean_us

    empty.enter("ann", **fields)

    wait_for(empty.speedups, "the confirmation")
    rate = f"{12 * (1 << 25) / time_us / 1000:.0f} GB/s"
    assert f"{time_us:.2f} µs, {rate}" in empty.get(f"/boards/{BOARD}")[1]

    [run_id] = empty.standings()["ann"]["evaluation_ids"]
    page = empty.get(f"/boards/{BOARD}/entries/{run_id}")[1]
    assert f"The rate of the submission is {rate}." in page
