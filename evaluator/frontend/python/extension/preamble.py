"""The lines that go before a unit: the headers and operators that its text shows a need for.

PyTorch's headers include most of the standard library, and sources rely on that. Ours would take
seconds longer if they did the same.
"""

import re

from . import cpp_text, operators

# Each standard header, with the names in std:: that call for it.
STANDARD_NAMES = {
    "algorithm": "min max minmax clamp sort stable_sort reverse copy copy_n fill fill_n find "
    "find_if transform all_of any_of none_of for_each count count_if equal min_element "
    "max_element lower_bound upper_bound unique remove remove_if rotate",
    "array": "array",
    "atomic": "atomic",
    "chrono": "chrono",
    "cmath": "abs fabs sqrt sqrtf cbrt exp expf exp2 expm1 log logf log2 log10 log1p pow powf "
    "floor ceil round lround trunc fmod fmax fmin fma sin cos tan sinh cosh tanh asin acos atan "
    "atan2 erf erfc hypot isnan isinf isfinite copysign signbit",
    "functional": "function multiplies plus minus less greater hash ref cref bind",
    "iomanip": "setw setprecision setfill",
    "iostream": "cout cerr clog endl flush ostream fixed",
    "map": "map",
    "memory": "unique_ptr shared_ptr make_unique make_shared",
    "mutex": "mutex lock_guard unique_lock once_flag call_once",
    "numeric": "accumulate iota gcd lcm partial_sum inner_product",
    "set": "set",
    "sstream": "stringstream ostringstream istringstream",
    "stdexcept": "runtime_error invalid_argument logic_error out_of_range domain_error "
    "length_error overflow_error range_error",
    "string": "string to_string string_view stoi stol stof stod",
    "tuple": "tuple make_tuple tie get ignore apply forward_as_tuple",
    "unordered_map": "unordered_map",
    "unordered_set": "unordered_set",
    "vector": "vector begin end size",
}
HEADER_OF_NAME = {
    name: header for header, names in STANDARD_NAMES.items() for name in names.split()
}

# What bridge.h includes in any case.
ALWAYS_THERE = re.compile(
    r"u?int\w+_t|size_t|ptrdiff_t|nullptr_t|numeric_limits|optional|nullopt|make_optional|move"
    r"|forward|swap|pair|make_pair|exception|initializer_list|mem\w+|f?printf|exit|abort|malloc"
    r"|free|is_(same|floating_point|integral|arithmetic)(_v)?|(conditional|enable_if|decay)(_t)?"
    r"|(true|false)_type|integral_constant|declval"
)

# For a source that uses a name which is not listed above.
OTHER_HEADERS = "bitset complex deque fstream iterator list queue random stack thread variant"

# Each header that a source may need without naming std::, with the sign of that.
HEADER_SIGNS = {
    "algorithm": r"\bc?begin\s*\(",
    "math.h": r"\b(M_[A-Z0-9_]+|INFINITY|NAN|HUGE_VALF?)\b|\b("
    + "|".join(STANDARD_NAMES["cmath"].split())
    + r")f?\s*\(",
    "string": r"\b(str|toString|string_view)\b",
    "sys/time.h": r"\bgettimeofday\b",
    "typeinfo": r"\btypeid\b",
    "unistd.h": r"\b(getpid|u?sleep)\s*\(",
    "time.h": r"\b(time|clock)\s*\(",
    "vector": r"\b(vec|rbegin)\s*\(",
}
# The same, for the toolkit's headers that PyTorch's include under nvcc.
CUDA_HEADER_SIGNS = {
    "cuda_bf16.h": r"\b(\w*nv_bfloat16\w*|__\w*bfloat16\w*|make_bfloat162|cuda_bf16)\b",
    "cuda_fp16.h": r"\b(half2?|nv_half\w*|__\w*half\w*|make_half2|cuda_fp16)\b",
    "cuda_fp4.h": r"\b__nv_\w*fp4",
    "cuda_fp8.h": r"\b__nv_\w*fp8",
    "thrust/complex.h": r"\b(thrust|cuda::std)::",
}

# Each macro KERNSEAL_USES_*, with the sign that the source needs what it guards.
FEATURE_SIGNS = {
    "NARROW_FLOATS": r"Half|[fF]loat16|_HALF|_REDUCED_|\bkF16\b",
    "INDEXING": r"\b(indexing|index_put_)\b|[.>]\s*index\s*\(",
    "FUNCTIONAL": r"\btorch\s*::\s*nn\b|\bnn\s*::",
    "MODULE": r"\b(PYBIND11_MODULE|pybind11|py)\b",
    "LIBRARY": r"\b(TORCH_LIBRARY\w*|Library)\b",
    "CUBLAS": r"cublas[A-Z]|CUBLAS_|CUDABlas|CUDABLAS",
}

# A header of these has a macro KERNSEAL_USES_* too, since ours do more when it is there.
ANNOUNCED_HEADERS = {"string", "vector", "cuda_fp16.h", "cuda_bf16.h"}

# With one of these, a unit of g++'s has the toolkit's headers too.
BRINGS_CUDA = re.compile(r"cublas|ATen/cuda/|cuda_[bf]\w16")

METHOD_CALL = re.compile(r"(?:\.|->)\s*(\w+)\s*\(")
FUNCTION_USE = re.compile(r"\b(?:torch|at)\s*::\s*(\w+)")
# Argument-dependent lookup finds an operator that is called with no namespace.
UNQUALIFIED_CALL = re.compile(r"(?<![\w.:>])(\w+)\s*\(")


def shown(signs: dict[str, str], code: str) -> set[str]:
    return {name for name, sign in signs.items() if re.search(sign, code)}


def standard_headers(code: str) -> set[str]:
    names = set(re.findall(r"\bstd\s*::\s*(\w+)", code))
    headers = {HEADER_OF_NAME[name] for name in names if name in HEADER_OF_NAME}
    headers |= shown(HEADER_SIGNS, code)

    unknown = [name for name in names - set(HEADER_OF_NAME) if not ALWAYS_THERE.fullmatch(name)]
    if unknown or re.search(r"\busing\s+namespace\s+std\b", code):
        headers |= {*STANDARD_NAMES, *OTHER_HEADERS.split()}
    return headers


def macro(name: str, definitions: list[str]) -> str:
    return " \\\n  ".join([f"#define {name}", *definitions])


def preamble(text: str, is_cuda: bool) -> str:
    """`text` is that of the unit, with that of the headers that it may include."""
    code = cpp_text.bare(text)

    method_names = set(METHOD_CALL.findall(code))
    function_names = {*FUNCTION_USE.findall(code), *UNQUALIFIED_CALL.findall(code)}
    methods = [each for name in sorted(method_names) for each in operators.methods(name)]
    functions = [each for name in sorted(function_names) for each in operators.functions(name)]

    headers = standard_headers(code)
    headers |= standard_headers(" ".join(re.findall(r"std::\w+", " ".join(methods + functions))))
    if is_cuda or any(map(BRINGS_CUDA.match, cpp_text.included(text))):
        headers |= shown(CUDA_HEADER_SIGNS, code)

    used = shown(FEATURE_SIGNS, code)
    used |= {header.removesuffix(".h").upper() for header in headers & ANNOUNCED_HEADERS}

    lines = [f"#include <{header}>" for header in sorted(headers)]
    lines += [f"#define KERNSEAL_USES_{feature}" for feature in sorted(used)]
    lines += [macro("KERNSEAL_METHODS", methods), macro("KERNSEAL_FUNCTIONS", functions)]
    return "".join(f"{line}\n" for line in lines)
