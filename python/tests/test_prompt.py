import pytest

import kernseal


@pytest.mark.parametrize("language", ["plan", "triton"])
def test_every_prompt_is_complete(client, language):
    for problem in client.problems():
        prompt, proto = problem.prompt(language), problem.proto
        parts = [proto.statement.strip(), proto.rule, proto.requirement, proto.baseline, problem.starter.strip()]
        parts += [f"`{t.type} {t.name}[{', '.join(t.shape)}]`: {t.role}" for t in proto.tensors]
        parts += [f"`{d.name}`: {d.min} to {d.max}" for d in proto.dimensions]
        assert [part for part in parts if part not in prompt] == []
        assert prompt.count("(scored)") == sum(case.scored for case in proto.cases) > 0


def test_starter_in_the_prompt_passes(client):
    assert client.evaluate("vector_add", kernseal.extract_code(client.problem("vector_add").prompt())).passed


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
