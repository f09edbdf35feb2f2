"""What __init__ and the first call compute from weights and constants is prepared, untimed."""

import pytest
from test_triton_models import LAYER, LINEAR, OWN, B, W, X, Y, answer
from triton_harness import outline, scope, tensor

PROBLEM = LINEAR | {"libraries": {"all": True}}
FIRST, SECOND = (4, 0), (5, 0)

WITHOUT_WEIGHTS = scope([tensor("x", [2, 8]), tensor("y", [2, 8], writable=True)], n=8) | {
    "module": {"init": "n", "forward": "x", "state": []}
}


def parts(reply):
    (launch_list,) = reply["lists"]
    return outline(launch_list["prepare"]), outline(launch_list["steps"])


@pytest.mark.parametrize(
    ("init", "prepared"),
    [
        (LAYER + "self.w = self.linear.weight.t().contiguous()", [("copy_", FIRST, W)]),
        (LAYER + "self.w = self.linear.weight * self.linear.bias", [("mul", W, B, FIRST)]),
        ("self.w = nn.Parameter(nn.Linear(n, n).weight.t().contiguous())", [("copy_", FIRST, W)]),
        (
            "self.linear = nn.Linear(n, n).half()\nself.w = self.linear.weight",
            [("copy_", FIRST, W)],
        ),
        (OWN + "self.w.copy_(nn.Linear(n, n).weight.t())", [("copy_", FIRST, W)]),
        (OWN + "self.w.data *= 2", [("copy", FIRST, W, 256), ("mul_", FIRST)]),
        (
            LAYER
            + "self.w = torch.empty(n)\nkernel[(1,)](self.linear.weight, self.w, self.w, self.w)",
            [("launch", W, FIRST, FIRST, FIRST)],
        ),
        ("self.w = torch.zeros(n, n)", [("fill", FIRST, 256, 0)]),
        ("self.w = torch.tensor(2.0)", [("copy", FIRST, "table", 4)]),
        ("self.register_buffer('w', torch.arange(3.0))", [("arange", FIRST)]),
    ],
)
def test_init_prepares_what_the_kernel_needs(record, init, prepared):
    reply = record(answer(init + "\nself.unused = torch.ones(5) * 3", "self.w, x"), PROBLEM)

    assert parts(reply) == (prepared, [("launch", X, FIRST, X, Y)])


def test_a_weight_that_the_first_call_repacks_is_not_charged(record):
    before = "self.w = self.linear.weight.t().contiguous() if self.w is None else self.w"

    reply = record(answer(LAYER + "self.w = None", "self.w, x", before), PROBLEM)

    assert parts(reply) == ([("copy_", FIRST, W)], [("launch", X, FIRST, X, Y)])


def test_a_weight_that_every_call_repacks_is_charged(record):
    reply = record(answer(LAYER, "self.linear.weight.t().contiguous(), x"), PROBLEM)

    assert parts(reply) == ([], [("copy_", FIRST, W), ("launch", X, FIRST, X, Y)])


@pytest.mark.parametrize("kept", ["x", "x.exp()", "x.clone()"])
def test_nothing_of_the_first_input_can_be_kept(refused, kept):
    before = f"self.kept = {kept} if self.kept is None else self.kept; x = self.kept + 1  # here"

    refused(answer("self.kept = None", "x, x", before), "FORBIDDEN", "cannot be kept", PROBLEM)


def test_a_buffer_of_the_first_call_may_be_used_again_and_be_the_output(record):
    before = "self.out = torch.empty_like(x) if self.out is None else self.out; "
    before += "kernel[(1,)](x, x, x, self.out); return self.out"

    reply = record(answer("self.out = None", "x, x", before), PROBLEM)

    assert parts(reply) == ([], [("launch", X, X, X, Y)])


def test_zeroing_an_output_in_init_is_timed(record):
    before = "kernel[(1,)](x, x, x, self.out); return self.out"

    reply = record(answer("self.out = torch.zeros(2, n)", "x, x", before), PROBLEM)

    assert parts(reply) == ([], [("fill", Y, 64, 0), ("launch", X, X, X, Y)])


@pytest.mark.parametrize("warm_up", ["torch.randn(2, n)", "torch.zeros(2, n)"])
def test_a_warm_up_in_init_is_neither_prepared_nor_timed(record, warm_up):
    init = f"self.table = torch.zeros(n)\nself({warm_up})"

    reply = record(answer(init, "self.table, x"), WITHOUT_WEIGHTS)

    x, y, table = (0, 0), (1, 0), (2, 0)
    assert parts(reply) == ([("fill", table, 32, 0)], [("launch", x, table, x, y)])


def test_without_weights_a_kernel_cannot_prepare_and_is_timed(record):
    init = "self.table = torch.empty(n)\nkernel[(1,)](*[self.table] * 4)"

    reply = record(answer(init, "self.table, x"), WITHOUT_WEIGHTS)

    prepare, steps = parts(reply)
    assert (prepare, [step[0] for step in steps]) == ([], ["launch", "launch"])
    assert "timed on every call" in reply["log"]


@pytest.mark.parametrize(
    "update",
    [
        "self.norm(x) * self.norm.running_mean",
        "self.norm.running_mean.copy_(self.norm.running_mean + x[0])",
        "self.norm.running_mean = self.norm.running_mean + x[0]",
        "self.norm.running_mean.data = self.norm.running_mean + x[0]",
    ],
)
def test_running_statistics_start_afresh_on_every_turn(record, update):
    init = "self.norm = nn.BatchNorm1d(n, affine=False)"

    prepare, steps = parts(record(answer(init, "x, x", update), PROBLEM))

    assert prepare[0] == ("fill", FIRST, 32, 0)
    assert "add_" not in [step[0] for step in steps]


def test_running_statistics_that_nothing_reads_are_left_out(record):
    init = "self.norm = nn.BatchNorm1d(n, affine=False)"

    launch_list = record(answer(init, "self.norm(x), x"), PROBLEM)["lists"][0]

    _, _, _, mean, variance, *_ = launch_list["steps"][0]["call"]["arguments"]
    assert (mean, variance) == ({}, {})
    assert not launch_list.get("prepare")


def test_running_statistics_that_are_weights_are_written_in_a_copy(record):
    state = ["w = linear.weight", "b = norm.running_mean"]
    problem = PROBLEM | {"module": PROBLEM["module"] | {"state": state}}
    init = "self.norm = nn.BatchNorm1d(n, affine=False)"

    reply = record(answer(init, "x, x", "self.norm.running_mean.mul_(0.9)"), problem)

    assert parts(reply) == ([("copy", FIRST, B, 32)], [("mul_", FIRST), ("launch", X, X, X, Y)])


def test_the_statistics_of_a_deep_network_share_one_scratch_tensor(record):
    init = "self.norms = nn.Sequential(*(nn.BatchNorm1d(n, affine=False) for _ in range(200)))"

    # In evaluation mode they are read.
    reply = record(answer(init, "self.norms.eval()(x), x"), PROBLEM)

    sizes = sorted(int(scratch["bytes"]) for scratch in reply["lists"][0]["scratch"])
    assert len(sizes) == 3
    assert sizes[-1] == 399 * 256 + 32


def test_dropout_is_off_for_a_kernel_too(record):
    reply = record(answer("self.drop = nn.Dropout(0.3)", "x, x", "print(self.drop.p)"), PROBLEM)

    assert "0.0" in reply["log"].splitlines()
