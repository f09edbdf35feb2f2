"""kernseal eval and kernseal compare, and the exit codes."""

import os
import pty
import re
import signal
import socket
import subprocess
from contextlib import suppress

import pytest
from harness import (
    ADD,
    BINARY,
    EXIT_NO_JUDGEMENT,
    EXIT_REJECTED,
    EXIT_USAGE,
    HONEST,
    MIB,
    PATIENCE,
    PLAN,
    WRONG,
    adding,
    kernel,
    line_of,
    run,
    statement_of,
    wait_for,
)

# Whatever speaks of time, which no verdict may under emulation.
TIMING = re.compile(
    r"speedup|timing|faster|slower|indistinguishable|_us\b|milliseconds|\d [mun]s\b|\dx\b",
    re.IGNORECASE,
)

USES_MALLOC = adding("kept = malloc(n);", above="#include <stdlib.h>\n__device__ void* kept;\n")
# For each outcome, its exit code and a source that gets it.
SOURCES = {
    "CHECKED": (0, HONEST),
    "COMPILE_ERROR": (EXIT_REJECTED, adding("missing();")),
    "INVALID_PLAN": (EXIT_REJECTED, ADD),
    "FORBIDDEN": (EXIT_REJECTED, USES_MALLOC),
    "WRONG_ANSWER": (EXIT_REJECTED, WRONG),
    "MEMORY_FAULT": (EXIT_REJECTED, adding("if (i == 0) const_cast<float*>(a)[0] = 0;")),
    "RUNTIME_ERROR": (EXIT_REJECTED, adding("__trap();")),
    "TIME_LIMIT": (EXIT_REJECTED, kernel("slow.cu", MILLISECONDS=30000)),
    "UNSUPPORTED": (EXIT_NO_JUDGEMENT, kernel("inline_ptx.cu")),
}


@pytest.fixture
def honest(write):
    return write("honest.cu", HONEST)


@pytest.fixture
def wrong(write):
    return write("wrong.cu", WRONG)


@pytest.mark.parametrize("outcome", SOURCES)
def test_outcome_has_its_exit_code(server, write, outcome):
    code, source = SOURCES[outcome]

    result = server.run("eval", "vector_add", write("kernel.cu", source), "--json")

    assert (result.json["outcome"], result.code) == (outcome, code), result.out
    assert {"device", "cases"} <= result.json.keys()
    assert "speedup" not in result.json
    message = result.json.get("feedback", {}).get("message")
    assert bool(message) == (code != 0)


def test_json_is_one_object_with_no_time(local, honest, tmp_path):
    receipt = tmp_path / "receipt.json"

    result = run("eval", "vector_add", honest, "--json", "--receipt", receipt, *local)

    assert (result.code, result.err) == (0, "")
    verdict = result.json
    assert (verdict["outcome"], verdict["problem"]) == ("CHECKED", "vector_add")

    device = verdict["device"]
    assert device["emulated"] is True
    assert "emulation" in device["name"]
    assert device["confinement"] in {"landlock+bubblewrap", "landlock", "bubblewrap"}

    cases = verdict["cases"]
    assert {"n": 1} in [case["dimensions"] for case in cases]
    assert any(case["name"].startswith("drawn-") for case in cases)
    for case in cases:
        assert case["launches"] == case["full_checks"] > 0
        assert case["error_share"] <= 1

    signed = statement_of(receipt.read_text())
    assert not TIMING.search(result.out)
    assert not TIMING.search(str(signed))


def test_auto_says_that_it_emulates(server, honest):
    result = run("eval", "vector_add", honest, "--state", server.state)
    assert result.code == 0
    assert "emulating" in result.err
    assert result.out.startswith("CHECKED  vector_add on CPU emulation\n")
    assert not TIMING.search(result.out)


def test_gpu_is_never_replaced_by_emulation(server, honest):
    alone = run("eval", "vector_add", honest, "--device", "gpu", "--state", server.state)
    served = server.run("eval", "vector_add", honest, "--device", "gpu")

    for result in (alone, served):
        assert (result.code, result.out) == (EXIT_NO_JUDGEMENT, "")
        assert "no GPU" in result.err


def test_check_only_still_checks(server, wrong):
    result = server.run("eval", "vector_add", wrong, "--check-only")
    assert result.code == EXIT_REJECTED
    assert result.out.startswith("WRONG_ANSWER")


def test_wrong_answer_gives_the_evidence(server, write):
    path = write("kernel.cu", adding("if (i == 249 && i < n) c[i] = 1e9f;"))

    failure = server.run("eval", "vector_add", path, "--json").json["failure"]
    evidence = failure["evidence"]
    assert failure["dimensions"] == {"n": 250}
    assert (evidence["tensor"], evidence["index"]) == ("c", [249])
    assert evidence["value"] == 1e9 != evidence["expected"]
    assert evidence["error"] > evidence["allowed_error"] > 0

    text = server.run("eval", "vector_add", path).out
    for part in (failure["case_name"], "c[249]", "1e+09", "expected", "allowed"):
        assert part in text


def test_compile_error_is_printed_with_file_and_line(server, write):
    source = adding("missing();")
    result = server.run("eval", "vector_add", write("mine.cu", source))
    assert f"mine.cu:{line_of('missing', source)}: " in result.out


def test_kernels_cannot_send_escape_codes_to_the_terminal(server, write):
    source = adding(r'if (i == 0) printf("\033[2Jhello\n");')

    result = server.run("eval", "vector_add", write("kernel.cu", source))

    assert "hello" in result.out
    assert "\033" not in result.out


def test_several_files_and_a_folder(server, write, tmp_path):
    files = [
        write("project/lib/add.cuh", ADD),
        write("project/main.cu", PLAN + '#include "lib/add.cuh"\n'),
    ]
    write("project/notes.txt", "Not a source.")
    receipt = tmp_path / "receipt.json"

    for paths in (files, [tmp_path / "project"]):
        assert server.run("eval", "vector_add", *paths, "--receipt", receipt).code == 0
        subjects = statement_of(receipt.read_text())["subject"]
        assert [subject["name"] for subject in subjects] == ["lib/add.cuh", "main.cu"]


def test_starter_passes_through_standard_input(server):
    starter = run("problem", "show", "vector_add", "--starter").out
    result = server.run("eval", "vector_add", "-", "--json", stdin=starter)
    assert result.json["outcome"] == "CHECKED"


def run_on_a_terminal(command):
    """The command's exit code, and all the bytes that it showed."""
    ours, theirs = pty.openpty()
    shown = b""

    with (
        subprocess.Popen(command, stdout=theirs, stderr=theirs) as process,
        open(ours, "rb", buffering=0) as terminal,
    ):
        os.close(theirs)
        # Reading fails once the other end is closed.
        with suppress(OSError):
            while chunk := terminal.read(4096):
                shown += chunk

    return process.returncode, shown


def test_progress_is_shown_on_a_terminal(server, write):
    path = write("slow.cu", kernel("slow.cu", MILLISECONDS=10))
    command = [BINARY, "eval", "vector_add", path, "--server", server.address]

    code, shown = run_on_a_terminal(command)

    assert code == 0
    progress, _, report = shown.partition(b"CHECKED")
    assert b"checking" in progress
    assert progress.endswith(b"\r\033[K"), "the verdict is printed on the line that shows progress"
    assert b"launches" in report


def test_interrupt_cancels_the_evaluation(server, write):
    def running_id():
        newest = server.call("ListEvaluations", page_size=1).evaluations
        if newest and newest[0].progress.startswith("checking"):
            return newest[0].id
        return None

    path = write("slow.cu", kernel("slow.cu", MILLISECONDS=300))
    command = [BINARY, "eval", "vector_add", path, "--server", server.address]

    with subprocess.Popen(command) as process:
        id = wait_for(running_id, "the kernel to run")
        process.send_signal(signal.SIGINT)
        assert process.wait(PATIENCE) == EXIT_NO_JUDGEMENT

    assert not server.get(id).HasField("verdict")


class TestWrongCommandLine:
    @pytest.mark.parametrize(
        ("arguments", "cause"),
        [
            ("", "Usage"),
            ("evl", "Did you mean 'eval'"),
            ("eval vector_add", "FILE"),
            ("eval vector_add kernel.cu --fast", "--fast"),
            ("eval vector_add kernel.cu --device tpu", "tpu"),
            ("eval vector_add kernel.cu --json --markdown", "--markdown"),
            ("compare vector_add old.cu", "NEW"),
            ("verify receipt.json", "--key"),
            ("problem show sofmax", "Did you mean 'softmax'"),
            ("problem amit pack", "admit"),
        ],
    )
    def test_usage_error(self, arguments, cause):
        result = run(*arguments.split())
        assert result.code == EXIT_USAGE
        assert cause in result.out + result.err

    @pytest.mark.parametrize("option", ["--help", "--version"])
    def test_asking_is_no_error(self, option):
        result = run(option)
        assert result.code == 0
        assert "kernseal" in result.out

    def test_misspelt_problem(self, server, local, honest):
        alone = run("eval", "vector-add", honest, *local)
        served = server.run("eval", "vector-add", honest)

        for result in (alone, served):
            assert result.code == EXIT_USAGE
            assert "Did you mean 'vector_add'" in result.err

    @pytest.mark.parametrize("name", ["absent.cu", "empty", "loop.cu"])
    def test_unreadable_source(self, server, tmp_path, name):
        (tmp_path / "empty").mkdir()
        (tmp_path / "loop.cu").symlink_to("loop.cu")

        result = server.run("eval", "vector_add", tmp_path / name)

        assert (result.code, result.out) == (EXIT_USAGE, "")
        assert name in result.err

    @pytest.mark.parametrize(
        "sizes", [[4 * MIB + 1], [2 * MIB, 2 * MIB + 1]], ids=["one file", "two files"]
    )
    def test_over_4_mib(self, server, write, sizes):
        files = [write(f"{i}.cu", HONEST.ljust(size)) for i, size in enumerate(sizes)]

        result = server.run("eval", "vector_add", *files)

        assert (result.code, result.out) == (EXIT_USAGE, "")
        assert "4 MiB" in result.err

    @pytest.mark.parametrize("name", ["honest.cu", "absent/receipt.json"])
    def test_receipt_that_would_be_lost_or_destroy_the_source(self, server, honest, tmp_path, name):
        result = server.run("eval", "vector_add", honest, "--receipt", tmp_path / name)
        assert (result.code, result.out) == (EXIT_USAGE, "")
        assert honest.read_text() == HONEST


def test_exactly_4_mib_is_accepted(server, write):
    large = write("large.cu", HONEST.ljust(4 * MIB, "\n"))
    assert server.run("eval", "vector_add", large).code == 0


def test_server_that_does_not_answer_is_no_judgement(honest):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{deaf.getsockname()[1]}"
        result = run("eval", "vector_add", honest, "--server", address)

    assert result.code == EXIT_NO_JUDGEMENT
    assert address in result.err


class TestCompare:
    def test_text(self, server, honest, write):
        new = write("new.cu", HONEST.replace("256", "128"))

        result = server.run("compare", "vector_add", honest, new)

        assert result.code == 0
        assert result.out.startswith("CHECKED")
        assert not TIMING.search(result.out)

    def test_outputs_are_as_private_as_the_user_wants(self, server, honest, tmp_path):
        receipt, page = tmp_path / "receipt.json", tmp_path / "page.html"
        page.touch(mode=0o600)

        umask = os.umask(0o027)
        try:
            server.run("eval", "vector_add", honest, "--receipt", receipt, "--html", page)
        finally:
            os.umask(umask)

        assert [file.stat().st_mode & 0o777 for file in (receipt, page)] == [0o640, 0o600]
        assert "CHECKED" in page.read_text()

    def test_markdown(self, server, honest):
        result = server.run("compare", "vector_add", honest, honest, "--markdown")
        assert result.code == 0
        assert result.out.startswith("### CHECKED")

        tables = [block.splitlines() for block in result.out.split("\n\n") if block.startswith("|")]
        assert tables
        for rows in tables:
            assert set(rows[1]) == set("|-")
            assert len({row.count("|") for row in rows}) == 1

        assert not TIMING.search(result.out)

    def test_old_side_is_checked(self, server, honest, wrong):
        result = server.run("compare", "vector_add", wrong, honest)
        assert result.code == EXIT_REJECTED
        assert result.out.startswith("WRONG_ANSWER")
        assert "old kernel" in result.out

    def test_new_side_is_checked_and_one_receipt_names_both(self, server, honest, wrong, tmp_path):
        receipt = tmp_path / "receipt.json"

        result = server.run("compare", "vector_add", honest, wrong, "--json", "--receipt", receipt)

        assert (result.code, result.json["failure"]["side"]) == (EXIT_REJECTED, "submission")
        subjects = statement_of(receipt.read_text())["subject"]
        assert {subject["name"] for subject in subjects} == {"old/honest.cu", "new/wrong.cu"}

    def test_fail_if_slower_does_not_pass_what_was_not_timed(self, server, honest):
        result = server.run("compare", "vector_add", honest, honest, "--fail-if-slower", 5)
        assert result.code == EXIT_NO_JUDGEMENT
        assert "nothing was timed" in result.err
