"""Fixtures for the tests of the package.

The tests run against the kernseal binary in $KERNSEAL_BUILD, or in build/. They never use a GPU.
"""

import os
from contextlib import ExitStack

import pytest

# gRPC's fork handlers would otherwise run, and log, for every command that a test starts.
os.environ["GRPC_ENABLE_FORK_SUPPORT"] = "0"

import stand_ins  # noqa: E402
from common import BINARY, PACKAGE  # noqa: E402

import kernseal  # noqa: E402


@pytest.fixture(scope="session", autouse=True)
def _environment(tmp_path_factory):
    """Keeps the tests away from the user's own server, state and GPU."""
    if not BINARY.exists():
        pytest.exit(f"there is no {BINARY}: run make, or set KERNSEAL_BUILD", returncode=2)

    with pytest.MonkeyPatch.context() as patch:
        for name in ("KERNSEAL_SERVER", "KERNSEAL_TOKEN", "KERNSEAL_CA"):
            patch.delenv(name, raising=False)

        patch.setenv("KERNSEAL_BINARY", str(BINARY))
        patch.setenv("CUDA_VISIBLE_DEVICES", "")
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("default-state")))
        patch.setenv("PYTHONPATH", str(PACKAGE / "src"))
        yield


@pytest.fixture(scope="session")
def server(_environment):
    """A real server, which emulates."""
    with kernseal.LocalServer(["--device", "cpu"]) as server:
        yield server


@pytest.fixture(scope="session")
def client(server):
    """A client of the server that emulates."""
    with kernseal.Client(server) as client:
        yield client


@pytest.fixture
def emulating_binary(tmp_path, monkeypatch):
    """Puts a kernseal on PATH that emulates, even on a machine with a GPU."""
    program = tmp_path / "bin/kernseal"
    program.parent.mkdir()
    program.write_text(f'#!/bin/sh\nexec "{BINARY}" "$@" --device cpu\n')
    program.chmod(0o755)

    monkeypatch.delenv("KERNSEAL_BINARY")
    monkeypatch.setenv("PATH", f"{program.parent}:{os.environ['PATH']}")


@pytest.fixture
def gpu():
    """A real server, whose GPU worker is a stand-in."""
    with kernseal.LocalServer(["--no-workers"]) as server, stand_ins.Gpu(server) as gpu:
        yield gpu


@pytest.fixture
def proxy():
    """Starts a Proxy that ends with the test."""
    with ExitStack() as stack:

        def start_proxy(*arguments, **options):
            return stack.enter_context(stand_ins.Proxy(*arguments, **options))

        yield start_proxy


@pytest.fixture(params=["sync", "async"])
def connect(request):
    """Makes a Client, or an AsyncClient that is called like one. Either ends with the test."""
    client_class = kernseal.Client if request.param == "sync" else stand_ins.BlockingAsyncClient

    with ExitStack() as stack:

        def make_client(*arguments, **options):
            return stack.enter_context(client_class(*arguments, **options))

        yield make_client
