"""Runs the commands of the README, the tutorial and the guides, as a reader would.

A block that is marked `sh gpu` is left out. So is `sh install`, which is how these tests came to
run. A comment after a command says what it must print, and how it must exit.
"""

import os
import re
import shlex
import signal
import socket
import subprocess
import sys

import pytest
from harness import BINARY, PYTHON, REPOSITORY

BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
EXPECTATION = re.compile(r"(.*?)    # (?:prints (.*?))?(?:(?:, and )?exits with (\d))?")
PAGE_SECONDS = 300
PAGES = [
    "README.md",
    "docs/tutorial.md",
    "docs/training.md",
    "docs/competition.md",
    "docs/review.md",
]
LINK = re.compile(r"\]\((?!https?:)([^)#\s]*)(?:#([^)\s]+))?\)")
CODE = re.compile(r"^```.*?^```$", re.MULTILINE | re.DOTALL)


def checked(line):
    match = EXPECTATION.fullmatch(line)
    if not match:
        return line

    command, text, code = match.groups(default="")
    lines = [f"code=0; {command} >printed || code=$?", "cat printed", f"[ $code = {code or 0} ]"]
    if text:
        lines.append(f"grep -qF -- {shlex.quote(text)} printed")
    return "\n".join(lines)


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return f"127.0.0.1:{listener.getsockname()[1]}"


def script_of(page):
    lines = []
    for language, block in BLOCK.findall(page):
        if language == "python":
            lines.append(f"{sys.executable} -c {shlex.quote(block)}")
        else:
            lines += map(checked, block.splitlines())

    script = "\n".join(lines)
    for address in set(re.findall(r"127\.0\.0\.1:76\d\d", script)):
        script = script.replace(address, free_address())
    return script


@pytest.mark.parametrize("name", PAGES)
def test_every_command_does_what_the_page_says(name, new_state, tmp_path):
    script = script_of((REPOSITORY / name).read_text())
    assert script.count("kernseal ") > 0

    (tmp_path / "kernseal").symlink_to(new_state())
    (tmp_path / "work").mkdir()
    environment = os.environ | {
        "PATH": f"{BINARY.parent}:{PYTHON.parent}:{os.environ['PATH']}",
        "PYTHONPATH": str(REPOSITORY / "python/src"),
        "XDG_STATE_HOME": str(tmp_path),
    }

    stop_servers = "trap 'kill $(jobs -p) 2>/dev/null || true; wait' EXIT\n"
    command = ["bash", "-ex", "-c", stop_servers + script]
    with subprocess.Popen(
        command, cwd=tmp_path / "work", env=environment, start_new_session=True
    ) as shell:
        try:
            assert shell.wait(PAGE_SECONDS) == 0
        finally:
            if shell.poll() is None:
                os.killpg(shell.pid, signal.SIGKILL)


def prose_of(page):
    return CODE.sub("", page.read_text())


def anchors_of(page):
    """As GitHub makes them of the headings."""
    headings = re.findall(r"^#+ (.*)$", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere():
    broken = []
    for page in [REPOSITORY / "README.md", *REPOSITORY.glob("docs/*.md")]:
        for path, anchor in LINK.findall(prose_of(page)):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append(f"{page.name}: {path}#{anchor}")

    assert broken == []
