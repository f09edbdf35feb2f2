"""Tests of PyTorch extensions, through a server. They need scripts/setup-triton.sh, and no GPU."""

import pytest
from harness import PYTHON, Server


@pytest.fixture(scope="session")
def pytorch(new_state, tmp_path_factory):
    """A server whose Python has PyTorch."""
    if not PYTHON.exists():
        pytest.skip("run scripts/setup-triton.sh")

    server = Server(new_state(), tmp_path_factory.mktemp("server") / "log", "--python", PYTHON)
    yield server
    server.stop()
