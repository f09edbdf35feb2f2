"""Client.evaluate_against on a real server, which emulates, with a real PyTorch."""

import pytest
from common import BINARY, INLINE_ANSWER, REFERENCE, REPOSITORY, run

import kernseal
from kernseal import ServiceError, extract_code, reward

PYTHON = REPOSITORY / ".deps/triton/bin/python"

pytestmark = pytest.mark.skipif(not PYTHON.exists(), reason="run scripts/setup-triton.sh")


@pytest.fixture(scope="module")
def server():
    with kernseal.LocalServer(["--device", "cpu", "--python", str(PYTHON)]) as server:
        yield server


@pytest.fixture(scope="module")
def client(server):
    with kernseal.Client(server) as client:
        yield client


def test_right_and_wrong_answers_share_one_import(client, server, proxy):
    client.import_problem(REFERENCE)  # The proxy would not wait for a slow first import.
    front = proxy(server)
    wrong_answer = INLINE_ANSWER.replace("h[i] * x[i]", "h[i] + x[i]")

    with kernseal.Client(front.address) as new_client:
        right = new_client.evaluate_against(REFERENCE, INLINE_ANSWER)
        wrong = new_client.evaluate_against(REFERENCE, wrong_answer)

    assert right.outcome == "CHECKED", right.feedback
    assert wrong.outcome == "WRONG_ANSWER", wrong.feedback
    assert [call.method for call in front.calls] == ["ImportProblem", "Evaluate", "Evaluate"]

    signed = kernseal.verify_receipt(right, client.public_keys(), INLINE_ANSWER).verdict
    assert signed.library_operators == right.library_operators == ("linear",)
    assert signed.own_share is None


def test_name_that_the_server_lacks_earns_nothing(client):
    answer = INLINE_ANSWER.replace("return h;", "torch::nn::Conv2d layer(1, 1, 1); return h;")

    verdict = client.evaluate_against(REFERENCE, answer)

    assert verdict.outcome == "UNSUPPORTED", verdict.feedback
    assert "torch::nn::Conv2d" in verdict.feedback
    assert reward(verdict, allow_untimed=True) == 0


# Emulation does not run the last two.
@pytest.mark.parametrize(
    ("language", "outcome"),
    [
        ("load_inline", "CHECKED"),
        ("triton", "CHECKED"),
        ("gluon", "COMPILED"),
        ("tilelang", "COMPILED"),
    ],
)
def test_example_in_the_prompt_works(client, language, outcome):
    reference = REFERENCE.replace("self.linear(x) * x", "-self.linear(x)")
    problem = client.import_problem(reference)
    module = reference.replace("Model", "ModelNew").replace(
        "-self.linear(x)", "negate(self.linear(x))"
    )
    reply = f"{problem.prompt(language)}\n```python\n{module}```"

    verdict = client.evaluate(problem, extract_code(reply), compile_only=outcome == "COMPILED")

    assert verdict.outcome == outcome, verdict.feedback
    assert verdict.library_operators == ("linear",)


def test_function_is_called_as_the_prompt_says(client):
    reference = (
        "import torch\n"
        "def gated(h, x):\n    return h.tanh() * x\n"
        "def get_inputs():\n    return [torch.randn(9, 40), torch.randn(9, 40)]\n"
    )
    extension, _, _ = INLINE_ANSWER.partition("class ModelNew")
    answer = extension + "def gated(h, x):\n    return extension.gate(h.tanh(), x)\n"

    verdict = client.evaluate_against(reference, answer, libraries=["tanh"])
    prompt = client.import_problem(reference, libraries=["tanh"]).prompt("load_inline")

    assert verdict.outcome == "CHECKED", verdict.feedback
    assert "called as `gated(h, x)`" in prompt
    assert "may call only `tanh`" in prompt


def test_token_must_be_allowed_to_bring_problems(server):
    def import_with_token(name, *flags):
        created = run(BINARY, "token", "create", name, "--state", server.state, *flags)
        with kernseal.Client(server, token=created.stdout.strip()) as client:
            return client.import_problem(REFERENCE)

    with pytest.raises(ServiceError, match="PERMISSION_DENIED.*--may-bring-problems"):
        import_with_token("plain")

    assert import_with_token("trusted", "--may-bring-problems").name.startswith("problem-")


def test_source_that_is_no_problem(client):
    with pytest.raises(ServiceError, match="INVALID_ARGUMENT: problem.py was not imported"):
        client.evaluate_against("print('no operation')\n", INLINE_ANSWER)
