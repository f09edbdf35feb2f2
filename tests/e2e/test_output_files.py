"""What a command writes never destroys what it reads, and is never lost in silence."""

import subprocess

import pytest
from harness import BINARY, EXIT_NO_JUDGEMENT, EXIT_USAGE, HONEST, PATIENCE


@pytest.mark.parametrize("option", ["--ptx", "--receipt", "--html"])
@pytest.mark.parametrize("target", ["work/add.cu", "work/plot.py", "link", "token"])
def test_no_input_is_overwritten(server, write, tmp_path, option, target):
    (tmp_path / "link").hardlink_to(write("work/add.cu", HONEST))
    write("work/plot.py", "import matplotlib\n")
    token = ["--token-file", write("token", server.user("writer").token)]
    before = (tmp_path / target).read_text()

    result = server.run("eval", "vector_add", tmp_path / "work", *token, option, tmp_path / target)

    assert (result.code, (tmp_path / target).read_text()) == (EXIT_USAGE, before)
    assert "would overwrite" in result.err


def test_two_outputs_cannot_share_a_file(server, write, tmp_path):
    outputs = ["--ptx", tmp_path / "out", "--receipt", f"{tmp_path}/./out"]

    result = server.run("eval", "vector_add", write("add.cu", HONEST), *outputs)

    assert result.code == EXIT_USAGE
    assert "would both go to" in result.err


@pytest.mark.parametrize("arguments", [["key"], ["problems"], ["--help"]])
def test_full_standard_output_fails_the_command(arguments):
    with open("/dev/full", "w") as full:
        done = subprocess.run([BINARY, *arguments], stdout=full, timeout=PATIENCE, check=False)

    assert done.returncode == EXIT_NO_JUDGEMENT
