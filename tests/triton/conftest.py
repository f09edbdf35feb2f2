"""Tests of the Triton front end. They need scripts/setup-triton.sh, and no GPU."""

import shutil
import subprocess
import sys

import pytest
from google.protobuf import descriptor_pb2, json_format, message_factory

pytest.register_assert_rewrite("triton_harness")

import triton_harness as harness  # noqa: E402


@pytest.fixture(scope="session")
def wire(tmp_path_factory):
    """The message classes of child.proto."""
    file = tmp_path_factory.mktemp("proto") / "descriptors"
    protoc = [
        sys.executable,
        "-m",
        "grpc_tools.protoc",
        f"-I{harness.ROOT / 'proto'}",
        "--include_imports",
    ]
    subprocess.run([*protoc, f"-o{file}", "kernseal/wire/child.proto"], check=True)
    return message_factory.GetMessages(
        descriptor_pb2.FileDescriptorSet.FromString(file.read_bytes()).file
    )


@pytest.fixture(scope="session")
def ask(wire):
    """Sends a request as Protobuf prints it, and checks that Protobuf can read the reply."""
    if not harness.PYTHON.exists():
        pytest.fail(f"there is no {harness.PYTHON}: run scripts/setup-triton.sh")
    with harness.Child(
        [harness.PYTHON, "-I", "-B", harness.HERE / "forking.py", harness.PACKAGES]
    ) as child:
        child.receive()

        def ask(request):
            message = json_format.ParseDict(request, wire["kernseal.wire.RecordRequest"]())
            reply = child.ask(json_format.MessageToDict(message, preserving_proto_field_name=True))
            json_format.ParseDict(reply, wire["kernseal.wire.RecordReply"]())
            return reply

        yield ask


@pytest.fixture
def record(ask):
    """Records a source that must succeed: by default, for f32 x[8, 32] and y[8, 32]."""

    def record(text, *scopes, **options):
        files = {"main.py": harness.source(text).encode()}
        return harness.check_launches(
            ask(harness.request(files, scopes or [harness.rows_scope()], **options))
        )

    return record


@pytest.fixture
def refused(ask):
    """Checks the fault of a source, whose offending line ends with `# here`."""

    def refused(text, outcome, words, *scopes, **options):
        files = {"main.py": harness.source(text).encode()}
        fault = ask(harness.request(files, scopes or [harness.rows_scope()], **options))["fault"]
        assert words in fault["message"]
        assert (fault["outcome"], fault["file"], fault["line"]) == (
            outcome,
            "main.py",
            harness.marked_line(text),
        )
        assert len(fault["message"]) < 700
        return fault

    return refused


@pytest.fixture(scope="session")
def assemble(tmp_path_factory):
    """Runs the toolkit's ptxas, or else Triton's, on each kernel of a reply."""
    folder = tmp_path_factory.mktemp("ptx")
    bundled = harness.PYTHON.parents[1].glob("lib/*/site-packages/triton/backends/nvidia/bin/ptxas")
    ptxas = shutil.which("ptxas") or next(bundled)

    def assemble(reply, architecture="sm_90a"):
        assert reply["compiled"]
        for compiled in reply["compiled"]:
            (folder / "kernel.ptx").write_text(compiled["ptx"])
            subprocess.run([ptxas, f"-arch={architecture}", "kernel.ptx"], cwd=folder, check=True)

    return assemble
