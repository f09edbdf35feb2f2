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
    source_of,
    verdict_of,
)
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from harness import EXIT_REJECTED, HONEST, adding, statement_of

OTHER = adding("(void)0;")


def digest_of(receipt):
    return hashlib.sha256(payload_of(receipt)).hexdigest()


@pytest.fixture(scope="module")
def export(tmp_path_factory):
    """Of a closed board that team-a won from team-b, and whose server has stopped.

    `held` has receipts by name. `csv` and `standings` are what the server showed.
    """
    with Contest(tmp_path_factory.mktemp("export")) as contest:
        held = {"early": contest.attempt("team-b").receipt}

        passed(contest.create("--attempts", 2, "--opens", from_now(days=-2)))
        held["team-a"] = contest.enter("team-a", **measured(1.5)).receipt
        held["team-b"] = contest.enter("team-b", OTHER, **measured(1.2)).receipt
        held["spare"] = contest.attempt("team-b", outcome="WRONG_ANSWER").receipt

        contest.order("close")
        for _ in range(2):
            job = contest.gpu.lease()
            speedup = 1.4 if source_of(job) == HONEST else 1.1
            contest.gpu.finish(job, **measured(speedup))

        export = Export(contest)
        export.csv = contest.order("show", "--csv").out
        export.standings = contest.record()["standings"]
        held["final"] = export.record["receipts"][final_of(export.record, "team-b")]
        export.held = held
    return export


def final_of(record, entrant):
    """Where the receipt of the entrant's final is among the record's receipts."""
    runs = [verdict_of(receipt).get("run", {}) for receipt in record["receipts"]]
    return next(i for i, run in enumerate(runs) if run.get("final") and run["entrant"] == entrant)


def owner_of(receipt):
    """The entrant of a board's run, or the submitter of an attempt."""
    verdict = verdict_of(receipt)
    return verdict.get("run", {}).get("entrant") or verdict["submitter"]


def without_team_b(record):
    return record | {
        "standings": record["standings"][:1],
        "events": [event for event in record["events"] if event["actor"] != "team-b"],
        "attempts": [attempt for attempt in record["attempts"] if attempt["entrant"] != "team-b"],
        "receipts": [receipt for receipt in record["receipts"] if owner_of(receipt) != "team-b"],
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

    changed = export.signed(export.text, without_team_b(export.record))
    changed_payload = json.loads(changed)["payload"]
    with_the_old_signature = json.dumps(json.loads(export.text) | {"payload": changed_payload})
    by_another_key = export.signed(export.text, export.record, Ed25519PrivateKey.generate())
    cut_short = export.text[:-100]
    only_a_receipt = export.held["team-a"]

    for text in [with_the_old_signature, by_another_key, cut_short, only_a_receipt]:
        result = export.audit(text=text)
        assert (result.code, result.out) == (EXIT_REJECTED, "")
        assert "AUDIT FAILED" in result.err


# Each of these changes the record as a dishonest operator might, and returns what the audit says.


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
    again = verdict_of(final) | {"evaluation_id": "again"}
    record["receipts"].append(export.signed(final, again))
    return "run twice"


def run_the_final_on_another_card(export, record):
    verdict = verdict_of(export.held["final"])
    verdict["device"]["uuid"] = "GPU-2"
    record["receipts"][final_of(record, "team-b")] = export.signed(export.held["final"], verdict)
    return "standing of team-b"


def run_other_files(export, record):
    other = record["receipts"][final_of(record, "team-a")]
    verdict = verdict_of(export.held["final"])
    record["receipts"][final_of(record, "team-b")] = export.signed(other, verdict)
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

    assert (result.code, result.out) == (EXIT_REJECTED, "")
    assert cause in result.err


def test_held_receipts_are_found(export):
    fates = {
        "team-a": "as an attempt",
        "spare": "as an attempt",
        "final": "as a run",
        "early": "never counted",
    }

    for name, fate in fates.items():
        result = passed(export.audit(held=export.held[name]))
        assert fate in result.err


@pytest.mark.parametrize("name", ["team-b", "spare", "final"])
def test_only_a_held_receipt_shows_that_an_entrant_was_dropped(export, name):
    record = without_team_b(export.record) | {"time": from_now(minutes=1)}
    passed(export.audit(record=record))

    result = export.audit(record=record, held=export.held[name])
    assert result.code == EXIT_REJECTED
    assert "DROPPED" in result.err


def test_backdated_export_cannot_excuse_a_dropped_receipt(export):
    record = without_team_b(export.record) | {"time": from_now(days=-1)}
    assert export.audit(record=record, held=export.held["team-b"]).code == EXIT_REJECTED


def test_receipt_from_after_an_export_is_not_called_dropped(tmp_path):
    with Contest(tmp_path) as contest:
        passed(contest.create())
        export = Export(contest)
        later = contest.attempt("team-a")

        result = passed(export.audit(held=later.receipt))

        assert "newer than this export" in result.err


def test_only_a_held_receipt_shows_that_a_run_was_altered(export):
    final = export.held["final"]
    verdict = verdict_of(final)
    verdict["speedup"]["low"] = 1

    record = export.record
    record["standings"][1]["score"]["low"] = 1
    record["receipts"][final_of(record, "team-b")] = export.signed(final, verdict)

    passed(export.audit(record=record))
    assert_refused(export.audit(record=record, held=final), "ALTERED")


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
