"""Metrics, probes and logs."""

import json
import ssl
import urllib.error
import urllib.request
from datetime import datetime

from harness import HONEST, PATIENCE, bearer, create_token, expect, refused, run, wait_for
from prometheus_client.parser import text_string_to_metric_families
from stand_in import MODEL, StandIn
from stubs import verdicts


class Monitor:
    """Calls the --metrics listener of a server that has just started."""

    def __init__(self, server):
        announcement = server.process.stdout.readline()
        self.url = announcement.split()[-1].removesuffix("/metrics")

        handlers = [urllib.request.ProxyHandler({})]
        if server.ca:
            trust = ssl.create_default_context(cafile=server.ca)
            handlers.append(urllib.request.HTTPSHandler(context=trust))
        self.opener = urllib.request.build_opener(*handlers)

    def get(self, path, token=None):
        """The status and the text of the reply."""
        request = urllib.request.Request(self.url + path, headers=dict(bearer(token)))
        try:
            with self.opener.open(request, timeout=PATIENCE) as reply:
                return reply.status, reply.read().decode()
        except urllib.error.HTTPError as error:
            with error:
                return error.code, error.read().decode()

    def value(self, name, **labels):
        """Of the one sample that has this name and exactly these labels."""
        status, text = self.get("/metrics")
        assert status == 200

        families = text_string_to_metric_families(text)
        samples = [sample for family in families for sample in family.samples]
        (found,) = [sample for sample in samples if (sample.name, sample.labels) == (name, labels)]
        return found.value


def test_metrics_follow_the_queue_the_verdicts_and_the_gpus(fleet):
    server = fleet("--metrics", "127.0.0.1:0")
    value = Monitor(server).value
    odd = 'a "quoted\\ model'
    card = StandIn(server, uuid="GPU-1")
    broken = StandIn(server, uuid="GPU-2", model=odd)
    for _ in range(5):
        server.submit()

    cases = ("small", "large")
    phases = [verdicts.Phase(name=f"timing {case}", milliseconds=250) for case in cases]
    card.score(card.lease(), 2, phases=phases)
    card.finish(card.lease(), "WRONG_ANSWER")
    card.lease()
    broken.leave("it fell off the bus")
    with refused("NOT_FOUND"):
        server.get("absent")

    assert value("kernseal_jobs", state="queued") == 2
    assert value("kernseal_jobs", state="leased") == 1
    assert value("kernseal_verdicts_total", outcome="SCORED") == 1
    assert value("kernseal_verdicts_total", outcome="WRONG_ANSWER") == 1

    assert value("kernseal_stage_seconds_count", stage="queued") == 2
    assert value("kernseal_stage_seconds_count", stage="total") == 2
    assert value("kernseal_stage_seconds_count", stage="timing") == 1
    assert value("kernseal_stage_seconds_sum", stage="timing") == 0.5

    assert value("kernseal_gpu_healthy", model=MODEL, uuid="GPU-1") == 1
    assert value("kernseal_gpu_healthy", model=odd, uuid="GPU-2") == 0
    assert value("kernseal_call_errors_total", code="NOT_FOUND") == 1


def test_job_that_was_never_measured_has_a_sane_time_in_the_queue(fleet):
    server = fleet("--metrics", "127.0.0.1:0")
    value = Monitor(server).value
    card = StandIn(server)
    id = server.submit()

    for _ in range(10):
        card.lease()
        card.register()
    expect("INTERNAL_ERROR", server.finished(id))
    wait_for(lambda: id in server.log.read_text(), "the verdict to be counted")

    queued = value("kernseal_stage_seconds_sum", stage="queued")
    total = value("kernseal_stage_seconds_sum", stage="total")
    assert 0 < queued < total


def test_metrics_need_a_token_and_probes_do_not(serve, certify, tmp_path):
    token = create_token("prometheus", "submitter", "--state", tmp_path)
    ca, tls = certify()
    options = ["--no-workers", "--require-tokens", "--metrics", "127.0.0.1:0", *tls]
    monitor = Monitor(serve(*options, state=tmp_path, ca=ca))

    assert monitor.url.startswith("https://")
    assert [monitor.get("/metrics", each)[0] for each in (None, "wrong", token)] == [401, 401, 200]
    assert [monitor.get(path)[0] for path in ("/livez", "/readyz", "/")] == [200, 200, 404]


def test_server_outlives_its_database(serve, shared, postgres):
    server = serve("--no-workers", "--metrics", "127.0.0.1:0", *shared, state=shared[1])
    monitor = Monitor(server)
    id = server.submit()

    postgres.kill()
    try:
        with refused("UNAVAILABLE"):
            server.submit()
        wait_for(lambda: monitor.get("/readyz")[0] == 503, "the server to notice")
        assert (monitor.get("/livez")[0], monitor.value("kernseal_store_up")) == (200, 0)
    finally:
        postgres.start()

    wait_for(lambda: monitor.get("/readyz")[0] == 200, "the server to recover")
    assert monitor.value("kernseal_store_up") == 1
    assert server.listed() == [id]


def events_of(server):
    """Stops a server whose log is JSON, and returns the log's events."""
    assert server.stop() == 0
    events = [json.loads(line) for line in server.log.read_text().splitlines()]
    assert all(datetime.strptime(event["time"], "%Y-%m-%dT%H:%M:%S.%fZ") for event in events)
    return events


def test_json_log_has_verdicts_and_neither_sources_nor_secrets(serve, shared, new_state):
    state = new_state()
    assert run("key", "--state", state).code == 0
    server = serve("--log", "json", "--database", shared[-1] + "&password=hunter2", state=state)
    team_a = server.user("team_a")

    evaluation = team_a.evaluate(HONEST.replace("b[i]", "trade_secret"))
    assert "trade_secret" in expect("COMPILE_ERROR", evaluation).feedback.compiler_log
    odd = 'a "quoted\\ größe'
    StandIn(server, emulated=True, model=odd).leave("one\n\ttwo\x1b")

    events = events_of(server)
    (verdict,) = [event for event in events if event["event"] == "verdict"]
    assert verdict["evaluation"] == evaluation.id
    assert (verdict["submitter"], verdict["outcome"]) == ("team_a", "COMPILE_ERROR")
    assert odd in [event.get("model") for event in events]

    key = (state / "signing-key.pem").read_text().splitlines()[1]
    for secret in ("trade_secret", "hunter2", team_a.token[-32:], server.worker_token, key):
        assert secret not in server.log.read_text()


def test_json_log_stays_json_after_a_failed_handshake(serve, certify):
    _, tls = certify()
    server = serve("--no-workers", "--log", "json", *tls)

    # The server was given no `ca`, so it is called without TLS.
    with refused("UNAVAILABLE"):
        server.call("ListProblems")

    assert "draining" in [event["event"] for event in events_of(server)]


def test_password_of_a_database_that_cannot_be_opened_is_not_shown(postgres, tmp_path):
    absent = postgres.url("absent") + "&password=hunter2"

    for url in (absent, absent + "&nonsense", absent + "%zz"):
        result = run("token", "list", "--state", tmp_path, "--database", url)
        assert result.code != 0
        assert result.err
        assert "hunter2" not in result.err


def test_server_is_not_ready_while_its_disk_is_full(serve):
    server = serve("--no-workers", "--metrics", "127.0.0.1:0")
    monitor = Monitor(server)

    server.limit_file_size(0)
    wait_for(lambda: monitor.get("/readyz") == (503, "the store cannot be written\n"), "a refusal")

    server.limit_file_size(None)
    wait_for(lambda: monitor.get("/readyz")[0] == 200, "it to be ready again")
