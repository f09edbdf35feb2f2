"""What programs are written against: the API, the command line, plans and the Python package."""

import shutil
import subprocess
import sys
from pathlib import Path

import command_line
import python_package
import tomllib
from harness import REPOSITORY

from writer import INPUTS


def write(release, scratch):
    _write_api(release)

    commands = command_line.describe()
    release.write("command_line.json", commands)
    _check_configuration_is_whole(commands)
    shutil.copy(INPUTS / "kernseal.toml", release.folder)
    shutil.copy(INPUTS / "plan.cu", release.folder)

    package = {
        "names": python_package.public_names(),
        "scripts": python_package.console_scripts(),
        "extras": python_package.extras(),
    }
    release.write("python.json", package)


def _write_api(release):
    buf = Path(sys.executable).with_name("buf")
    command = [buf, "build", "proto", "--path", "proto/kernseal/v1", "--exclude-source-info"]
    subprocess.run([*command, "-o", release.folder / "api.txtpb"], cwd=REPOSITORY, check=True)


def _check_configuration_is_whole(commands):
    options = commands["kernseal serve"]["options"] | commands["kernseal worker"]["options"]
    known = {option.removeprefix("--") for option in options if option.startswith("--")}

    keys = tomllib.loads((INPUTS / "kernseal.toml").read_text())
    missing = known - set(keys) - {"config", "help"}
    assert not missing, f"add these keys to inputs/kernseal.toml: {missing}"
