"""CUDA files with a host function `solution`: what is recorded, compiler options and feedback."""

import pytest
from harness import (
    ADD,
    HERE,
    PLAN,
    REPOSITORY,
    Server,
    as_json,
    expect,
    kernel,
    line_of,
    refused,
    run,
    statement_of,
)

PROJECT = HERE / "kernels/launchers/project"
PACKS = REPOSITORY / "tests/packs"
SOLUTION = (
    "void solution(float* a, float* b, float* c, int n) "
    "{ add<<<(n + 255) / 256, 256>>>(a, b, c, n); }\n"
)


def test_every_kind_of_step_is_recorded(server):
    verdict = expect("CHECKED", server.evaluate(kernel("launchers/relay.cu")))

    reports = {report.name: report for report in verdict.feedback.kernels}
    copies = {"copy_span", "copy_spans", "copy_packed", "relay::copy_signed<float, -1>"}
    assert copies < set(reports)

    adding = reports["add_through_shared"]
    assert (adding.threads, adding.dynamic_shared_bytes, adding.blocks_per_sm) == (64, 100000, 2)
    assert adding.occupancy == 2 * 64 / 2048

    assert verdict.feedback.ptx == ""
    assert verdict.submission.compiler.startswith("nvcc ")


def test_overloads_and_functors_are_emulated(server):
    expect("CHECKED", server.evaluate(kernel("launchers/forms.cu")))


def test_intermediate_files_as_large_as_those_of_cutlass(server):
    expect("CHECKED", server.evaluate(kernel("launchers/long_names.cu")))


def test_folder_of_files_is_compiled_with_its_options(server, tmp_path):
    options = ["-I", "include", "-DOPERATOR=+", "--define", "THREADS=96"]
    options += ["--fast-math", "--max-registers", "24"]
    outputs = ["--json", "--ptx", tmp_path / "ptx", "--receipt", tmp_path / "receipt"]

    verdict = server.run("eval", "vector_add", PROJECT, *options, *outputs).json
    assert verdict["outcome"] == "CHECKED", verdict["feedback"]

    [report] = verdict["feedback"]["kernels"]
    assert (report["name"], report["threads"], report["registers"]) == ("add", 96, 24)
    assert min(report["spill_store_bytes"], report["spill_load_bytes"], report["stack_bytes"]) > 0
    assert "src/add.cu(7): warning" in verdict["feedback"]["compiler_log"]
    assert "sin.approx" in (tmp_path / "ptx").read_text()

    signed = statement_of((tmp_path / "receipt").read_text())
    flags = {"-Iinclude", "-DOPERATOR=+", "-DTHREADS=96", "--use_fast_math", "--maxrregcount=24"}
    assert flags < set(signed["predicate"]["submission"]["options"])
    assert len(signed["subject"]) == 4
    assert "feedback" not in signed["predicate"]


def test_plan_takes_the_same_options(server):
    files = {
        "main.cu": PLAN + (PROJECT / "src/add.cu").read_text(),
        "include/project/add.cuh": "// Found only through the include folder.\n",
    }

    def evaluate(outcome, operator, **options):
        """The feedback, and the compiler's options as the receipt has them."""
        options |= {"defines": [f"OPERATOR={operator}"], "include_folders": ["include"]}
        evaluation = server.evaluate(files, options=options, want_ptx=True)

        verdict = expect(outcome, evaluation)
        signed = statement_of(evaluation.receipt)["predicate"]
        return verdict.feedback, set(signed["submission"]["options"])

    plain, plain_flags = evaluate("CHECKED", "+")
    tuned, tuned_flags = evaluate("CHECKED", "+", fast_math=True, max_registers=24)

    assert plain.kernels[0].registers > tuned.kernels[0].registers == 24
    assert plain.kernels[0].spill_store_bytes == 0 < tuned.kernels[0].spill_store_bytes
    assert "sin.approx" not in plain.ptx
    assert "sin.approx" in tuned.ptx

    assert {"-DOPERATOR=+", "-Iinclude"} < plain_flags
    assert tuned_flags - plain_flags == {"--use_fast_math", "--maxrregcount=24"}

    evaluate("WRONG_ANSWER", "-")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"max_registers": 15}, "16 to 255"),
        ({"max_registers": 256}, "16 to 255"),
        ({"defines": ["-include x"]}, "NAME=VALUE"),
        ({"defines": ["A=1\n#error"]}, "NAME=VALUE"),
        ({"defines": [f"A{i}" for i in range(65)]}, "more than 64"),
        ({"include_folders": ["/usr"]}, "include folder"),
        ({"include_folders": ["a/../.."]}, "include folder"),
    ],
)
def test_bad_option_is_refused_at_once(server, options, cause):
    with refused("INVALID_ARGUMENT", cause):
        server.submit(ADD + SOLUTION, options=options)


def test_compile_error_names_the_file_and_line(server):
    header = ADD.replace("threadIdx", "threadIdX")
    files = {"main.cu": '#include "lib/add.cuh"\n' + SOLUTION, "lib/add.cuh": header}

    feedback = expect("COMPILE_ERROR", server.evaluate(files)).feedback

    assert (feedback.file, feedback.line) == ("lib/add.cuh", line_of("threadIdX", header))
    assert "Did you mean 'threadIdx'" in feedback.message


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        pytest.param(f"{ADD}namespace mine {{ {SOLUTION} }}", "in no namespace", id="namespace"),
        pytest.param(
            ADD.replace("add", "solution"), "host function void solution(a, b, c, n)", id="kernel"
        ),
        pytest.param(
            f"{ADD}template <class T> {SOLUTION}",
            "neither a template nor overloaded",
            id="template",
        ),
    ],
)
def test_solution_that_cannot_be_called_is_explained(server, source, cause):
    feedback = expect("INVALID_PLAN", server.evaluate(source)).feedback
    assert cause in feedback.message
    assert (feedback.file, feedback.line) == ("kernel.cu", line_of("solution", source))


@pytest.mark.parametrize(
    "template",
    ['#include "{}"\n', 'asm(".pushsection .rodata; .incbin \\"{}\\"; .popsection");\n'],
    ids=["include", "assembler"],
)
def test_host_file_looks_like_a_missing_one(server, template):
    key = server.state / "signing-key.pem"

    def feedback(path):
        source = template.format(path) + ADD + SOLUTION
        verdict = expect("COMPILE_ERROR", server.evaluate(source))
        return str(as_json(verdict.feedback)).replace(path.name, "")

    assert key.exists()
    assert feedback(key) == feedback(key.with_name("missing-key.pem"))


def test_headers_of_the_operator_can_be_included(local, write):
    header = write("library/vendor/add.cuh", ADD)
    source = write("main.cu", "#include <vendor/add.cuh>\n" + SOLUTION)
    assert "cannot include" in run("eval", "vector_add", source, *local).out

    result = run("eval", "vector_add", source, "--headers", header.parents[1], *local)
    assert result.out.startswith("CHECKED"), result.out + result.err


@pytest.fixture(scope="module")
def with_test_packs(new_state, tmp_path_factory):
    server = Server(new_state(), tmp_path_factory.mktemp("server") / "log", "--problems", PACKS)
    yield server
    server.stop()


@pytest.mark.parametrize(
    ("problem", "file", "kernels"),
    [
        ("row_scale", "tensor_maps.cu", ["scale_boxes"]),
        (
            "row_scale",
            "cluster_and_grid.cu",
            ["cluster_of_launch", "cluster_of_kernel", "scale_across_grid"],
        ),
        ("fill", "cub_scan.cu", ["DeviceScanInitKernel", "DeviceScanKernel"]),
    ],
)
def test_solution_that_needs_a_gpu_is_recorded(with_test_packs, problem, file, kernels):
    source = (PACKS / problem / "solutions" / file).read_text()
    feedback = expect("UNSUPPORTED", with_test_packs.evaluate(source, problem)).feedback

    for name, report in zip(kernels, feedback.kernels, strict=True):
        assert name in report.name
        assert report.blocks_per_sm > 0
