"""The package, installed into a new environment from a copy of python/ with nothing beside it."""

import shutil
import sys

import pytest
from common import HONEST, PACKAGE, run

PIP = [sys.executable, "-m", "pip"]

SCRIPT = """
import importlib.resources
import sys

import kernseal
import kernseal.v1.worker_pb2_grpc

assert kernseal.__file__.startswith(sys.prefix)
for name in ("py.typed", "v1/verdict_pb2.pyi"):
    assert importlib.resources.files(kernseal).joinpath(name).is_file()

with kernseal.Client() as client:
    verdict = client.evaluate("vector_add", sys.argv[1])
    signed = kernseal.verify_receipt(verdict, client.public_keys())
    print(signed.verdict.outcome)
"""


def from_folder(checkout):
    return checkout / "python"


def from_wheel(checkout):
    """By way of an sdist, so that both archives must be complete."""
    dist = checkout / "dist"
    run(sys.executable, "-m", "build", "--sdist", checkout / "python", "--outdir", dist)
    (sdist,) = dist.glob("*.tar.gz")

    run(*PIP, "wheel", "--no-deps", "--no-build-isolation", sdist, "--wheel-dir", dist)
    (wheel,) = dist.glob("*.whl")
    return wheel


def from_git(checkout):
    git = ["git", "-C", checkout, "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    run(*git, "init")
    run(*git, "add", ".")
    run(*git, "commit", "--no-gpg-sign", "-m", "All")
    return f"git+file://{checkout}#subdirectory=python"


@pytest.mark.usefixtures("emulating_binary", "server")
@pytest.mark.parametrize("make_requirement", [from_folder, from_wheel, from_git])
def test_installed_package_evaluates(make_requirement, tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH")
    checkout = tmp_path / "checkout"
    caches = shutil.ignore_patterns("__pycache__", ".*_cache")
    shutil.copytree(PACKAGE, checkout / "python", ignore=caches)
    requirement = make_requirement(checkout)

    python = tmp_path / "venv/bin/python"
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv")
    run(*PIP, "--python", python, "install", "--no-compile", requirement)
    shutil.rmtree(checkout)

    evaluation = run(python, "-c", SCRIPT, HONEST, cwd=tmp_path)
    assert evaluation.stdout == "CHECKED\n"

    mcp_without_its_extra = run(python.with_name("kernseal-mcp"), check=False)
    assert "install kernseal[mcp]" in mcp_without_its_extra.stderr

    suite_help = run(python.with_name("kernseal-suite"), "--help")
    assert "--problems" in suite_help.stdout
