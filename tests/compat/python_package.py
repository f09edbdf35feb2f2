"""Uses the package in python/src.

That takes another interpreter, because the harness has its own stubs under the name `kernseal`.
"""

import json
import os
import re
import subprocess
import sys

import tomllib
from harness import PATIENCE, REPOSITORY
from releases import HERE

PROJECT = REPOSITORY / "python"


def _run_python(*arguments):
    done = subprocess.run(
        [sys.executable, *arguments],
        env=os.environ | {"PYTHONPATH": str(PROJECT / "src")},
        capture_output=True,
        text=True,
        timeout=PATIENCE,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def public_names():
    return json.loads(_run_python(HERE / "programs/describe_package.py"))


def verify_receipt(receipt, keys, source):
    return json.loads(_run_python(HERE / "programs/verify_receipt.py", receipt, keys, source))


def _project():
    return tomllib.loads((PROJECT / "pyproject.toml").read_text())["project"]


def extras():
    return sorted(_project()["optional-dependencies"])


def console_scripts():
    """For each script, how many values each of its options takes."""
    return {name: _options(target) for name, target in _project()["scripts"].items()}


def _options(target):
    module, function = target.split(":")
    text = _run_python("-c", f"from {module} import {function}; {function}()", "--help")

    options = {}
    for spellings in re.findall(r"^  (-.*?)(?:  |$)", text, re.MULTILINE):
        values = "several" if "..." in spellings else "one" if spellings[-1].isupper() else "none"
        options |= dict.fromkeys(re.findall(r"(?<!\S)-[\w-]+", spellings), values)
    return options
