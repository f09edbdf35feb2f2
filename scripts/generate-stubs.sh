#!/usr/bin/env bash
# Regenerates the Python client's gRPC stubs from proto/kernseal/v1. Commit the result.
set -euo pipefail
cd "$(dirname "$0")/.."

# Generated code needs a runtime as new as its generator, so this pin sets the floors of grpcio and
# protobuf in python/pyproject.toml. The tests use a newer gRPC, hence an environment of its own.
generator=grpcio-tools==1.75.1
environment=.deps/stubs
package=python/src/kernseal/v1

[ -x $environment/bin/pip ] || python3 -m venv $environment
$environment/bin/pip install --quiet --disable-pip-version-check $generator

# Generated aside, so that an error in a .proto file leaves the old stubs in place.
staging=$(mktemp -d)
trap 'rm -rf "$staging"' EXIT
$environment/bin/python -m grpc_tools.protoc --proto_path=proto \
  --python_out="$staging" \
  --pyi_out="$staging" \
  --grpc_python_out="$staging" \
  proto/kernseal/v1/*.proto
touch "$staging/kernseal/v1/__init__.py"

rm -rf $package
mv "$staging/kernseal/v1" $package
