"""The gRPC stubs, generated from proto/ into a temporary folder when this module is imported."""

import atexit
import importlib
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

_protos = Path(__file__).resolve().parents[2] / "proto"
_folder = tempfile.mkdtemp(prefix="kernseal-stubs-")
atexit.register(shutil.rmtree, _folder)

_options = [f"-I{_protos}", f"--python_out={_folder}", f"--grpc_python_out={_folder}"]
_files = _protos.glob("kernseal/v1/*.proto")
subprocess.run([sys.executable, "-m", "grpc_tools.protoc", *_options, *_files], check=True)
sys.path.insert(0, _folder)

service = importlib.import_module("kernseal.v1.service_pb2")
service_grpc = importlib.import_module("kernseal.v1.service_pb2_grpc")
verdicts = importlib.import_module("kernseal.v1.verdict_pb2")
worker = importlib.import_module("kernseal.v1.worker_pb2")
worker_grpc = importlib.import_module("kernseal.v1.worker_pb2_grpc")
board = importlib.import_module("kernseal.v1.board_pb2")
board_grpc = importlib.import_module("kernseal.v1.board_pb2_grpc")
