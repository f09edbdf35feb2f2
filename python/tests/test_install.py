"""The package, installed with its dependencies into a new environment outside the checkout."""

import shutil
import sys

import pytest
from common import HONEST, PACKAGE, REPOSITORY, run

SCRIPT = """
import importlib.resources, sys, kernseal, kernseal.v1.worker_pb2_grpc
assert kernseal.__file__.startswith(sys.prefix)
assert all(importlib.resources.files(kernseal).joinpath(name).is_file() for name in ("py.typed", "v1/verdict_pb2.pyi"))
with kernseal.Client() as client:
    verdict = client.evaluate("vector_add", sys.argv[1])
    print(kernseal.verify_receipt(verdict, client.public_keys()).verdict.outcome)
"""


def from_wheel(checkout):
    """By way of an sdist, which has no proto/."""
    run(sys.executable, "-m", "build", "--sdist", checkout / "python", "--outdir", checkout / "dist")
    (sdist,) = checkout.glob("dist/*.tar.gz")
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--no-build-isolation", sdist, "-w", checkout / "dist")
    (wheel,) = checkout.glob("dist/*.whl")
    return wheel


def from_git(checkout):
    git = ["git", "-C", checkout, "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for command in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "All"]):
        run(*git, *command)
    return f"git+file://{checkout}#subdirectory=python"


@pytest.mark.usefixtures("emulating_binary", "server")
@pytest.mark.parametrize("requirement", [from_wheel, from_git])
def test_installed_package_evaluates(requirement, tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH")
    checkout, python = tmp_path / "checkout", tmp_path / "venv/bin/python"
    shutil.copytree(REPOSITORY / "proto", checkout / "proto")
    shutil.copytree(PACKAGE, checkout / "python", ignore=shutil.ignore_patterns("v1", "__pycache__", ".*_cache"))
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv")
    run(sys.executable, "-m", "pip", "--python", python, "install", "--no-compile", requirement(checkout))
    shutil.rmtree(checkout)
    assert run(python, "-c", SCRIPT, HONEST, cwd=tmp_path).stdout == "CHECKED\n"
    assert "install kernseal[mcp]" in run(python.with_name("kernseal-mcp"), check=False).stderr
    assert "--problems" in run(python.with_name("kernseal-suite"), "--help").stdout
