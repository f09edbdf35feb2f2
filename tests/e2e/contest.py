"""A server with one board, whose GPUs are stand-ins."""

import base64
import json
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta, timezone

from cryptography.hazmat.primitives.serialization import load_pem_private_key
from harness import HONEST, PATIENCE, Server, run, statement_of
from stand_in import StandIn, interval
from stubs import service, verdicts

BOARD = "cup"
PAIRS = 24


def measured(speedup, spread=0.01, witness=None):
    """The fields of a SCORED verdict. `witness` is the speedup by the witness clock. The speed of light is at 2."""

    def side(mean, by_witness):
        samples = [
            mean * (1 + spread * (pair * 7 % PAIRS - PAIRS / 2) / PAIRS) for pair in range(PAIRS)
        ]
        return verdicts.SideTiming(
            mean_us=mean, samples_us=samples, witness_us=[by_witness] * PAIRS
        )

    timing = verdicts.Timing(
        baseline=side(200, 200),
        submission=side(200 / speedup, 200 / (witness or speedup)),
        speedup=interval(speedup, spread),
        speed_of_light=verdicts.SpeedOfLight(
            time_us=100, bound="memory", share=speedup / 2, best_speedup=2
        ),
    )
    cases = [
        verdicts.CaseResult(
            name="seven", dimensions={"n": 7}, launches=4, full_checks=4, error_share=0.25
        ),
        verdicts.CaseResult(
            name="large", dimensions={"n": 1 << 25}, launches=PAIRS, error_share=0.5, timing=timing
        ),
    ]
    return {"outcome": "SCORED", "speedup": interval(speedup, spread), "cases": cases}


def passed(result):
    __tracebackhide__ = True
    assert result.code == 0, result.err
    return result


def assert_refused(result, text):
    __tracebackhide__ = True
    assert result.code != 0
    assert text in result.err


def from_now(**span):
    return (datetime.now(timezone.utc) + timedelta(**span)).isoformat()


def verdict_of(receipt):
    return statement_of(receipt)["predicate"]


def payload_of(envelope):
    return base64.b64decode(json.loads(envelope)["payload"])


class Contest:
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
        if name not in self.users:
            self.users[name] = self.server.user(name)
        return self.users[name]

    def create(self, *options, name=BOARD, problems=("vector_add",)):
        defaults = {"--gpu-model": "h100", "--margin": 150}
        defaults = [
            word for option in defaults.items() if option[0] not in options for word in option
        ]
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
        return self.order("show", "--json").json

    def standings(self):
        """By entrant, in order."""
        return {standing["entrant"]: standing for standing in self.record()["standings"]}

    def waiting(self):
        """The evaluations that have not ended."""
        evaluations = self.admin.call("ListEvaluations").evaluations
        return [
            evaluation.id
            for evaluation in evaluations
            if evaluation.state in (service.STATE_QUEUED, service.STATE_RUNNING)
        ]

    def get(self, path, method="GET"):
        """The status, text and headers of a page."""
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            reply = opener.open(
                urllib.request.Request(self.site + path, method=method), timeout=PATIENCE
            )
        except urllib.error.HTTPError as error:
            reply = error
        with reply:
            return reply.status, reply.read().decode(), reply.headers


class Export:
    """A board's export, and what its operator can make of it."""

    def __init__(self, contest):
        self.folder = contest.folder
        self.text = contest.order("export").out
        self.key = load_pem_private_key(
            (contest.server.state / "signing-key.pem").read_bytes(), None
        )
        (self.folder / "key.pem").write_text(passed(contest.server.run("key")).out)

    @property
    def record(self):
        return statement_of(self.text)["predicate"]

    def signed(self, envelope, predicate, key=None):
        payload = json.dumps(statement_of(envelope) | {"predicate": predicate}).encode()
        signature = (key or self.key).sign(
            b"DSSEv1 28 application/vnd.in-toto+json %d %s" % (len(payload), payload)
        )
        fields = json.loads(envelope) | {"payload": base64.b64encode(payload).decode()}
        fields["signatures"][0]["sig"] = base64.b64encode(signature).decode()
        return json.dumps(fields)

    def audit(self, *options, text=None, record=None, held=None):
        (self.folder / "export.json").write_text(
            self.signed(self.text, record) if record else text or self.text
        )
        if held:
            (self.folder / "held.json").write_text(held)
            options = [*options, "--receipt", self.folder / "held.json"]
        return run(
            "board",
            "audit",
            self.folder / "export.json",
            "--key",
            self.folder / "key.pem",
            *options,
        )
