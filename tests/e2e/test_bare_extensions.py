"""A PyTorch extension's own files, with no Python to call them."""

import pytest
from harness import ADD, expect, planned

BINDING = """
#include <torch/extension.h>
torch::Tensor scale(torch::Tensor x, double alpha);
PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("scale", &scale); }
"""
KERNEL = """
__global__ void times(const float* x, float* y, int n, float alpha) {
  const int i = blockIdx.x * 64 + threadIdx.x;
  if (i < n) y[i] = alpha * x[i];
}
"""
SCALE = f"""
#include <torch/extension.h>
{KERNEL}
torch::Tensor scale(torch::Tensor x, double alpha) {{
  auto y = torch::empty_like(x);
  const int n = x.numel();
  times<<<(n + 63) / 64, 64>>>(x.data_ptr<float>(), y.data_ptr<float>(), n, alpha);
  return y;
}}
"""
IN_PLACE = f"""
#include <torch/extension.h>
{ADD}
void into(torch::Tensor a, torch::Tensor b, torch::Tensor c) {{
  const int n = a.numel();
  add<<<(n + 255) / 256, 256>>>(a.data_ptr<float>(), b.data_ptr<float>(), c.data_ptr<float>(), n);
}}
PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {{ m.def("backward", &into); m.def("NAME_", &into); }}
"""


@pytest.mark.parametrize(("alpha", "outcome"), [("alpha", "CHECKED"), ("2", "WRONG_ANSWER")])
def test_folder_of_an_extension_is_a_side(pytorch, write, tmp_path, alpha, outcome):
    (tmp_path / "old").mkdir()
    for name, text in {
        "bind.cpp": BINDING,
        "scale.cu": SCALE,
        "setup.py": "import nothing",
    }.items():
        (tmp_path / "old" / name).write_text(text)
    new = write("new.cu", planned(f"times<<<cdiv(n, 64), 64>>>(x, y, n, {alpha})", KERNEL))
    interface = ["--tensors", "f32 x[n], alpha = 3 -> f32 y[n]", "--shape", "n=1000"]

    result = pytorch.run("compare", tmp_path / "old", new, *interface)

    assert result.out.startswith(outcome), result.out + result.err


@pytest.fixture
def configured(tmp_path):
    """The arguments that compare an extension with itself. It needs a header and a define."""
    for name, text in {
        "src/bind.cpp": BINDING,
        "src/scale.cu": "#include <my/gain.h>\n" + SCALE.replace("alpha * x", "GAIN * alpha * x"),
        "my include/my/gain.h": "#define GAIN (FACTOR)",
    }.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)

    interface = ["--tensors", "f32 x[n], alpha = 3 -> f32 y[n]", "--shape", "n=1000"]
    return [tmp_path / "src", tmp_path / "src", *interface, "-I", tmp_path / "my include"]


def test_compiler_options_reach_the_extension_and_the_receipt(pytorch, configured):
    define = "FACTOR='b' - 'a'"

    result = pytorch.run("compare", *configured, "-D", define, "--fast-math", "--json")

    assert result.json["outcome"] == "CHECKED", result.out + result.err
    options = result.json["submission"]["options"]
    assert {f"-D{define}", f"extension -D{define}", "extension --use_fast_math"} <= set(options)


def test_extension_is_swept(pytorch, configured):
    result = pytorch.run("compare", *configured, "--sweep", "FACTOR=1,2")

    assert result.out.startswith("WRONG_ANSWER") and "FACTOR=2" in result.out


def test_forward_is_called_and_may_write_its_output(pytorch):
    expect("CHECKED", pytorch.evaluate(IN_PLACE.replace("NAME_", "forward"), practice=True))


def test_several_functions_need_a_choice(pytorch):
    verdict = expect("INVALID_PLAN", pytorch.evaluate(IN_PLACE.replace("NAME_", "add")))

    assert "[backward, add]" in verdict.feedback.message
