"""An operator's hidden cases, of which only pass or fail comes out."""

import re
import time

import pytest
from harness import (
    ADD,
    WRONG,
    Server,
    adding,
    as_json,
    expect,
    kernel,
    planned,
    refused,
    run,
    statement_of,
    with_add,
)

SHAPE = 77777
# The shape, spelt so that feedback which quotes the source does not hold it.
IN_SOURCE = "7 * 11111"
SECONDS = 6
SALT = "a salt of some length"


def hide(folder, shape=SHAPE, salt=SALT):
    (folder / "vector_add").mkdir(exist_ok=True)
    text = f'format = 1\nsalt = "{salt}"\ntime_ms = {SECONDS * 1000}\ncases = [{{ n = {shape} }}]\n'
    (folder / "vector_add/hidden.toml").write_text(text)
    return folder


@pytest.fixture(scope="module")
def guarded(new_state, tmp_path_factory):
    folder = hide(tmp_path_factory.mktemp("hidden"))
    server = Server(new_state(), tmp_path_factory.mktemp("server") / "log", "--problems", folder)
    yield server
    server.stop()


def assert_hidden(*things):
    text = str(things)
    # Not as a part of a digest.
    assert not re.search(rf"(?<![0-9a-f]){SHAPE}(?![0-9a-f])|hidden-\d|{SALT}", text)


def evaluate(server, source):
    """Also asserts that nothing tells the shape, and that hidden cases take their whole time."""
    start = time.monotonic()
    updates = server.watch(server.submit(source))
    assert time.monotonic() - start >= SECONDS, updates[-1]
    assert_hidden(
        [as_json(update) | {"receipt": "", "create_time": ""} for update in updates],
        statement_of(updates[-1].receipt),
    )
    return updates[-1]


def test_problem_shows_only_another_digest(server, guarded):
    public, shown = [
        as_json(each.call("GetProblem", name="vector_add").problem) for each in (server, guarded)
    ]
    assert public.pop("digest") != shown.pop("digest")
    assert public == shown
    assert_hidden(guarded.call("ListProblems"))


def test_digest_is_salted(tmp_path):
    def digest(**settings):
        return run(
            "problem", "show", "vector_add", "--json", "--problems", hide(tmp_path, **settings)
        ).json["digest"]

    assert len({digest(), digest(shape=SHAPE + 1), digest(salt=SALT + "!")}) == 3


def test_short_salt_is_refused(tmp_path):
    result = run("problem", "show", "vector_add", "--problems", hide(tmp_path, salt="short"))
    assert result.code == 2
    assert "hidden.toml:2" in result.err


def test_printing_globals_and_template_names_tell_only_public_shapes(guarded):
    # The second evaluation would get whatever the first left in a global or in a cached binary.
    for _ in range(2):
        verdict = expect("CHECKED", evaluate(guarded, with_add("tells_shapes.cu")))
        assert verdict.hidden_cases == "passed"
        assert verdict.feedback.output.startswith("shape 1 after 0\n")
        assert "100003" in verdict.feedback.compiler_log


def test_spinning_on_the_hidden_shape_tells_nothing(guarded):
    source = kernel("slow.cu", MILLISECONDS=f"n == {IN_SOURCE} ? n / 10000 : 0")
    assert expect("CHECKED", evaluate(guarded, source)).hidden_cases == "passed"


def launcher(when_hidden):
    return kernel("launchers/tells_shapes.cu", HIDDEN=IN_SOURCE, WHEN_HIDDEN=when_hidden)


def test_launcher_tells_nothing_by_printing_or_by_its_choice_of_kernels(guarded):
    verdict = expect("CHECKED", evaluate(guarded, launcher("only_when_hidden<<<1, 1, n / 10>>>()")))
    assert verdict.hidden_cases == "passed"
    assert [report.name for report in verdict.feedback.kernels] == ["add"]


FAILURES = {
    "wrong answer": adding(f"if (n == {IN_SOURCE} && i == 0) c[0] = n;"),
    "memory fault": adding(f"if (n == {IN_SOURCE} && i == 0) c[2 * n] = 0;"),
    "time limit": kernel("slow.cu", MILLISECONDS=f"n == {IN_SOURCE} ? n / 2 : 0"),
    # Waiting for it would tell the shape, since it takes longer than the hidden cases' whole time.
    "slow to load": with_add("slow_to_load.cu", MILLISECONDS=f"n == {IN_SOURCE} ? n / 10 : 0"),
    "compile error": planned(
        "refuse<n><<<1, 1>>>()\nadd<<<cdiv(n, 256), 256>>>(a, b, c, n)",
        f"template <int kN> __global__ void refuse() {{ static_assert(kN != {IN_SOURCE}); }}\n"
        + ADD,
    ),
    "launcher that gives up": launcher("std::abort()"),
}


@pytest.mark.parametrize("kind", FAILURES)
def test_every_kind_of_failure_looks_the_same(guarded, kind):
    verdict = as_json(expect("WRONG_ANSWER", evaluate(guarded, FAILURES[kind])))
    assert verdict["hidden_cases"] == "failed"
    assert verdict["failure"] == {"side": "submission"}
    # The kernels' reports are those of the public cases.
    assert verdict["feedback"].pop("kernels")
    assert verdict["feedback"] == {"message": "a hidden case failed"}


def test_practice_reaches_no_hidden_case(guarded):
    source = FAILURES["launcher that gives up"]

    verdict = expect("CHECKED", guarded.evaluate(source, practice=True))

    assert (verdict.practice, verdict.hidden_cases) == (True, "")
    assert not [case.name for case in verdict.cases if case.name.startswith("drawn-long")]


def test_hidden_cases_are_not_reached_after_a_public_failure(guarded):
    verdict = expect("WRONG_ANSWER", guarded.evaluate(WRONG))
    assert verdict.hidden_cases == ""
    assert verdict.failure.case_name


@pytest.mark.parametrize("name", ["Hidden.toml", "hiden.toml", "hidden.toml.txt"])
def test_misspelt_file_is_not_passed_over(serve, write, tmp_path, name):
    write(f"problems/vector_add/{name}", "")

    server = serve("--problems", tmp_path / "problems", "--no-workers")

    with refused("FAILED_PRECONDITION", "does not load"):
        server.submit()
    assert "call it hidden.toml" in server.log.read_text()
