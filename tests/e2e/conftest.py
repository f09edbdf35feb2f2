"""End-to-end tests of the kernseal binary in $KERNSEAL_BUILD, or in build/. They never use a GPU."""

import os
import shutil
from contextlib import ExitStack

import pytest

# gRPC's fork handlers would otherwise run, and log, for every command that a test starts.
os.environ["GRPC_ENABLE_FORK_SUPPORT"] = "0"
pytest.register_assert_rewrite("harness")

import harness  # noqa: E402


@pytest.fixture(scope="session", autouse=True)
def _environment(tmp_path_factory):
    if not harness.BINARY.exists():
        pytest.exit(f"there is no {harness.BINARY}: run make, or set KERNSEAL_BUILD", returncode=2)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CUDA_VISIBLE_DEVICES", "")
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("default-state")))
        # A killed worker leaves its temporary files behind.
        patch.setenv("TMPDIR", str(tmp_path_factory.mktemp("temporary")))
        for name in ("KERNSEAL_TOKEN", "KERNSEAL_CA", "KERNSEAL_DATABASE"):
            patch.delenv(name, raising=False)
        yield


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    server = harness.Server(folder / "state", folder / "log")
    yield server
    server.stop()


@pytest.fixture(scope="session")
def local(server):
    """The options of a command that needs no server. It shares the server's key and compiled code."""
    return ["--device", "cpu", "--state", server.state]


@pytest.fixture(scope="session")
def new_state(server, tmp_path_factory):
    """Makes a state folder that holds only compiled code."""

    def make():
        state = tmp_path_factory.mktemp("state")
        shutil.copytree(server.state / "cache", state / "cache")
        return state

    return make


@pytest.fixture
def serve(new_state, tmp_path_factory):
    """Starts a server for this test alone."""
    with ExitStack() as stack:

        def start(*options, state=None, ca=None):
            server = harness.Server(state or new_state(), tmp_path_factory.mktemp("server") / "log", *options, ca=ca)
            stack.callback(server.stop)
            return server

        yield start


@pytest.fixture
def write(tmp_path):
    """Writes a file in the test's folder, and returns its path."""

    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write
