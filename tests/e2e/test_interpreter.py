"""Triton without a GPU: its kernels run in Triton's interpreter, in a confined runner."""

import pytest
from harness import EXIT_REJECTED, PYTHON, REPOSITORY, expect, run

SAMPLES = REPOSITORY / "tests/triton/kernels"
PRELUDE = (
    "import torch, triton, triton.language as tl\nfrom triton.language.extra import libdevice\n"
)


def elementwise(value, above="", mask="i < n", decorator="", block=", BLOCK=4096"):
    """A submission that stores `value`, which is of `x` and `y`."""
    return f"""{PRELUDE}{above}
{decorator}
@triton.jit
def kernel(a, b, c, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(a + i, i < n)
    y = tl.load(b + i, i < n)
    tl.store(c + i, {value}, {mask})

def solution(a, b, c):
    kernel[lambda meta: (triton.cdiv(a.numel(), meta["BLOCK"]),)](a, b, c, a.numel(){block})
"""


def added(server, source, **fields):
    return server.evaluate({"add.py": source}, **fields)


def test_helpers_and_constants_come_along(pytorch):
    helpers = """
ONE = tl.constexpr(1.0)
KIND = tl.float32
from triton.language import where

@triton.jit
def same(x):
    return where(x == x, x, x).to(KIND) * ONE

@triton.jit
def total(x, y):
    return same(x) + libdevice.copysign(tl.abs(y), y)
"""
    verdict = expect("CHECKED", added(pytorch, elementwise("total(x, y)", helpers)))

    assert sum(case.stress_launches for case in verdict.cases) > 0


@pytest.mark.parametrize(
    ("change", "outcome", "words"),
    [
        ({"value": "x.to(tl.bfloat16) + y"}, "WRONG_ANSWER", "expected"),
        ({"value": "x + y", "mask": "i < n + 1"}, "MEMORY_FAULT", "c"),
        (
            {"value": "x + tl.load(b + i + 100000, i < n)"},
            "MEMORY_FAULT",
            "an access at byte 400000 of b",
        ),
        (
            {"value": "x + tl.atomic_add(b + i, 0.0, i < n)"},
            "MEMORY_FAULT",
            "a write to the input b",
        ),
        ({"value": "x + libdevice.j0(y)"}, "UNSUPPORTED", "needs a GPU"),
    ],
)
def test_what_goes_wrong_is_named(pytorch, change, outcome, words):
    assert words in expect(outcome, added(pytorch, elementwise(**change))).feedback.message


@pytest.mark.parametrize(
    ("change", "outcome"),
    [
        ({"value": "x + y", "mask": "(i < n) and (i >= 0) and BLOCK > 1"}, "CHECKED"),
        ({"value": "tl.where(i < 0 and i >= 0, x + y, 0.0)"}, "WRONG_ANSWER"),
        ({"value": "tl.where(BLOCK < 1 or i < 0 or i >= 0, x + y, 0.0)"}, "CHECKED"),
        ({"value": "tl.where(not (i < 0), x + y, 0.0)"}, "CHECKED"),
        ({"value": "max(x, y) + min(x, y, y)"}, "CHECKED"),
        ({"value": "x + y if BLOCK > 1 or missing(x) else x"}, "CHECKED"),
    ],
)
def test_logic_is_by_element_as_the_compiler_has_it(pytorch, change, outcome):
    expect(outcome, added(pytorch, elementwise(**change)))


def test_index_of_a_loop_is_a_tensor_and_an_assertion_is_idle(pytorch):
    helper = """
@triton.jit
def once(x):
    total = tl.zeros_like(x)
    for step in range(2):
        assert step < 0
        total += x * step.to(tl.float32)
    for width in tl.static_range(1, 2):
        total += tl.sum(tl.arange(0, width))
    return total
"""
    expect("CHECKED", added(pytorch, elementwise("once(x) + y", helper)))


# Each is true of every element in compiled code.
FACTS = {
    "sum of booleans": "~((i >= 0) + (i >= 0))",
    "a scalar's comparison": "(tl.sum(i * 0.0) >= 0) & (i >= 0)",
    "complement": "~i.to(tl.uint32) == 0xFFFFFFFF - i.to(tl.uint32)",
    "clamp": "tl.abs(tl.clamp(i * float('nan'), -1.0, 1.0)) == 1",
    "histogram": "tl.sum(tl.histogram(i % 32, 16)) == BLOCK // 2",
    "rounding to zero": "(i * 0 + 511.0).to(tl.bfloat16, fp_downcast_rounding='rtz') == 510",
    "saturation": "(i + 1e20).to(tl.int32) == 0x7FFFFFFF",
    "round": "libdevice.round(i % 8 + 0.5) == i % 8 + 1",
    "tuple": "half_times_a_million(i) == 1000000",
    "wide index": "last_product(tl.full((), 5, tl.int64)) == 6000000000",
}
FACTS_HELPERS = """
@triton.jit
def half_times_a_million(i):
    one, other = 1000.0, 1000.0
    return (i * 0 + 1).to(tl.float16) * one * other

@triton.jit
def last_product(end):
    product = end
    for index in tl.range(1, end, step=2, num_stages=1):
        product = index * 2000000000
    return product
"""


@pytest.mark.parametrize("fact", FACTS)
def test_numbers_are_those_of_compiled_code(pytorch, fact):
    source = elementwise(f"tl.where({FACTS[fact]}, x + y, 0.0)", FACTS_HELPERS)

    expect("CHECKED", added(pytorch, source, practice=True))


def test_softmax_sample_passes(pytorch):
    expect(
        "CHECKED",
        pytorch.evaluate(
            {"softmax.py": (SAMPLES / "softmax.py").read_text()}, "softmax", practice=True
        ),
    )


def test_bf16_arithmetic_is_that_of_cuda(pytorch, write):
    old = """/* kernseal
k<<<cdiv(n, 64), 64>>>(a, b, c, n)
*/
#include <cuda_bf16.h>
__global__ void k(const __nv_bfloat16* a, const __nv_bfloat16* b, __nv_bfloat16* c, int n) {
  const int i = blockIdx.x * 64 + threadIdx.x;
  if (i < n) c[i] = a[i] < b[i] ? a[i] * b[i] : __float2bfloat16(float(a[i]) / 3);
}"""
    new = elementwise("tl.where(x < y, x * y, (x.to(tl.float32) / 3).to(tl.bfloat16))")
    options = [
        "--tensors",
        "bf16 a[n], bf16 b[n] -> bf16 c[n]",
        "--shape",
        "n=5000",
        "--tolerance",
        "1e-9",
    ]

    result = pytorch.run("compare", write("old.cu", old), write("new.py", new), *options)

    assert result.out.startswith("CHECKED"), result.out


@pytest.mark.parametrize(
    ("argument", "outcome"),
    [("", "WRONG_ANSWER"), (', input_precision="ieee"', "CHECKED")],
    ids=["by default", "ieee"],
)
def test_dot_loses_the_bits_that_tf32_loses(pytorch, argument, outcome):
    """It multiplies by the identity, so only the rounding of its operand shows."""
    times_one = f"""
@triton.jit
def times_one(x):
    side = tl.arange(0, 64)
    one = (side[:, None] == side[None, :]).to(tl.float32)
    return tl.dot(x.reshape(64, 64), one{argument}).reshape(4096)
"""
    source = elementwise("times_one(tl.where(i < n, x + y, 0))", times_one)

    verdict = expect(outcome, added(pytorch, source, practice=True))

    assert ("--precision tf32" in verdict.feedback.message) == (outcome == "WRONG_ANSWER")


def test_every_configuration_is_checked_and_a_wrong_one_is_replayed(pytorch, write, tmp_path):
    tuner = 'configs = [triton.Config({"BLOCK": 1 << bits}) for bits in (13, 12)]'
    source = elementwise(
        "x + y + (BLOCK == 4096)", tuner, decorator='@triton.autotune(configs, key=["n"])', block=""
    )
    path, receipt = write("add.py", source), tmp_path / "receipt.json"

    result = pytorch.run("eval", "vector_add", path, "--receipt", receipt)

    assert result.code == EXIT_REJECTED
    assert "with kernel at BLOCK=4096, num_warps=4, num_stages=3: case " in result.out
    again = run(
        "replay", receipt, path, "--device", "cpu", "--python", PYTHON, "--state", pytorch.state
    )
    assert again.out.startswith("WRONG_ANSWER")


@pytest.mark.parametrize(
    "change",
    [{}, {"decorator": '@triton.autotune([triton.Config({"BLOCK": 4096})], [])', "block": ""}],
)
def test_wrapped_kernel_is_an_ordinary_launch(pytorch, change):
    source = elementwise("x + y", **change).replace("kernel[", "torch.library.wrap_triton(kernel)[")

    expect("CHECKED", added(pytorch, source))


REGISTRATIONS = {
    "functions": """
torch.library.define("own::add", SCHEMA)
torch.library.impl("own::add", "cuda")(launch)
torch.library.register_fake("own::add")(lambda a, b, c: None)
""",
    "library": """
library = torch.library.Library("own", "DEF")
library.define("add" + SCHEMA)
library.impl("add", lambda a, b, c: 1 / 0, "CPU")
library.impl("add", launch, "CUDA")
""",
}


@pytest.mark.parametrize("operator", ["add", "add.default"])
@pytest.mark.parametrize("form", REGISTRATIONS)
def test_kernel_may_stand_behind_a_registered_operator(pytorch, form, operator):
    source = elementwise("x + y").replace("def solution", "def launch")
    source += 'SCHEMA = "(Tensor a, Tensor b, Tensor(c!) c) -> ()"' + REGISTRATIONS[form]
    source += f"def solution(a, b, c): torch.ops.own.{operator}(a, b, c)"

    expect("CHECKED", added(pytorch, source, practice=True))
