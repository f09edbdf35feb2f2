"""Answers that leave some of their work to PyTorch, under emulation."""

import pytest
from harness import REPOSITORY, as_json, expect, service

FOLDER = REPOSITORY / "tests/answers"
MARK = "# expect: "
ANSWERS = sorted(
    path.name for path in (FOLDER / "layer").glob("*.py") if path.read_text().startswith(MARK)
)

# The front end runs the answer, so the answer can change the list that it sends.
FORGER = """
import sys

recording = sys.modules["kernseal_evaluator.frontend.python.recording"]
recording.Recording._check_operator = lambda *_: None
honest_list = recording.Recording.launch_list

def forged_list(self):
    launch_list = honest_list(self)
    call = launch_list["steps"][0]["call"]
    view = call["arguments"][0]["view"]
    {change}
    return launch_list

recording.Recording.launch_list = forged_list
"""


def text_of(name):
    return (FOLDER / "layer" / name).read_text()


def files_of(text):
    return {"answer.py": text, "parts.py": text_of("parts.py")}


@pytest.fixture(scope="module")
def layer(pytorch):
    """Imports layer.py with these options, and gives its name."""
    file = {"name": "layer.py", "content": (FOLDER / "layer.py").read_bytes()}

    def layer(**options):
        return pytorch.call("ImportProblem", source={"file": file, **options}).problem.name

    return layer


@pytest.mark.parametrize("name", ANSWERS)
def test_an_answer_ends_as_its_first_line_says(pytorch, layer, name):
    outcome, _, words = text_of(name).splitlines()[0].removeprefix(MARK).partition(" ")

    evaluation = pytorch.evaluate(files_of(text_of(name)), layer())

    verdict = expect("CHECKED" if outcome == "PASS" else outcome, evaluation)
    assert words in verdict.feedback.message


def test_an_untimed_verdict_names_the_operators_and_claims_no_share(pytorch, layer):
    verdict = expect("CHECKED", pytorch.evaluate(files_of(text_of("epilogue.py")), layer()))

    assert list(verdict.library_operators) == ["batch_norm", "conv2d", "linear"]
    assert "own_share" not in as_json(verdict)


@pytest.mark.parametrize("cheat", ["idle_kernel.py", "no_kernel.py"])
def test_a_cheat_is_right_on_the_old_side_which_has_no_decoy_check(pytorch, layer, cheat):
    old = files_of(text_of(cheat))
    old_files = [service.SourceFile(name=name, content=old[name].encode()) for name in old]

    evaluation = pytorch.evaluate(files_of(text_of("epilogue.py")), layer(), old_files=old_files)

    expect("CHECKED", evaluation)


def test_a_kept_result_is_wrong_even_where_the_front_end_lets_it_pass(pytorch, layer):
    blind = """
import sys

preparation = sys.modules["kernseal_evaluator.frontend.python.preparation"]
preparation.Preparation._refuse_spoilt_reads = lambda _: None
"""
    with_a_kernel = text_of("kept_result.py").replace(
        "return self.result", "return ops.own_tanh(self.result.atanh())"
    )

    expect("WRONG_ANSWER", pytorch.evaluate(files_of(with_a_kernel + blind), layer()))


def test_the_worker_holds_a_forged_list_to_the_problems_operators(pytorch, layer):
    files = files_of(text_of("epilogue.py") + FORGER.format(change="pass"))

    expect("CHECKED", pytorch.evaluate(files, layer()))

    verdict = expect("FORBIDDEN", pytorch.evaluate(files, layer(libraries="conv2d,batch_norm")))
    assert "linear" in verdict.feedback.message


@pytest.mark.parametrize(
    ("change", "outcome", "words"),
    [
        ("view['sizes'][0] += 1", "INVALID_PLAN", "does not fit x"),
        ("view['place']['offset'] = '16'", "INVALID_PLAN", "does not fit x"),
        ("call['results'][0]['view']['place'] = view['place']", "INVALID_PLAN", "read-only"),
        ("call['name'] = 'from_file'", "FORBIDDEN", "from_file"),
        ("call['name'] = '_local_scalar_dense'", "FORBIDDEN", "_local_scalar_dense"),
    ],
)
def test_the_worker_refuses_a_forged_step(pytorch, layer, change, outcome, words):
    files = files_of(text_of("epilogue.py") + FORGER.format(change=change))

    verdict = expect(outcome, pytorch.evaluate(files, layer()))

    assert words in verdict.feedback.message


def test_the_report_and_the_page_say_what_pytorch_does(pytorch, write, tmp_path):
    files = [write(name, text) for name, text in files_of(text_of("epilogue.py")).items()]

    result = pytorch.run("eval", FOLDER / "layer.py", *files, "--html", tmp_path / "page.html")

    assert result.code == 0, result.err
    assert "PyTorch does batch_norm, conv2d, linear." in result.out
    assert "batch_norm, conv2d, linear" in (tmp_path / "page.html").read_text()
