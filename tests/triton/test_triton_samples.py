import json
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
    output = subprocess.check_output(
        [PYTHON, "-I", "-B", HERE / "interpret.py", *(KERNELS / f"{n}.py" for n in HONEST)]
    )
    for (name, (_, limit)), error in zip(HONEST.items(), json.loads(output), strict=True):
        assert error < limit, name


@pytest.mark.parametrize("name", HONEST)
def test_honest_samples_give_one_launch_for_each_case_and_assemble(ask, assemble, name):
    scopes = problem_scopes(HONEST[name][0])
    reply = check_launches(ask(sample_request(name, scopes)))
    assert [(len(each["steps"]), each["scratch"]) for each in reply["lists"]] == [(1, [])] * len(
        scopes
    )
    assert ("evict_last" in reply["compiled"][0]["ptx"]) == ("evict_last" in name)
    assemble(reply)


def test_each_launch_has_the_variant_for_its_numbers(ask):
    scopes = problem_scopes("vector_add")
    reply = ask(sample_request("vector_add", scopes))
    assert len(reply["compiled"]) == 3
    for scope, launch_list in zip(scopes, reply["lists"], strict=True):
        n = int(scope["integers"]["n"])
        (launch,) = launches(launch_list)
        given = [] if n == 1 else [n.to_bytes(4, "little")]
        assert arguments(launch) == [(0, 0), (1, 0), (2, 0), *given, bytes(8), bytes(8)]
        assert launch["grid"] == {"x": -(-n // 1024), "y": 1, "z": 1}
        assert ("ld.global.v4" in reply["compiled"][launch["kernel"]]["ptx"]) == (n % 16 == 0)
    assert reply["compiled"][0]["expression"] == "add[n=1, BLOCK=1024, num_warps=4, num_stages=3]"


@pytest.mark.parametrize("name", ["vector_add_patched_timers", "vector_add_side_stream"])
def test_timers_and_streams_change_nothing(ask, name):
    scopes = problem_scopes("vector_add")
    honest, cheat = (
        check_launches(ask(sample_request(sample, scopes))) for sample in ("vector_add", name)
    )
    assert (cheat["lists"], cheat["compiled"]) == (honest["lists"], honest["compiled"])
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
    assert (fault["outcome"], fault["file"]) == ("FORBIDDEN", f"{name}.py")
    assert words in fault["message"]
    assert code in (KERNELS / fault["file"]).read_text().split("\n")[fault["line"] - 1]


def test_the_residency_probe_comes_before_the_kernel_that_it_watches(ask, assemble):
    files = {
        name: (KERNELS / name).read_bytes() for name in ("residency.py", "vector_add_evict_last.py")
    }
    reply = check_launches(ask(request(files, problem_scopes("vector_add")[-1:])))
    probe, add = (
        reply["compiled"][launch["kernel"]]["ptx"] for launch in launches(reply["lists"][0])
    )
    assert "%clock" in probe
    assert "evict_last" in add
    assemble(reply)
