"""A full disk gives an error and no damage."""

import os
import random
import resource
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


def fill_and_recover(start, take_room, give_room, cause="the store's disk is full"):
    server = start()
    card = StandIn(server)
    done = server.submit()
    card.finish(card.lease())
    before = server.get(done)
    take_room(server)
    accepted = []
    with pytest.raises(grpc.RpcError) as caught:
        while len(accepted) < 100:
            accepted.append(server.submit(SOURCE))
    assert (caught.value.code().name, caught.value.details()) == ("RESOURCE_EXHAUSTED", cause)
    assert accepted
    assert server.get(done) == before

    give_room(server)
    accepted.append(server.submit(SOURCE))
    server.kill()
    server = card.server = start()
    assert [evaluation.id for evaluation in server.call("ListEvaluations").evaluations] == [
        *accepted[::-1],
        done,
    ]
    for id in accepted:
        job = card.lease()
        assert job.submission == submission(SOURCE)
        card.finish(job)
        expect("CHECKED", server.get(id))
    assert server.stop() == 0


def fill_disk_and_recover(start, disk):
    filler = disk / "filler"
    fill_and_recover(
        start,
        lambda _: filler.write_bytes(bytes(shutil.disk_usage(disk).free - 2 * MIB)),
        lambda _: filler.unlink(),
    )


def assert_whole(state):
    with closing(sqlite3.connect(state / "store.sqlite")) as store:
        assert store.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_limit_on_the_size_of_files(serve, tmp_path):
    hard = resource.getrlimit(resource.RLIMIT_FSIZE)[1]

    def limit(size):
        return lambda server: resource.prlimit(
            server.process.pid, resource.RLIMIT_FSIZE, (size, hard)
        )

    # SQLite reports this as it does any failed write.
    cause = "the store cannot be written: its disk is full, or failing"
    fill_and_recover(
        lambda: serve("--no-workers", "--device", "gpu", state=tmp_path),
        limit(2 * MIB),
        limit(hard),
        cause,
    )
    assert_whole(tmp_path)


def test_sqlite(disk, serve):
    fill_disk_and_recover(lambda: serve("--no-workers", "--device", "gpu", state=disk), disk)
    assert_whole(disk)


def test_postgres(disk, serve, postgres, tmp_path):
    owner = Path(f"/proc/{postgres.process.pid}").stat()
    os.chown(disk, owner.st_uid, owner.st_gid)
    postgres.sql(postgres.url("postgres"), f"CREATE TABLESPACE small LOCATION '{disk}'")
    url = postgres.new_database("TABLESPACE small")
    try:
        assert run("key", "--state", tmp_path).code == 0
        fill_disk_and_recover(
            lambda: serve("--no-workers", "--device", "gpu", "--database", url, state=tmp_path),
            disk,
        )
    finally:
        postgres.drop_database(url)
        postgres.sql(postgres.url("postgres"), "DROP TABLESPACE small")
        # Or a recovery would look for the tablespace again.
        postgres.sql(postgres.url("postgres"), "CHECKPOINT")
