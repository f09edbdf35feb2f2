"""What differs between hosts: who may reach the server, probes, and the remedies of doctor."""

import re
import urllib.error
import urllib.request
from pathlib import Path

from harness import EXIT_NO_JUDGEMENT, create_token, run, wait_for


def options_of_its_worker(server):
    tasks = Path(f"/proc/{server.process.pid}/task")
    (pid,) = [pid for task in tasks.iterdir() for pid in (task / "children").read_text().split()]
    return Path(f"/proc/{pid}/cmdline").read_text().split("\0")


def test_only_a_server_that_is_not_shared_allows_pageable_access_unasked(server, serve, new_state):
    state = new_state()
    create_token("team", "submitter", "--state", state)

    assert "--allow-pageable-access" in options_of_its_worker(server)
    shared = serve("--require-tokens", state=state)
    assert "--allow-pageable-access" not in options_of_its_worker(shared)


def test_worker_is_ready_while_it_has_its_server_and_alive_without(serve, work):
    server = serve("--no-workers")
    worker = work(server, "--probes", "127.0.0.1:0")
    url = wait_for(lambda: re.search(r"probes at (\S+)", worker.log.read_text()), "its address")[1]

    def status(path):
        try:
            return urllib.request.urlopen(url + path).status
        except urllib.error.HTTPError as error:
            return error.code

    wait_for(lambda: status("/readyz") == 200, "the worker to be ready")
    server.kill()
    wait_for(lambda: status("/readyz") == 503, "the worker to miss its server")

    assert (status("/livez"), status("/other")) == (200, 404)


def test_doctor_ends_each_failure_with_its_remedy(local, write, tmp_path):
    write("packs/broken/problem.toml", "format = ")

    result = run(
        "doctor", "--json", "--problems", tmp_path / "packs", "--python", "/bin/false", *local
    )

    assert result.code == EXIT_NO_JUDGEMENT
    findings = {check["subject"]: check["finding"] for check in result.json["checks"]}
    assert findings["problem"].endswith("run 'kernseal problem admit' on it")
    assert "To mend it: install the wheel with its extras" in findings["language triton"]
