"""`kernseal review`, and the script of the GitHub Action, on local repositories."""

import os
import re
import subprocess

import numpy
import pytest
import yaml
from harness import (
    ADD,
    BINARY,
    EXIT_NO_JUDGEMENT,
    EXIT_REJECTED,
    EXIT_USAGE,
    HONEST,
    PLAN,
    REPOSITORY,
    WRONG,
    adding,
    run,
    statement_of,
)

LIST = """
[[kernel]]
name = "add"
files = ["src/add.cu"]
problem = "vector_add"

[[kernel]]
name = "other"
files = ["other"]
tensors = "f32 a[n], f32 b[n] -> f32 c[n]"
shapes = ["n=100"]
include_folders = ["include"]
"""
OTHER = PLAN + "#include <lib/sum.cuh>\n" + ADD.replace("a[i] + b[i]", "SUM(a[i], b[i])")
SWAPPED = HONEST.replace("a[i] + b[i]", "b[i] + a[i]")


class Repository:
    def __init__(self, path):
        self.path = path

    def git(self, *arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        return subprocess.check_output(["git", *identity, *arguments], cwd=self.path, text=True)

    def write(self, files):
        for name, text in files.items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).write_text(text)

    def commit(self, files):
        self.write(files)
        self.git("add", "--all")
        self.git("commit", "--quiet", "--message", "Change")


@pytest.fixture
def repository(tmp_path):
    repository = Repository(tmp_path / "a project")
    repository.path.mkdir()
    repository.git("init", "--quiet")
    repository.commit(
        {
            "kernseal-review.toml": LIST,
            "src/add.cu": HONEST,
            "other/other.cu": OTHER,
            "include/lib/sum.cuh": "#define SUM(x, y) (x + y)\n",
        }
    )
    return repository


@pytest.fixture
def review(server, repository):
    return lambda *arguments: server.run("review", *arguments, cwd=repository.path / "src")


def results(report):
    """The summary, by kernel."""
    rows = re.findall(r"^\| (.+?) \| (.+?) \|$", report.partition("\n## ")[0], re.MULTILINE)
    return {name: result.replace("\\", "") for name, result in rows[1:] if name != "---"}


def test_working_tree_is_compared_and_left_alone(review, repository, server, tmp_path):
    repository.write({"src/add.cu": SWAPPED, "notes.txt": "staged"})
    repository.git("add", "notes.txt")
    index = (repository.path / ".git/index").read_bytes()

    result = review("HEAD")

    assert result.code == 0, result.err
    assert results(result.out) == {"add": "CHECKED", "other": "unchanged"}
    assert "Nothing was timed" in result.out
    assert "unnamed" not in result.out
    assert (repository.path / ".git/index").read_bytes() == index
    assert repository.git("status", "--short") == "A  notes.txt\n M src/add.cu\n"

    (receipt,) = re.findall(r"```json\n(.*?)\n```", result.out, re.DOTALL)
    (tmp_path / "receipt.json").write_text(receipt)
    (tmp_path / "key.pem").write_text(server.run("key").out)
    assert run("verify", tmp_path / "receipt.json", "--key", tmp_path / "key.pem").code == 0
    assert statement_of(receipt)["predicate"]["compared"]


def test_change_to_a_header_is_a_change_to_its_kernel(review, repository):
    repository.commit({"include/lib/sum.cuh": "#define SUM(x, y) (x - y)\n"})
    repository.write({"src/add.cu": "not part of either revision"})

    result = review("HEAD~1", "HEAD")

    assert results(result.out) == {"add": "unchanged", "other": "WRONG_ANSWER"}
    assert result.code == EXIT_REJECTED


def test_nothing_changed_needs_no_server(repository):
    result = run("review", "HEAD", "--device", "gpu", cwd=repository.path)

    assert (result.code, set(results(result.out).values())) == (0, {"unchanged"})


def test_what_cannot_be_emulated_is_compiled(review, repository):
    repository.write({"src/add.cu": adding('asm volatile("membar.gl;");')})

    result = review("HEAD")

    assert (result.code, results(result.out)["add"]) == (0, "COMPILED")
    assert "inline PTX" in result.out


def test_fix_of_a_wrong_kernel_passes(review, repository):
    repository.commit({"src/add.cu": WRONG})
    repository.write({"src/add.cu": HONEST})

    result = review("HEAD")

    assert results(result.out)["add"] == "the old kernel is WRONG_ANSWER; the new, CHECKED"
    assert result.code == 0


def test_new_kernel_is_judged_alone_and_the_changed_list_is_pointed_out(review, repository):
    entry = '[[kernel]]\nname = "{}"\nfiles = ["new.cu"]\nproblem = "{}"\n'
    longer = LIST + entry.format("new", "vector_add") + entry.format("lost", "no_such_problem")
    repository.write({"new.cu": HONEST, "kernseal-review.toml": longer})

    result = review("HEAD")

    assert results(result.out)["new"] == "new, CHECKED"
    assert "no_such_problem" in results(result.out)["lost"]
    assert "is new or changed, and judges this review" in result.out
    assert result.code == EXIT_NO_JUDGEMENT


def test_changed_define_is_a_change(review, repository):
    swept = LIST.replace(
        'problem = "vector_add"', 'problem = "vector_add"\ndefines = ["BLOCK=256"]'
    )
    repository.commit({"kernseal-review.toml": swept, "src/add.cu": HONEST.replace("256", "BLOCK")})
    repository.write({"kernseal-review.toml": "# Retuned.\n" + swept.replace("256", "2048")})

    result = review("HEAD")

    assert results(result.out) == {"add": "INVALID_PLAN", "other": "unchanged"}
    assert result.code == EXIT_REJECTED


def test_each_revision_is_built_with_its_own_defines(review, repository):
    def write_revision(name, value):
        entry = f'problem = "vector_add"\ndefines = ["{name}={value}"]'
        return {
            "kernseal-review.toml": LIST.replace('problem = "vector_add"', entry),
            "src/add.cu": HONEST.replace("256", name),
        }

    repository.commit(write_revision("BLOCK", 256))
    repository.write(write_revision("THREADS", 128))

    result = review("HEAD")

    assert results(result.out)["add"] == "CHECKED"
    (receipt,) = re.findall(r"```json\n(.*?)\n```", result.out, re.DOTALL)
    signed = statement_of(receipt)["predicate"]
    assert "-DBLOCK=256" in signed["baseline"]["options"]
    assert "-DBLOCK=256" not in signed["submission"]["options"]


def test_kernel_that_moved_is_still_compared(review, repository):
    repository.git("mv", "other", "moved")
    repository.git("mv", "include", "headers")
    listed = LIST.replace('["other"]', '["moved"]').replace('["include"]', '["headers"]')
    repository.write({"kernseal-review.toml": listed, "headers/lib/sum.cuh": "#define SUM(x, y) x"})

    assert results(review("HEAD").out)["other"] == "WRONG_ANSWER"


def test_fix_without_a_problem_passes(review, repository):
    repository.commit({"other/other.cu": OTHER + "oops"})
    repository.write({"other/other.cu": OTHER})

    result = review("HEAD")

    assert results(result.out)["other"].endswith("COMPILE_ERROR; the new, against itself, CHECKED")
    assert result.code == 0


def test_limit_on_time_is_not_passed_without_times(review, repository):
    repository.write({"src/add.cu": SWAPPED})

    result = review("HEAD", "--fail-if-slower", "1", "--each-case")

    assert result.code == EXIT_NO_JUDGEMENT
    assert "nothing was timed" in results(result.out)["add"]


def test_page_has_the_differences_and_keeps_text_as_text(review, repository, tmp_path):
    repository.commit({"kernseal-review.toml": LIST.replace('"add"', '"<script>add"')})
    repository.write({"src/add.cu": SWAPPED})

    result = review("HEAD", "--html", tmp_path / "review.html")

    page = (tmp_path / "review.html").read_text()
    assert '<span class="added">+  if (i &lt; n) c[i] = b[i] + a[i];</span>' in page
    assert '<span class="removed">-  if (i &lt; n) c[i] = a[i] + b[i];</span>' in page
    assert "<script>" not in page and "<script>" not in result.out.replace("\\<", "")


def test_page_never_replaces_a_source(review, repository):
    result = review("HEAD", "--html", repository.path / "include/lib/sum.cuh")

    assert result.code == EXIT_USAGE
    assert repository.git("status", "--short") == ""


@pytest.mark.parametrize("link", ["src/add.cu", "other/stolen.cuh", "include"])
def test_link_out_of_the_repository_is_refused(review, repository, write, link):
    secret = write("secret.cu", "the secret")
    repository.git("rm", "-r", "--quiet", "--ignore-unmatch", link)
    (repository.path / "src").mkdir(exist_ok=True)
    (repository.path / link).symlink_to(secret.parent if link == "include" else secret)
    repository.commit({})

    for revisions in (["HEAD~1"], ["HEAD~1", "HEAD"]):
        result = review(*revisions)

        assert result.code == EXIT_USAGE
        assert f"{link} leads out of the repository" in result.err


@pytest.mark.parametrize(
    ("listed", "words"),
    [
        (LIST.replace("src/add.cu", "src/gone.cu"), "the kernel add: there is no src/gone.cu"),
        (LIST.replace('["include"]', '["incldue"]'), "there is no incldue"),
        (LIST.replace('problem = "vector_add"', ""), "either 'problem', or 'tensors'"),
        (LIST.replace("shapes", "shape"), "kernseal-review.toml:11"),
        (LIST.replace('name = "other"', 'name = "add"'), "another kernel has the name"),
    ],
)
def test_mistake_in_the_list_is_named(review, repository, listed, words):
    repository.write({"kernseal-review.toml": listed})

    result = review("HEAD")

    assert result.code == EXIT_USAGE
    assert words in result.err


def test_unknown_revision_is_named(repository):
    result = run("review", "--", "--output=x", cwd=repository.path)

    assert (result.code, "no commit '--output=x'" in result.err) == (EXIT_USAGE, True)


def test_action_fetches_the_base_and_writes_the_summary(repository, server, tmp_path):
    base = repository.git("rev-parse", "HEAD").strip()
    repository.commit({"src/add.cu": WRONG})
    repository.git("clone", "--quiet", "--depth=1", repository.path.as_uri(), tmp_path / "checkout")

    action = yaml.safe_load((REPOSITORY / "action.yml").read_text())
    inputs = {name: each["default"] for name, each in action["inputs"].items()}
    inputs |= {"base": base, "server": server.address}
    (step,) = action["runs"]["steps"]
    environment = {name: inputs[text.split(".")[1][:-3]] for name, text in step["env"].items()}
    environment |= {
        "PATH": f"{BINARY.parent}:{os.environ['PATH']}",
        "GITHUB_ACTION_PATH": str(REPOSITORY),
        "GITHUB_STEP_SUMMARY": str(tmp_path / "summary"),
        "GITHUB_OUTPUT": str(tmp_path / "outputs"),
        "RUNNER_TEMP": str(tmp_path),
    }

    done = subprocess.run(
        ["bash", "-c", step["run"]], cwd=tmp_path / "checkout", env=os.environ | environment
    )

    assert done.returncode == EXIT_REJECTED
    assert results((tmp_path / "summary").read_text())["add"] == "WRONG_ANSWER"
    outputs = dict(line.split("=") for line in (tmp_path / "outputs").read_text().splitlines())
    assert outputs.keys() == action["outputs"].keys()
    assert all(os.path.getsize(path) > 0 for path in outputs.values())


def test_changed_values_of_an_input_are_a_change(review, repository):
    numpy.save(repository.path / "a.npy", numpy.zeros(100, "float32"))
    repository.commit({"kernseal-review.toml": LIST + 'inputs = ["a=a.npy"]\n'})
    assert results(review("HEAD").out)["other"] == "unchanged"

    numpy.save(repository.path / "a.npy", numpy.ones(100, "float32"))

    assert results(review("HEAD").out)["other"] == "CHECKED"
