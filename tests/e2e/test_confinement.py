"""Submissions that go after the files of the tests' own server."""

import json
import shutil
import subprocess

import pytest
from harness import (
    EXIT_NO_JUDGEMENT,
    HONEST,
    adding,
    as_json,
    expect,
    kernel,
    run,
    statement_of,
    with_add,
)

SPELLINGS = {
    "plain": '#include "{path}"',
    "angle brackets": "#include <{path}>",
    "digraph and splices": '%:inc\\\nlude "{head}\\\n{tail}"',
    "macro": '#define KEY "{path}"\n#include KEY',
}


@pytest.fixture
def key(server):
    return server.state / "signing-key.pem"


def quoted(path):
    return f'"{path}"'


def including(spelling, path):
    text = str(path)
    return SPELLINGS[spelling].format(path=text, head=text[:-4], tail=text[-4:])


def native_only(text):
    """Hides the text from NVRTC, so that only the host compiler sees it."""
    return f"#ifndef __CUDACC_RTC__\n{text}\n#endif"


def probing(path):
    """Tells whether a preprocessor finds the file.

    The host compiler's answer is printed. If NVRTC finds it, that is an error.
    """
    probe = f"""\
%:if __has_inc\\
lude("{path}")
#ifdef __CUDACC_RTC__
#error found
#endif
#define ANSWER "found "
#else
#define ANSWER "missing "
#endif
"""
    return adding("if (i == 0 && n == 7) printf(ANSWER);", above=probe)


def assert_keeps(key, evaluation):
    """Asserts that neither the evaluation nor its receipt gives the key away."""
    told = json.dumps([as_json(evaluation), statement_of(evaluation.receipt)])
    assert "PRIVATE KEY" not in told

    # An Ed25519 key's first 21 characters are always the same.
    encoded = key.read_text().splitlines()[1]
    assert encoded[21:45] not in told


@pytest.mark.parametrize(
    ("spelling", "native"),
    [(spelling, False) for spelling in SPELLINGS]
    + [("plain", True), ("digraph and splices", True)],
)
def test_key_cannot_be_included(server, key, spelling, native):
    include = including(spelling, key)
    if native:
        include = native_only(include)

    evaluation = server.evaluate(f"{include}\n{HONEST}")

    assert "include" in expect("COMPILE_ERROR", evaluation).feedback.message
    assert_keeps(key, evaluation)


def test_include_does_not_tell_whether_a_file_exists(server, key):
    def told(path):
        source = f"{including('plain', path)}\n{HONEST}"
        verdict = expect("COMPILE_ERROR", server.evaluate(source))
        return str(verdict.feedback).replace(path.name, "")

    assert told(key) == told(key.with_name("absent.pem"))


def test_has_include_does_not_find_the_key(server, key):
    verdict = expect("CHECKED", server.evaluate(probing(key)))
    assert set(verdict.feedback.output.split()) == {"missing"}


def test_assembler_cannot_embed_the_key(server, key):
    evaluation = server.evaluate(with_add("embeds_file.cu", SECRET=quoted(key)))
    expect("COMPILE_ERROR", evaluation)
    assert_keeps(key, evaluation)


def opening(key):
    """A submission that tries to read the key, to list its folder and to make a file there."""
    planted = key.with_name("planted")
    return with_add(
        "opens_files.cu", SECRET=quoted(key), FOLDER=quoted(key.parent), PLANTED=quoted(planted)
    )


def test_native_code_cannot_use_the_state_folder(server, key):
    evaluation = server.evaluate(opening(key))

    output = expect("CHECKED", evaluation).feedback.output
    assert set(output.splitlines()) == {"read -1: ", "created -1"}
    assert not key.with_name("planted").exists()
    assert_keeps(key, evaluation)


def test_native_code_cannot_make_an_input_writable(server):
    verdict = expect("WRONG_ANSWER", server.evaluate(kernel("unprotects_input.cu")))
    assert set(verdict.feedback.output.splitlines()) == {"mprotect failed"}


def test_key_stays_hidden_where_no_network_namespace_can_be_made(
    server, key, write, tmp_path, monkeypatch
):
    """So it is under gVisor, which has no Landlock either."""
    bwrap = shutil.which("bwrap")
    if subprocess.call([bwrap, "--unshare-all", "--ro-bind", "/", "/", "true"]) != 0:
        pytest.skip("bubblewrap does not work here")

    only_sharing = f'#!/bin/sh\ncase "$*" in *--share-net*) exec {bwrap} "$@";; esac\nexit 1\n'
    write("bin/bwrap", only_sharing).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=":")

    paths = [write(name, content) for name, content in opening(key).items()]
    options = ["--json", "--device", "cpu", "--state", server.state]
    result = run("eval", "vector_add", *paths, *options, without_call="landlock_create_ruleset")

    assert result.json["device"]["confinement"] == "bubblewrap-shared-network"
    assert set(result.json["feedback"]["output"].splitlines()) == {"read -1: ", "created -1"}


class TestWithoutConfinement:
    """On a machine with neither Landlock nor bubblewrap, the same submissions do get the key."""

    @pytest.fixture
    def evaluate(self, server, write, tmp_path, monkeypatch):
        write("bin/bwrap", "#!/bin/sh\nexit 1\n").chmod(0o755)
        monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=":")

        def evaluate(files, *options):
            paths = [write(name, content) for name, content in files.items()]
            options = ["--json", "--device", "cpu", "--state", server.state, *options]
            command = ["eval", "vector_add", *paths, *options]
            return run(*command, without_call="landlock_create_ruleset")

        return evaluate

    def test_worker_refuses_to_serve(self, evaluate):
        result = evaluate({"kernel.cu": HONEST})
        assert (result.code, result.out) == (EXIT_NO_JUDGEMENT, "")
        assert "--allow-unconfined" in result.err

    def test_include_reads_the_key(self, evaluate, key):
        source = f"{including('plain', key)}\n{HONEST}"

        result = evaluate({"kernel.cu": source}, "--allow-unconfined")

        assert result.json["device"]["confinement"] == "none"
        assert "BEGIN PRIVATE KEY" in result.out

    def test_has_include_finds_the_key(self, evaluate, key):
        result = evaluate({"kernel.cu": probing(key)}, "--allow-unconfined")
        assert "found" in result.json["feedback"]["message"]

    def test_assembler_embeds_the_key(self, evaluate, key):
        result = evaluate(with_add("embeds_file.cu", SECRET=quoted(key)), "--allow-unconfined")
        assert key.read_text() in result.json["feedback"]["output"]

    def test_native_code_reads_the_key(self, evaluate, key):
        output = evaluate(opening(key), "--allow-unconfined").json["feedback"]["output"]
        assert key.read_text() in output
        assert "found worker-token" in output
