"""A store that a release wrote opens whole, on both databases, and takes new work."""

import base64
import html

import pytest
import seeded
import store_answers
from contest import BOARD, Contest, measured, passed
from google.protobuf.json_format import ParseDict
from harness import Server, code_of, expect, refused, run
from recorded import assert_kept
from stand_in import StandIn
from stored import Stored
from stubs import service


@pytest.fixture(scope="module", params=["sqlite", "postgres"])
def restore(request, release):
    """Puts a new copy of the release's store and keys in a state folder."""
    postgres = request.getfixturevalue("postgres") if request.param == "postgres" else None
    return lambda state: Stored(release, state, postgres)


@pytest.fixture(scope="module")
def stored(restore, tmp_path_factory):
    """A copy that no test changes."""
    return restore(tmp_path_factory.mktemp("state"))


@pytest.fixture(scope="module")
def admin(stored, tmp_path_factory):
    """The admin's view of a server on `stored`. It has no worker."""
    log = tmp_path_factory.mktemp("server") / "log"
    server = Server(stored.state, log, "--no-workers", *stored.options)
    yield server.using(stored.token("admin"))
    server.stop()


def verify(receipt, keys):
    return run("verify", "-", "--key", keys, stdin=receipt)


def test_evaluations_and_receipts_are_kept(stored, admin):
    assert_kept(stored.answers["evaluations"], store_answers.evaluations(admin))


def test_sources_and_request_ids_are_kept(stored, admin):
    """No call returns a source, but a request_id is accepted again only with the same one."""
    # The token of team-c is revoked.
    requests = [each for each in stored.answers["requests"] if each["submitter"] != "team-c"]
    assert requests

    for request in requests:
        caller = admin.using(stored.token(request["submitter"]))
        sent = ParseDict(request["sent"], service.Submission())

        again = caller.call("Submit", submission=sent, request_id=request["request_id"])
        assert again.evaluation.id == request["id"]

        sent.files[0].content += b"\n"
        with refused("ALREADY_EXISTS"):
            caller.call("Submit", submission=sent, request_id=request["request_id"])


def test_tokens_are_listed(stored, admin):
    assert_kept(stored.answers["tokens"], store_answers.tokens(admin))


def test_tokens_keep_their_roles(stored, admin):
    of_team_a = stored.request("team-a", "attempt")["id"]

    def codes(token):
        """For reading an evaluation of team-a, and for registering a worker."""
        reading = code_of(lambda: admin.using(token).get(of_team_a))
        working = code_of(lambda: StandIn(admin, emulated=True, token=token).leave())
        return reading, working

    assert codes(stored.token("admin")) == ("OK", "PERMISSION_DENIED")
    assert codes(stored.token("team-a")) == ("OK", "PERMISSION_DENIED")
    assert codes(stored.token("team-b")) == ("NOT_FOUND", "PERMISSION_DENIED")
    assert codes(stored.token("rack")) == ("PERMISSION_DENIED", "OK")
    assert codes(seeded.worker_token()) == ("PERMISSION_DENIED", "OK")


def test_revoked_token_stays_revoked(stored, admin):
    with refused("UNAUTHENTICATED"):
        admin.using(stored.token("team-c")).call("ListEvaluations")


def test_keys_are_kept_and_verify_every_receipt(stored, admin, write):
    assert_kept(stored.answers["keys"], store_answers.keys(admin))

    present_key = write("present.pem", passed(admin.run("key")).out)
    all_keys = write("all.pem", passed(admin.run("key", "--all")).out)
    before_rotation = admin.get(stored.request("team-a", "attempt")["id"]).receipt
    assert verify(before_rotation, present_key).code == 1

    for id, evaluation in stored.answers["evaluations"]["whole"].items():
        if evaluation["receipt"]:
            passed(verify(admin.get(id).receipt, all_keys))


def test_pushed_packs_are_served(stored, admin):
    released = stored.answers["problems"]
    assert_kept(released, store_answers.problems(admin, released))


def test_closed_board_keeps_its_standings_and_history(stored, admin):
    assert_kept(stored.answers["boards"], store_answers.boards(admin))


def test_new_export_of_closed_board_passes_its_audit(release, stored, admin, write):
    export = write("export.json", passed(admin.run("board", "export", BOARD)).out)
    audit = passed(run("board", "audit", export, "--key", release.public_keys, "--json"))
    assert_kept(stored.answers["boards"]["record"]["standings"], audit.json["standings"])


def test_closed_board_shows_its_sources_and_runs_them_again(release, restore, tmp_path, write):
    stored = restore(tmp_path / "state")
    record = stored.answers["boards"]["record"]
    entries = [standing for standing in record["standings"] if standing["rank"]]
    pinned = {"model": record["board"]["gpu_model"], "software": record["board"]["software"]}

    def source_of(entry):
        (file,) = stored.request(entry["entrant"], "attempt")["sent"]["files"]
        return base64.b64decode(file["content"])

    with Contest(tmp_path, *stored.options) as contest:
        for entry in entries:
            _, page, _ = contest.get(f"/boards/{BOARD}/entries/{entry['evaluation_ids'][0]}")
            assert source_of(entry).decode() in html.unescape(page)

        contest.admin.cancel(stored.request("team-b", "queued")["id"])
        gpus = [StandIn(contest.server, uuid=uuid, **pinned) for uuid in ("GPU-1", "GPU-2")]
        contest.order("rejudge", "--reason", "a new release")

        for gpu in gpus:
            jobs = [contest.play(gpu, **measured(1.5)) for _ in entries]
            sources = {job.submission.files[0].content for job in jobs}
            assert sources == set(map(source_of, entries))

        export = write("export.json", contest.order("export").out)

    audit = passed(run("board", "audit", export, "--key", release.public_keys, "--json"))
    assert audit.json["state"] == "BOARD_STATE_CLOSED"


def test_queued_job_is_finished_and_new_work_is_judged(release, restore, new_state, serve):
    stored = restore(new_state())
    server = serve(*stored.options, state=stored.state)
    team_b = server.using(stored.token("team-b"))

    # The queued job's pack is in the store alone.
    queued = team_b.finished(stored.request("team-b", "queued")["id"])
    verdict = expect("CHECKED", queued)
    assert (verdict.submitter, verdict.nonce) == ("team-b", "still queued")
    assert verdict.problem_digest == release.read("problems.json")["mixture"]["digest"]
    passed(verify(queued.receipt, release.public_keys))

    new = team_b.evaluate((release.packs / "awkward/starter.cu").read_bytes(), "awkward")
    verdict = expect("CHECKED", new)
    assert verdict.problem_digest == stored.answers["problems"]["awkward"]["digest"]

    listed = server.user("new-admin", "admin").call("ListEvaluations").evaluations
    earlier = [evaluation["id"] for evaluation in stored.answers["evaluations"]["listed"]]
    assert [evaluation.id for evaluation in listed] == [new.id, *earlier]
