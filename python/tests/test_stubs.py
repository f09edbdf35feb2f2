"""The committed stubs describe the same API as proto/kernseal/v1.

Descriptors are compared rather than generated text, so any version of protoc will do here.
"""

import importlib
import sys

import pytest
from common import PACKAGE, REPOSITORY, run
from google.protobuf import descriptor_pb2

PROTO_ROOT = REPOSITORY / "proto"
PROTO_NAMES = sorted(path.stem for path in PROTO_ROOT.glob("kernseal/v1/*.proto"))
STUBS = PACKAGE / "src/kernseal/v1"
OUTDATED = "python/src/kernseal/v1 does not match proto/kernseal/v1: run `make stubs`"


def compiled_descriptor(name, folder):
    output = folder / "descriptors"
    options = [f"--proto_path={PROTO_ROOT}", f"--descriptor_set_out={output}"]
    run(sys.executable, "-m", "grpc_tools.protoc", *options, f"kernseal/v1/{name}.proto")

    (descriptor,) = descriptor_pb2.FileDescriptorSet.FromString(output.read_bytes()).file
    return descriptor


def committed_descriptor(name):
    loaded = importlib.import_module(f"kernseal.v1.{name}_pb2").DESCRIPTOR
    descriptor = descriptor_pb2.FileDescriptorProto.FromString(loaded.serialized_pb)

    for message in descriptor.message_type:
        add_json_names(message, loaded.message_types_by_name[message.name])
    return descriptor


def add_json_names(message, loaded):
    """protoc gives every field's JSON name in a descriptor set, but no default one in a stub."""
    for field in message.field:
        field.json_name = loaded.fields_by_name[field.name].json_name

    for nested in message.nested_type:
        add_json_names(nested, loaded.nested_types_by_name[nested.name])


def test_there_are_stubs_for_just_the_proto_files():
    expected = {"__init__.py"}
    for name in PROTO_NAMES:
        expected |= {f"{name}_pb2.py", f"{name}_pb2.pyi", f"{name}_pb2_grpc.py"}

    committed = {path.name for path in STUBS.iterdir() if path.is_file()}

    assert committed == expected, OUTDATED


@pytest.mark.parametrize("name", PROTO_NAMES)
def test_stub_matches_its_proto_file(name, tmp_path):
    assert (STUBS / f"{name}_pb2.py").exists(), OUTDATED
    assert committed_descriptor(name) == compiled_descriptor(name, tmp_path), OUTDATED
