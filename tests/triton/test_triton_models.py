"""KernelBench answers: a ModelNew in place of `solution`."""

import textwrap

import pytest
from triton_harness import outline, request, scope, source, tensor

KERNEL = """
import math
from torch import nn

@triton.jit
def kernel(x, w, b, y):
    tl.store(y, tl.load(x) * tl.load(w) + tl.load(b))
"""
X, W, B, Y = ((index, 0) for index in range(4))
LINEAR = scope(
    [tensor("x", [2, 8]), tensor("w", [8, 8], weight=True), tensor("b", [8], weight=True)]
    + [tensor("y", [2, 8], writable=True)],
    n=8,
) | {"module": {"init": "n", "forward": "x", "state": ["w = linear.weight", "b = linear.bias"]}}


def vectors(*paths):
    """A problem whose weights all have one shape."""
    weights = [tensor(f"w{i}", [8], weight=True) for i in range(len(paths))]
    module = {
        "init": "8",
        "forward": "x",
        "state": [f"w{i} = {path}" for i, path in enumerate(paths)],
    }
    return scope([tensor("x", [8]), *weights, tensor("y", [8], writable=True)]) | {"module": module}


def answer(init, operands, before="pass"):
    return f"""{KERNEL}
class ModelNew(nn.Module):
    def __init__(self, n):
        super().__init__()
{textwrap.indent(init, " " * 8)}

    def forward(self, x):
        assert x.is_cuda
        {before}
        y = torch.empty_like(x)
        kernel[(1,)](x.contiguous(), {operands}, y)  # here
        return y
"""


def steps(reply):
    (launch_list,) = reply["lists"]
    assert launch_list["prepare"] == []
    return outline(launch_list["steps"])


LAYER = "self.linear = nn.Linear(n, n)\n"
OF_LAYER = "self.linear.weight, self.linear.bias"
OWN = "self.w = nn.Parameter(torch.empty(n, n))\nself.b = nn.Parameter(torch.empty(n))\n"


@pytest.mark.parametrize(
    ("init", "operands"),
    [
        (LAYER, OF_LAYER),
        (
            "self.linear = nn.Linear(n, n, device='cuda').cuda().to('cuda', torch.float32).float().cpu()",
            OF_LAYER,
        ),
        ("self.spare = nn.Linear(n, n)\n" + LAYER, OF_LAYER),
        ("self.fc = nn.Conv2d(n, n, 1)", "self.fc.weight, self.fc.bias"),
        (
            LAYER + "self.w = self.linear.weight.t()\nself.b = self.linear.bias.data",
            "self.w, self.b",
        ),
        (LAYER + "self.w = self.linear.weight.detach().clone()", "self.w, self.linear.bias"),
        (LAYER + "self.unused = self.linear.weight.half().sum()", OF_LAYER),
        (
            LAYER
            + "nn.BatchNorm2d(n), nn.GroupNorm(2, n), nn.Embedding(n, n), nn.ConvTranspose3d(n, n, 3)",
            OF_LAYER,
        ),
        (LAYER + "assert torch.tensor(16.0).sqrt().item() == 4", OF_LAYER),
        (
            "self.b = nn.Parameter(torch.ones(n, 1))\nself.w = nn.Parameter(torch.randn(n, n) * 0.02)",
            "self.w, self.b",
        ),
        (
            "self.register_buffer('w', torch.rand(n, n))\nself.b = nn.Parameter(torch.tensor([0.5] * n))",
            "self.w, self.b",
        ),
        (
            OWN + "nn.init.kaiming_uniform_(self.w, a=math.sqrt(5))\nself.b.data.uniform_(-1, 1)",
            "self.w, self.b",
        ),
        (OWN + "nn.init.orthogonal_(self.w)\nnn.init.trunc_normal_(self.b)", "self.w, self.b"),
        (
            OWN
            + "fc = nn.Linear(n, n)\nself.w.copy_(fc.weight)\nself.b.data = fc.bias.data.clone()",
            "self.w, self.b",
        ),
        (
            "fc = nn.Linear(n, n)\nself.w, self.b = nn.Parameter(fc.weight.view(-1)), fc.bias.data",
            "self.w, self.b",
        ),
    ],
)
def test_parameters_become_the_weights_and_init_is_not_recorded(record, init, operands):
    reply = record(answer(init, operands), LINEAR)
    assert (steps(reply), reply["lists"][0]["scratch"]) == ([("launch", X, W, B, Y)], [])


@pytest.mark.parametrize(
    ("paths", "names", "expected"),
    [
        (["p", "q"], ["q", "p"], [2, 1]),
        (["norm.weight", "norm.bias"], ["gamma", "beta"], [1, 2]),
        (["norm.weight", "shift"], ["shift", "gamma"], [2, 1]),
        (["norm.bias", "bias"], ["bias", "extra"], [1, 2]),
    ],
)
def test_names_come_before_order(record, paths, names, expected):
    init = "".join(f"self.{name} = nn.Parameter(torch.randn(n))\n" for name in names)
    reply = record(answer(init, ", ".join(f"self.{name}" for name in names)), vectors(*paths))
    assert steps(reply) == [("launch", X, *((index, 0) for index in expected), Y)]
    assert ("By order of creation" in reply["log"]) == (set(paths) != set(names))


def test_running_statistics_do_not_take_the_place_of_a_parameter(record):
    init = "self.norm = nn.BatchNorm1d(n)\nself.gain = nn.Parameter(torch.ones(n))"
    reply = record(
        answer(init, "self.norm.bias, self.gain"), vectors("bn.weight", "bn.bias", "scale")
    )
    assert steps(reply) == [("launch", X, (2, 0), (3, 0), (4, 0))]
    assert "self.gain is `w2`" in reply["log"]


@pytest.mark.parametrize(
    ("init", "words"),
    [
        (
            LAYER + "self.w = self.linear.weight.t().contiguous()",
            "`self.w` was computed in __init__",
        ),
        (LAYER + "self.w = self.linear.weight.half()", "`self.w` was computed in __init__"),
        (
            LAYER + "self.w = (self.linear.weight.data * 2).clone()[1:]",
            "`self.w` was computed in __init__",
        ),
        (
            "self.w = nn.Parameter(nn.Linear(n, n).weight.t().contiguous())",
            "`self.w` was computed in __init__",
        ),
        (OWN + "self.w.data *= 2", "`self.w` was computed in __init__"),
        (OWN + "self.w.copy_(nn.Linear(n, n).weight.t())", "`self.w` was computed in __init__"),
        (
            LAYER + f"self.w = torch.empty(n)\nkernel[(1,)](self.w, {OF_LAYER}, self.w)",
            "or by a kernel",
        ),
        ("self.w = torch.zeros(n, n)", "`self.w` got its values in __init__"),
        (
            "self.w = torch.arange(n, device='cuda') + torch.tensor([1.0] * n)",
            "`self.w` got its values in __init__",
        ),
        ("self.w = torch.tensor(2.0)", "`self.w` got its values in __init__"),
        (
            "self.w = nn.Parameter(torch.randn(3))",
            "left over are linear.weight [8, 8], linear.bias [8]",
        ),
        (
            "self.w = nn.Parameter(torch.randn(n, n, dtype=torch.half))",
            "`self.w` matches no weight",
        ),
        (LAYER + "self.w = nn.Parameter(torch.randn(n, n))", "none is left over"),
    ],
)
def test_a_launch_may_not_use_what_init_computed(refused, init, words):
    refused(answer(init, "self.w, x"), "INVALID_PLAN", words, LINEAR)


@pytest.mark.parametrize("result", ["self.made", "self.made.clone()"])
def test_nor_may_it_be_returned(ask, result):
    text = answer("self.made = torch.ones(2, n)", "x, x", f"return {result}")
    fault = ask(request({"main.py": source(text).encode()}, [LINEAR]))["fault"]
    assert fault["outcome"] == "INVALID_PLAN" and "`self.made` got its values" in fault["message"]


def test_init_may_set_scratch_aside(record):
    init = "self.space, self.count = torch.empty(n), torch.zeros(1)"
    reply = record(answer(init, "self.space, self.count", "self.count.zero_()"), LINEAR)
    assert steps(reply) == [("fill", (4, 0), 4, 0), ("launch", X, (5, 0), (4, 0), Y)]


def test_forward_may_move_the_model_to_the_gpu(record):
    before = "self.to(x.device).cuda(); self.linear.bias.data = self.linear.bias.data.to(x.device)"
    assert steps(record(answer(LAYER, OF_LAYER, before), LINEAR)) == [("launch", X, W, B, Y)]


@pytest.mark.parametrize(
    ("init", "before", "outcome", "words"),
    [
        (LAYER, "self.linear(x)  # here", "FORBIDDEN", "linear computes in PyTorch"),
        (
            "self.conv = nn.Conv1d(2, 2, 1)",
            "self.conv(x)  # here",
            "FORBIDDEN",
            "conv1d computes in PyTorch",
        ),
        (LAYER, "self.linear.bias.zero_()  # here", "INVALID_PLAN", "`b` is an input"),
        (
            LAYER + "self.linear.bias[0].item()  # here",
            "pass",
            "FORBIDDEN",
            "reads a tensor's data",
        ),
        (
            "nn.Parameter(torch.tensor(2.0)).item()  # here",
            "pass",
            "FORBIDDEN",
            "reads a tensor's data",
        ),
        ("raise ValueError('no')  # here", "pass", "RUNTIME_ERROR", "ValueError: no"),
    ],
)
def test_refusals(refused, init, before, outcome, words):
    refused(answer(init, "x, x", before), outcome, words, LINEAR)


@pytest.mark.parametrize(
    ("init", "forward", "words"),
    [
        ("(self): pass  # here", "(self, x): pass", "calls `ModelNew(n)`"),
        ("(self, n): super().__init__()", "(self, x, z): pass  # here", "calls `forward(x)`"),
        ("(self, n): super().__init__()", "(self, x): pass  # here", "`forward` must return y"),
        (
            "(self, n): super().__init__()",
            "(self, x): return x[0]  # here",
            "`forward` returned float32[8]",
        ),
    ],
)
def test_wrong_signatures_and_results(refused, init, forward, words):
    text = f"class ModelNew(torch.nn.Module):\n    def __init__{init}\n    def forward{forward}"
    refused(text, "INVALID_PLAN", words, LINEAR)


def test_a_whole_file_with_keywords_and_a_scalar_output(record):
    text = """
        class Model(torch.nn.Module):
            def forward(self, x, factor):
                return x.sum() * factor

        class ModelNew(torch.nn.Module):
            def __init__(self, shape, bias=True):
                super().__init__()
                print(shape, bias)

            def forward(self, x, factor):
                print(factor, torch.is_grad_enabled())
                return torch.zeros((), device=x.device)

        def get_inputs():
            return [torch.rand(4), 0.5]

        def get_init_inputs():
            return [(4, 3)]
    """
    module = {"init": "(n, 3), bias=False", "forward": "x, 0.5"}
    reply = record(
        text, scope([tensor("x", [4]), tensor("y", [1], writable=True)], n=4) | {"module": module}
    )
    assert (steps(reply), reply["log"]) == ([("fill", (1, 0), 4, 0)], "(4, 3) False\n0.5 False\n")


def test_without_a_module_forward_takes_the_inputs(record):
    reply = record("class ModelNew(torch.nn.Module):\n    def forward(self, x): return x.clone()")
    assert steps(reply) == [("copy", (1, 0), X, 1024)]


def test_solution_comes_before_a_model(record):
    assert steps(record("ModelNew = None\ndef solution(x, y): pass")) == []
