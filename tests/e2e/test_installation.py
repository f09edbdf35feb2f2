"""The ways in: the version, completion, the demo and the wheel."""

import os
import re
import subprocess
import sys
import venv
import zipfile

import pytest
from harness import BINARY, HONEST, REPOSITORY, run

CLIENT = """
import sys, kernseal
with kernseal.Client() as client:
    print(client.evaluate("vector_add", sys.stdin.read()).outcome.name)
"""


def test_the_version_names_the_commit_that_receipts_carry(server):
    printed = re.fullmatch(r"kernseal \(commit (\w+)\) [\d.]+\n", run("--version").out)

    assert server.evaluate().verdict.server_commit == printed[1]


@pytest.mark.parametrize(
    ("line", "offers"),
    [
        ("kernseal bo", ["board"]),
        ("kernseal board re", ["reinstate", "rejudge"]),
        ("kernseal eval vector_add add.cu --eff", ["--effort"]),
        ("kernseal board create winter --mar", ["--margin"]),
        ("kernseal eval ad", []),
    ],
)
def test_completion(line, offers):
    words = f"COMP_WORDS=({line}); COMP_CWORD={len(line.split()) - 1}"
    script = f'{run("completion", "bash").out}\n{words}; _kernseal; echo "${{COMPREPLY[@]}}"'

    assert subprocess.check_output(["bash", "-c", script], text=True).split() == offers


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", folder]
    subprocess.run(build, cwd=REPOSITORY, check=True)

    (wheel,) = folder.glob("kernseal-*-manylinux_*_x86_64.whl")
    return wheel


def test_the_wheel_has_its_licence_and_the_notices_of_its_libraries(wheel):
    names = [name.partition("/libexec/kernseal/")[2] for name in zipfile.ZipFile(wheel).namelist()]

    assert {"LICENSE", "NOTICE", "notices/sources.txt", "notices/libseccomp2.txt"} <= set(names)
    assert not [name for name in names if re.search("libcu|libnv|test_packs", name)]


def test_the_wheel_works_outside_the_checkout_without_activation(wheel, tmp_path):
    """The client's dependencies and the toolkit are this machine's, so nothing is downloaded."""
    prefix = tmp_path / "environment"
    venv.create(prefix)
    python = prefix / "bin/python"
    install = [sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", wheel]
    subprocess.run(install, check=True)

    (packages,) = prefix.glob("lib/*/site-packages")
    others = [entry for entry in sys.path if entry.endswith("site-packages")]
    (packages / "others.pth").write_text("\n".join(others))

    def output_of(*command, **options):
        environment = {"PATH": os.defpath, "HOME": str(tmp_path)}
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True, **options)

    assert output_of(prefix / "bin/kernseal", "--version") == output_of(BINARY, "--version")
    assert output_of(python, "-c", CLIENT, input=HONEST).strip() in ("CHECKED", "SCORED")
    assert "WRONG_ANSWER" in output_of(prefix / "bin/kernseal", "demo")
