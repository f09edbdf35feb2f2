"""`load`, the files that it takes, and compiler flags."""

from harness import expect, line_of

KERNEL = """
#include <torch/types.h>
#include <tile.cuh>

// This clashes with CUDA's own operator, unless PyTorch's macros hide that.
__device__ __half operator+(const __half& left, const __half&) { return left; }

__global__ void add_kernel(const float* a, const float* b, float* out, int64_t count) {
  const int64_t i = blockIdx.x * int64_t{kTile} + threadIdx.x;
  if (i < count) out[i] = a[i] + SCALE * b[i];
}

torch::Tensor add(torch::Tensor a, torch::Tensor b) {
  auto out = torch::empty_like(a);
  add_kernel<<<at::ceil_div<int64_t>(a.numel(), kTile), kTile>>>(
      a.data_ptr<float>(), b.data_ptr<float>(), out.data_ptr<float>(), a.numel());
  return out;
}
"""

ANSWER = """
import os, pathlib, tempfile
from torch.utils.cpp_extension import CUDA_HOME, load

here = os.path.dirname(os.path.abspath(__file__))
with tempfile.TemporaryDirectory() as folder:
    os.makedirs(f"{folder}/made", exist_ok=True)
    pathlib.Path(folder, "made/add.h").write_text("at::Tensor add(at::Tensor, at::Tensor);")
    with open(f"{folder}/made/module.cpp", "w") as file:
        print('#include <torch/extension.h>\\n#include "add.h"', file=file)
        file.write('PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("add", &add); }')

    module = load(
        "from_files",
        [f"{folder}/made/module.cpp", os.path.join(here, "src", "add.cu")],
        extra_cflags=["-O3", "", "-march=native"],
        extra_cuda_cflags=[
            "-O3 --use_fast_math", "-gencode", "arch=compute_80,code=sm_80", "-Xptxas", "-v",
            "-DSCALE=1", "-D", "TILE=128", "-DBROKEN", "-UBROKEN", "-Xptxas", "-dlcm=cg",
        ],
        extra_include_paths=[os.path.join(here, "include"), f"{CUDA_HOME}/include"],
        build_directory=folder,
    )

def solution(a, b):
    return module.add(a, b)
"""

HEADER = """
#ifndef BROKEN
constexpr int kTile = TILE;
#endif
"""


def test_load_takes_submitted_and_written_files_with_flags(pytorch):
    files = {"answer.py": ANSWER, "src/add.cu": KERNEL, "include/tile.cuh": HEADER}

    log = expect("CHECKED", pytorch.evaluate(files)).feedback.compiler_log

    dropped = [line for line in log.splitlines() if "dropped" in line]
    assert dropped == [
        "The compiler flag -march=native was dropped.",
        "The compiler flag -Xptxas=-dlcm=cg was dropped.",
    ]


def test_an_error_in_a_submitted_header_names_that_file(pytorch):
    header = "// A tile.\nconstexpr int kTile = 128\nconstexpr int kRows = 1;\n"
    files = {"answer.py": ANSWER, "src/add.cu": KERNEL, "include/tile.cuh": header}

    feedback = expect("COMPILE_ERROR", pytorch.evaluate(files)).feedback

    assert (feedback.file, feedback.line) == ("include/tile.cuh", 3)


def test_a_source_that_was_not_submitted_is_named(pytorch):
    feedback = expect("COMPILE_ERROR", pytorch.evaluate({"answer.py": ANSWER})).feedback

    assert "add.cu is no C++ or CUDA file of the submission" in feedback.message
    assert feedback.line == line_of("module = load(", ANSWER)
