"""The text of Problem.prompt."""

import pytest

import kernseal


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


@pytest.mark.parametrize("language", ["plan", "triton"])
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
