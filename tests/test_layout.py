"""The layout of the source: which folder uses which, and the limits that Python repeats."""

import re
import runpy
import subprocess
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parents[1]


def check_layers(root, file, line):
    """Runs the build's check on a tree of one file with one line."""
    (root / file).parent.mkdir(parents=True)
    (root / file).write_text(line + "\n")

    command = ["cmake", f"-DROOT={root}", "-P", REPOSITORY / "scripts/cmake/layers.cmake"]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.mark.parametrize(
    ("file", "line"),
    [
        ("server/api.cc", '#include "evaluator/problem/problem.h"'),
        ("evaluator/frontend/registry.cc", '#include "evaluator/frontend/plan/plan.h"'),
        ("evaluator/frontend/python/memory.py", "from ...problem import limits"),
        ("base/file.cc", "#include <sys/types.h>"),
    ],
)
def test_a_folder_may_use_those_above_it(tmp_path, file, line):
    result = check_layers(tmp_path, file, line)

    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize(
    ("file", "line"),
    [
        ("server/api.cc", '#include "evaluator/judge/evaluator.h"'),
        ("server/api.cc", "#include <evaluator/cuda/driver.h>"),
        ("sandbox/policy.h", '#include "../evaluator/problem/problem.h"'),
        ("evaluator/device/device.h", '#include "evaluator/oracle/pack_oracle.h"'),
        ("evaluator/frontend/plan/plan.h", '#include "evaluator/frontend/launcher/nvcc.h"'),
        ("evaluator/frontend/setting.h", '#include "evaluator/frontend/plan/plan.h"'),
        ("evaluator/runner/main.py", "    from ..oracle.oracle import Oracle"),
        ("evaluator/runner/main.py", "from .. import oracle"),
        ("cli/main.cc", '#include "tests/support/rig.h"'),
        ("evaluator/new_folder/file.cc", ""),
    ],
)
def test_the_build_refuses_any_other_use(tmp_path, file, line):
    result = check_layers(tmp_path, file, line)

    assert result.returncode != 0
    assert file in result.stderr


def test_pythons_limits_are_those_of_the_header():
    header = (REPOSITORY / "base/limits.h").read_text()
    numbers = re.findall(r" k(\w+) = ([\d']+);", header)
    in_header = {name: int(digits.replace("'", "")) for name, digits in numbers}

    names = runpy.run_path(str(REPOSITORY / "evaluator/problem/limits.py"))
    in_python = {
        name.title().replace("_", ""): value for name, value in names.items() if name.isupper()
    }

    assert in_python
    assert in_python == {name: in_header.get(name) for name in in_python}
