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


def test_batch_norm_keeps_its_results_layout_and_running_statistics():
    folder = REPOSITORY / "evaluator/importer/runtime"

    subprocess.run([PYTHON, "-I", "-B", "-c", BATCH_NORMS, folder], check=True)
