"""kernseal.review, on a local repository. tests/e2e/test_review.py has the command itself."""

import subprocess

import pytest
from common import HONEST, WRONG

import kernseal

LIST = '[[kernel]]\nname = "add"\nfiles = ["add.cu"]\nproblem = "vector_add"\n'


def test_review_gives_the_report_and_its_outcome(server, tmp_path):
    (tmp_path / "kernseal-review.toml").write_text(LIST)
    (tmp_path / "add.cu").write_text(HONEST)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for arguments in (["init"], ["add", "--all"], ["commit", "--message", "Add"]):
        subprocess.run([*git, *arguments], cwd=tmp_path, check=True, capture_output=True)
    (tmp_path / "add.cu").write_text(WRONG)

    review = kernseal.review("HEAD", repository=tmp_path, options=["--server", server.address])

    assert (review.passed, review.rejected) == (False, True)
    assert "| add | WRONG" in review.markdown
    with pytest.raises(kernseal.KernsealError, match="nonsense"):
        kernseal.review("nonsense", repository=tmp_path)
