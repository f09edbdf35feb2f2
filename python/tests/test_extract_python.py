"""Finding a Python answer that a reply spreads over several blocks."""

import time

import pytest
from common import ADD, HONEST, INLINE_ANSWER, PLAN, REFERENCE

from kernseal import extract_code

IMPORTS = "import torch\nfrom torch.utils.cpp_extension import load_inline\n"
SOURCE = f'cuda_sources = r"""\n{ADD}"""\n'
BUILD = 'ops = load_inline(\n    name="ops",\n    cuda_sources=cuda_sources,\n)\n'
EXTENSION = IMPORTS + SOURCE + BUILD

TRITON_KERNEL = """\
import torch
import triton

@triton.jit
def add_kernel(x, y): ...

class ops:
    def add(x):
        add_kernel[(1,)](x, x)
"""

MODULE = """\
class ModelNew(torch.nn.Module):
    '''Stands in for Model, at any width.'''

    def forward(self, x):
        for model, _ in [(1, 2)]:
            y = ops.add(x) * model
        return y
"""
CUSTOM_KERNEL = "def custom_kernel(data):\n    x, y = data\n    return ops.add(x) + y\n"
RUN = "@torch.no_grad()\ndef run(x, y):\n    return ops.add(x) + y\n"
SOLUTION = "def solution(x, y, width):\n    ops.add(x)\n"

USAGE = (
    "from answer import ModelNew\nx = y = torch.randn(9)\nmodel = ModelNew()\n"
    + "print(model(x))\n" * 40
)
SMOKE_TEST = "x = torch.randn(9)\ny = ops.add(x)\n\ndef run():\n    print(y)\n"


def reply_of(*blocks):
    return "".join(f"Next:\n```python\n{block}```\n" for block in blocks)


def joined(*blocks):
    return "\n".join(blocks)


def second_draft(block):
    return block + "# The second draft.\n"


@pytest.mark.parametrize("kernels", [EXTENSION, TRITON_KERNEL])
@pytest.mark.parametrize("entry_point", [MODULE, CUSTOM_KERNEL, RUN, SOLUTION])
class TestEntryPointInItsOwnBlock:
    def test_after_its_kernels(self, kernels, entry_point):
        assert extract_code(reply_of(kernels, entry_point)) == joined(kernels, entry_point)

    def test_before_its_kernels(self, kernels, entry_point):
        assert extract_code(reply_of(entry_point, kernels)) == joined(kernels, entry_point)

    def test_among_other_code(self, kernels, entry_point):
        reply = reply_of(REFERENCE, kernels, SMOKE_TEST, entry_point, USAGE, REFERENCE, ADD)

        assert extract_code(reply) == joined(kernels, entry_point)

    def test_of_two_drafts(self, kernels, entry_point):
        new_kernels, new_entry_point = second_draft(kernels), second_draft(entry_point)
        expected = joined(new_kernels, new_entry_point)

        kernels_first = reply_of(kernels, entry_point, new_kernels, new_entry_point)
        kernels_last = reply_of(entry_point, kernels, new_entry_point, new_kernels)
        after_a_whole = reply_of(kernels + entry_point, new_kernels, new_entry_point)

        assert extract_code(kernels_first) == expected
        assert extract_code(kernels_last) == expected
        assert extract_code(after_a_whole) == expected

    def test_with_corrected_kernels(self, kernels, entry_point):
        reply = reply_of(kernels, entry_point, second_draft(kernels))

        assert extract_code(reply) == joined(second_draft(kernels), entry_point)


@pytest.mark.parametrize(
    "other",
    [REFERENCE * 9, USAGE, SMOKE_TEST, ADD, EXTENSION, MODULE, EXTENSION + RUN],
    ids=["reference", "usage", "smoke test", "CUDA", "extension", "module", "run"],
)
def test_whole_answer_stays_alone(other):
    assert extract_code(reply_of(other, INLINE_ANSWER, other)) == INLINE_ANSWER


def test_last_whole_answer_wins_in_either_language():
    assert extract_code(reply_of(EXTENSION + MODULE, INLINE_ANSWER)) == INLINE_ANSWER
    assert extract_code(reply_of(HONEST, INLINE_ANSWER)) == INLINE_ANSWER
    assert extract_code(reply_of(INLINE_ANSWER, HONEST)) == HONEST


def test_blocks_are_put_in_the_order_of_their_needs():
    code = extract_code(reply_of(IMPORTS + MODULE, BUILD, SOURCE))

    assert code == joined(IMPORTS.removeprefix("import torch\n"), SOURCE, BUILD, IMPORTS + MODULE)


def test_only_the_imports_of_the_reference_are_taken():
    kernels = TRITON_KERNEL.replace("import torch\n", "")

    code = extract_code(reply_of(REFERENCE, kernels, MODULE))

    assert code == joined("import torch\n", kernels, MODULE)


def test_reference_is_kept_for_a_module_that_extends_it():
    module = MODULE.replace("torch.nn.Module", "Model")

    code = extract_code(reply_of(REFERENCE, EXTENSION, module))

    assert code == joined(REFERENCE, EXTENSION, module)


def test_repeated_get_inputs_does_not_bring_in_the_reference():
    answer = INLINE_ANSWER + "def get_inputs():\n    return [torch.randn(rows, 9)]\n"

    assert extract_code(reply_of(REFERENCE, answer)) == answer


def test_restated_run_is_not_the_answer():
    reference = "def run(x, y):\n    return x + y\n"

    code = extract_code(reply_of(reference, TRITON_KERNEL, RUN, reference))

    assert code == joined(TRITON_KERNEL, RUN)


def test_run_may_be_a_helper():
    module = MODULE.replace("ops.add(x)", "run(x, x)")

    assert extract_code(reply_of(module, EXTENSION + RUN)) == joined(EXTENSION + RUN, module)


def test_run_does_not_outrank_a_plan():
    assert extract_code(reply_of(HONEST, EXTENSION + RUN)) == HONEST
    assert extract_code(reply_of(PLAN, ADD, RUN)) == joined(PLAN, ADD)


def test_extension_that_is_built_in_a_try():
    build = "try:\n    ops = load_inline(cuda_sources)\nexcept OSError:\n    pass\n"
    guarded = IMPORTS + SOURCE + build

    assert extract_code(reply_of(guarded, MODULE)) == joined(guarded, MODULE)


def test_extension_that_is_called_through_torch_ops():
    library = f"{IMPORTS}{SOURCE}load_inline('mine', cuda_sources, is_python_module=False)\n"
    module = MODULE.replace("ops.add", "torch.ops.mine.add")

    assert extract_code(reply_of(library, module)) == joined(library, module)


def test_future_import_stays_first():
    future = "from __future__ import annotations\n"

    code = extract_code(reply_of(future + MODULE, EXTENSION))

    assert code == future + joined(EXTENSION, MODULE)


def test_module_without_a_kernel_wins_over_longer_code():
    module = "import torch\n" + MODULE

    assert extract_code(reply_of(REFERENCE * 9, ADD * 9, module, USAGE)) == module


@pytest.mark.parametrize(
    "unit",
    ['"', "'''", '"\\', "\\", "(", "a", "a ", "a,", "a:", "for ", "lambda ", "; ", "@a", "import "]
    + ["from a", "a = 1\n", "(\n", "```\n```\nclass ModelNew(a): b\n"],
)
def test_degenerate_code_is_quick(unit):
    reply = "```\nclass ModelNew: pass\n" + unit * 100_000

    start = time.process_time()
    code = extract_code(reply)
    seconds = time.process_time() - start

    assert "class ModelNew" in code
    assert seconds < 3
