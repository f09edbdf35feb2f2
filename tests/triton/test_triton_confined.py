"""The front end in the real sandbox, and the probe that tells the sandbox what it needs."""

import json
import re
import subprocess
import sys

import pytest
from triton_harness import (
    CONFINE,
    PYTHON,
    Child,
    check_launches,
    confined_command,
    marked_line,
    problem_scopes,
    python_command,
    sample_request,
    source_request,
)


def bubblewrap_works():
    options = ["--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc"]
    result = subprocess.run(["/usr/bin/bwrap", *options, "true"], capture_output=True)
    return result.returncode == 0


def ask_confined(level, message):
    if "bubblewrap" in level and not bubblewrap_works():
        pytest.skip("bubblewrap does not work here")
    assert CONFINE.exists(), "run make, or set KERNSEAL_BUILD"

    with Child(confined_command(level)) as child:
        # kernseal-confine says that it is ready, and then the front end does.
        assert child.receive() == b""
        assert child.receive() == b""

        reply = child.ask(message)
        assert child.process.wait(timeout=10) == 0
        return reply


@pytest.mark.parametrize("level", ["landlock", "bubblewrap", "landlock+bubblewrap"])
def test_confinement_does_not_change_the_reply(ask, level):
    message = sample_request("matmul_bf16_descriptors", problem_scopes("matmul_bf16"))

    confined = check_launches(ask_confined(level, message))

    assert confined == ask(message)


def test_a_confined_process_imports_inductor_and_explains_an_error_of_llvm():
    text = """
        from torch._inductor.runtime import triton_helpers

        @triton.jit  # here
        def kernel(y):
            at = tl.arange(0, 512)
            tl.store(y + at, tl.load(y + at).to(tl.float64).to(tl.float8e4nv).to(tl.float32))

        def solution(x, y):
            kernel[(1,)](y)
    """

    fault = ask_confined("landlock", source_request(text))["fault"]

    assert "Unsupported conversion from f64" in fault["message"]
    assert fault["outcome"] == "COMPILE_ERROR"
    assert fault["line"] == marked_line(text)


def test_a_confined_process_constructs_a_model():
    text = """
        from torch import nn

        class ModelNew(nn.Module):
            def __init__(self):
                super().__init__()
                self.layers = nn.Sequential(nn.Conv2d(2, 2, 3), nn.BatchNorm2d(2))
                self.gain = nn.Parameter(0.02 * torch.randn(2) + torch.tensor([1.0, 2.0]).normal_())

            def forward(self, x):
                return x.clone()
    """

    reply = ask_confined("landlock", source_request(text))

    check_launches(reply)


def test_the_probe_imports_neither_package():
    interpreter, *arguments = python_command(PYTHON, "probe")
    command = [interpreter, "-X", "importtime", *arguments]

    probe = subprocess.run(command, capture_output=True, text=True)

    assert re.match(r"Triton 3\.\d+\.\d+, PyTorch 2\.", json.loads(probe.stdout)["version"])
    imported = {line.split()[-1] for line in probe.stderr.splitlines()}
    assert "json" in imported
    assert not imported & {"torch", "triton"}


@pytest.mark.parametrize(
    ("versions", "words"),
    [
        ({}, "Triton is not installed"),
        ({"triton/__init__.py": "3.6.0"}, "PyTorch is not installed"),
    ],
)
def test_the_probe_says_in_one_line_what_is_missing(tmp_path, versions, words):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path], check=True)
    packages = next(tmp_path.glob("lib/*/site-packages"))
    for name, version in versions.items():
        file = packages / name
        file.parent.mkdir(exist_ok=True)
        file.write_text(f"__version__ = '{version}'\n")

    command = python_command(tmp_path / "bin/python", "probe")
    probe = subprocess.run(command, capture_output=True, text=True)

    assert probe.returncode != 0
    assert words in probe.stderr
    assert probe.stderr.count("\n") == 1
