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
SERVERS = 2
WORKERS = 4
# The kind and the number of what each kill ends.
VICTIMS = [("server", 0), ("server", 1), ("database", 0)] * 4
VICTIMS += [("worker", index) for index in range(WORKERS)] * 2
SOURCES = {
    "CHECKED": HONEST,
    "WRONG_ANSWER": WRONG,
    "COMPILE_ERROR": HONEST.replace("b[i]", "undeclared"),
}


def lasting_address():
    """A free port that the kernel gives to no other socket, so that it stays free after a kill."""
    ephemeral_range = Path("/proc/sys/net/ipv4/ip_local_port_range").read_text()
    first_ephemeral = int(ephemeral_range.split()[0])

    while True:
        port = random.SystemRandom().randrange(first_ephemeral // 2, first_ephemeral)
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", port))
            return f"127.0.0.1:{port}"


class Cluster:
    """The servers, their workers and their database. The fixtures that start them also stop them.

    Many threads may `call` while one thread kills.
    """

    def __init__(self, serve, work, shared, postgres):
        self.serve = serve
        self.work = work
        self.shared = shared
        self.postgres = postgres
        # Of every server that has run.
        self.logs = []
        self.abandoned = False

        self.worker_token = create_token("rack", "worker", *shared)
        teams = ("team_a", "team_b", "team_c")
        self.tokens = [create_token(team, "submitter", *shared) for team in teams]

        self.servers = [self.start_server(lasting_address()) for _ in range(SERVERS)]
        self.workers = [self.start_worker(index) for index in range(WORKERS)]

    def start_server(self, address):
        options = ["--no-workers", "--require-tokens", "--lease", "2", "--log", "json"]
        server = self.serve(*options, "--listen", address, *self.shared, state=self.shared[1])
        self.logs.append(server.log)
        return server

    def start_worker(self, index):
        return self.work(self.servers[index % SERVERS], token=self.worker_token)

    def sql(self, statement):
        return self.postgres.sql(self.shared[-1], statement)

    def kill_and_restart(self, kind, index, outage):
        """`outage` is in seconds."""
        by_kind = {"server": self.servers, "worker": self.workers, "database": [self.postgres]}
        victim = by_kind[kind][index]
        assert victim.process.poll() is None, f"a {kind} ended by itself"

        victim.kill()
        time.sleep(outage)

        if kind == "database":
            victim.start()
        elif kind == "server":
            self.servers[index] = self.start_server(victim.address)
        else:
            self.workers[index] = self.start_worker(index)

    def await_retried_jobs(self):
        """One more loss could be the third that is held against a job, and rightly reject it."""
        count_at_risk = "SELECT count(*) FROM jobs WHERE attempts > 2"
        wait_for(lambda: self.sql(count_at_risk) == "0", "retried jobs")

    def call(self, number, method, **fields):
        """As the submitter of this submission, on each server in turn until one answers."""
        token = self.tokens[number % len(self.tokens)]

        def answers():
            assert not self.abandoned
            for server in random.sample(self.servers, SERVERS):
                send = getattr(server.using(token), method)
                try:
                    return [send(**fields)]
                except grpc.RpcError as error:
                    assert error.code() == grpc.StatusCode.UNAVAILABLE, error
            return []

        return wait_for(answers, "a server to answer")[0]


class Submissions:
    """The submissions, by number, and all that their submitters have been told of them."""

    def __init__(self, cluster, outcomes):
        self.cluster = cluster
        self.outcomes = outcomes
        self.ids = {}
        self.receipts = defaultdict(set)
        # Each one lets one more be submitted.
        self.permits = threading.Semaphore(0)

    def submit(self, number):
        """Returns the id. A number is always sent with the same request_id."""
        source = SOURCES[self.outcomes[number]]
        label = str(number)
        return self.cluster.call(number, "submit", source=source, nonce=label, request_id=label)

    def submit_and_follow(self, number):
        self.permits.acquire()
        self.ids[number] = self.submit(number)

        evaluation = self.cluster.call(number, "finished", id=self.ids[number])
        self.receipts[number].add(evaluation.receipt)

    def await_acknowledged(self, count, futures):
        """Raises what any of the futures has raised, rather than wait in vain."""

        def reached():
            for future in futures:
                if future.done():
                    future.result()
            return len(self.ids) >= count

        wait_for(reached, f"{count} submissions")


def submit_among_kills(cluster, submissions, chance):
    """Returns once every victim has been killed, and every submission has its verdict."""
    # So few may wait at a time that the kills keep pace with the verdicts.
    with ThreadPoolExecutor(2 * STRIDE) as pool:
        follow = submissions.submit_and_follow
        futures = [pool.submit(follow, number) for number in range(SUBMISSIONS)]

        try:
            for step, (kind, index) in enumerate(chance.sample(VICTIMS, len(VICTIMS))):
                cluster.await_retried_jobs()
                submissions.permits.release(STRIDE)
                count = step * STRIDE + chance.randrange(1, STRIDE)
                submissions.await_acknowledged(count, futures)
                cluster.kill_and_restart(kind, index, outage=chance.uniform(0, 0.5))

            for future in futures:
                future.result(PATIENCE)
        except BaseException:
            # The pool waits for its threads, so each must be made to give up.
            cluster.abandoned = True
            submissions.permits.release(SUBMISSIONS)
            for server in cluster.servers:
                server.kill()
            raise


def logged_verdicts(logs):
    """The evaluation of each verdict that is in these logs."""
    lines = [line for log in logs for line in log.read_text().splitlines()]
    return [json.loads(line)["evaluation"] for line in lines if '"verdict"' in line]


def assert_signed(receipt, pem):
    envelope = json.loads(receipt)
    kind = envelope["payloadType"].encode()
    payload = base64.b64decode(envelope["payload"])
    (signature,) = envelope["signatures"]

    message = b"DSSEv1 %d %s %d %s" % (len(kind), kind, len(payload), payload)
    key = load_pem_public_key(pem.encode())
    key.verify(base64.b64decode(signature["sig"]), message)


@pytest.fixture
def cluster(serve, work, shared, postgres):
    return Cluster(serve, work, shared, postgres)


def test_nothing_is_lost_signed_twice_or_wrongly_rejected(cluster):
    chance = random.Random(os.environ.get("KERNSEAL_CHAOS_SEED", "1"))
    outcomes = chance.sample(list(SOURCES), SUBMISSIONS, counts=[4, 4, SUBMISSIONS - 8])
    submissions = Submissions(cluster, outcomes)

    submit_among_kills(cluster, submissions, chance)
    cluster.kill_and_restart("database", 0, outage=0)

    pem = run("key", "--state", cluster.shared[1]).out
    for number, outcome in enumerate(outcomes):
        id = submissions.ids[number]
        assert submissions.submit(number) == id

        evaluation = cluster.call(number, "get", id=id)
        assert evaluation.state == service.STATE_DONE, evaluation.verdict
        assert as_json(evaluation)["outcome"] == outcome, evaluation.verdict
        assert submissions.receipts[number] == {evaluation.receipt}

        assert_signed(evaluation.receipt, pem)
        signed = statement_of(evaluation.receipt)["predicate"]
        assert signed["evaluation_id"] == id
        assert signed["nonce"] == str(number)
        assert signed["outcome"] == outcome

    logged = logged_verdicts(cluster.logs)
    assert len(logged) == len(set(logged)) > SUBMISSIONS / 2
    assert cluster.sql("SELECT count(*) FROM evaluations") == str(SUBMISSIONS)
    assert cluster.sql("SELECT (SELECT count(*) FROM jobs), sum(pending) FROM submitters") == "0|0"
