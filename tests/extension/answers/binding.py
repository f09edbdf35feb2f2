"""How arguments and results pass, through a module and through torch.ops."""

import weakref

import torch
from torch.utils.cpp_extension import load_inline

source = r"""
using torch::Tensor;

std::tuple<int64_t, double, std::string, bool> mixed(
    torch::IntArrayRef sizes, std::vector<float> reals, const std::string& text,
    c10::optional<Tensor> tensor, at::Scalar scalar, std::optional<at::IntArrayRef> more,
    std::pair<int, int> pair) {
  return {sizes[1] + (more ? (*more)[0] : 0) + pair.second, reals[0] + scalar.toDouble(),
          text + "!", tensor.has_value()};
}

static Tensor kept;

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
  m.doc() = "Passes values.";
  m.attr("TILE") = 32;

  m.def("mixed", &mixed, "Takes much.", py::arg("sizes"), py::arg("reals"), py::arg("text") = "hi",
        py::arg("tensor") = py::none(), py::arg("scalar") = 1, py::arg("more") = c10::nullopt,
        py::arg("pair") = std::make_pair(1, 2));
  m.def("same", [](Tensor& x) -> Tensor& { return x; }, py::call_guard<py::gil_scoped_release>());
  m.def("reversed", [](std::vector<Tensor> all) { return std::vector(all.rbegin(), all.rend()); });
  m.def("undefined", [] { return Tensor(); });
  m.def("keep", [](std::optional<Tensor> x) { kept = x.value_or(Tensor()); });
  m.def("calls", [] { static int count = 0; return ++count; });

  m.def("kind", [](int) { return "int"; });
  m.def("kind", [](double) { return "double"; });
  m.def("kind", [](py::object other) { return py::make_tuple("other", other); });

  m.def("written", [](Tensor x) {
    std::ostringstream stream;
    stream << x.sizes() << ' ' << x.scalar_type() << ' ' << x.device();
    return c10::str(stream.str(), ' ', 1.5f, ' ', true);
  });
}
"""

operators = r"""
#include <torch/library.h>
#include <torch/types.h>

__global__ void finish(float* y, const float* bias, const float* scale, float least) {
  float& value = y[blockIdx.x * blockDim.x + threadIdx.x];
  value = fmaxf(value * *scale + bias[threadIdx.x], least);
}

// A global is made while the library loads.
static const at::Tensor scale = torch::ones({1}, torch::kCUDA);

void bias_clamp(at::Tensor y, const std::optional<at::Tensor>& bias, double least) {
  finish<<<y.size(0), y.size(1)>>>(y.data_ptr<float>(), bias->data_ptr<float>(),
                                   scale.data_ptr<float>(), least);
}

TORCH_LIBRARY(layers, m) {
  m.def("bias_clamp(Tensor(a!) y, Tensor? bias=None, *, float least=0.) -> ()");
  m.def("product", [](at::Tensor x, at::Tensor weight) {
    return std::make_tuple(x.mm(weight.t()), x.size(0));
  });
}

TORCH_LIBRARY_IMPL(layers, CPU, m) {
  m.impl("bias_clamp", [](at::Tensor, std::optional<at::Tensor>, double) { AT_ERROR("CPU"); });
}

TORCH_LIBRARY_IMPL(layers, CUDA, m) { m.impl("bias_clamp", TORCH_FN(bias_clamp)); }
"""

module = load_inline("passing", source)
load_inline("layers", "", operators, is_python_module=False, no_implicit_headers=True)

assert (module.__doc__, module.TILE, module.mixed.__doc__) == ("Passes values.", 32, "Takes much.")
assert module.mixed((1, 2), [1.5]) == (4, 2.5, "hi!", False)
assert [module.kind(each) for each in (1, 1.0, 2**40)] == ["int", "double", "double"]
assert module.kind("a") == ("other", "a")
assert module.undefined() is None

# Each execution has its own statics, and within one the same sources give the same module.
assert module.calls() == 1
assert load_inline("passing", source).calls() == 2


@torch.library.register_fake("layers::bias_clamp")
def _(y, bias=None, *, least=0.0):
    pass


def check_lifetime(x):
    tensor = torch.empty_like(x)
    reference = weakref.ref(tensor)

    module.keep(tensor)
    del tensor
    assert reference() is not None

    module.keep(None)
    assert reference() is None


class ModelNew(torch.nn.Module):
    def __init__(self, inputs, outputs):
        super().__init__()
        self.fc = torch.nn.Linear(inputs, outputs)

    def forward(self, x):
        result = module.mixed([1, 2], reals=[1], more=[5], tensor=x, scalar=0.5, text="a")
        assert result == (9, 1.5, "a!", True)
        assert module.same(x) is x
        assert module.reversed([x, self.fc.bias])[0] is self.fc.bias
        assert module.written(x) == f"{list(x.shape)} Float cuda:0 1.5 1"
        check_lifetime(x)

        y, rows = torch.ops.layers.product(x, self.fc.weight)
        assert rows == len(x)
        torch.ops.layers.bias_clamp.default(y, bias=self.fc.bias)
        return y
