"""A full disk gives an error and no damage."""

import os
import random
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

import grpc
import pytest
from harness import MIB, expect, run, submission
from stand_in import StandIn

# PostgreSQL would compress anything else.
SOURCE = random.Random(0).randbytes(MIB // 4)
# It is enough for a few submissions.
ROOM_LEFT = 2 * MIB


@pytest.fixture
def disk():
    """A file system of 16 MiB, which PostgreSQL's user can reach."""
    folder = Path(tempfile.mkdtemp(prefix="kernseal-disk-", dir="/tmp"))
    try:
        mount = ["mount", "-t", "tmpfs", "-o", "size=16m,mode=700", "tmpfs", folder]
        if subprocess.run(mount, capture_output=True, check=False).returncode != 0:
            pytest.skip("this user cannot mount a tmpfs")

        yield folder
        subprocess.run(["umount", "--lazy", folder], check=True)
    finally:
        folder.rmdir()


def submit_until_refused(server, cause):
    """The ids of the submissions that were accepted first."""
    accepted = []
    with pytest.raises(grpc.RpcError) as caught:
        while len(accepted) < 100:
            accepted.append(server.submit(SOURCE))

    assert (caught.value.code().name, caught.value.details()) == ("RESOURCE_EXHAUSTED", cause)
    return accepted


def fill_and_recover(start, take_room, give_room, cause="the store's disk is full"):
    """`start` starts a server, always on the same store. The other two are given the server."""
    server = start()
    card = StandIn(server)
    done = server.submit()
    card.finish(card.lease())
    before = server.get(done)

    take_room(server)
    accepted = submit_until_refused(server, cause)
    assert accepted
    assert server.get(done) == before

    give_room(server)
    accepted.append(server.submit(SOURCE))
    server.kill()

    server = start()
    card.server = server
    assert server.listed() == [*accepted[::-1], done]
    for id in accepted:
        job = card.lease()
        assert job.submission == submission(SOURCE)
        card.finish(job)
        expect("CHECKED", server.get(id))
    assert server.stop() == 0


def fill_disk_and_recover(start, disk):
    filler = disk / "filler"

    def take_room(_):
        size = shutil.disk_usage(disk).free - ROOM_LEFT
        filler.write_bytes(bytes(size))

    def give_room(_):
        filler.unlink()

    fill_and_recover(start, take_room, give_room)


def assert_whole(state):
    with closing(sqlite3.connect(state / "store.sqlite")) as store:
        assert store.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_limit_on_the_size_of_files(serve, tmp_path):
    def start():
        return serve("--no-workers", "--device", "gpu", state=tmp_path)

    def take_room(server):
        server.limit_file_size(ROOM_LEFT)

    def give_room(server):
        server.limit_file_size(None)

    # SQLite reports this as it does any failed write.
    cause = "the store cannot be written: its disk is full, or failing"
    fill_and_recover(start, take_room, give_room, cause)
    assert_whole(tmp_path)


def test_sqlite(disk, serve):
    fill_disk_and_recover(lambda: serve("--no-workers", "--device", "gpu", state=disk), disk)
    assert_whole(disk)


def test_postgres(disk, serve, postgres, tmp_path):
    owner = Path(f"/proc/{postgres.process.pid}").stat()
    os.chown(disk, owner.st_uid, owner.st_gid)
    postgres.sql(postgres.url("postgres"), f"CREATE TABLESPACE small LOCATION '{disk}'")
    url = postgres.new_database("TABLESPACE small")

    def start():
        return serve("--no-workers", "--device", "gpu", "--database", url, state=tmp_path)

    try:
        assert run("key", "--state", tmp_path).code == 0
        fill_disk_and_recover(start, disk)
    finally:
        postgres.drop_database(url)
        postgres.sql(postgres.url("postgres"), "DROP TABLESPACE small")
        # Or a recovery would look for the tablespace again.
        postgres.sql(postgres.url("postgres"), "CHECKPOINT")
