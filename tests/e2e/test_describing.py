"""kernseal problems, problem show and doctor."""

import re

from harness import EXIT_NO_JUDGEMENT, run

PROBLEMS = {"vector_add", "reduce_sum", "softmax", "matmul_f32", "matmul_bf16"}


def test_problems_are_listed(server):
    listed = run("problems", "--json")
    assert (listed.code, listed.err) == (0, "")
    assert {problem["name"] for problem in listed.json["problems"]} >= PROBLEMS
    assert server.run("problems", "--json").json == listed.json

    table = run("problems").out
    assert re.search(r"^vector_add .* f32 a\[n\], f32 b\[n\] -> f32 c\[n\]$", table, re.MULTILINE)


def test_problem_is_shown_with_its_starter_but_not_its_reference(server):
    text = run("problem", "show", "vector_add").out
    problem = run("problem", "show", "vector_add", "--json").json

    for part in (problem["statement"], problem["starter"], problem["rule"], "f32 c[n]", "(scored)"):
        assert part
        assert part in text

    assert "c_expected" not in text + str(problem)

    # The text ends with Python, which this server may lack.
    served = server.run("problem", "show", "vector_add").out
    assert served in (text, text.partition("\nIn Python, ")[0])


def test_doctor_describes_the_machine(local):
    result = run("doctor", "--json", *local)
    assert result.code == 0, result.out

    findings = {check["subject"]: check["finding"] for check in result.json["checks"]}
    assert "emulation" in findings["device"]
    assert {"CUDA toolkit", "confinement", "problems"} <= findings.keys()


def test_doctor_fails_without_the_gpu_that_was_asked_for(server):
    result = run("doctor", "--device", "gpu", "--state", server.state)
    assert result.code == EXIT_NO_JUDGEMENT
    assert re.search(r"^FAIL +device .*no GPU", result.out, re.MULTILINE)
