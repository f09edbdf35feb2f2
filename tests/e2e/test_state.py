"""A state folder that has lost something, damaged records, and backups."""

import shutil
import sqlite3
from contextlib import closing

import pytest
from harness import REPOSITORY, expect, refused, run, wait_for
from stand_in import StandIn
from stubs import service

NO_WORKERS = ("--no-workers", "--device", "gpu")


def evaluate(server):
    """Submits, and has a stand-in pass it."""
    id = server.submit()
    card = StandIn(server)
    card.finish(card.lease())
    return server.finished(id)


@pytest.fixture
def used(serve, tmp_path):
    """A state folder whose server has signed a verdict, and has stopped."""
    server = serve(*NO_WORKERS, state=tmp_path / "state")
    evaluate(server)
    server.stop()
    return server.state


def refusal_to_serve(state):
    result = run("serve", *NO_WORKERS, "--listen", "127.0.0.1:0", "--state", state, timeout=30)
    assert result.code != 0
    assert "Restore" in result.err
    assert "afresh" in result.err
    return result.err


def delete_store(state):
    for file in state.glob("store.sqlite*"):
        file.unlink()


def test_missing_key_is_refused_until_it_is_replaced_on_purpose(used, serve):
    (used / "signing-key.pem").unlink()

    assert "signing-key.pem is missing" in refusal_to_serve(used)
    assert not (used / "signing-key.pem").exists()

    assert run("key", "--rotate", "--state", used).code == 0
    assert len(serve(*NO_WORKERS, state=used).listed()) == 1


def test_foreign_key_is_refused(used, tmp_path):
    assert run("key", "--state", tmp_path / "other").code == 0
    shutil.copy(tmp_path / "other/signing-key.pem", used)

    assert "not among this server's keys" in refusal_to_serve(used)


@pytest.mark.parametrize("loss", ["missing", "empty"])
def test_lost_store_is_refused_until_the_mark_is_deleted(used, serve, loss):
    delete_store(used)
    if loss == "empty":
        (used / "store.sqlite").touch()

    assert f"store.sqlite is {loss}" in refusal_to_serve(used)

    delete_store(used)
    (used / "has-store").unlink()
    assert serve(*NO_WORKERS, state=used).listed() == []


def test_nothing_is_acknowledged_once_the_store_is_deleted(used, serve):
    server = serve(*NO_WORKERS, state=used)
    delete_store(used)

    with refused("UNAVAILABLE", "has been deleted"):
        server.submit()


@pytest.fixture
def sql(store, request):
    """Runs a statement on `store`. In it, GARBAGE stands for bytes that are no message."""

    def on_postgres(statement):
        postgres = request.getfixturevalue("postgres")
        postgres.sql(store[-1], statement.replace("GARBAGE", r"'\xffff'"))

    def on_sqlite(statement):
        with closing(sqlite3.connect(store[1] / "store.sqlite")) as database, database:
            database.execute(statement.replace("GARBAGE", "x'ffff'"))

    return on_postgres if "--database" in store else on_sqlite


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE submissions SET body = GARBAGE WHERE evaluation = '{}'",
        "UPDATE evaluations SET verdict = GARBAGE WHERE id = '{}'",
    ],
    ids=["submission", "verdict"],
)
def test_damaged_waiting_evaluation_fails_alone(fleet, sql, damage):
    server = fleet()
    damaged, whole = server.submit(), server.submit(nonce="whole")
    sql(damage.format(damaged))

    card = StandIn(server)
    while server.get(whole).state != service.STATE_DONE:
        card.finish(card.lease())

    expect("CHECKED", server.get(whole))
    wait_for(lambda: server.call("ListEvaluations").evaluations[-1].outcome, "the other to end")
    assert "damaged" in expect("INTERNAL_ERROR", server.get(damaged)).feedback.message


def test_damaged_pushed_pack_fails_alone(fleet, sql, tmp_path):
    server = fleet()
    admin = server.user("admin", "admin")
    pack = shutil.copytree(REPOSITORY / "kernels/vector_add", tmp_path / "vector_add")
    assert admin.run("problem", "push", pack).code == 0
    server.stop()

    sql("UPDATE packs SET body = GARBAGE")
    server = fleet()

    assert "softmax" in [problem.name for problem in server.call("ListProblems").problems]
    with refused("FAILED_PRECONDITION", "push it again"):
        server.submit()


def test_clock_that_was_set_back_locks_nobody_out(fleet, sql):
    server = fleet("--rate", "1")
    evaluate(server)

    # As if all that is stored had been written in a year that is still to come.
    year_us = 365 * 86400 * 10**6
    sql(f"UPDATE submitters SET due_us = due_us + {year_us}")
    sql(f"UPDATE workers SET seen_us = seen_us + {year_us}")

    expect("CHECKED", evaluate(server))


def test_revoking_the_last_token_ends_the_waiting_jobs(fleet, store):
    server = fleet()
    leaving, staying = server.user("leaving"), server.user("staying")
    admin = server.user("admin", "admin")
    ended, kept = leaving.submit(), staying.submit()

    assert "Cancelled 1" in run("token", "revoke", "leaving", *store).out

    assert admin.get(ended).state == service.STATE_CANCELLED
    assert admin.get(kept).state == service.STATE_QUEUED


def test_backup_of_a_running_server_is_restored_whole(fleet, serve, store, request, tmp_path):
    server = fleet()
    done, waiting = evaluate(server), server.submit()

    # As docs/operating.md says.
    restored = tmp_path / "restored"
    shutil.copytree(store[1], restored, ignore=shutil.ignore_patterns("store.sqlite*", "cache"))
    options = []
    if "--database" in store:
        postgres = request.getfixturevalue("postgres")
        options = ["--database", postgres.new_database()]
        postgres.load(options[1], postgres.dump(store[-1]))
    else:
        with closing(sqlite3.connect(store[1] / "store.sqlite")) as database:
            database.execute("VACUUM INTO ?", [str(restored / "store.sqlite")])

    again = serve(*NO_WORKERS, *options, state=restored)
    assert again.get(done.id) == done
    assert again.call("GetPublicKey") == server.call("GetPublicKey")

    card = StandIn(again)
    card.finish(card.lease())
    expect("CHECKED", again.finished(waiting))
