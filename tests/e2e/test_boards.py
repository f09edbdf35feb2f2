"""A board's life, through the command line."""

import csv
import io
import shutil

import pytest
from contest import BOARD, Contest, Export, assert_refused, from_now, measured, passed, verdict_of
from harness import BUILD, HONEST, WRONG, adding, refused, run, wait_for
from stand_in import MODEL, SOFTWARE, StandIn

OTHER = adding("(void)0;")


@pytest.fixture
def empty(tmp_path):
    with Contest(tmp_path) as contest:
        yield contest


@pytest.fixture
def contest(empty):
    passed(empty.create())
    return empty


def speedups(contest):
    """Of the entries that rank, in order."""
    return [
        (name, round(s["score"]["value"], 6))
        for name, s in contest.standings().items()
        if s["rank"]
    ]


def notes(contest):
    return {
        name: standing["note"] for name, standing in contest.standings().items() if standing["note"]
    }


def test_board_pins_what_it_is_created_with(empty):
    digest = empty.server.call("GetProblem", name="vector_add").problem.digest
    board = passed(
        empty.create("--closes", "2999-01-31T18:00+01:00", "--attempts", 3, "--json")
    ).json["board"]
    assert board["problems"] == [{"name": "vector_add", "digest": digest}]
    assert (board["gpu_model"], board["software"]) == (MODEL, SOFTWARE)
    assert (board["close_time"], board["max_attempts"], board["margin"]) == (
        "2999-01-31T17:00:00Z",
        3,
        1.5,
    )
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
    assert empty.command("team-a", "eval", "vector_add", source, outcome="COMPILE_ERROR").code == 1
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
    passed(empty.create("--opens", "2999-01-01"))
    assert empty.record()["state"] == "BOARD_STATE_UPCOMING"
    source = write("kernel.cu", HONEST)
    assert_refused(
        empty.user("team-a").run("board", "submit", BOARD, "vector_add", source), "not open"
    )
    attempt = empty.attempt("team-a")
    assert attempt.verdict.boards == []
    assert_refused(empty.nominate("team-a", attempt.id), "not open yet")


def test_standing_comes_from_the_confirmation_and_not_from_the_attempt(contest, write):
    submit = ["board", "submit", BOARD, "vector_add", write("kernel.cu", HONEST), "-D", "TILE=4"]
    assert "is now your entry" in passed(contest.command("team-a", *submit, **measured(1.9))).err
    assert notes(contest) == {"team-a": "awaiting its confirmation"}
    job = contest.play(**measured(1.2))
    assert (job.submission.files[0].content.decode(), job.submission.options.defines) == (
        HONEST,
        ["TILE=4"],
    )
    assert not job.thorough
    assert speedups(contest) == [("team-a", 1.2)]

    assert contest.command("team-a", *submit, outcome="WRONG_ANSWER").code == 1
    assert_refused(
        contest.user("team-a").run(*submit[:3], "softmax", submit[4]), "not a problem of the board"
    )
    assert contest.order("show").out.splitlines()[-1].split() == [
        "1",
        "team-a",
        "1.188x",
        "1.200x",
        "1.212x",
        "2",
    ]


def test_only_ones_own_scored_attempt_can_be_nominated(contest):
    assert_refused(contest.nominate("team-b", contest.attempt("team-a").id), "no evaluation")
    for outcome in ["CHECKED", "WRONG_ANSWER", "INCONCLUSIVE"]:
        assert_refused(
            contest.nominate("team-a", contest.attempt("team-a", outcome=outcome).id),
            "only a SCORED",
        )
    assert_refused(contest.nominate("team-a", contest.user("team-a").submit()), "only a SCORED")
    assert contest.standings() == {}


def test_nominating_again_gives_no_new_roll(contest):
    first = contest.enter("team-a", **measured(1.1))
    passed(contest.nominate("team-a", first.id))
    assert (len(contest.record()["events"]), contest.waiting()) == (1, [])
    contest.enter("team-a", OTHER, **measured(1.05))
    assert speedups(contest) == [("team-a", 1.05)]
    assert_refused(contest.nominate("team-a", first.id), "only once")
    assert contest.waiting() == []
    assert speedups(contest) == [("team-a", 1.05)]


def test_confirmation_cannot_be_cancelled_or_read_by_its_entrant(contest):
    passed(contest.nominate("team-a", contest.attempt("team-a").id))
    [confirmation] = contest.waiting()
    with refused("NOT_FOUND"):
        contest.user("team-a").cancel(confirmation)
    with refused("FAILED_PRECONDITION", "cannot be cancelled"):
        contest.admin.cancel(confirmation)


def test_rank_is_by_the_low_end_and_a_doubtful_order_is_marked(contest):
    contest.enter("erratic", **measured(1.5, spread=0.3))
    contest.enter("steady", **measured(1.3))
    contest.enter("clear", **measured(2.5))
    contest.enter("unwitnessed", **measured(1.1, witness=0.9))
    contest.enter("last", **measured(1))
    marks = [(name, s["rank"], s["too_close_to_call"]) for name, s in contest.standings().items()]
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
    assert speedups(contest) == [("team-c", 0.5)]
    assert notes(contest) == {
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
        assert notes(contest) == {"team-a": "awaiting its confirmation"}


def test_run_with_no_judgement_is_tried_twice_more(tmp_path):
    with Contest(tmp_path, "--lease", "2") as contest:
        passed(contest.create())
        contest.enter("team-a", outcome="INCONCLUSIVE")
        contest.play(**measured(1.2))
        assert speedups(contest) == [("team-a", 1.2)]
        contest.order("close")
        contest.play(outcome="INCONCLUSIVE")
        contest.play(outcome="INTERNAL_ERROR")
        wait_for(contest.waiting, "the second retry")
        contest.play(outcome="INCONCLUSIVE")
        assert contest.record()["state"] == "BOARD_STATE_CLOSED"
        assert notes(contest) == {"team-a": "INCONCLUSIVE on vector_add"}


def test_score_is_the_geometric_mean_over_all_problems(empty):
    passed(empty.create(problems=["vector_add", "softmax"]))
    empty.enter("team-a", **measured(1))
    assert notes(empty) == {"team-a": "no entry for softmax"}
    empty.enter("team-a", problem="softmax", **measured(1.44))
    assert speedups(empty) == [("team-a", 1.2)]


def test_final_runs_every_entry_thoroughly_on_the_same_cards(empty):
    gpus = [empty.gpu, StandIn(empty.server, uuid="GPU-2")]
    spare = StandIn(empty.server, uuid="GPU-3")
    passed(empty.create("--cards", 2))
    empty.enter("team-a", HONEST, **measured(1.5))
    empty.enter("team-b", OTHER, **measured(1.2))
    late = empty.attempt("team-b")
    closed = empty.order("close", "--json").json
    assert (closed["state"], closed["events"][-1]["cards"]) == (
        "BOARD_STATE_JUDGING",
        ["GPU-1", "GPU-2"],
    )
    assert set(notes(empty).values()) == {"awaiting its final"}
    assert_refused(empty.nominate("team-b", late.id), "has closed")

    # The spare card passes over the final's jobs, to one that came after them.
    empty.user("team-c").submit(WRONG)
    assert empty.play(spare, outcome="WRONG_ANSWER").submission.files[0].content.decode() == WRONG
    for gpu, results in zip(
        gpus, [{HONEST: 1, OTHER: 1.3}, {HONEST: 1.21, OTHER: 1.3}], strict=True
    ):
        while results:
            job = gpu.lease()
            assert job.thorough
            gpu.finish(job, **measured(results.pop(job.submission.files[0].content.decode())))
    assert speedups(empty) == [("team-b", 1.3), ("team-a", 1.1)]
    again = empty.order("close", "--json").json
    assert (again["state"], again["events"], empty.waiting()) == (
        "BOARD_STATE_CLOSED",
        closed["events"],
        [],
    )


def test_board_closes_at_its_time(empty):
    # A machine too busy to enter in time tries again, with more of it.
    for seconds in [1, 3, 9]:
        name = f"within-{seconds}"
        empty.create("--closes", from_now(seconds=seconds), name=name)
        nomination = empty.user("team-a").run("board", "nominate", name, empty.attempt("team-a").id)
        if nomination.code == 0:
            break
    passed(nomination)
    while not (job := empty.gpu.lease()).thorough:
        empty.gpu.finish(job, **measured(1.5))
    empty.gpu.finish(job, **measured(1.2))
    record = passed(empty.server.run("board", "show", name, "--json")).json
    assert (record["state"], record["standings"][0]["score"]["value"]) == (
        "BOARD_STATE_CLOSED",
        1.2,
    )
    assert "closing" in record["events"][-1]
    assert record["events"][-1]["actor"] == ""


def test_disqualified_entry_stays_in_sight_with_its_reason(contest):
    contest.enter("team-a", **measured(1.5))
    contest.enter("team-b", OTHER, **measured(1.2))
    assert_refused(
        contest.admin.run("board", "disqualify", BOARD, "team-c", "--reason", "copied"), "no entry"
    )
    assert_refused(
        contest.admin.run("board", "disqualify", BOARD, "team-a", "--reason", ""), "reason"
    )
    assert "disqualified: copied" in contest.order("disqualify", "team-a", "--reason", "copied").out
    assert_refused(contest.nominate("team-a", contest.attempt("team-a").id), "copied")
    contest.order("close")
    assert contest.play(**measured(1.2)).submission.files[0].content.decode() == OTHER
    assert (contest.record()["state"], contest.waiting()) == ("BOARD_STATE_CLOSED", [])
    assert (speedups(contest), notes(contest)) == (
        [("team-b", 1.2)],
        {"team-a": "disqualified: copied"},
    )


def test_pushed_pack_counts_once_the_board_is_judged_again(contest, tmp_path):
    old = contest.record()["board"]["problems"][0]["digest"]
    pack = shutil.copytree(BUILD / "share/kernels/vector_add", tmp_path / "vector_add")
    (pack / "hidden.toml").write_text(
        'format = 1\nsalt = "0123456789abcdef"\ncases = [{ n = 333 }]\n'
    )
    passed(contest.admin.run("problem", "push", pack))
    attempt = contest.attempt("team-a")
    new = attempt.verdict.problem_digest
    assert new != old
    passed(contest.nominate("team-a", attempt.id))
    assert contest.play(**measured(1.5)).problem_digest == old

    contest.order("rejudge", "--reason", "a hidden case")
    assert notes(contest) == {"team-a": "awaiting its confirmation"}
    assert contest.play(**measured(1.4)).problem_digest == new
    contest.order("close")
    contest.play(**measured(1.3))
    assert (
        contest.order("rejudge", "--reason", "a hot card", "--json").json["state"]
        == "BOARD_STATE_JUDGING"
    )
    job = contest.play(**measured(1.2))
    assert (job.problem_digest, job.thorough) == (new, True)
    assert speedups(contest) == [("team-a", 1.2)]

    export = Export(contest)
    assert [event["reason"] for event in export.record["events"]] == [
        "",
        "a hidden case",
        "",
        "a hot card",
    ]
    assert [verdict_of(r)["speedup"]["value"] for r in export.record["receipts"]] == [
        1,
        1.5,
        1.4,
        1.3,
        1.2,
    ]
    passed(export.audit())


def test_names_and_reasons_stay_text_in_csv_and_on_the_terminal(empty):
    passed(empty.create("--title", "\x1b]0;title\x07 \x9b2J"))
    tokens = ["token", "create", "--state", empty.server.state, "--"]
    for name in ["=1+1", "<b>", "a\x1b[2J", "a b"]:
        assert_refused(run(*tokens, name), "name")
    empty.users["-1-1"] = empty.server.using(passed(run(*tokens, "-1-1")).out.strip())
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
