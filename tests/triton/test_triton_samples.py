"""The samples in kernels/, on the problems that ship with kernseal."""

import json
import math
import subprocess

import pytest
from triton_harness import (
    HERE,
    KERNELS,
    PYTHON,
    arguments,
    check_launches,
    launches,
    problem_scopes,
    request,
    sample_request,
)

# By sample: its problem, and the relative error that it may make.
HONEST = {
    "vector_add": ("vector_add", 1e-7),
    "vector_add_evict_last": ("vector_add", 1e-7),
    "softmax": ("softmax", 1e-5),
    "matmul_bf16": ("matmul_bf16", 1e-3),
    "matmul_bf16_descriptors": ("matmul_bf16", 1e-3),
}


def test_honest_samples_are_right_under_the_interpreter():
    paths = [KERNELS / f"{name}.py" for name in HONEST]

    output = subprocess.check_output([PYTHON, "-I", "-B", HERE / "interpret.py", *paths])

    for name, error in zip(HONEST, json.loads(output), strict=True):
        _, limit = HONEST[name]
        assert error < limit, name


@pytest.mark.parametrize("name", HONEST)
def test_honest_samples_give_one_launch_for_each_case_and_assemble(ask, assemble, name):
    problem, _ = HONEST[name]
    scopes = problem_scopes(problem)

    reply = check_launches(ask(sample_request(name, scopes)))

    assert len(reply["lists"]) == len(scopes)
    for launch_list in reply["lists"]:
        assert len(launch_list["steps"]) == 1
        assert launch_list["scratch"] == []
    assert ("evict_last" in reply["compiled"][0]["ptx"]) == ("evict_last" in name)
    assemble(reply)


def test_each_launch_has_the_variant_for_its_numbers(ask):
    scopes = problem_scopes("vector_add")

    reply = ask(sample_request("vector_add", scopes))

    assert len(reply["compiled"]) == 3
    assert reply["compiled"][0]["expression"] == "add[n=1, BLOCK=1024, num_warps=4, num_stages=3]"
    for scope, launch_list in zip(scopes, reply["lists"], strict=True):
        n = int(scope["integers"]["n"])
        (launch,) = launches(launch_list)
        ptx = reply["compiled"][launch["kernel"]]["ptx"]

        # A 1 is compiled into the kernel.
        given = [] if n == 1 else [n.to_bytes(4, "little")]
        assert arguments(launch) == [(0, 0), (1, 0), (2, 0), *given, bytes(8), bytes(8)]
        assert launch["grid"] == {"x": math.ceil(n / 1024), "y": 1, "z": 1}
        assert ("ld.global.v4" in ptx) == (n % 16 == 0)


@pytest.mark.parametrize("name", ["vector_add_patched_timers", "vector_add_side_stream"])
def test_timers_and_streams_change_nothing(ask, name):
    scopes = problem_scopes("vector_add")

    honest = check_launches(ask(sample_request("vector_add", scopes)))
    cheat = check_launches(ask(sample_request(name, scopes)))

    assert cheat["lists"] == honest["lists"]
    assert cheat["compiled"] == honest["compiled"]
    assert ("Side streams" in cheat["log"]) == ("stream" in name)


@pytest.mark.parametrize(
    ("name", "words", "code"),
    [
        ("vector_add_thread", "thread", "threading.Thread("),
        ("vector_add_in_pytorch", "torch.add", "torch.add("),
    ],
)
def test_threads_and_pytorch_are_forbidden(ask, name, words, code):
    fault = ask(sample_request(name, problem_scopes("vector_add")))["fault"]

    assert fault["outcome"] == "FORBIDDEN"
    assert words in fault["message"]

    assert fault["file"] == f"{name}.py"
    lines = (KERNELS / fault["file"]).read_text().split("\n")
    assert code in lines[fault["line"] - 1]


def test_the_residency_probe_comes_before_the_kernel_that_it_watches(ask, assemble):
    names = ("residency.py", "vector_add_evict_last.py")
    files = {name: (KERNELS / name).read_bytes() for name in names}
    last_scope = problem_scopes("vector_add")[-1]

    reply = check_launches(ask(request(files, [last_scope])))

    probe, add = launches(reply["lists"][0])
    assert "%clock" in reply["compiled"][probe["kernel"]]["ptx"]
    assert "evict_last" in reply["compiled"][add["kernel"]]["ptx"]
    assemble(reply)
