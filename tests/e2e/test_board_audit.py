"""The audit of a board's export, with an honest operator and a dishonest one."""

import csv
import hashlib
import io
import json

import pytest
from contest import (
    Contest,
    Export,
    assert_refused,
    from_now,
    measured,
    passed,
    payload_of,
    verdict_of,
)
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from harness import HONEST, adding, statement_of

OTHER = adding("(void)0;")


def digest_of(receipt):
    return hashlib.sha256(payload_of(receipt)).hexdigest()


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
            contest.gpu.finish(
                job, **measured(1.4 if job.submission.files[0].content.decode() == HONEST else 1.1)
            )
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
    record["receipts"][final_of(record, "team-b")] = export.signed(
        other, verdict_of(export.held["final"])
    )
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


def test_receipt_from_after_an_export_is_not_called_dropped(tmp_path):
    with Contest(tmp_path) as contest:
        passed(contest.create())
        export = Export(contest)
        assert (
            "newer than this export"
            in passed(export.audit(held=contest.attempt("team-a").receipt)).err
        )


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
