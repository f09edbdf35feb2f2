"""Source as people save it, and what they are told when it is wrong."""

import codecs

import pytest
from harness import ADD, HONEST, PLAN, adding, expect, kernel, line_of, planned, with_add

COMMENTED = "// Größe: n ≥ 1, 向量加法 🚀\n" + HONEST
LAUNCH = "add<<<cdiv(n, 256), 256>>>(a, b, c, n)"

LICENCE = """\
/*
 * Copyright (c) The kernseal authors.
 * SPDX-License-Identifier: MIT
 */
"""
COMMENTED_CRLF = COMMENTED.replace("\n", "\r\n")
HELPER = "float Sum(float x, float y) { return x + y; }\n"

# Forms of one right submission.
SAVED = {
    "CRLF": HONEST.replace("\n", "\r\n"),
    "byte-order mark": codecs.BOM_UTF8 + HONEST.encode(),
    "UTF-16 little-endian": codecs.BOM_UTF16_LE + COMMENTED_CRLF.encode("utf-16-le"),
    "UTF-16 big-endian": codecs.BOM_UTF16_BE + COMMENTED.encode("utf-16-be"),
    "tabs": HONEST.replace(" ", "\t"),
    "non-ASCII comments": COMMENTED.replace(LAUNCH, LAUNCH + " // für jedes Element"),
    "Latin-1 comment": ("// Größe\n" + HONEST).encode("latin-1"),
    "no final newline": HONEST.rstrip(),
    "licence header": LICENCE + HONEST,
    "plan at the end": ADD + PLAN.rstrip(),
    "plan on one line": f"/* kernseal {LAUNCH} */\n{ADD}",
    "semicolons and comments": planned(
        "// Four warps.\n"
        "let threads = 128; let blocks = cdiv(n, threads);  // Rounded up.\n"
        "add<<<blocks, threads>>>(a, b, c, n);"
    ),
    "dim3": planned("add<<<dim3(cdiv(n, 256), 1), dim3(256)>>>(a, b, c, n)"),
    "extern C": PLAN + 'extern "C" ' + ADD,
    "standard headers": kernel("headers.cu"),
    "constants with no include": adding(
        "const uint32_t j = i; assert(FLT_MAX < INFINITY && j < UINT32_MAX);"
    ),
    "unannotated helper": PLAN + HELPER + ADD.replace("a[i] + b[i]", "Sum(a[i], b[i])"),
    "namespaces": planned(f"outer::inner::{LAUNCH}", f"namespace outer::inner {{\n{ADD}}}\n"),
    "templates": kernel("templates.cu"),
}


@pytest.mark.parametrize("form", SAVED)
def test_source_passes(server, form):
    expect("CHECKED", server.evaluate(SAVED[form]))


def test_scalars_convert_to_their_parameters(server):
    verdict = expect("CHECKED", server.evaluate(with_add("scalars.cu")))
    assert "done" in verdict.feedback.output


@pytest.mark.parametrize(
    ("parameter", "argument", "cause"),
    [
        ("int8_t", "128", "128 does not fit a signed 8-bit"),
        ("short", "n", "does not fit a signed 16-bit"),
        ("unsigned", "-1", "-1 does not fit an unsigned 32-bit"),
        ("int", "1 << 31", "2147483648 does not fit a signed 32-bit"),
        ("int", "1.5", "1.5"),
        ("bool", "2", "2 does not fit a bool"),
        ("float", "1e39", "does not fit a float"),
        ("int", "a", "'a' is a tensor"),
        ("float*", "n", "'n' is a number"),
        ("float2", "1", "can pass only"),
    ],
)
def test_argument_that_does_not_fit_is_refused(server, parameter, argument, cause):
    plan = f"{LAUNCH}\ntake<<<1, 1>>>({argument})"
    source = planned(plan, f"{ADD}__global__ void take({parameter} x) {{}}\n")

    feedback = expect("INVALID_PLAN", server.evaluate(source)).feedback

    assert "argument 1 of take" in feedback.message
    assert cause in feedback.message
    assert feedback.line == line_of("take<<<", source)


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("add<<<1, 256>>>(a, b, c)", "takes 4 arguments"),
        ("add<<<1, 2048>>>(a, b, c, n)", "1024"),
        ("add<<<0, 256>>>(a, b, c, n)", "grid"),
        ("add<<<1, 1, max_shared + 1>>>(a, b, c, n)", "shared"),
        ("let blocks = n / 0", "zero"),
        ("let = 3", "a name"),
        ("zero a", "read-only"),
        ("scratch huge: f32[1 << 40]", "limit"),
    ],
)
def test_plan_error_has_file_line_and_cause(server, statement, cause):
    source = "// A comment.\n" + ADD + planned(f"{LAUNCH}\n\n{statement}\n{LAUNCH}", "")

    feedback = expect("INVALID_PLAN", server.evaluate({"mine.cu": source})).feedback

    assert (feedback.file, feedback.line) == ("mine.cu", line_of(statement, source))
    assert cause in feedback.message


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_compile_error_has_its_line_in_a_windows_file(server, encoding):
    source = adding("missing();")
    saved = source.replace("\n", "\r\n").encode(encoding)

    feedback = expect("COMPILE_ERROR", server.evaluate(saved)).feedback

    assert (feedback.file, feedback.line) == ("kernel.cu", line_of("missing", source))


def test_compile_error_in_a_header_names_the_header(server):
    files = {
        "main.cu": PLAN + '#include "lib/add.cuh"\n',
        "lib/add.cuh": ADD.replace("b[i];", "b[i]"),
    }

    feedback = expect("COMPILE_ERROR", server.evaluate(files)).feedback
    assert (feedback.file, feedback.line) == ("lib/add.cuh", 4)


@pytest.mark.parametrize(
    ("outcome", "source", "meant"),
    [
        pytest.param(
            "INVALID_PLAN",
            planned(LAUNCH.replace("add", "vector_ad"), ADD.replace("add", "vector_add")),
            "vector_add",
            id="kernel",
        ),
        pytest.param(
            "INVALID_PLAN",
            planned(f"scratch partial: f32[4]\nzero partail\n{LAUNCH}"),
            "partial",
            id="scratch",
        ),
        pytest.param("INVALID_PLAN", planned(LAUNCH.replace("(a,", "(A,")), "a", id="tensor"),
        pytest.param(
            "INVALID_PLAN", planned("add<<<sm_cuont, 256>>>(a, b, c, n)"), "sm_count", id="number"
        ),
        pytest.param(
            "COMPILE_ERROR", HONEST.replace("threadIdx", "threadIdX"), "threadIdx", id="identifier"
        ),
    ],
)
def test_misspelt_name_gets_a_suggestion(server, outcome, source, meant):
    verdict = expect(outcome, server.evaluate(source))
    assert f"Did you mean '{meant}'" in verdict.feedback.message


def test_missing_plan_is_answered_with_one_that_works(server):
    message = expect("INVALID_PLAN", server.evaluate(ADD)).feedback.message
    assert "no plan" in message

    suggested = message[message.index("/* kernseal") :]
    expect("CHECKED", server.evaluate(suggested + "\n" + ADD))


@pytest.mark.parametrize("plan", ["", PLAN], ids=["no plan", "with a plan"])
def test_torch_extension_is_explained_briefly(server, plan):
    host = "torch::Tensor forward(torch::Tensor a) { return a; }\n"
    source = f"#include <torch/extension.h>\n{plan}{ADD}{host}"

    feedback = expect("COMPILE_ERROR", server.evaluate(source)).feedback

    assert "torch/extension.h" in feedback.message
    assert "/* kernseal" in feedback.message
    assert len((feedback.message + feedback.compiler_log).splitlines()) < 10


@pytest.mark.parametrize(
    ("outcome", "source", "cause"),
    [
        pytest.param("INVALID_PLAN", "", "no plan", id="empty"),
        pytest.param("INVALID_PLAN", PLAN + HONEST, "one plan", id="two plans"),
        pytest.param("COMPILE_ERROR", b"\x7fELF\2\1\1\0\0\0", "not a text file", id="binary"),
        pytest.param("COMPILE_ERROR", f"```cuda\n{HONEST}```\n", "code fence", id="Markdown"),
        pytest.param(
            "COMPILE_ERROR",
            HONEST + "void go(float* p) { add<<<1, 1>>>(p, p, p, 1); }\n",
            "host code",
            id="launcher",
        ),
    ],
)
def test_wrong_kind_of_file_is_explained(server, outcome, source, cause):
    verdict = expect(outcome, server.evaluate(source))
    assert cause in verdict.feedback.message
