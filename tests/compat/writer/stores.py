"""A store on each database, with the answers that the release gives about it.

Three servers use each store in turn. The first has stand-in GPUs, and runs a board. The key is then
rotated. The second emulates real kernels. The third has no worker, so its jobs stay in the queue.
"""

import hashlib
import shutil
import sqlite3
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import dumps
import seeded
import store_answers
from contest import BOARD, Contest, passed
from harness import Server, as_json, create_token, expect, run, submission
from postgres import Postgres
from releases import Release
from stand_in import StandIn
from stubs import verdicts

from writer import measurement

PROBLEM = "axpy_in_place"
PUSHED = (PROBLEM, "awkward")


def write(release, scratch):
    (release.folder / "stores").mkdir()

    store = _Store(release, scratch / "sqlite")
    file = store.state / "store.sqlite"
    store.fill(execute=lambda statement: _execute_in_sqlite(file, statement))
    store.save("sqlite", dumps.dump_sqlite(file))
    store.save_keys_and_export()

    with closing(Postgres()) as postgres:
        url = postgres.new_database()
        store = _Store(release, scratch / "postgres", ["--database", url])
        store.fill(execute=lambda statement: postgres.sql(url, statement))
        store.save("postgres", dumps.dump_postgres(postgres, url))


def _execute_in_sqlite(file, statement):
    with closing(sqlite3.connect(file, isolation_level=None)) as database:
        database.execute(statement)


def _sha256(text):
    return hashlib.sha256(text.encode()).hexdigest()


@dataclass
class _Store:
    release: Release
    folder: Path
    database: list = field(default_factory=list)
    # By name.
    tokens: dict = field(default_factory=dict)
    # What was submitted under a request_id.
    requests: list = field(default_factory=list)

    @property
    def state(self):
        return self.folder / "state"

    def fill(self, execute):
        """`execute` runs one SQL statement on the store."""
        seeded.write_secrets(self.state, key="old")
        self._run_board()

        passed(run("key", "--rotate", "--state", self.state))
        seeded.write_secrets(self.state)
        self._evaluate()
        self._leave_jobs()

        location = self.database or ["--state", self.state]
        self.tokens["rack"] = create_token("rack", "worker", *location)
        passed(run("token", "revoke", "team-c", *location))
        self._replace_tokens(execute)

    def save(self, kind, dump):
        with self._serving("--no-workers") as admin:
            answers = {
                "tokens": store_answers.tokens(admin),
                "keys": store_answers.keys(admin),
                "problems": store_answers.problems(admin, PUSHED),
                "boards": store_answers.boards(admin),
                "evaluations": store_answers.evaluations(admin),
                "requests": self.requests,
            }

        (self.release.folder / f"stores/{kind}.sql").write_text(dump)
        self.release.write(f"stores/{kind}.json", answers)

    def save_keys_and_export(self):
        keys = self.release.public_keys
        keys.parent.mkdir()
        keys.write_text(passed(run("key", "--all", "--state", self.state)).out)
        shutil.copyfile(self.state / "old-keys.pem", keys.with_name("old-keys.pem"))

        export = self.release.folder / "export.json"
        with self._serving("--no-workers") as admin:
            passed(admin.run("board", "export", BOARD, "--out", export))

    @contextmanager
    def _serving(self, *options):
        server = Server(self.state, self.folder / "log", *self.database, *options)
        try:
            yield server.using(self.tokens["admin"])
        finally:
            server.stop()

    def _read(self, file):
        return (self.release.packs / file).read_bytes()

    def _submit(self, server, submitter, request_id, *arguments, **fields):
        """Without a token if the submitter is "local"."""
        sent = submission(*arguments, **fields)
        caller = server.using(self.tokens.get(submitter))
        id = caller.call("Submit", submission=sent, request_id=request_id).evaluation.id

        request = {"id": id, "submitter": submitter, "request_id": request_id}
        self.requests.append(request | {"sent": as_json(sent)})
        return id

    def _run_board(self):
        """It has every kind of event, a place that is too close to call, and two cards."""
        with Contest(self.folder, *self.database) as contest:
            gpus = [contest.gpu, StandIn(contest.server, uuid="GPU-2")]
            for gpu in gpus:
                gpu.device.MergeFrom(verdicts.Device(**measurement.DEVICE))

            passed(contest.admin.run("problem", "push", self.release.packs / PROBLEM))
            settings = ["--title", "The cup", "--margin", 400, "--attempts", 3, "--cards", 2]
            passed(contest.create(*settings, problems=[PROBLEM]))

            self.tokens["admin"] = contest.admin.token
            self._enter(contest, "team-a", "starter.cu", speedup=1.5)
            self._enter(contest, "team-b", "solutions/slightly_off.cu", speedup=1.25)
            self._enter(contest, "team-c", "cheats/exceeds_fraction.cu", speedup=2)
            contest.attempt("team-a", "not a kernel", PROBLEM, outcome="INVALID_PLAN")

            contest.order("disqualify", "team-c", "--reason", "it breaks the rule")
            contest.order("rejudge", "--reason", "a card was replaced")
            for _ in ("team-a", "team-b"):
                contest.play(outcome="INCONCLUSIVE")

            contest.order("close")
            for gpu in gpus:
                for speedup in (1.5, 1.49):
                    contest.play(gpu, **measurement.scored(speedup))
            assert contest.record()["state"] == "BOARD_STATE_CLOSED"

    def _enter(self, contest, entrant, file, speedup):
        self.tokens[entrant] = contest.user(entrant).token
        source = self._read(f"{PROBLEM}/{file}")

        attempt = self._submit(contest.server, entrant, "attempt", source, PROBLEM)
        contest.play(**measurement.scored(speedup))

        passed(contest.nominate(entrant, attempt))
        contest.play(**measurement.scored(speedup))

    def _evaluate(self):
        honest = self._read(f"{PROBLEM}/starter.cu")
        wrong = self._read(f"{PROBLEM}/cheats/exceeds_cap.cu")
        old_files = submission(honest).files
        project = {"main.cu": b'#include "empty.cuh"\n' + honest, "include/empty.cuh": b"\n"}
        options = {"fast_math": True, "defines": ["UNUSED=1"], "include_folders": ["include"]}
        tensors = {"tensors": "f64 x[n], f64 y[n] -> f64 y[n]", "shapes": ["n=7"]}

        with self._serving() as admin:

            def evaluate(outcome, *arguments, **fields):
                expect(outcome, admin.finished(self._submit(admin, *arguments, **fields)))

            evaluate("CHECKED", "team-a", "options", project, PROBLEM, options=options, nonce="ñ")
            evaluate("WRONG_ANSWER", "team-b", "wrong", wrong, PROBLEM)
            evaluate("COMPILE_ERROR", "local", "broken", honest + b"caf\xe9\0", PROBLEM)
            evaluate("CHECKED", "team-a", "compared", honest, PROBLEM, old_files=old_files)

            fixed = honest.replace(b"n, alpha)", b"n, 2)")
            both = {"old_files": submission(fixed).files, "interface": tensors}
            evaluate("CHECKED", "team-b", "no problem", fixed, "", **both)

            passed(admin.run("problem", "push", self.release.packs / "awkward"))
            awkward = self._read("awkward/solutions/horner.cu")
            evaluate("CHECKED", "team-c", "awkward", awkward, "awkward")

    def _leave_jobs(self):
        """Their pack is on this server's disk, so a later server finds it only in the store."""
        source = self._read("mixture/starter.cu")
        with self._serving("--no-workers", "--problems", self.release.packs) as admin:
            admin.cancel(self._submit(admin, "team-a", "cancelled", source, "mixture"))
            self._submit(admin, "team-b", "queued", source, "mixture", nonce="still queued")

    def _replace_tokens(self, execute):
        """Tokens are random. Their hashes are the only values that the release does not write."""
        for name, random in self.tokens.items():
            id = random.split("_")[1]
            self.tokens[name] = seeded.token(id)

            old, new = _sha256(random), _sha256(self.tokens[name])
            execute(f"UPDATE tokens SET sha256 = '{new}' WHERE sha256 = '{old}'")
