"""The text of Problem.prompt."""

import pytest

import kernseal
from kernseal.v1 import problem_pb2


def required_parts(problem):
    proto = problem.proto
    parts = [
        proto.statement.strip(),
        proto.rule,
        proto.requirement,
        proto.baseline,
        problem.starter.strip(),
    ]

    for tensor in proto.tensors:
        shape = ", ".join(tensor.shape)
        parts.append(f"`{tensor.type} {tensor.name}[{shape}]`: {tensor.role}")

    for dimension in proto.dimensions:
        parts.append(f"`{dimension.name}`: {dimension.min} to {dimension.max}")

    return parts


@pytest.mark.parametrize("language", ["plan", "load_inline", "triton"])
def test_every_prompt_is_complete(client, language):
    for problem in client.problems():
        prompt = problem.prompt(language)

        missing = [part for part in required_parts(problem) if part not in prompt]
        assert missing == []

        scored_count = sum(case.scored for case in problem.proto.cases)
        assert scored_count > 0
        assert prompt.count("(scored)") == scored_count


def test_starter_in_the_prompt_passes(client):
    prompt = client.problem("vector_add").prompt()

    verdict = client.evaluate("vector_add", kernseal.extract_code(prompt))

    assert verdict.passed


def test_triton_prompt_has_the_signature(client):
    problem = client.problem("softmax")
    problem.proto.scalars.update({"scale": 2, "epsilon": 0.5})

    prompt = problem.prompt("triton")

    assert "def solution(x, y, rows, cols, epsilon, scale):" in prompt
    assert "`epsilon` = 0.5, `scale` = 2.0" in prompt


def test_cuda_prompt_has_the_launcher(client):
    problem = client.problem("softmax")

    problem.proto.launcher = "void solution(const float* x, float* y, int rows, int cols);"
    assert f"```cuda\n{problem.proto.launcher}\n```" in problem.prompt("cuda")
    assert "`prepare`" not in problem.prompt("cuda")

    problem.proto.tensors[0].weight = True
    assert "`prepare`" in problem.prompt("cuda")

    problem.proto.launcher = ""
    with pytest.raises(kernseal.KernsealError, match="no launcher"):
        problem.prompt("cuda")

    with pytest.raises(ValueError, match="'python'"):
        problem.prompt("python")


def imported(**fields):
    """A problem as the importer makes it, with a case that only emulation runs."""
    defaults = {
        "title": "layer",
        "precision": "fp32",
        "listed_cases_only": True,
        "tensors": [{"name": "w", "type": "f32", "shape": ["width"], "weight": True}],
        "dimensions": [{"name": "width", "min": 48, "max": 4096}],
        "cases": [
            {"name": "small", "dimensions": {"width": 48}, "emulation_only": True},
            {"name": "full", "dimensions": {"width": 4096}, "scored": True},
        ],
    }
    return kernseal.Problem(problem_pb2.Problem(**defaults | fields))


@pytest.mark.parametrize("language", ["load_inline", "triton"])
class TestPythonPrompt:
    def test_asks_for_a_module(self, language):
        prompt = imported(module_call="ModelNew(width).forward(x)").prompt(language)

        assert "called as `ModelNew(width).forward(x)`" in prompt
        assert "`__init__` may make constants, and may repack" in prompt
        assert "def solution" not in prompt
        assert ("load_inline(" in prompt) == (language == "load_inline")
        assert ("@triton.jit" in prompt) == (language == "triton")
        assert prompt.endswith("in one fenced `python` block.\n")

    def test_asks_for_a_function(self, language):
        prompt = imported(function_call="custom_kernel((a, b))").prompt(language)

        assert "called as `custom_kernel((a, b))`" in prompt
        for other_form in ("ModelNew", "__init__", "def solution", "prepare"):
            assert other_form not in prompt

    def test_asks_for_a_solution(self, language):
        prompt = imported().prompt(language)

        assert "def solution(w, width):" in prompt
        assert "`prepare(w)`" in prompt

    def test_states_the_rules(self, language):
        prompt = imported().prompt(language)

        for rule in (
            "moving data are always allowed",
            "own kernels must be needed for the result",
            "`item()`, `.cpu()`",
            "`try`/`except` does not help",
            "CUDA graph of your own is allowed",
        ):
            assert rule in prompt

    @pytest.mark.parametrize(
        ("libraries", "said"),
        [
            ({}, "No PyTorch operator that computes is allowed"),
            ({"all": True}, "may leave any part of the work to PyTorch"),
            ({"operators": ["conv2d", "linear"]}, "may call only `conv2d`, `linear`."),
            ({"all": True, "min_own_share": 0.125}, "at least 12.5% of the answer's time"),
        ],
    )
    def test_states_the_libraries(self, language, libraries, said):
        prompt = imported(libraries=libraries).prompt(language)

        assert said in prompt
        assert ("No PyTorch operator" in prompt) == (not libraries)
        assert ("at least" in prompt) == ("min_own_share" in libraries)


@pytest.mark.parametrize("language", ["plan", "load_inline", "triton"])
def test_sizes_are_those_that_are_scored(language):
    prompt = imported().prompt(language)

    assert "- `width`: 4096\n" in prompt
    assert "- width=4096 (scored)" in prompt
    assert "48" not in prompt


def test_precision_is_stated():
    assert 'input_precision="ieee"' in imported().prompt("triton")
    assert "fp32. TF32 is too coarse" in imported().prompt("load_inline")
    assert "may use TF32" in imported(precision="tf32").prompt("triton")

    half_precision = imported(precision="bf16").prompt("triton")
    assert "The precision is bf16." in half_precision
    assert "TF32" not in half_precision


def test_only_languages_that_the_service_has_are_offered(caplog):
    problem = kernseal.Problem(problem_pb2.Problem(missing_languages=["triton", "load_inline"]))
    assert problem.languages == ("plan", "cuda")

    problem.prompt("triton")
    assert "the service has 'plan', 'cuda'" in caplog.text
