"""Creating a board, and entering it, through the command line."""

import csv
import io

import pytest
from contest import (
    BOARD,
    Contest,
    assert_refused,
    measured,
    passed,
    source_of,
)
from harness import EXIT_REJECTED, HONEST, adding, refused, run
from stand_in import MODEL, SOFTWARE, StandIn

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


def test_board_pins_what_it_is_created_with(empty):
    digest = empty.server.call("GetProblem", name="vector_add").problem.digest

    created = empty.create("--closes", "2999-01-31T18:00+01:00", "--attempts", 3, "--json")

    board = passed(created).json["board"]
    assert board["problems"] == [{"name": "vector_add", "digest": digest, "resolution": 0.845}]
    assert (board["gpu_model"], board["software"]) == (MODEL, SOFTWARE)
    assert board["close_time"] == "2999-01-31T17:00:00Z"
    assert (board["max_attempts"], board["margin"]) == (3, 1.5)

    assert "There are no entries" in empty.order("show").out
    assert passed(empty.server.run("board", "show", "--json")).json["boards"] == [board]
    assert_refused(empty.create(), "already")


def test_wrong_boards_are_refused(empty):
    for options, text in [
        (["--gpu-model", "B200"], "1 x " + MODEL),
        (["--software", "CUDA 9"], "with CUDA 9"),
        (["--cards", 2], "2 different GPUs"),
        (["--attempts", 0], "attempts"),
        (["--margin", 0], "margin"),
        (["--margin", 1001], "at most 1000%"),
        (["--closes", "2001-01-01"], "close"),
        (["--opens", "2999-01-02", "--closes", "2999-01-01"], "before it opens"),
        (["--opens", "tomorrow"], "must be a time"),
        (["--title", "two\nlines"], "one printable line"),
        (["--title", "x" * 501], "500 bytes"),
    ]:
        assert_refused(empty.create(*options), text)

    assert_refused(empty.create(name="<b>"), "a board's name")
    assert_refused(empty.create(problems=["vector_sum"]), "vector_sum")
    assert_refused(empty.create(problems=["vector_add@00"]), "has the digest")
    assert_refused(empty.create(problems=["vector_add"] * 2), "different problems")

    StandIn(empty.server, software="CUDA 13.1")
    assert_refused(empty.create(), "pin one")

    assert passed(empty.server.run("board", "show", "--json")).json["boards"] == []
    passed(empty.create("--software", SOFTWARE))


def test_case_too_short_for_the_margin_is_refused(empty):
    # 12 * 4194304 bytes at 3 TB/s take 16.8 us. 14.13 us of that, and 0.2%, is 84.42%.
    result = empty.create("--margin", 84.4)
    assert_refused(result, "supports a margin of 84.5%")
    assert "medium" in result.err
    assert "16.8 us" in result.err

    passed(empty.create("--margin", 84.5))


def test_only_an_admin_runs_a_board(contest):
    contest.enter("team-a", **measured(1.2))

    for command in [
        ["create", "mine", "vector_add", "--gpu-model", "h100", "--margin", 100],
        ["close", BOARD],
        ["disqualify", BOARD, "team-a", "--reason", "none"],
        ["rejudge", BOARD, "--reason", "none"],
    ]:
        assert_refused(contest.user("team-b").run("board", *command), "role admin")

    assert len(contest.record()["events"]) == 1


def test_every_evaluation_is_an_attempt_until_the_board_closes(empty, write):
    early = empty.attempt("team-a")
    passed(empty.create("--attempts", 3))
    team = empty.user("team-a")
    assert_refused(empty.nominate("team-a", early.id), "did not count")

    team.cancel(team.submit())
    source = write("kernel.cu", HONEST)
    assert (
        empty.command("team-a", "eval", "vector_add", source, outcome="COMPILE_ERROR").code
        == EXIT_REJECTED
    )
    empty.enter("team-a", **measured(1.2))
    assert empty.standings()["team-a"]["attempts"] == 3

    assert_refused(team.run("board", "submit", BOARD, "vector_add", source), "used all 3 attempts")
    with refused("FAILED_PRECONDITION", "used all 3 attempts"):
        empty.server.user("team-a").submit()
    assert empty.attempt("team-a", problem="softmax").verdict.boards == []
    assert empty.attempt("team-b").verdict.boards == [BOARD]

    empty.order("close")
    empty.play(**measured(1.2))
    assert empty.attempt("team-a").verdict.boards == []


def test_request_that_is_sent_again_is_one_attempt(empty):
    passed(empty.create("--attempts", 1))
    team = empty.user("team-a")
    assert team.submit(request_id="once") == team.submit(request_id="once")


def test_upcoming_board_takes_nothing(empty, write):
    attempt = empty.attempt("team-a")
    passed(empty.create("--opens", "2999-01-01"))
    assert empty.record()["state"] == "BOARD_STATE_UPCOMING"

    source = write("kernel.cu", HONEST)
    submitted = empty.user("team-a").run("board", "submit", BOARD, "vector_add", source)
    assert_refused(submitted, "not open")

    assert attempt.verdict.boards == []
    assert_refused(empty.nominate("team-a", attempt.id), "not open yet")


def test_confirmation_sweeps_as_its_attempt_did(contest, write):
    sweeps = ["TILE=4,8"]
    submit = [
        "board",
        "submit",
        BOARD,
        "vector_add",
        write("kernel.cu", HONEST),
        "--sweep",
        *sweeps,
    ]
    passed(contest.command("team-a", *submit, **measured(1.9), sweeps=sweeps))

    assert contest.play(**measured(1.2), sweeps=sweeps).submission.sweeps == sweeps


def test_standing_comes_from_the_confirmation_and_not_from_the_attempt(contest, write):
    source = write("kernel.cu", HONEST)
    submit = ["board", "submit", BOARD, "vector_add", source, "-D", "TILE=4"]
    submitted = passed(contest.command("team-a", *submit, **measured(1.9)))
    assert "is now your entry" in submitted.err
    assert contest.notes() == {"team-a": "awaiting its confirmation"}

    job = contest.play(**measured(1.2))
    assert source_of(job) == HONEST
    assert job.submission.options.defines == ["TILE=4"]
    assert not job.thorough
    assert contest.speedups() == [("team-a", 1.2)]

    assert contest.command("team-a", *submit, outcome="WRONG_ANSWER").code == EXIT_REJECTED
    off_the_board = contest.user("team-a").run("board", "submit", BOARD, "softmax", source)
    assert_refused(off_the_board, "not a problem of the board")

    last_row = contest.order("show").out.splitlines()[-1]
    assert last_row.split() == ["1", "team-a", "1.188x", "1.200x", "1.212x", "2"]


def test_only_ones_own_scored_attempt_can_be_nominated(contest):
    scored = contest.attempt("team-a")
    assert_refused(contest.nominate("team-b", scored.id), "no evaluation")

    for outcome in ["CHECKED", "WRONG_ANSWER", "INCONCLUSIVE"]:
        unscored = contest.attempt("team-a", outcome=outcome)
        assert_refused(contest.nominate("team-a", unscored.id), "only a SCORED")

    queued_id = contest.user("team-a").submit()
    assert_refused(contest.nominate("team-a", queued_id), "only a SCORED")
    assert contest.standings() == {}


def test_nominating_again_gives_no_new_roll(contest):
    first = contest.enter("team-a", **measured(1.1))
    passed(contest.nominate("team-a", first.id))
    assert (len(contest.record()["events"]), contest.waiting()) == (1, [])

    contest.enter("team-a", OTHER, **measured(1.05))
    assert contest.speedups() == [("team-a", 1.05)]

    assert_refused(contest.nominate("team-a", first.id), "only once")
    assert contest.waiting() == []
    assert contest.speedups() == [("team-a", 1.05)]


def test_confirmation_cannot_be_cancelled_or_read_by_its_entrant(contest):
    passed(contest.nominate("team-a", contest.attempt("team-a").id))
    [confirmation] = contest.waiting()

    with refused("NOT_FOUND"):
        contest.user("team-a").cancel(confirmation)
    with refused("FAILED_PRECONDITION", "cannot be cancelled"):
        contest.admin.cancel(confirmation)


def test_names_and_reasons_stay_text_in_csv_and_on_the_terminal(empty):
    passed(empty.create("--title", "\x1b]0;title\x07 \x9b2J"))
    token_create = ["token", "create", "--state", empty.server.state, "--"]
    for name in ["=1+1", "<b>", "a\x1b[2J", "a b"]:
        assert_refused(run(*token_create, name), "name")

    # It is a valid name, and a spreadsheet would take it for a formula.
    token = passed(run(*token_create, "-1-1")).out.strip()
    empty.users["-1-1"] = empty.server.using(token)
    empty.enter("-1-1", **measured(1.2))
    empty.enter("team-a", **measured(1.2))

    shown = empty.order("disqualify", "team-a", "--reason", '",=1+1,"\x1b[2J\r').out
    assert "]0;title" in shown
    assert "[2J" in shown
    assert shown.replace("\n", "").isprintable()

    rows = csv.DictReader(io.StringIO(empty.order("show", "--csv").out))
    assert [(row["entrant"], row["note"]) for row in rows] == [
        ("'-1-1", ""),
        ("team-a", 'disqualified: ",=1+1,"\ufffd[2J\ufffd'),
    ]


def test_logs_stay_text_on_the_terminal(contest, write):
    feedback = {
        "message": "said \x1b[2J",
        "compiler_log": "logged \x1b[2J\r",
        "output": "printed \x9b2J",
    }
    submit = ["board", "submit", BOARD, "vector_add", write("kernel.cu", HONEST)]

    result = contest.command("team-a", *submit, outcome="COMPILE_ERROR", feedback=feedback)

    assert "logged" in result.out
    assert (result.out + result.err).replace("\n", "").isprintable()
