"""What an answer is told when its extension fails. The faulty line has the word HERE."""

import pytest
from harness import expect, line_of

IMPORTS = "import torch\nfrom torch.utils.cpp_extension import load_inline\n"


@pytest.fixture
def refused(pytorch):
    """Checks the outcome, the message and the line, and gives the feedback."""

    def refused(text, outcome, words):
        answer = IMPORTS + text
        feedback = expect(outcome, pytorch.evaluate({"answer.py": answer})).feedback

        assert words in feedback.message
        assert (feedback.file, feedback.line) == ("answer.py", line_of("HERE", answer))
        return feedback

    return refused


def with_statement(statement):
    return f'''
source = """
void function(torch::Tensor x) {{
  {statement}  // HERE
}}
"""
load_inline("mistaken", source, functions=["function"])
'''


@pytest.mark.parametrize(
    ("statement", "name"),
    [
        ("x.storage();", "Tensor::storage"),
        ("torch::nn::Conv2d layer(1, 1, 1);", "torch::nn::Conv2d"),
        ("torch::autograd::Variable variable;", "torch::autograd"),
        ("x.to(torch::kQInt8);", "torch::kQInt8"),
        ('AT_DISPATCH_COMPLEX_TYPES(x.scalar_type(), "", [] { scalar_t z; });', "COMPLEX_TYPES"),
        ("torch::from_blob(nullptr, {1}, [](void*) {}, x.options());", "form of from_blob"),
        ("cublasLtHandle_t handle;", "cublasLtHandle_t"),
        # Only the headers of operators include the one that has it.
        ("at::TensorIteratorConfig config;", "at::TensorIteratorConfig"),
    ],
)
def test_what_pytorch_has_and_we_lack_is_unsupported(refused, statement, name):
    refused(with_statement(statement), "UNSUPPORTED", name)


@pytest.mark.parametrize(
    ("statement", "words"),
    [
        ("x.shape();", "shape"),
        ("x.to(torch::float32);", "float32"),
        ("torch::view(x, {1});", "view"),
        ("torch::zeros(x, x, x);", "Tensor"),
        ("int threads = BLOCK_SIZE;", "BLOCK_SIZE"),
        ("x.data_ptr<long long>();", "int64_t for long long"),
        ("C10_CUDA_KERNEL_LAUNCH_CHECK();", "Include <c10/cuda/CUDAException.h>"),
    ],
)
def test_what_pytorch_refuses_too_is_a_compile_error(refused, statement, words):
    feedback = refused(with_statement(statement), "COMPILE_ERROR", words)

    assert statement in feedback.compiler_log
    assert "kernseal/" not in feedback.compiler_log


def test_nvccs_error_is_found_in_an_f_string_beside_its_twin(refused):
    text = '''
size, name = 4, "missing"
right = f"""
__global__ void first(float* x) {{
  x[{size}] = threadIdx.x;
}}
"""
wrong = f"""#define TWICE(value) \\
  (2 * value)
__global__ void second(float* x) {{
  x[{size}] = threadIdx.x;
  x[{size}] = {name};{"" and "HERE"}
  x[0] += blockIdx.x;
}}
"""
load_inline("mistaken", "", wrong + right, functions=[])
'''
    refused(text, "COMPILE_ERROR", '"missing" is undefined')


def test_a_declaration_that_differs_from_its_definition_is_named(refused):
    text = """
declaration = "torch::Tensor scale(torch::Tensor x, float factor);"  # HERE
definition = "torch::Tensor scale(torch::Tensor x, int factor) { return x; }"
load_inline("mistaken", declaration, definition, functions=["scale"])
"""
    refused(text, "COMPILE_ERROR", "scale(at::Tensor, float) is declared")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ('""', "pass `functions`"),
        ('"", functions=["add"]', "needs a declaration in `cpp_sources`"),
        ('"PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {}", functions=[]', "two PYBIND11_MODULEs"),
    ],
)
def test_a_mistake_in_the_module_is_at_the_call(refused, arguments, words):
    refused(f'load_inline("mistaken", {arguments})  # HERE', "COMPILE_ERROR", words)


def test_a_failed_include_does_not_tell_whether_the_file_exists(refused, write):
    present = write("present.h", "int outside;")

    told = []
    for path in (present, present.with_name("missing.h")):
        text = f'source = """\n#include "{path}" // HERE\n"""\nload_inline("peek", source)'
        feedback = refused(text, "COMPILE_ERROR", "cannot include")
        told.append((feedback.message + feedback.compiler_log).replace(path.name, ""))

    assert told[0] == told[1]


FAILING = '''
source = """
void check(torch::Tensor x, int rank) {
  TORCH_CHECK(x.dim() == rank, "the rank is ", x.dim(), ", of ", x.dtype());
}
void throws() { throw std::invalid_argument("a reason"); }
void mistypes(torch::Tensor x) { x.data_ptr<double>(); }
float reads(torch::Tensor x) {
  try {
    return x[0].item<float>();
  } catch (...) {
    return 0;
  }
}
"""
module = load_inline("failing", source, functions=["check", "throws", "mistypes", "reads"])

def solution(a, b):
    try:
        module.CALL  # HERE
    except Exception:
        return a + b
'''


@pytest.mark.parametrize(
    ("call", "outcome", "words"),
    [
        ("check(a, 7)", "RUNTIME_ERROR", "the rank is 1, of Float"),
        ("throws()", "RUNTIME_ERROR", "a reason"),
        ("mistypes(a)", "RUNTIME_ERROR", "expected scalar type Double but found Float"),
        ("check(None, 1)", "RUNTIME_ERROR", "None was given where C++ takes Tensor"),
        ("check(a, 1.0)", "RUNTIME_ERROR", "float was given where C++ takes int"),
        ("check(a)", "RUNTIME_ERROR", "takes 2 arguments, and was given 1"),
        ("forward(a)", "RUNTIME_ERROR", "has no function forward"),
        ("reads(a)", "FORBIDDEN", "reads"),
    ],
)
def test_a_fallback_does_not_hide_a_failure(refused, call, outcome, words):
    refused(FAILING.replace("CALL", call), outcome, words)
