"""PyTorch's operators beside a kernel, as the front end records them."""

import subprocess

import pytest
from triton_harness import PACKAGES, PYTHON, outline, rows_scope, scope, source_request, tensor

ALL = {"libraries": {"all": True}}
ROWS = rows_scope() | ALL
X, Y, FIRST, SECOND = (0, 0), (1, 0), (2, 0), (3, 0)
WIDENED = ["copy_", "copy_", "addmm"]

KERNEL = """
import torch.nn.functional as F

@triton.jit
def kernel(a, b):
    tl.store(b, tl.load(a))
"""


def solution(*lines):
    return KERNEL + "def solution(x, y):\n" + "".join(f"    {line}\n" for line in lines)


def calls(reply):
    return [step["call"] for step in reply["lists"][0]["steps"] if "call" in step]


def names(steps):
    return [step[0] for step in outline(steps)]


def test_operators_and_kernels_keep_their_order_and_the_last_result_is_the_output(record):
    text = (
        KERNEL
        + """
def solution(x):
    hidden = torch.empty_like(x)
    kernel[(1,)](x.relu(), hidden)
    return F.softmax(hidden, dim=1)
"""
    )

    (launch_list,) = record(text, ROWS)["lists"]

    assert outline(launch_list["steps"]) == [
        ("relu", X, FIRST),
        ("launch", FIRST, SECOND),
        ("softmax", SECOND, Y),
    ]


@pytest.mark.parametrize(
    ("expression", "operators"),
    [
        ("F.linear(x, x)", ["linear"]),
        ("F.layer_norm(x, [32])", ["layer_norm"]),
        (
            "F.scaled_dot_product_attention(*[x[None, None]] * 3, dropout_p=0.5)",
            ["scaled_dot_product_attention"],
        ),
        ("F.dropout(x, 0.5, training=True)", []),
        ("torch.einsum('ij->ji', x)", []),
        ("x[[1, 3]]", ["index"]),
        ("torch.addmm(x[:, :8], *[x.half(), x.t().half()], out_dtype=torch.float32)", WIDENED),
        ("x.clamp(max=float('inf'))", ["clamp"]),
        ("torch.outer(x[0], x[1])", ["mul"]),
        (
            "torch.rnn_tanh(x[:, None], x[None, :1, :8], [x, x[:, :8]], "
            "False, 1, 0.0, False, False, False)[0]",
            ["rnn_tanh"],
        ),
    ],
)
def test_a_listed_operator_is_one_step_and_any_other_is_its_parts(record, expression, operators):
    reply = record(solution(f"kernel[(1,)]({expression}, y)"), ROWS)

    assert [call["name"] for call in calls(reply)] == operators


@pytest.mark.parametrize(
    ("statement", "operator"),
    [
        ("x.half()", "copy_"),
        ("x.t().contiguous()", "copy_"),
        ("with torch.inference_mode(): x.t().reshape(-1)", "copy_"),
        ("y.copy_(x[0])", "copy_"),
        ("y[:, :4].zero_()", "fill_"),
        ("torch.ones_like(x)", "fill_"),
        ("y.fill_(-0.0)", "fill_"),
        ("torch.cat([x, x])", "cat"),
    ],
)
def test_moving_data_is_a_timed_step_on_any_problem(record, statement, operator):
    assert [call["name"] for call in calls(record(solution(statement)))] == [operator]


def test_a_problem_may_name_its_operators(record, refused):
    only_relu = rows_scope() | {"libraries": {"operators": ["relu"]}}

    assert names(record(solution("y.relu_()"), only_relu)["lists"][0]["steps"]) == ["relu_"]
    refused(solution("x.relu().exp()  # here"), "FORBIDDEN", "only: move data, relu", only_relu)


@pytest.mark.parametrize(
    ("statement", "words"),
    [
        ("x.sum().item()", "kernel(x, scale)"),
        ("if x[0, 0] > 0: pass", "reads a tensor's data"),
        ("torch.tensor([x[0, 0]])", "Use torch.stack"),
        ("x[x > 0]", "indexes by a mask"),
        ("x.nonzero()", "shape depends on data"),
        ("torch.rand_like(x)", "draws random numbers"),
        ("torch.linalg.qr(x)", "not among the library's operators"),
    ],
)
def test_what_no_problem_allows(refused, statement, words):
    refused(solution(f"{statement}  # here"), "FORBIDDEN", words, ROWS)


def test_a_constant_can_be_read_and_is_uploaded_untimed(record):
    reply = record(
        solution(
            "table = torch.tensor([1.0, 2.0], device='cuda')",
            "print((table * 2).tolist(), int(torch.arange(5).sum()), table.cpu().numpy())",
            "kernel[(1,)](table, y)",
        ),
        ROWS,
    )

    assert reply["log"] == "[2.0, 4.0] 10 [1. 2.]\n"
    assert outline(reply["lists"][0]["prepare"]) == [("copy", FIRST, "table", 8)]


def test_a_constant_that_a_kernel_was_given_cannot_be_read(refused):
    text = solution("total = torch.zeros(1)", "kernel[(1,)](x, total)", "total.item()  # here")
    refused(text, "FORBIDDEN", "reads a tensor's data", ROWS)


def test_autocast_casts_as_on_a_gpu(record):
    reply = record(solution("with torch.autocast('cuda'): (x @ x.t()).softmax(1)"), ROWS)

    types = [(call["name"], call["arguments"][0]["view"]["type"]) for call in calls(reply)]
    half, full = "float16", "float32"
    assert types == [
        ("copy_", half),
        ("copy_", half),
        ("matmul", half),
        ("copy_", full),
        ("softmax", full),
    ]


def test_a_convolution_keeps_channels_last(record):
    text = solution(
        "image = x.view(1, 8, 8, 4).permute(0, 3, 1, 2)",
        "print(F.conv2d(image, x[0, :8].view(2, 4, 1, 1)).stride())",
    )
    assert record(text, ROWS)["log"] == "(128, 1, 16, 2)\n"


def test_thousands_of_intermediates_take_turns_in_two_scratch_tensors(record):
    text = solution("for _ in range(4000): x = x + 1", "kernel[(1,)](x, y)")

    (launch_list,) = record(text, ROWS)["lists"]

    assert len(launch_list["steps"]) == 4001
    assert len(launch_list["scratch"]) == 2


def test_a_smaller_intermediate_ends_where_the_scratch_does(record):
    text = solution("for size in (1024, 256, 255): kernel[(1,)](x, torch.empty(size))")

    (launch_list,) = record(text, ROWS)["lists"]

    assert [step[2] for step in outline(launch_list["steps"])] == [FIRST, (2, 3072), SECOND]
    assert [scratch["bytes"] for scratch in launch_list["scratch"]] == ["4096", "1020"]


def test_memory_is_not_reused_while_the_wrapper_holds_it(record):
    text = solution("held = x + 1", "kernel[(1,)](held, y)", "kernel[(1,)](x + 2, y)")

    assert len(record(text, ROWS)["lists"][0]["scratch"]) == 2


FALLBACK = """
@triton.jit
def broken(a):
    tl.store(a, tl.no_such_function())  # here

def solution(x, y):
    try:
        broken[(1,)](y)
    except Exception:
        %s
"""


def test_a_failed_kernel_is_not_hidden_by_pytorch(record, refused):
    refused(KERNEL + FALLBACK % "kernel[(1,)](x.exp(), y)", "COMPILE_ERROR", "fall back", ROWS)

    reply = record(KERNEL + FALLBACK % "kernel[(1,)](x, y)", ROWS)
    assert names(reply["lists"][0]["steps"]) == ["launch"]


@pytest.mark.parametrize(
    ("arguments", "function"),
    [
        ("(x, y)", "def custom_kernel(data): kernel[(1,)](*data); return data[1]"),
        ("(x, y)", "def custom_kernel(data): return made_from(data[0])"),
        ("x, 0.5", "def run(x, scale): return made_from(x)"),
        ("x, 0.5", "def run(x, scale): return {'extra': x, 'y': made_from(x)}"),
        ("x, 0.5", "def run(x, scale, y): kernel[(1,)](x, y)"),
        ("x", "def own_name(x): return made_from(x)"),
        (None, "def custom_kernel(x): return made_from(x)"),
        (None, "def run(x, rows, cols): return made_from(x)"),
    ],
)
def test_other_entry_points(record, arguments, function):
    helper = "def made_from(x):\n    y = torch.empty_like(x); kernel[(1,)](x, y); return y\n"
    problem = ROWS | (
        {"function": {"name": "own_name", "arguments": arguments}} if arguments else {}
    )

    reply = record(KERNEL + helper + function, problem)

    assert outline(reply["lists"][0]["steps"]) == [("launch", X, Y)]


def test_a_function_with_other_parameters_is_told_the_call(refused):
    problem = ROWS | {"function": {"name": "run", "arguments": "x, 0.5"}}
    refused("def run(x): pass  # here", "INVALID_PLAN", "calls `run(x, 0.5)`", problem)


def test_a_mask_may_be_returned_as_bool(ask):
    masks = scope([tensor("x", [8]), tensor("y", [8], "u8", writable=True)]) | ALL

    reply = ask(source_request("def solution(x): return x > 0", masks))

    assert outline(reply["lists"][0]["steps"]) == [("gt", X, Y)]


def test_no_described_operator_takes_a_file_reads_a_value_or_draws(ask):
    operators = ask({"describe_operators": True})["operators"]

    described = {(each["name"], each["overload"]): each["parameters"] for each in operators}
    assert {("conv2d", "padding"), ("add_", "Tensor"), ("mm", "out")} <= described.keys()
    assert (
        not {("where", "default"), ("masked_fill_", "Tensor"), ("lstm", "data")} & described.keys()
    )

    every = [parameter for parameters in described.values() for parameter in parameters]
    texts = {each["name"] for each in every if each["kind"] == "KIND_TEXT"}
    assert texts == {"approximate", "equation", "padding", "reduce", "rounding_mode", "side"}
    assert {each["kind"] for each in every if "dropout" in each["name"]} == {"KIND_ZERO"}


def test_without_the_workers_check_a_view_would_read_beyond_its_buffer():
    program = """
import sys, torch
sys.path.append(sys.argv[1])
from kernseal_evaluator.runner.library_call import tensor_of

memory = torch.tensor([1.0, 2.0, 42.0])
view = {"type": "float32", "sizes": [3], "strides": [1]}
print(tensor_of(view, [memory[:2].data_ptr()], torch.device("cpu"))[2].item())
"""
    printed = subprocess.check_output([PYTHON, "-c", program, PACKAGES], text=True)

    assert printed == "42.0\n"
