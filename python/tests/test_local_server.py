"""When a local server starts, and when it ends."""

import socket
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from common import HONEST, run, wait_for

import kernseal

SERVE_UNTIL_INPUT = """
import kernseal

server = kernseal.LocalServer(["--no-workers"])
print(server.address, server.state, flush=True)
input()
"""

USE_AFTER_FORK = """
import os

import kernseal

server = kernseal.LocalServer(["--no-workers"])
client = kernseal.Client(server, retry_for=0)

if os.fork() == 0:
    try:
        client.problems()
    except kernseal.KernsealError as error:
        print(error, flush=True)
    server.close()
    os._exit(0)

os.wait()
print(client.problem("softmax"))
"""


def is_listening(address):
    host, port = address.split(":")
    with socket.socket() as probe:
        return probe.connect_ex((host, int(port))) == 0


@pytest.mark.usefixtures("emulating_binary", "server")
def test_client_starts_a_server_and_ends_it(connect, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    client = connect()

    assert client.evaluate("vector_add", HONEST).outcome == "CHECKED"
    (state,) = tmp_path.glob("kernseal-*")
    shared_cache = (state / "cache").resolve()

    client.close()

    assert not state.exists()
    assert any(shared_cache.iterdir())


@pytest.mark.parametrize("ending", ["exit", "kill"])
def test_server_ends_with_its_process(ending):
    command = [sys.executable, "-c", SERVE_UNTIL_INPUT]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        address, state = process.stdout.readline().decode().split()
        assert is_listening(address)

        if ending == "kill":
            process.kill()
        else:
            process.communicate(b"\n")

    wait_for(lambda: not Path(state).exists())
    assert not is_listening(address)


def test_server_outlives_the_thread_that_started_it():
    def start_client():
        server = kernseal.LocalServer(["--no-workers"])
        return kernseal.Client(server, retry_for=0)

    with ThreadPoolExecutor() as pool:
        future = pool.submit(start_client)

    with future.result() as client:
        assert client.problems()


def test_forked_child_neither_uses_the_client_nor_ends_the_server():
    done = run(sys.executable, "-c", USE_AFTER_FORK)

    assert done.stdout.splitlines() == [
        "this client was made before a fork: spawn each process, and make one there",
        "Problem('softmax')",
    ]


def test_server_that_cannot_start_says_why(tmp_path, monkeypatch):
    with pytest.raises(kernseal.KernsealError, match="(?s)did not start.*--no-such-option"):
        kernseal.LocalServer(["--no-such-option"])

    monkeypatch.delenv("KERNSEAL_BINARY")
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(kernseal.KernsealError, match="no program 'kernseal'.*KERNSEAL_SERVER"):
        kernseal.Client()
