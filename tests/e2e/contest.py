"""A server with one board, whose GPUs are stand-ins."""

import base64
import json
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta, timezone

from cryptography.hazmat.primitives.serialization import load_pem_private_key
from harness import HONEST, PATIENCE, Server, missing_options, run, statement_of
from stand_in import StandIn, interval
from stubs import service, verdicts

BOARD = "cup"
# How many samples each side of a measurement has.
PAIRS = 24
_BASELINE_US = 200


def _side_timing(mean_us, witness_us, spread):
    """Its samples are spaced evenly over `spread` of the mean, in a scrambled order."""
    samples = []
    for pair in range(PAIRS):
        place = pair * 7 % PAIRS - PAIRS / 2
        samples.append(mean_us * (1 + spread * place / PAIRS))

    return verdicts.SideTiming(mean_us=mean_us, samples_us=samples, witness_us=[witness_us] * PAIRS)


def measured(speedup, spread=0.01, witness=None, bound_us=0):
    """The fields of a SCORED verdict, whose speed of light is at a speedup of 2.

    `witness` is the speedup by the witness clock, and `bound_us` is the forgery bound.
    """
    submission_us = _BASELINE_US / speedup
    witness_us = _BASELINE_US / (witness or speedup)
    light = verdicts.SpeedOfLight(
        time_us=_BASELINE_US / 2, bound="memory", share=speedup / 2, best_speedup=2
    )
    timing = verdicts.Timing(
        baseline=_side_timing(_BASELINE_US, _BASELINE_US, spread),
        submission=_side_timing(submission_us, witness_us, spread),
        speedup=interval(speedup, spread),
        speed_of_light=light,
        forgery_bound_us=bound_us,
    )

    checked = verdicts.CaseResult(
        name="seven", dimensions={"n": 7}, launches=4, full_checks=4, error_share=0.25
    )
    timed = verdicts.CaseResult(
        name="large", dimensions={"n": 1 << 25}, launches=PAIRS, error_share=0.5, timing=timing
    )
    return {"outcome": "SCORED", "speedup": interval(speedup, spread), "cases": [checked, timed]}


def passed(result):
    """Asserts that the command succeeded, and returns its result."""
    __tracebackhide__ = True
    assert result.code == 0, result.err
    return result


def assert_refused(result, text):
    __tracebackhide__ = True
    assert result.code != 0
    assert text in result.err


def from_now(**span):
    """A time in ISO 8601. `span` has the arguments of a timedelta."""
    return (datetime.now(timezone.utc) + timedelta(**span)).isoformat()


def verdict_of(receipt):
    return statement_of(receipt)["predicate"]


def payload_of(envelope):
    """The bytes of the statement in a receipt or an export."""
    return base64.b64decode(json.loads(envelope)["payload"])


def source_of(job):
    """The text of the first file that a job is to evaluate."""
    return job.submission.files[0].content.decode()


class Contest:
    """A server with pages, an admin and one stand-in GPU. Its files are in `folder`.

    It has no board until `create` is called. Use it in a `with`, whose end stops the server.
    No job ends unless the test ends it, with `play` or a method that calls that.
    """

    def __init__(self, folder, *more_options):
        self.folder = folder

        options = ["--no-workers", "--device", "gpu", "--web", "127.0.0.1:0", *more_options]
        self.server = Server(folder / "state", folder / "log", *options)
        self.site = self.server.process.stdout.readline().split()[-1]

        self.admin = self.server.user("admin", "admin")
        self.gpu = StandIn(self.server, uuid="GPU-1")
        self.users = {}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.server.stop()

    def user(self, name):
        """The server as this submitter sees it. A name keeps its token."""
        if name not in self.users:
            self.users[name] = self.server.user(name)
        return self.users[name]

    def create(self, *options, name=BOARD, problems=("vector_add",)):
        """Runs `board create`, and returns its result even if it fails.

        Its final has no matches, unless `options` ask for them.
        """
        defaults = missing_options({"--gpu-model": "h100", "--margin": 150}, options)
        if "--head-to-head" not in options:
            defaults = [*defaults, "--no-head-to-head"]

        return self.admin.run("board", "create", name, *problems, *defaults, *options)

    def order(self, command, *arguments):
        """An admin's command about the board, which must succeed."""
        return passed(self.admin.run("board", command, BOARD, *arguments))

    def play(self, gpu=None, **fields):
        """Ends the next job with these fields of a verdict, and returns the job."""
        gpu = gpu or self.gpu
        job = gpu.lease()
        gpu.finish(job, **fields)
        return job

    def command(self, entrant, *arguments, **fields):
        """Runs a command that waits for one job."""
        with ThreadPoolExecutor(1) as pool:
            result = pool.submit(self.user(entrant).run, *arguments)
            self.play(**fields)
            return result.result()

    def attempt(self, entrant, source=HONEST, problem="vector_add", **fields):
        """Submits, ends the next job with these fields of a verdict, and returns the evaluation."""
        user = self.user(entrant)
        id = user.submit(source, problem)
        self.play(**(fields or measured(1)))
        return user.finished(id)

    def nominate(self, entrant, id):
        return self.user(entrant).run("board", "nominate", BOARD, id)

    def enter(self, entrant, source=HONEST, problem="vector_add", **confirmation):
        """Makes an attempt, nominates it and confirms it. Returns the attempt."""
        attempt = self.attempt(entrant, source, problem)
        passed(self.nominate(entrant, attempt.id))
        self.play(**confirmation)
        return attempt

    def record(self):
        """What `board show --json` prints."""
        return self.order("show", "--json").json

    def standings(self):
        """By entrant, in order."""
        return {standing["entrant"]: standing for standing in self.record()["standings"]}

    def speedups(self):
        """The entrant and the score of each entry that ranks, in order."""
        ranked = [standing for standing in self.standings().values() if standing["rank"]]
        return [(standing["entrant"], round(standing["score"]["value"], 6)) for standing in ranked]

    def notes(self):
        """By entrant, of the standings that have one."""
        standings = self.standings()
        return {name: standing["note"] for name, standing in standings.items() if standing["note"]}

    def waiting(self):
        """The ids of the evaluations that have not ended."""
        evaluations = self.admin.call("ListEvaluations").evaluations
        not_ended = (service.STATE_QUEUED, service.STATE_RUNNING)
        return [evaluation.id for evaluation in evaluations if evaluation.state in not_ended]

    def get(self, path, method="GET"):
        """The status, text and headers of a page."""
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        request = urllib.request.Request(self.site + path, method=method)
        try:
            reply = opener.open(request, timeout=PATIENCE)
        except urllib.error.HTTPError as error:
            reply = error

        with reply:
            return reply.status, reply.read().decode(), reply.headers


class Export:
    """A board's export, and what its operator, who has the signing key, can make of it.

    Once it is made it needs the contest's folder, but not its server.
    """

    def __init__(self, contest):
        self.folder = contest.folder
        self.text = contest.order("export").out

        private_pem = (contest.server.state / "signing-key.pem").read_bytes()
        self.key = load_pem_private_key(private_pem, None)

        public_pem = passed(contest.server.run("key")).out
        (self.folder / "key.pem").write_text(public_pem)

    @property
    def record(self):
        """A new copy of what the export says, which a test may change."""
        return statement_of(self.text)["predicate"]

    def signed(self, envelope, predicate, key=None):
        """The envelope with this predicate, signed anew by `key` or else by the server's key."""
        statement = statement_of(envelope) | {"predicate": predicate}
        payload = json.dumps(statement).encode()

        message = b"DSSEv1 28 application/vnd.in-toto+json %d %s" % (len(payload), payload)
        signature = (key or self.key).sign(message)

        fields = json.loads(envelope)
        fields["payload"] = base64.b64encode(payload).decode()
        fields["signatures"][0]["sig"] = base64.b64encode(signature).decode()
        return json.dumps(fields)

    def audit(self, *options, text=None, record=None, held=None):
        """Audits the export, or `text` in its place, or `record` once that is signed.

        `held` is a receipt that the audit is to look for.
        """
        if record:
            text = self.signed(self.text, record)
        export_file = self.folder / "export.json"
        export_file.write_text(text or self.text)

        if held:
            held_file = self.folder / "held.json"
            held_file.write_text(held)
            options = [*options, "--receipt", held_file]

        return run("board", "audit", export_file, "--key", self.folder / "key.pem", *options)
