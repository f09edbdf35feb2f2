"""Tests of the Triton front end. They need scripts/setup-triton.sh, and no GPU."""

import shutil
import subprocess
import sys

import pytest
from google.protobuf import descriptor_pb2, json_format, message_factory

pytest.register_assert_rewrite("triton_harness")

import triton_harness as harness  # noqa: E402

# The front end cuts a message at 600 characters, and then adds the case's name.
MAX_MESSAGE_CHARACTERS = 700


@pytest.fixture(scope="session")
def wire(tmp_path_factory):
    """The message classes of child.proto."""
    file = tmp_path_factory.mktemp("proto") / "descriptors"
    protoc = [sys.executable, "-m", "grpc_tools.protoc"]
    options = [f"-I{harness.ROOT / 'proto'}", "--include_imports", f"-o{file}"]
    subprocess.run([*protoc, *options, "kernseal/wire/child.proto"], check=True)

    descriptors = descriptor_pb2.FileDescriptorSet.FromString(file.read_bytes())
    return message_factory.GetMessages(descriptors.file)


@pytest.fixture(scope="session")
def ask(wire):
    """Sends a request as Protobuf prints it, and checks that Protobuf can read the reply."""
    if not harness.PYTHON.exists():
        pytest.fail(f"there is no {harness.PYTHON}: run scripts/setup-triton.sh")

    command = [harness.PYTHON, "-I", "-B", harness.HERE / "forking.py", harness.PACKAGES]
    with harness.Child(command) as child:
        child.receive()

        def ask(request):
            message = json_format.ParseDict(request, wire["kernseal.wire.RecordRequest"]())
            printed = json_format.MessageToDict(message, preserving_proto_field_name=True)

            reply = child.ask(printed)
            json_format.ParseDict(reply, wire["kernseal.wire.RecordReply"]())
            return reply

        yield ask


@pytest.fixture
def record(ask):
    """Records a source that must succeed: by default, for f32 x[8, 32] and y[8, 32]."""

    def record(text, *scopes, **options):
        reply = ask(harness.source_request(text, *scopes, **options))
        return harness.check_launches(reply)

    return record


@pytest.fixture
def refused(ask):
    """Checks the fault of a source, whose offending line ends with `# here`."""

    def refused(text, outcome, words, *scopes, **options):
        fault = ask(harness.source_request(text, *scopes, **options))["fault"]

        assert words in fault["message"]
        assert fault["outcome"] == outcome
        assert fault["file"] == "main.py"
        assert fault["line"] == harness.marked_line(text)
        assert len(fault["message"]) < MAX_MESSAGE_CHARACTERS
        return fault

    return refused


@pytest.fixture(scope="session")
def assemble(tmp_path_factory):
    """Runs the toolkit's ptxas, or else Triton's, on each kernel of a reply."""
    folder = tmp_path_factory.mktemp("ptx")
    environment = harness.PYTHON.parents[1]
    bundled = environment.glob("lib/*/site-packages/triton/backends/nvidia/bin/ptxas")
    ptxas = shutil.which("ptxas") or next(bundled)

    def assemble(reply, architecture="sm_90a"):
        assert reply["compiled"]
        for compiled in reply["compiled"]:
            (folder / "kernel.ptx").write_text(compiled["ptx"])
            subprocess.run([ptxas, f"-arch={architecture}", "kernel.ptx"], cwd=folder, check=True)

    return assemble
