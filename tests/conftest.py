"""Fixtures for tests of the kernseal binary in $KERNSEAL_BUILD, or in build/. None uses a GPU."""

import os
import shutil
import subprocess
from contextlib import ExitStack, closing

import pytest

# gRPC's fork handlers would otherwise run, and log, for every command that a test starts.
os.environ["GRPC_ENABLE_FORK_SUPPORT"] = "0"
pytest.register_assert_rewrite("harness")

import harness  # noqa: E402
from postgres import Postgres  # noqa: E402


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
    """The options of a command that needs no server. It shares the server's key and cache."""
    return ["--device", "cpu", "--state", server.state]


@pytest.fixture(scope="session")
def new_state(server, tmp_path_factory):
    """Makes a state folder that holds only compiled code."""

    def make():
        state = tmp_path_factory.mktemp("state")
        shutil.copytree(server.state / "cache", state / "cache")
        return state

    return make


@pytest.fixture(scope="session")
def pytorch(new_state, tmp_path_factory):
    """A server whose Python has PyTorch and Triton."""
    if not harness.PYTHON.exists():
        pytest.skip("run scripts/setup-triton.sh")

    log = tmp_path_factory.mktemp("server") / "log"
    server = harness.Server(new_state(), log, "--python", harness.PYTHON)
    yield server
    server.stop()


@pytest.fixture
def serve(new_state, tmp_path_factory):
    """Starts a server for this test alone."""
    with ExitStack() as stack:

        def start(*options, state=None, ca=None):
            server = harness.Server(
                state or new_state(), tmp_path_factory.mktemp("server") / "log", *options, ca=ca
            )
            stack.callback(server.stop)
            return server

        yield start


@pytest.fixture
def work(new_state, tmp_path_factory):
    """Starts a worker for a server. It has a token, but not the server's state or database."""
    with ExitStack() as stack:

        def start(server, *options, token=None):
            folder = tmp_path_factory.mktemp("worker")
            (folder / "token").write_text(
                token or harness.create_token("rack", "worker", *server.store)
            )
            options = ["--token-file", folder / "token", *options]
            worker = harness.Worker(server.address, new_state(), folder / "log", *options)
            stack.callback(worker.kill)
            return worker

        yield start


@pytest.fixture(scope="session")
def postgres():
    # A killed process loses nothing that it has written, so only a failure of the machine would
    # need fsync. With the long delay, a kill loses the commits that did not wait for the log.
    with closing(Postgres(fsync="off", wal_writer_delay="10s", shared_buffers="16MB")) as postgres:
        yield postgres


@pytest.fixture
def shared(postgres, tmp_path_factory):
    """The options of servers that share a new PostgreSQL database and a key."""
    state = tmp_path_factory.mktemp("state")
    assert harness.run("key", "--state", state).code == 0
    url = postgres.new_database()
    yield ["--state", state, "--database", url]
    postgres.drop_database(url)


@pytest.fixture(params=["sqlite", "postgres"])
def store(request, tmp_path_factory):
    """The options that name a new store, of each kind in turn."""
    if request.param == "postgres":
        return request.getfixturevalue("shared")
    return ["--state", tmp_path_factory.mktemp("state")]


@pytest.fixture
def fleet(serve, store):
    """Starts a server on `store`, for stand-in GPU workers."""
    return lambda *options: serve(
        "--no-workers", "--device", "gpu", *store, *options, state=store[1]
    )


@pytest.fixture(scope="session")
def certify(tmp_path_factory):
    """Makes a self-signed certificate for a subjectAltName.

    Gives its path, and the options of a server that has it.
    """

    def make(name="IP:127.0.0.1"):
        folder = tmp_path_factory.mktemp("tls")
        certificate, key = folder / "certificate.pem", folder / "key.pem"
        kind = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
        subject = ["-subj", f"/CN={folder.name}", "-addext", f"subjectAltName={name}"]
        command = ["openssl", "req", "-x509", *kind, *subject, "-keyout", key, "-out", certificate]
        subprocess.run(command, check=True, capture_output=True)
        return certificate, ["--tls-cert", certificate, "--tls-key", key]

    return make


@pytest.fixture
def write(tmp_path):
    """Writes a file in the test's folder, and returns its path."""

    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write
