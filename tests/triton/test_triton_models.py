"""KernelBench answers: a ModelNew in place of `solution`."""

import textwrap

import pytest
from triton_harness import outline, scope, source_request, tensor

KERNEL = """
import math
from torch import nn

@triton.jit
def kernel(x, w, b, y):
    tl.store(y, tl.load(x) * tl.load(w) + tl.load(b))
"""

# A problem that was made of an nn.Linear, and the places of its tensors.
LINEAR_TENSORS = [
    tensor("x", [2, 8]),
    tensor("w", [8, 8], weight=True),
    tensor("b", [8], weight=True),
    tensor("y", [2, 8], writable=True),
]
LINEAR_MODULE = {"init": "n", "forward": "x", "state": ["w = linear.weight", "b = linear.bias"]}
LINEAR = scope(LINEAR_TENSORS, n=8) | {"module": LINEAR_MODULE}
X, W, B, Y = (0, 0), (1, 0), (2, 0), (3, 0)

# Parts of an answer: two starts of an __init__, and the operands that each gives.
LAYER = "self.linear = nn.Linear(n, n)\n"
OF_LAYER = "self.linear.weight, self.linear.bias"
OWN = "self.w = nn.Parameter(torch.empty(n, n))\nself.b = nn.Parameter(torch.empty(n))\n"
OF_OWN = "self.w, self.b"


def vectors(*paths):
    """A problem whose weights all have one shape, and these paths in the original."""
    weights = [tensor(f"w{i}", [8], weight=True) for i in range(len(paths))]
    tensors = [tensor("x", [8]), *weights, tensor("y", [8], writable=True)]

    state = [f"w{i} = {path}" for i, path in enumerate(paths)]
    module = {"init": "8", "forward": "x", "state": state}
    return scope(tensors) | {"module": module}


def answer(init, operands, before="pass"):
    """A ModelNew whose `forward` runs `before`, and then launches on the two `operands`."""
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


@pytest.mark.parametrize(
    ("init", "operands"),
    [
        (LAYER, OF_LAYER),
        (
            "made = nn.Linear(n, n, device='cuda')\n"
            "self.linear = made.cuda().to('cuda', torch.float32).float().cpu()",
            OF_LAYER,
        ),
        ("self.spare = nn.Linear(n, n)\n" + LAYER, OF_LAYER),
        ("self.fc = nn.Conv2d(n, n, 1)", "self.fc.weight, self.fc.bias"),
        (LAYER + "self.w = self.linear.weight.t()\nself.b = self.linear.bias.data", OF_OWN),
        (LAYER + "self.w = self.linear.weight.detach().clone()", "self.w, self.linear.bias"),
        (LAYER + "self.unused = self.linear.weight.half().sum()", OF_LAYER),
        (
            LAYER + "nn.BatchNorm2d(n), nn.GroupNorm(2, n)\n"
            "nn.Embedding(n, n), nn.ConvTranspose3d(n, n, 3)",
            OF_LAYER,
        ),
        (LAYER + "assert torch.tensor(16.0).sqrt().item() == 4", OF_LAYER),
        (
            "self.b = nn.Parameter(torch.ones(n, 1))\n"
            "self.w = nn.Parameter(torch.randn(n, n) * 0.02)",
            OF_OWN,
        ),
        (
            "self.register_buffer('w', torch.rand(n, n))\n"
            "self.b = nn.Parameter(torch.tensor([0.5] * n))",
            OF_OWN,
        ),
        (
            OWN + "nn.init.kaiming_uniform_(self.w, a=math.sqrt(5))\nself.b.data.uniform_(-1, 1)",
            OF_OWN,
        ),
        (OWN + "nn.init.orthogonal_(self.w)\nnn.init.trunc_normal_(self.b)", OF_OWN),
        (
            OWN + "fc = nn.Linear(n, n)\n"
            "self.w.copy_(fc.weight)\n"
            "self.b.data = fc.bias.data.clone()",
            OF_OWN,
        ),
        (
            "fc = nn.Linear(n, n)\nself.w, self.b = nn.Parameter(fc.weight.view(-1)), fc.bias.data",
            OF_OWN,
        ),
    ],
)
def test_parameters_become_the_weights_and_init_is_not_recorded(record, init, operands):
    reply = record(answer(init, operands), LINEAR)

    assert steps(reply) == [("launch", X, W, B, Y)]
    assert reply["lists"][0]["scratch"] == []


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
    operands = ", ".join(f"self.{name}" for name in names)

    reply = record(answer(init, operands), vectors(*paths))

    weights = [(index, 0) for index in expected]
    assert steps(reply) == [("launch", X, *weights, Y)]
    names_differ = set(paths) != set(names)
    assert ("By order of creation" in reply["log"]) == names_differ


def test_running_statistics_do_not_take_the_place_of_a_parameter(record):
    init = "self.norm = nn.BatchNorm1d(n)\nself.gain = nn.Parameter(torch.ones(n))"
    problem = vectors("bn.weight", "bn.bias", "scale")

    reply = record(answer(init, "self.norm.bias, self.gain"), problem)

    assert steps(reply) == [("launch", X, (2, 0), (3, 0), (4, 0))]
    assert "self.gain is `w2`" in reply["log"]


@pytest.mark.parametrize(
    ("init", "words"),
    [
        ("self.w = torch.rand(3) * 2", "matches no weight"),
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
def test_a_launch_may_not_use_what_init_drew_and_no_weight_replaces(refused, init, words):
    refused(answer(init, "self.w, x"), "INVALID_PLAN", words, LINEAR)


@pytest.mark.parametrize("result", ["self.made", "self.made.clone()"])
def test_nor_may_it_be_returned(ask, result):
    text = answer("self.made = torch.rand(2, n)", "x, x", before=f"return {result}")

    fault = ask(source_request(text, LINEAR))["fault"]

    assert fault["outcome"] == "INVALID_PLAN"
    assert "`self.made` matches no weight" in fault["message"]


def test_init_may_set_scratch_aside(record):
    init = "self.space, self.count = torch.empty(n), torch.zeros(1)"

    reply = record(answer(init, "self.space, self.count", before="self.count.zero_()"), LINEAR)

    count, space = (4, 0), (5, 0)
    assert steps(reply) == [("fill", count, 4, 0), ("launch", X, space, count, Y)]


def test_forward_may_move_the_model_to_the_gpu(record):
    before = "self.to(x.device).cuda(); self.linear.bias.data = self.linear.bias.data.to(x.device)"

    reply = record(answer(LAYER, OF_LAYER, before), LINEAR)

    assert steps(reply) == [("launch", X, W, B, Y)]


@pytest.mark.parametrize(
    ("init", "before", "outcome", "words"),
    [
        (LAYER, "self.linear(x)  # here", "FORBIDDEN", "linear computes in PyTorch"),
        (LAYER, "nn.Softmax(1)(x)  # here", "FORBIDDEN", "softmax computes in PyTorch"),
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
    tensors = [tensor("x", [4]), tensor("y", [1], writable=True)]
    module = {"init": "(n, 3), bias=False", "forward": "x, 0.5"}

    reply = record(text, scope(tensors, n=4) | {"module": module})

    assert steps(reply) == [("fill", (1, 0), 4, 0)]
    assert reply["log"] == "(4, 3) False\n0.5 False\n0.5 False\n"


def test_without_a_module_forward_takes_the_inputs(record):
    reply = record("class ModelNew(torch.nn.Module):\n    def forward(self, x): return x.clone()")

    assert steps(reply) == [("copy", (1, 0), X, 1024)]


def test_solution_comes_before_a_model(record):
    reply = record("ModelNew = None\ndef solution(x, y): pass")

    assert steps(reply) == []


@pytest.mark.parametrize("result", ["y", "state, y", "{'y': y, 'state': state, 'nothing': None}"])
def test_output_among_the_arguments_is_written_in_place(record, result):
    tensors = [
        tensor("x", [8]),
        tensor("state", [8], writable=True, in_place=True),
        tensor("y", [8], writable=True),
    ]
    in_place = scope(tensors) | {"module": {"init": "", "forward": "(x, state), None", "state": []}}
    source = f"""{KERNEL}
class ModelNew(nn.Module):
    def forward(self, pair, nothing):
        x, state = pair
        y = torch.empty_like(x)
        kernel[(1,)](x, x, state, state)
        kernel[(1,)](x, x, state, y)
        return {result}
"""

    reply = record(source, in_place)

    x, state, y = (0, 0), (1, 0), (2, 0)
    assert steps(reply) == [("launch", x, x, state, state), ("launch", x, x, state, y)]
