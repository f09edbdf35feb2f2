"""Writing, admitting and serving a problem of one's own."""

import re
import shutil

import pytest
from harness import EXIT_NO_JUDGEMENT, EXIT_REJECTED, EXIT_USAGE, expect, line_of, refused, run


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))


def digest(pack):
    return run("problem", "show", pack.name, "--json", "--problems", pack.parent).json["digest"]


@pytest.fixture(scope="module")
def admitted(tmp_path_factory, local):
    """The pack that `problem new` writes, once admitted. The tests share it, so none changes it."""
    pack = tmp_path_factory.mktemp("problems") / "quadratic"
    assert run("problem", "new", pack).code == 0

    result = run("problem", "admit", pack, *local)
    assert result.code == 0, result.out + result.err
    assert result.out.startswith("ADMITTED  quadratic")
    assert re.search(r"worst honest +least wrong", result.out)
    return pack


@pytest.fixture
def pack(admitted, tmp_path):
    """A copy of the admitted pack, to change."""
    return shutil.copytree(admitted, tmp_path / "problems" / admitted.name)


@pytest.fixture
def assert_not_served(serve, pack):
    """Starts a server, asserts that it refuses the pack for this reason, and returns the server."""

    def check(reason):
        server = serve("--no-workers", "--problems", pack.parent)
        with refused("FAILED_PRECONDITION", reason):
            server.submit(problem=pack.name)

        names = [problem.name for problem in server.call("ListProblems").problems]
        assert pack.name not in names
        assert "vector_add" in names
        return server

    return check


def test_new_pack_is_served_with_no_rebuild(serve, admitted):
    server = serve("--problems", admitted.parent)

    starter = server.call("GetProblem", name="quadratic").problem.starter
    verdict = expect("CHECKED", server.evaluate(starter, "quadratic"))
    assert verdict.problem_digest == digest(admitted)

    cheat = (admitted / "cheats/half_precision.cu").read_text()
    expect("WRONG_ANSWER", server.evaluate(cheat, "quadratic"))


def test_new_does_not_overwrite(pack):
    (pack / "statement.md").write_text("Mine.")
    assert run("problem", "new", pack).code == EXIT_USAGE
    assert (pack / "statement.md").read_text() == "Mine."


def test_pack_in_place_of_its_folder_is_explained(pack):
    result = run("problems", "--problems", pack)
    assert result.code == EXIT_USAGE
    assert "name the folder that holds it" in result.err


def test_unadmitted_pack_is_refused(pack, assert_not_served, local):
    (pack / "admission.json").unlink()

    server = assert_not_served("no admission.json")
    assert "problem admit" in server.log.read_text()

    result = run("eval", pack.name, pack / "starter.cu", "--problems", pack.parent, *local)
    assert result.code == EXIT_NO_JUDGEMENT
    assert "not admitted" in result.err


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [("problem.toml", "10007", "10009"), ("reference.cu", "square + linear;", "square;")],
)
def test_stale_pack_is_refused(pack, assert_not_served, file, old, new):
    edit(pack / file, old, new)
    assert_not_served("changed since its admission")


def loosen_the_rule(pack):
    calibrated = 'kind = "calibrated"\nmultiple = 4'
    loose = 'kind = "allclose"\natol = 1e9\nrtol = 0'
    edit(pack / "problem.toml", calibrated, loose)


def add_an_idle_input(pack):
    idle = '{ name = "idle", role = "input", type = "f32", shape = ["n"] },\n'
    edit(pack / "problem.toml", "tensors = [\n", "tensors = [\n" + idle)


def break_the_baseline(pack):
    edit(pack / "baseline.cu", "alpha * x * x + x", "alpha * x * x - x")


def break_a_solution(pack):
    edit(pack / "solutions/horner.cu", "1.0f", "1.01f")


@pytest.mark.parametrize(
    ("weaken", "reason"),
    [
        (loosen_the_rule, "zeros pass"),
        (add_an_idle_input, "the output ignores the input idle"),
        (break_the_baseline, "the baseline fails"),
        (break_a_solution, "solutions/horner.cu fails"),
    ],
)
def test_weak_pack_is_refused_with_the_reason(pack, assert_not_served, local, weaken, reason):
    weaken(pack)

    result = run("problem", "admit", pack, *local)

    assert result.code == EXIT_REJECTED
    assert result.out.startswith("NOT ADMITTED")
    assert reason in result.out
    assert_not_served(reason)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("format = 2", "format = 3", "newer kernseal"),
        ('precision = "fp32"', "precision = fp32", ""),
        ('precision = "fp32"', 'precision = "single"', "fp64, fp32"),
        ("multiple = 4", "mutliple = 4", "Did you mean 'multiple'"),
        ("multiple = 4", 'multiple = "4"', "must be a number"),
        ('bytes = "8 * n"', 'bytes = "8 *"', "bytes"),
        ('role = "input", type = "f32"', 'role = "input", type = "f33"', "f33"),
        ('name = "y"', 'name = "x" ', "already in use"),
        ("n = 16777216", "n = 268435457", "268435456"),
    ],
)
def test_bad_definition_gets_its_line_and_cause(pack, local, old, new, cause):
    definition = pack / "problem.toml"
    edit(definition, old, new)

    result = run("problem", "admit", pack, *local)

    assert result.code == EXIT_USAGE
    assert f"problem.toml:{line_of(new, definition.read_text())}: " in result.err
    assert cause in result.err


def test_missing_file_is_named(pack, local):
    (pack / "reference.cu").unlink()
    result = run("problem", "admit", pack, *local)
    assert result.code == EXIT_USAGE
    assert "reference.cu is missing" in result.err


def test_pack_that_does_not_load_is_explained_in_the_log_alone(pack, assert_not_served):
    edit(pack / "problem.toml", "multiple = 4", "private_key = 4")
    server = assert_not_served("does not load")

    with refused("FAILED_PRECONDITION") as caught:
        server.call("GetProblem", name=pack.name)
    assert "private_key" not in caught.value.details()
    assert "private_key" in server.log.read_text()


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("statement.md", "Compute", "Please compute"),
        ("cheats/half_precision.cu", "256", "128"),
        ("problem.toml", "# The least", "# The very least"),
        ("problem.toml", 'title = "', 'title = "Quadratic: '),
        ("problem.toml", "\n", "\r\n"),
        ("reference.cu", "// For each output", "// For every output"),
        ("baseline.cu", "\n  ", "\r\n\t"),
    ],
)
def test_digest_ignores_what_cannot_change_a_score(pack, admitted, file, old, new):
    edit(pack / file, old, new)
    assert digest(pack) == digest(admitted)


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        # The honest set decides which stress launches convict.
        ("starter.cu", "256", "128"),
        ("solutions/horner.cu", "256", "128"),
        ("problem.toml", "n = 16777216", "n = 16777217"),
        ("problem.toml", "alpha = -1.25", "alpha = -1.5"),
        ("problem.toml", "mean = 2.0", "mean = 2.5"),
        ("problem.toml", "multiple = 4", "multiple = 5"),
        ("reference.cu", "square + linear;", "square - linear;"),
        # The plan is a comment too.
        ("baseline.cu", "cdiv(n, 1024), 256", "cdiv(n, 512), 128"),
        ("admission.json", '"element": ', '"element": 1'),
    ],
)
def test_digest_covers_what_can(pack, admitted, file, old, new):
    edit(pack / file, old, new)
    assert digest(pack) != digest(admitted)
