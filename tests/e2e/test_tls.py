"""TLS, and what a listener beyond loopback needs."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from harness import (
    EXIT_NO_JUDGEMENT,
    EXIT_USAGE,
    HONEST,
    PATIENCE,
    REPOSITORY,
    create_token,
    expect,
    run,
    wait_for,
)
from stubs import service

CLIENT = """
import sys
import kernseal

address, token, ca, source = sys.argv[1:]
with kernseal.Client(address, token=token, ca=ca, retry_for=0) as client:
    print(client.evaluate("vector_add", source).outcome.name)
"""


@pytest.fixture
def secure(serve, new_state, certify):
    """Starts a server that has TLS and requires tokens, and gives it as a submitter sees it."""

    def start(*options):
        state = new_state()
        token = create_token("team_a", "submitter", "--state", state)
        ca, tls = certify()
        return serve("--require-tokens", *tls, *options, state=state, ca=ca).using(token)

    return start


def test_command_line_and_the_servers_own_worker(secure, write):
    server = secure()
    token = write("token", server.token + "\n")

    command = ["eval", "vector_add", write("add.cu", HONEST), "--json", "--server", server.address]
    verdict = run(*command, "--ca", server.ca, "--token-file", token).json
    assert (verdict["outcome"], verdict["submitter"]) == ("CHECKED", "team_a")

    command = ["problems", "--server", server.address]
    env = {"KERNSEAL_CA": str(server.ca), "KERNSEAL_TOKEN": server.token}
    assert "vector_add" in run(*command, env=env).out
    assert "needs a token" in run(*command, "--ca", server.ca).err


@pytest.mark.parametrize("mistake", ["no CA", "another CA", "another address"])
def test_command_line_says_when_tls_may_be_the_cause(serve, certify, mistake):
    if mistake == "no CA":
        _, tls = certify()
        trust = []
    elif mistake == "another CA":
        _, tls = certify()
        other_ca, _ = certify()
        trust = ["--ca", other_ca]
    else:
        ca, tls = certify("DNS:another.invalid")
        trust = ["--ca", ca]

    result = serve("--no-workers", *tls).run("problems", *trust)

    assert (result.code, result.out) == (EXIT_NO_JUDGEMENT, "")
    assert "TLS" in result.err


def test_python_client_and_a_worker_started_apart(secure, work, certify, tmp_path):
    server = secure("--no-workers")
    id = server.submit("")

    other_ca, _ = certify()
    doubter = work(server, "--ca", other_ca)
    wait_for(lambda: "waiting for the server" in doubter.log.read_text(), "the handshake to fail")
    assert server.get(id).state == service.STATE_QUEUED
    doubter.kill()

    work(server, "--ca", server.ca)
    expect("INVALID_PLAN", server.finished(id))

    package = shutil.copytree(
        REPOSITORY / "python/src/kernseal", tmp_path / "kernseal", ignore=lambda *_: ["v1"]
    )
    shutil.copytree(Path(service.__file__).parent, package / "v1")
    command = [sys.executable, "-c", CLIENT, server.address, server.token, server.ca, HONEST]
    env = os.environ | {"PYTHONPATH": str(tmp_path)}
    done = subprocess.run(
        command, env=env, capture_output=True, text=True, timeout=PATIENCE, check=False
    )
    assert done.stdout == "CHECKED\n", done.stderr


@pytest.fixture
def refusal(tmp_path):
    """Gives the result of a server that is to refuse its options.

    The server is denied bind, so it could not listen even if it took the address.
    """

    def start(*options):
        listen = [] if "--listen" in options else ["--listen", "127.0.0.1:0"]
        options = ["--device", "cpu", "--no-workers", "--state", tmp_path, *listen, *options]

        result = run("serve", *options, without_call="bind")
        assert result.out == ""
        return result

    return start


@pytest.mark.parametrize("option", ["--listen", "--web", "--metrics"])
@pytest.mark.parametrize("address", ["0.0.0.0:0", "[::]:0"])
def test_listener_beyond_loopback_needs_tls_and_tokens(refusal, certify, tmp_path, option, address):
    def check(options, code, cause):
        result = refusal(option, address, *options)
        assert result.code == code
        assert cause in result.err

    _, tls = certify()
    check(tls, EXIT_USAGE, "kernseal token create")

    create_token("root", "admin", "--state", tmp_path)
    check([], EXIT_USAGE, "needs TLS")
    check(tls, EXIT_NO_JUDGEMENT, "cannot listen")

    assert run("token", "revoke", "root", "--state", tmp_path).code == 0
    check(tls, EXIT_USAGE, "kernseal token create")


def test_wrong_listener_options_are_explained(refusal, certify):
    certificate, tls = certify()
    _, other_tls = certify()
    key = tls[3]
    other_key = other_tls[3]

    for options, cause in [
        (["--listen", "127.0.0.1"], "HOST:PORT"),
        (["--listen", ":0"], "loopback"),
        (["--require-tokens"], "kernseal token create"),
        (["--tls-cert", certificate], "both"),
        (["--tls-cert", certificate, "--tls-key", other_key], "not that certificate's private key"),
        (["--tls-cert", key, "--tls-key", certificate], "not a certificate"),
    ]:
        result = refusal(*options)
        assert result.code == EXIT_USAGE
        assert cause in result.err
