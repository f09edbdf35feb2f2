"""A board's life, its export and its audit, through the command line."""

import base64
import csv
import hashlib
import io
import json
import shutil
from datetime import datetime, timedelta, timezone

import pytest
from contest import BOARD, Contest, measured, passed, payload_of
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import load_pem_private_key
from harness import BUILD, HONEST, WRONG, adding, refused, run, statement_of, wait_for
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


def assert_refused(result, text):
    __tracebackhide__ = True
    assert result.code != 0
    assert text in result.err


def speedups(contest):
    """Of the entries that rank, in order."""
    return [(name, round(s["score"]["value"], 6)) for name, s in contest.standings().items() if s["rank"]]


def notes(contest):
    return {name: standing["note"] for name, standing in contest.standings().items() if standing["note"]}


def from_now(**span):
    return (datetime.now(timezone.utc) + timedelta(**span)).isoformat()


def test_board_pins_what_it_is_created_with(empty):
    digest = empty.server.call("GetProblem", name="vector_add").problem.digest
    board = passed(empty.create("--closes", "2999-01-31T18:00+01:00", "--attempts", 3, "--json")).json["board"]
    assert board["problems"] == [{"name": "vector_add", "digest": digest}]
    assert (board["gpu_model"], board["software"]) == (MODEL, SOFTWARE)
    assert (board["close_time"], board["max_attempts"], board["margin"]) == ("2999-01-31T17:00:00Z", 3, 1)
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
    # 12 * 4194304 bytes at 3 TB/s take 16.8 us. 10.13 us of that, and 0.1%, is 60.48%.
    result = empty.create("--margin", 60.4)
    assert_refused(result, "supports a margin of 60.5%")
    assert "medium" in result.err
    assert "16.8 us" in result.err
    passed(empty.create("--margin", 60.5))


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
    assert_refused(empty.user("team-a").run("board", "submit", BOARD, "vector_add", source), "not open")
    attempt = empty.attempt("team-a")
    assert attempt.verdict.boards == []
    assert_refused(empty.nominate("team-a", attempt.id), "not open yet")


def test_standing_comes_from_the_confirmation_and_not_from_the_attempt(contest, write):
    submit = ["board", "submit", BOARD, "vector_add", write("kernel.cu", HONEST), "-D", "TILE=4"]
    assert "is now your entry" in passed(contest.command("team-a", *submit, **measured(1.9))).err
    assert notes(contest) == {"team-a": "awaiting its confirmation"}
    job = contest.play(**measured(1.2))
    assert (job.submission.files[0].content.decode(), job.submission.options.defines) == (HONEST, ["TILE=4"])
    assert not job.thorough
    assert speedups(contest) == [("team-a", 1.2)]

    assert contest.command("team-a", *submit, outcome="WRONG_ANSWER").code == 1
    assert_refused(contest.user("team-a").run(*submit[:3], "softmax", submit[4]), "not a problem of the board")
    assert contest.order("show").out.splitlines()[-1].split() == ["1", "team-a", "1.188x", "1.200x", "1.212x", "2"]


def test_only_ones_own_scored_attempt_can_be_nominated(contest):
    assert_refused(contest.nominate("team-b", contest.attempt("team-a").id), "no evaluation")
    for outcome in ["CHECKED", "WRONG_ANSWER", "INCONCLUSIVE"]:
        assert_refused(contest.nominate("team-a", contest.attempt("team-a", outcome=outcome).id), "only a SCORED")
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
    assert notes(contest) == {"team-a": "WRONG_ANSWER on vector_add", "team-b": "CHECKED on vector_add"}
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
    assert (closed["state"], closed["events"][-1]["cards"]) == ("BOARD_STATE_JUDGING", ["GPU-1", "GPU-2"])
    assert set(notes(empty).values()) == {"awaiting its final"}
    assert_refused(empty.nominate("team-b", late.id), "has closed")

    # The spare card passes over the final's jobs, to one that came after them.
    empty.user("team-c").submit(WRONG)
    assert empty.play(spare, outcome="WRONG_ANSWER").submission.files[0].content.decode() == WRONG
    for gpu, results in zip(gpus, [{HONEST: 1, OTHER: 1.3}, {HONEST: 1.21, OTHER: 1.3}], strict=True):
        while results:
            job = gpu.lease()
            assert job.thorough
            gpu.finish(job, **measured(results.pop(job.submission.files[0].content.decode())))
    assert speedups(empty) == [("team-b", 1.3), ("team-a", 1.1)]
    again = empty.order("close", "--json").json
    assert (again["state"], again["events"], empty.waiting()) == ("BOARD_STATE_CLOSED", closed["events"], [])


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
    assert (record["state"], record["standings"][0]["score"]["value"]) == ("BOARD_STATE_CLOSED", 1.2)
    assert "closing" in record["events"][-1]
    assert record["events"][-1]["actor"] == ""


def test_disqualified_entry_stays_in_sight_with_its_reason(contest):
    contest.enter("team-a", **measured(1.5))
    contest.enter("team-b", OTHER, **measured(1.2))
    assert_refused(contest.admin.run("board", "disqualify", BOARD, "team-c", "--reason", "copied"), "no entry")
    assert_refused(contest.admin.run("board", "disqualify", BOARD, "team-a", "--reason", ""), "reason")
    assert "disqualified: copied" in contest.order("disqualify", "team-a", "--reason", "copied").out
    assert_refused(contest.nominate("team-a", contest.attempt("team-a").id), "copied")
    contest.order("close")
    assert contest.play(**measured(1.2)).submission.files[0].content.decode() == OTHER
    assert (contest.record()["state"], contest.waiting()) == ("BOARD_STATE_CLOSED", [])
    assert (speedups(contest), notes(contest)) == ([("team-b", 1.2)], {"team-a": "disqualified: copied"})


def test_pushed_pack_counts_once_the_board_is_judged_again(contest, tmp_path):
    old = contest.record()["board"]["problems"][0]["digest"]
    pack = shutil.copytree(BUILD / "share/kernels/vector_add", tmp_path / "vector_add")
    (pack / "hidden.toml").write_text('format = 1\nsalt = "0123456789abcdef"\ncases = [{ n = 333 }]\n')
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
    assert contest.order("rejudge", "--reason", "a hot card", "--json").json["state"] == "BOARD_STATE_JUDGING"
    job = contest.play(**measured(1.2))
    assert (job.problem_digest, job.thorough) == (new, True)
    assert speedups(contest) == [("team-a", 1.2)]

    export = Export(contest)
    assert [event["reason"] for event in export.record["events"]] == ["", "a hidden case", "", "a hot card"]
    assert [verdict_of(r)["speedup"]["value"] for r in export.record["receipts"]] == [1, 1.5, 1.4, 1.3, 1.2]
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
    feedback = {"message": "said \x1b[2J", "compiler_log": "logged \x1b[2J\r", "output": "printed \x9b2J"}
    submit = ["board", "submit", BOARD, "vector_add", write("kernel.cu", HONEST)]
    result = contest.command("team-a", *submit, outcome="COMPILE_ERROR", feedback=feedback)
    assert "logged" in result.out
    assert (result.out + result.err).replace("\n", "").isprintable()


def verdict_of(receipt):
    return statement_of(receipt)["predicate"]


def digest_of(receipt):
    return hashlib.sha256(payload_of(receipt)).hexdigest()


class Export:
    """A board's export, and what its operator can make of it."""

    def __init__(self, contest):
        self.folder = contest.folder
        self.text = contest.order("export").out
        self.key = load_pem_private_key((contest.server.state / "signing-key.pem").read_bytes(), None)
        (self.folder / "key.pem").write_text(passed(contest.server.run("key")).out)

    @property
    def record(self):
        return statement_of(self.text)["predicate"]

    def signed(self, envelope, predicate, key=None):
        payload = json.dumps(statement_of(envelope) | {"predicate": predicate}).encode()
        signature = (key or self.key).sign(b"DSSEv1 28 application/vnd.in-toto+json %d %s" % (len(payload), payload))
        fields = json.loads(envelope) | {"payload": base64.b64encode(payload).decode()}
        fields["signatures"][0]["sig"] = base64.b64encode(signature).decode()
        return json.dumps(fields)

    def audit(self, *options, text=None, record=None, held=None):
        (self.folder / "export.json").write_text(self.signed(self.text, record) if record else text or self.text)
        if held:
            (self.folder / "held.json").write_text(held)
            options = [*options, "--receipt", self.folder / "held.json"]
        return run("board", "audit", self.folder / "export.json", "--key", self.folder / "key.pem", *options)


@pytest.fixture(scope="module")
def export(tmp_path_factory):
    """Of a closed board that team-a won from team-b, and whose server has stopped. `held` has receipts by name."""
    with Contest(tmp_path_factory.mktemp("export")) as contest:
        held = {"early": contest.attempt("team-b").receipt}
        passed(contest.create("--attempts", 2, "--opens", from_now(days=-2)))
        held["team-a"] = contest.enter("team-a", **measured(1.5)).receipt
        held["team-b"] = contest.enter("team-b", OTHER, **measured(1.2)).receipt
        held["spare"] = contest.attempt("team-b", outcome="WRONG_ANSWER").receipt
        contest.order("close")
        for _ in range(2):
            job = contest.gpu.lease()
            contest.gpu.finish(job, **measured(1.4 if job.submission.files[0].content.decode() == HONEST else 1.1))
        export = Export(contest)
        export.csv = contest.order("show", "--csv").out
        export.standings = contest.record()["standings"]
        held["final"] = export.record["receipts"][final_of(export.record, "team-b")]
        export.held = held
    return export


def final_of(record, entrant):
    runs = [verdict_of(receipt).get("run", {}) for receipt in record["receipts"]]
    return next(i for i, run in enumerate(runs) if run.get("final") and run["entrant"] == entrant)


def without_team_b(record):
    def owner(receipt):
        return verdict_of(receipt).get("run", {}).get("entrant") or verdict_of(receipt)["submitter"]

    return record | {
        "standings": record["standings"][:1],
        "events": [event for event in record["events"] if event["actor"] != "team-b"],
        "attempts": [attempt for attempt in record["attempts"] if attempt["entrant"] != "team-b"],
        "receipts": [receipt for receipt in record["receipts"] if owner(receipt) != "team-b"],
    }


def test_audit_gives_the_standings_without_a_server(export):
    assert statement_of(export.text)["predicateType"] == "urn:kernseal:board:v1"
    assert "follow from the export's 6 receipts" in passed(export.audit()).err
    assert export.audit("--json").json["standings"] == export.standings
    assert export.audit("--csv").out == export.csv
    rows = list(csv.reader(io.StringIO(export.csv)))
    assert [",".join(row[:9]) for row in rows] == [
        "rank,entrant,low,score,high,witness_score,too_close_to_call,attempts,note",
        "1,team-a,1.386139,1.400000,1.414000,1.400000,false,1,",
        "2,team-b,1.089109,1.100000,1.111000,1.100000,false,2,",
    ]


def test_export_that_the_key_did_not_sign_fails(export):
    passed(export.audit(record=export.record))
    changed = json.loads(export.signed(export.text, without_team_b(export.record)))["payload"]
    for text in [
        json.dumps(json.loads(export.text) | {"payload": changed}),
        export.signed(export.text, export.record, Ed25519PrivateKey.generate()),
        export.text[:-100],
        export.held["team-a"],
    ]:
        result = export.audit(text=text)
        assert (result.code, result.out) == (1, "")
        assert "AUDIT FAILED" in result.err


def swap_the_ranks(export, record):
    record["standings"].reverse()
    record["standings"][0]["rank"], record["standings"][1]["rank"] = 1, 2
    return "standing of team-b"


def raise_a_score(export, record):
    record["standings"][1]["score"]["low"] *= 1.0001
    return "standing of team-b"


def leave_out_a_standing(export, record):
    del record["standings"][1]
    return "standing of team-b"


def leave_out_a_final(export, record):
    del record["receipts"][final_of(record, "team-b")]
    return "standing of team-b"


def roll_a_final_again(export, record):
    final = export.held["final"]
    record["receipts"].append(export.signed(final, verdict_of(final) | {"evaluation_id": "again"}))
    return "run twice"


def run_the_final_on_another_card(export, record):
    verdict = verdict_of(export.held["final"])
    verdict["device"]["uuid"] = "GPU-2"
    record["receipts"][final_of(record, "team-b")] = export.signed(export.held["final"], verdict)
    return "standing of team-b"


def run_other_files(export, record):
    other = record["receipts"][final_of(record, "team-a")]
    record["receipts"][final_of(record, "team-b")] = export.signed(other, verdict_of(export.held["final"]))
    return "not of the files"


def include_a_foreign_receipt(export, record):
    first = record["receipts"][0]
    record["receipts"][0] = export.signed(first, verdict_of(first), Ed25519PrivateKey.generate())
    return "receipt 1 of the export"


def allow_more_attempts(export, record):
    record["attempts"].append(record["attempts"][-1] | {"evaluation_id": "third"})
    record["standings"][1]["attempts"] = 3
    return "more attempts"


def allow_a_late_nomination(export, record):
    record["events"].append(record["events"].pop(0))
    return "after the board had closed"


def credit_the_nominated_attempt_to_another(export, record):
    record["attempts"][0]["entrant"] = "team-c"
    record["standings"][0]["attempts"] = 0
    return "nominated attempt"


@pytest.mark.parametrize(
    "cheat",
    [
        swap_the_ranks,
        raise_a_score,
        leave_out_a_standing,
        leave_out_a_final,
        roll_a_final_again,
        run_the_final_on_another_card,
        run_other_files,
        include_a_foreign_receipt,
        allow_more_attempts,
        allow_a_late_nomination,
        credit_the_nominated_attempt_to_another,
    ],
)
def test_dishonest_operator_is_caught(export, cheat):
    record = export.record
    cause = cheat(export, record)
    result = export.audit(record=record)
    assert (result.code, result.out) == (1, "")
    assert cause in result.err


def test_held_receipts_are_found(export):
    for name, fate in [
        ("team-a", "as an attempt"),
        ("spare", "as an attempt"),
        ("final", "as a run"),
        ("early", "never counted"),
    ]:
        assert fate in passed(export.audit(held=export.held[name])).err


@pytest.mark.parametrize("name", ["team-b", "spare", "final"])
def test_only_a_held_receipt_shows_that_an_entrant_was_dropped(export, name):
    record = without_team_b(export.record) | {"time": from_now(minutes=1)}
    passed(export.audit(record=record))
    result = export.audit(record=record, held=export.held[name])
    assert result.code == 1
    assert "DROPPED" in result.err


def test_backdated_export_cannot_excuse_a_dropped_receipt(export):
    record = without_team_b(export.record) | {"time": from_now(days=-1)}
    assert export.audit(record=record, held=export.held["team-b"]).code == 1


def test_receipt_from_after_an_export_is_not_called_dropped(contest):
    export = Export(contest)
    assert "newer than this export" in passed(export.audit(held=contest.attempt("team-a").receipt)).err


def test_only_a_held_receipt_shows_that_a_run_was_altered(export):
    record, verdict = export.record, verdict_of(export.held["final"])
    verdict["speedup"]["low"] = record["standings"][1]["score"]["low"] = 1
    record["receipts"][final_of(record, "team-b")] = export.signed(export.held["final"], verdict)
    passed(export.audit(record=record))
    assert_refused(export.audit(record=record, held=export.held["final"]), "ALTERED")


def test_held_receipt_of_an_altered_attempt(export):
    record = export.record
    assert record["attempts"][-1]["receipt_sha256"] == digest_of(export.held["spare"])
    record["attempts"][-1]["receipt_sha256"] = digest_of(export.held["early"])
    assert_refused(export.audit(record=record, held=export.held["spare"]), "ALTERED")


def test_held_receipt_credited_to_another(export):
    record = export.record
    record["attempts"][-1]["entrant"] = "team-c"
    record["standings"][1]["attempts"] = 1
    assert_refused(export.audit(record=record, held=export.held["spare"]), "ALTERED")
