"""Signatures, returned outputs, prepare, imports and errors."""

import pytest
from triton_harness import outline, request, rows_scope, scope, source, source_request, tensor

COPY_X_TO_Y = ("copy", (1, 0), (0, 0), 1024)
WEIGHTED = scope(
    [tensor("x", [4]), tensor("w", [4], weight=True), tensor("y", [4], writable=True)],
    n=4,
    eps=0.5,
)


@pytest.mark.parametrize(
    ("parameters", "shown", "printed"),
    [
        ("x, y, height, width", "height, width", "8 32"),
        ("x, y, height", "height", "8"),
        ("x, y, cols", "cols", "32"),
        ("x, y, COLS, ROWS", "COLS, ROWS", "32 8"),
        ("x, y, block=64, *, cols", "block, cols", "64 32"),
        ("x, y, *numbers", "numbers", "(8, 32)"),
        ("x, y=None", "y is None", "False"),
        ("x, rows, cols", "rows, cols", "8 32"),
        ("x, dim=-1", "dim", "-1"),
    ],
)
def test_signatures(record, parameters, shown, printed):
    reply = record(f"def solution({parameters}):\n    print({shown})\n    return x.clone()")

    assert reply["log"] == f"{printed}\n"
    assert outline(reply["lists"][0]["steps"]) == [COPY_X_TO_Y]
    assert reply["lists"][0]["scratch"] == []


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("def solution(): pass", "must be `solution(x, y, rows, cols)`"),
        ("def solution(x, y, a, b, c): pass", "must be `solution(x, y, rows, cols)`"),
        ("def solution(x): pass", "must return y"),
        ("def solution(x): return x, x", "must return y"),
        (
            "def solution(x): return x.new_empty(32, 8)",
            "`y` is float32[8, 32], but `solution` returned float32[32, 8]",
        ),
        ("def solution(x): return torch.empty(8, 32, dtype=torch.half)", "returned float16[8, 32]"),
    ],
)
def test_wrong_signatures_and_results(refused, text, words):
    refused(f"{text}  # here", "INVALID_PLAN", words)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("def solve(x, y): pass", "must define `solution(x, y, rows, cols)`"),
        ("@triton.jit\ndef solution(x, y): pass", "plain Python function"),
        ("def solution(x, y): [torch.zeros(1) for _ in range(257)]", "257 scratch tensors"),
        ("def solution(x, y): torch.zeros((1 << 30) + 1)", "bytes of scratch"),
    ],
)
def test_invalid_plans_without_a_line(ask, text, words):
    fault = ask(source_request(text))["fault"]

    assert fault["outcome"] == "INVALID_PLAN"
    assert words in fault["message"]


def test_a_returned_part_of_a_tensor_is_copied(record):
    reply = record("def solution(x): return x.new_zeros(9, 32)[1:]")

    steps = outline(reply["lists"][0]["steps"])
    assert steps == [("fill", (2, 0), 1152, 0), ("copy", (1, 0), (2, 128), 1024)]
    assert "a copy of it is timed" in reply["log"]


def test_one_tensor_returned_for_two_outputs(record):
    outputs = [tensor("y", [4], writable=True), tensor("z", [4], writable=True)]
    two = scope([tensor("x", [4]), *outputs])

    (launch_list,) = record("def solution(x): return [torch.zeros_like(x)] * 2", two)["lists"]

    assert outline(launch_list["steps"]) == [("fill", (1, 0), 16, 0), ("copy", (2, 0), (1, 0), 16)]


def test_an_output_written_in_place_is_not_replaced(record):
    (launch_list,) = record("def solution(x, y): y.copy_(x); return torch.empty_like(x)")["lists"]

    assert outline(launch_list["steps"]) == [COPY_X_TO_Y]


def test_prepare_hands_on_scratch_which_never_becomes_an_output(record):
    text = """
        def prepare(w, n, eps):
            global packed
            assert (n, eps) == (4, 0.5)
            packed = w.clone()

        def solution(x, w):
            return packed
    """

    (launch_list,) = record(text, WEIGHTED)["lists"]

    assert outline(launch_list["prepare"]) == [("copy", (3, 0), (1, 0), 16)]
    assert outline(launch_list["steps"]) == [("copy", (2, 0), (3, 0), 16)]


def test_prepare_is_an_ordinary_name_without_weights(record):
    reply = record("def prepare(x): raise ValueError\ndef solution(x, y): pass")

    assert reply["lists"][0]["prepare"] == []


def test_modules_autograd_functions_and_custom_operators_are_only_wrappers(record):
    text = """
        @torch.library.custom_op("submission::duplicate", mutates_args=())
        def duplicate(x: torch.Tensor) -> torch.Tensor:
            assert x.is_cuda
            x.record_stream(torch.cuda.current_stream())
            return x.clone()

        class Function(torch.autograd.Function):
            @staticmethod
            def forward(context, x):
                return torch.ops.submission.duplicate(x)

        class Model(torch.nn.Module):
            def forward(self, x):
                return Function.apply(x)

        @torch.no_grad()
        def solution(x):
            return Model().cuda()(x)
    """

    reply = record(text, rows_scope(), rows_scope())

    assert [outline(each["steps"]) for each in reply["lists"]] == [[COPY_X_TO_Y]] * 2


def test_every_module_is_executed_afresh_for_each_scope(ask):
    main = """
        from parts.state import calls

        def solution(x, y):
            calls.append(1)
            print(len(calls))
    """
    files = {
        "my-solution.py": source(main).encode(),
        "parts/state.py": b"calls = []",
        "notes.txt": b"\xff",
    }

    reply = ask(request(files, [rows_scope()] * 2))

    assert reply["log"] == "1\n1\n"


def test_an_error_in_an_imported_kernel_names_its_file_and_case(ask):
    files = {
        "main.py": b"from helper import kernel\ndef solution(x, y):\n    kernel[(1,)](x)",
        "helper.py": source("@triton.jit\ndef kernel(x):\n    tl.arange(0, 3)").encode(),
    }
    tiny = rows_scope() | {"case_name": "tiny"}

    fault = ask(request(files, [tiny]))["fault"]

    assert fault["outcome"] == "COMPILE_ERROR"
    assert (fault["file"], fault["line"]) == ("helper.py", 4)
    assert "power of 2" in fault["message"]
    assert fault["message"].endswith("(case tiny)")
    assert fault["log"] == "helper.py:4: tl.arange(0, 3)\nmain.py:3: kernel[(1,)](x)\n"


@pytest.mark.parametrize(
    ("text", "outcome", "words"),
    [
        ("def solution(x, y)  # here\n    pass", "COMPILE_ERROR", "SyntaxError"),
        ("import absent  # here", "COMPILE_ERROR", "No module named 'absent'"),
        ("tl.absent  # here", "COMPILE_ERROR", "AttributeError"),
        ("a = '\0'  # here", "COMPILE_ERROR", "null byte"),
        (
            "def solution(x, y): assert x.ndim == 3, 'three'  # here",
            "RUNTIME_ERROR",
            "AssertionError: three",
        ),
        ("def solution(x, y): x.view(7)  # here", "RUNTIME_ERROR", "invalid for input"),
        ("def solution(x, y): raise SystemExit(0)  # here", "RUNTIME_ERROR", "SystemExit"),
        ("def solution(x, y): solution(x, y)  # here", "RUNTIME_ERROR", "RecursionError"),
        (
            "def solution(x, y): raise ValueError('\\ud800' * 9999)  # here",
            "RUNTIME_ERROR",
            "ValueError",
        ),
    ],
)
def test_errors(refused, text, outcome, words):
    refused(text, outcome, words)


def test_a_file_that_is_not_text(ask):
    fault = ask(request({"main.py": b"\xff\xfe"}, [rows_scope()]))["fault"]

    assert fault["outcome"] == "COMPILE_ERROR"
    assert fault["file"] == "main.py"


def test_what_a_wrapper_prints_is_cut(record):
    reply = record("def solution(x, y): print('a' * 1000000)")

    assert 1000 < len(reply["log"]) <= 4000
