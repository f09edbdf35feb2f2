import json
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
    request,
    rows_scope,
    sample_request,
    source,
)


def ask_confined(level, message):
    bubblewrap = [
        "/usr/bin/bwrap",
        "--unshare-all",
        "--ro-bind",
        "/",
        "/",
        "--proc",
        "/proc",
        "true",
    ]
    if "bubblewrap" in level and subprocess.run(bubblewrap, capture_output=True).returncode != 0:
        pytest.skip("bubblewrap does not work here")
    assert CONFINE.exists(), "run make, or set KERNSEAL_BUILD"
    with Child(confined_command(level)) as child:
        # The first is the launcher's.
        assert (child.receive(), child.receive()) == (b"", b"")
        reply = child.ask(message)
        assert child.process.wait(10) == 0
        return reply


@pytest.mark.parametrize("level", ["landlock", "bubblewrap", "landlock+bubblewrap"])
def test_confinement_does_not_change_the_reply(ask, level):
    message = sample_request("matmul_bf16_descriptors", problem_scopes("matmul_bf16"))
    assert check_launches(ask_confined(level, message)) == ask(message)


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
    fault = ask_confined("landlock", request({"main.py": source(text).encode()}, [rows_scope()]))[
        "fault"
    ]
    assert "Unsupported conversion from f64" in fault["message"]
    assert (fault["outcome"], fault["line"]) == ("COMPILE_ERROR", marked_line(text))


def test_a_confined_process_constructs_a_model():
    text = """
        class ModelNew(torch.nn.Module):
            def __init__(self):
                super().__init__()
                self.layers = torch.nn.Sequential(torch.nn.Conv2d(2, 2, 3), torch.nn.BatchNorm2d(2))
                self.gain = torch.nn.Parameter(0.02 * torch.randn(2) + torch.tensor([1.0, 2.0]).normal_())

            def forward(self, x):
                return x.clone()
    """
    check_launches(
        ask_confined("landlock", request({"main.py": source(text).encode()}, [rows_scope()]))
    )


def test_the_probe_imports_neither_package():
    probe = subprocess.run(
        [PYTHON, "-X", "importtime", *python_command(PYTHON, "probe")[1:]],
        capture_output=True,
        text=True,
    )
    assert json.loads(probe.stdout)["version"].startswith("Triton 3.6.0, PyTorch 2.11.0")
    imported = {line.split()[-1] for line in probe.stderr.splitlines()}
    assert "json" in imported and not imported & {"torch", "triton"}


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({}, "Triton is not installed"),
        ({"triton/__init__.py": "3.6.0"}, "PyTorch is not installed"),
        (
            {"triton/__init__.py": "3.5.1", "torch/__init__.py": "", "torch/version.py": "2.11.0"},
            "needs 3.6.x",
        ),
    ],
)
def test_the_probe_says_in_one_line_what_is_missing(tmp_path, files, words):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path], check=True)
    packages = next(tmp_path.glob("lib/*/site-packages"))
    for name, version in files.items():
        (packages / name).parent.mkdir(exist_ok=True)
        (packages / name).write_text(f"__version__ = '{version}'\n")
    probe = subprocess.run(
        python_command(tmp_path / "bin/python", "probe"), capture_output=True, text=True
    )
    assert probe.returncode != 0
    assert words in probe.stderr and probe.stderr.count("\n") == 1
