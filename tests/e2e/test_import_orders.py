"""An import's other orders of summation still compute what PyTorch's operators do."""

import subprocess

import pytest
from harness import PYTHON, REPOSITORY

pytestmark = pytest.mark.skipif(not PYTHON.exists(), reason="run scripts/setup-triton.sh")

# cuDNN's operator cannot run without a GPU, so it passes only if it is replaced.
BATCH_NORMS = """
import sys, torch
sys.path.insert(0, sys.argv[1])
from orders import Sums, aten, serial_sum

def compare(operator, x, statistics, training):
    weight, bias = torch.randn(2, 3)
    ours, theirs = ([each if each is None else each.clone() for each in statistics] for _ in "ab")

    with Sums(serial_sum):
        results = operator(x, weight, bias, *ours, training, 0.1, 1e-5)
    expected = aten.native_batch_norm(x, weight, bias, *theirs, training, 0.1, 1e-5)

    assert len(results) == len(operator.default._schema.returns)
    torch.testing.assert_close(results[:3], expected, check_stride=True)
    torch.testing.assert_close(ours, theirs)

torch.manual_seed(0)
images = torch.randn(4, 3, 5, 6)
stored = [torch.randn(3), torch.rand(3) + 1]

for x in (images, images.to(memory_format=torch.channels_last), torch.randn(9, 3)):
    for operator in (aten.native_batch_norm, aten.cudnn_batch_norm):
        compare(operator, x, [None, None], training=True)
        compare(operator, x, stored, training=True)
    compare(aten.native_batch_norm, x, stored, training=False)
"""

# Each call must give PyTorch's result, and must have had a sum taken by `add_up`.
CALLS = """
import sys, torch
import torch.nn.functional as F
sys.path.insert(0, sys.argv[1])
from orders import Sums, aten, serial_sum

torch.manual_seed(0)
x, y = torch.rand(2, 6, 5, 4)
weight, labels = torch.rand(5), torch.randint(5, (6, 4))
with_nan = x.masked_fill(x < 0.2, torch.nan)

calls = {
    "sum with its own type": lambda: x.sum(1, dtype=torch.float32),
    "nansum": lambda: with_nan.nansum((0, -1), keepdim=True),
    "var": lambda: x.var(),
    "std": lambda: x.std(1, unbiased=False, keepdim=True),
    "var_mean": lambda: torch.var_mean(x, (0, 2), correction=2),
    "std_mean": lambda: torch.std_mean(x, -1, keepdim=True),
    "norm of order 3": lambda: x.norm(3, dim=1),
    "pairwise_distance": lambda: F.pairwise_distance(x, y),
    "norm of all": lambda: aten.norm.Scalar(x),
    "fused RMS norm": lambda: aten._fused_rms_norm(x, [5, 4], y[0], None),
}
losses = {
    "mse": lambda **how: F.mse_loss(x, y, **how),
    "smooth_l1": lambda **how: F.smooth_l1_loss(x, y, beta=0.3, **how),
    "huber": lambda **how: F.huber_loss(x, y, delta=0.3, **how),
    "soft_margin": lambda **how: F.soft_margin_loss(x, y, **how),
    "bce": lambda **how: F.binary_cross_entropy(x, y, y[0], **how),
    "logits": lambda **how: F.binary_cross_entropy_with_logits(x, y, pos_weight=y[0], **how),
    "nll": lambda **how: F.nll_loss(x[..., 0], labels[:, 0], weight, ignore_index=1, **how),
    "nll of images": lambda **how: F.nll_loss(x, labels, weight, ignore_index=1, **how),
}

def compare(name, call, sums_something, **how):
    taken = []
    with Sums(lambda terms: taken.append(terms) or serial_sum(terms)):
        result = call(**how)

    torch.testing.assert_close(result, call(**how), msg=lambda text: f"{name}: {text}")
    assert bool(taken) == sums_something, name

for name, call in calls.items():
    compare(name, call, True)
for name, loss in losses.items():
    for reduction in ("mean", "sum", "none"):
        compare(name, loss, reduction != "none", reduction=reduction)

compare("sum in a wider type", lambda: x.sum(1, dtype=torch.float64), False)
compare("largest magnitude", lambda: x.norm(torch.inf), False)
"""


def run_with_orders(program):
    folder = REPOSITORY / "evaluator/importer/runtime"
    subprocess.run([PYTHON, "-I", "-B", "-c", program, folder], check=True)


def test_variances_norms_and_losses_are_summed_in_the_other_order():
    run_with_orders(CALLS)


def test_batch_norm_keeps_its_results_layout_and_running_statistics():
    run_with_orders(BATCH_NORMS)
