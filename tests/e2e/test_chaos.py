"""Two servers, PostgreSQL and four workers, which are killed at random during 300 submissions.

$KERNSEAL_CHAOS_SEED chooses other victims.
"""

import base64
import json
import os
import random
import socket
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import grpc
import pytest
from cryptography.hazmat.primitives.serialization import load_pem_public_key
from harness import HONEST, PATIENCE, WRONG, as_json, create_token, run, statement_of, wait_for
from stubs import service

SUBMISSIONS = 300
# Each kill comes once this many more submissions have been acknowledged.
STRIDE = 15
VICTIMS = [("server", 0), ("server", 1), ("database", 0)] * 4 + [
    ("worker", i) for i in range(4)
] * 2
SOURCES = {
    "CHECKED": HONEST,
    "WRONG_ANSWER": WRONG,
    "COMPILE_ERROR": HONEST.replace("b[i]", "undeclared"),
}


def lasting_address():
    """A free port that the kernel gives to no other socket, so that a killed server finds it free again."""
    first_ephemeral = int(Path("/proc/sys/net/ipv4/ip_local_port_range").read_text().split()[0])
    while True:
        port = random.SystemRandom().randrange(first_ephemeral // 2, first_ephemeral)
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", port))
            return f"127.0.0.1:{port}"


class Cluster:
    def __init__(self, serve, work, shared, postgres):
        self.serve, self.work, self.shared, self.postgres = serve, work, shared, postgres
        self.worker_token = create_token("rack", "worker", *shared)
        self.tokens = [
            create_token(name, "submitter", *shared) for name in ("team_a", "team_b", "team_c")
        ]
        self.logs = []
        self.abandoned = False
        self.servers = [self.start_server(lasting_address()) for _ in range(2)]
        self.workers = [self.start_worker(i) for i in range(4)]

    def start_server(self, address):
        options = [
            "--no-workers",
            "--require-tokens",
            "--lease",
            "2",
            "--log",
            "json",
            "--listen",
            address,
        ]
        server = self.serve(*options, *self.shared, state=self.shared[1])
        self.logs.append(server.log)
        return server

    def start_worker(self, i):
        return self.work(self.servers[i % 2], token=self.worker_token)

    def sql(self, statement):
        return self.postgres.sql(self.shared[-1], statement)

    def kill_and_restart(self, kind, i, outage):
        victim = {"server": self.servers, "worker": self.workers, "database": [self.postgres]}[
            kind
        ][i]
        assert victim.process.poll() is None, f"a {kind} ended by itself"
        victim.kill()
        time.sleep(outage)
        if kind == "database":
            victim.start()
        elif kind == "server":
            self.servers[i] = self.start_server(victim.address)
        else:
            self.workers[i] = self.start_worker(i)

    def call(self, number, method, **fields):
        """As the submitter of this submission, on each server in turn until one answers."""

        def attempt():
            assert not self.abandoned
            for server in random.sample(self.servers, 2):
                try:
                    return [getattr(server.using(self.tokens[number % 3]), method)(**fields)]
                except grpc.RpcError as error:
                    assert error.code() == grpc.StatusCode.UNAVAILABLE, error
            return None

        return wait_for(attempt, "a server to answer")[0]


def assert_signed(receipt, pem):
    envelope = json.loads(receipt)
    kind, payload = envelope["payloadType"].encode(), base64.b64decode(envelope["payload"])
    (signature,) = envelope["signatures"]
    message = b"DSSEv1 %d %s %d %s" % (len(kind), kind, len(payload), payload)
    load_pem_public_key(pem.encode()).verify(base64.b64decode(signature["sig"]), message)


@pytest.fixture
def cluster(serve, work, shared, postgres):
    return Cluster(serve, work, shared, postgres)


def test_nothing_is_lost_signed_twice_or_wrongly_rejected(cluster):
    chance = random.Random(os.environ.get("KERNSEAL_CHAOS_SEED", "1"))
    outcomes = chance.sample(list(SOURCES), SUBMISSIONS, counts=[4, 4, SUBMISSIONS - 8])
    ids = {}
    receipts = defaultdict(set)
    permits = threading.Semaphore(0)

    def submit(number):
        fields = {
            "source": SOURCES[outcomes[number]],
            "nonce": str(number),
            "request_id": str(number),
        }
        return cluster.call(number, "submit", **fields)

    def submit_and_follow(number):
        permits.acquire()
        ids[number] = submit(number)
        receipts[number].add(cluster.call(number, "finished", id=ids[number]).receipt)

    def await_submissions(count):
        def reached():
            for future in futures:
                if future.done():
                    future.result()
            return len(ids) >= count

        wait_for(reached, f"{count} submissions")

    # So few may wait at a time that the kills keep pace with the verdicts.
    with ThreadPoolExecutor(2 * STRIDE) as pool:
        futures = [pool.submit(submit_and_follow, number) for number in range(SUBMISSIONS)]
        try:
            for step, (kind, i) in enumerate(chance.sample(VICTIMS, len(VICTIMS))):
                # One more loss could be the third that is held against a job, which would then rightly be rejected.
                wait_for(
                    lambda: cluster.sql("SELECT count(*) FROM jobs WHERE attempts > 2") == "0",
                    "retried jobs",
                )
                permits.release(STRIDE)
                await_submissions(step * STRIDE + chance.randrange(1, STRIDE))
                cluster.kill_and_restart(kind, i, outage=chance.uniform(0, 0.5))
            for future in futures:
                future.result(PATIENCE)
        except BaseException:
            cluster.abandoned = True
            permits.release(SUBMISSIONS)
            for server in cluster.servers:
                server.kill()
            raise

    cluster.kill_and_restart("database", 0, outage=0)
    pem = run("key", "--state", cluster.shared[1]).out
    for number, outcome in enumerate(outcomes):
        assert submit(number) == ids[number]
        evaluation = cluster.call(number, "get", id=ids[number])
        assert (evaluation.state, as_json(evaluation)["outcome"]) == (
            service.STATE_DONE,
            outcome,
        ), evaluation.verdict
        assert receipts[number] == {evaluation.receipt}
        assert_signed(evaluation.receipt, pem)
        signed = statement_of(evaluation.receipt)["predicate"]
        assert (signed["evaluation_id"], signed["nonce"], signed["outcome"]) == (
            ids[number],
            str(number),
            outcome,
        )
    events = [
        json.loads(line)
        for log in cluster.logs
        for line in log.read_text().splitlines()
        if '"verdict"' in line
    ]
    logged = [event["evaluation"] for event in events]
    assert len(logged) == len(set(logged)) > SUBMISSIONS / 2
    assert cluster.sql("SELECT count(*) FROM evaluations") == str(SUBMISSIONS)
    assert cluster.sql("SELECT (SELECT count(*) FROM jobs), sum(pending) FROM submitters") == "0|0"
