"""Honest submissions, while children are killed, paused and starved, and the store fails.

$KERNSEAL_FAULT_SEED chooses other faults, and $KERNSEAL_FAULT_SUBMISSIONS makes the run longer.
With pytest's -s, it prints the figures of docs/benchmarks.md.
"""

import os
import random
import re
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import grpc
import pytest
from harness import ADD, HONEST, REPOSITORY, as_json, descendants, run, statement_of, wait_for

SEED = os.environ.get("KERNSEAL_FAULT_SEED", "1")
SUBMISSIONS = int(os.environ.get("KERNSEAL_FAULT_SUBMISSIONS", "150"))
CLIENTS = 4

# The mean time between faults, and the longest that one lasts.
QUIET_SECONDS = 0.4
LONGEST_FAULT_SECONDS = 0.4

# Of so many submissions, one is new to the worker and needs its compilers.
NEW_PLAN_EVERY = 75
NEW_LAUNCHER_EVERY = 500
SOLUTION = "void solution(float* a, float* b, float* c, int n) { add<<<1, 256>>>(a, b, c, n); }\n"


def source_of(number):
    if number % NEW_LAUNCHER_EVERY == NEW_PLAN_EVERY // 2:
        return f"{ADD}{SOLUTION}// {number}"
    return f"{HONEST}// {number // NEW_PLAN_EVERY}"


@pytest.fixture(scope="module")
def problems(tmp_path_factory, local):
    """A folder with vector_add, cut down so that an evaluation is over in a moment."""
    folder = tmp_path_factory.mktemp("problems")
    ignored = shutil.ignore_patterns("cheats", "solutions", "admission.json")
    pack = shutil.copytree(REPOSITORY / "kernels/vector_add", folder / "small", ignore=ignored)

    text = (pack / "problem.toml").read_text().replace("drawn_cases = 4", "drawn_cases = 0")
    head = text[: text.index("cases = [")]
    only_case = 'cases = [{ name = "only", scored = true, n = 250 }]\n[profiles.zero_mean]\n'
    (pack / "problem.toml").write_text(head + only_case)

    admitted = run("problem", "admit", pack, *local)
    assert admitted.code == 0, admitted.out + admitted.err
    return folder


class Faults:
    """Does one thing at a time to a running service, and counts them by kind and victim."""

    def __init__(self, server, worker, postgres):
        """`postgres` is None for a server on SQLite."""
        self.server = server
        self.worker = worker
        self.postgres = postgres
        self.chance = random.Random(SEED)
        self.counts = Counter()
        self.victims = Counter()

    def wait(self):
        time.sleep(self.chance.expovariate(1 / QUIET_SECONDS))

    def inject(self):
        store_fault = self.drop_database if self.postgres else self.fill_disk
        kinds = [self.kill, self.pause, self.starve, store_fault]
        (fault,) = self.chance.choices(kinds, weights=[12, 4, 4, 1])

        # The victim may have ended by itself.
        with suppress(ProcessLookupError):
            fault()
            self.counts[fault.__name__] += 1

    def last_a_while(self):
        time.sleep(self.chance.uniform(0, LONGEST_FAULT_SECONDS))

    def victim(self):
        children = descendants(self.worker.process.pid)
        if not children:
            raise ProcessLookupError

        child = self.chance.choice(children)
        self.victims[child.program()] += 1
        return child.pid

    def kill(self):
        os.kill(self.victim(), signal.SIGKILL)

    def pause(self):
        pid = self.victim()
        os.kill(pid, signal.SIGSTOP)
        self.last_a_while()
        os.kill(pid, signal.SIGCONT)

    def starve(self):
        """The victim runs only when nothing else wants its core, and something else does."""
        pid = self.victim()
        cores = os.sched_getaffinity(0)
        one_core = {min(cores)}
        os.sched_setaffinity(pid, one_core)
        os.sched_setscheduler(pid, os.SCHED_IDLE, os.sched_param(0))

        with subprocess.Popen([sys.executable, "-S", "-c", "while True: pass"]) as hog:
            os.sched_setaffinity(hog.pid, one_core)
            self.last_a_while()
            hog.kill()

        os.sched_setaffinity(pid, cores)
        with suppress(PermissionError):
            os.sched_setscheduler(pid, os.SCHED_OTHER, os.sched_param(0))

    def fill_disk(self):
        self.server.limit_file_size(0)
        self.last_a_while()
        self.server.limit_file_size(None)

    def drop_database(self):
        self.postgres.kill()
        self.last_a_while()
        self.postgres.start()


def insist(call):
    """Repeats the call for as long as the store is away or full."""

    def answers():
        try:
            return [call()]
        except grpc.RpcError as error:
            assert error.code().name in ("UNAVAILABLE", "RESOURCE_EXHAUSTED"), error
            return []

    return wait_for(answers, "the store")[0]


def resident_mib(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(re.search(r"VmRSS:\s*(\d+)", status)[1]) // 1024


def test_no_honest_submission_is_lost_signed_twice_or_blamed(serve, work, store, problems, request):
    options = ["--problems", problems, "--no-workers", "--lease", "2", *store]
    server = serve(*options, state=store[1])
    worker = work(server)
    postgres = request.getfixturevalue("postgres") if "--database" in store else None
    faults = Faults(server, worker, postgres)
    memory = {}

    def evaluate(number):
        label = str(number)
        id = insist(
            lambda: server.submit(source_of(number), "small", nonce=label, request_id=label)
        )
        evaluation = insist(lambda: server.finished(id))

        if (number + 1) % (SUBMISSIONS // 5) == 0:
            memory[number + 1] = resident_mib(server.process), resident_mib(worker.process)
        return evaluation

    with ThreadPoolExecutor(CLIENTS) as pool:
        futures = [pool.submit(evaluate, number) for number in range(SUBMISSIONS)]
        while not futures[-1].done():
            faults.wait()
            faults.inject()
        evaluations = [future.result() for future in futures]

    outcomes = Counter(as_json(evaluation)["outcome"] for evaluation in evaluations)
    print(f"\n{outcomes}\n{faults.counts}\n{faults.victims}\nMiB of server and worker: {memory}")

    # Work that is disturbed again and again is given up, with no judgement.
    others = [each for each in evaluations if as_json(each)["outcome"] != "CHECKED"]
    messages = [(as_json(each)["outcome"], each.verdict.feedback.message) for each in others]
    assert set(outcomes) <= {"CHECKED", "INCONCLUSIVE"}, messages
    assert outcomes["CHECKED"] >= 0.98 * SUBMISSIONS, messages

    for number, evaluation in enumerate(evaluations):
        assert insist(lambda id=evaluation.id: server.get(id)).receipt == evaluation.receipt
        assert statement_of(evaluation.receipt)["predicate"]["nonce"] == str(number)
    assert len({evaluation.id for evaluation in evaluations}) == SUBMISSIONS
