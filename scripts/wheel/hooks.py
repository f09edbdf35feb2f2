"""Makes the wheel of the whole product: the client's metadata, and the built programs beside it."""

import platform
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from hatchling.metadata.core import load_toml
from hatchling.metadata.plugin.interface import MetadataHookInterface

# Submitted Python may read site-packages, so the packs and their references lie outside it.
PLACE_IN_PREFIX = "libexec/kernseal"

# The first two are those that the tests run against. The importer reads tasks with the others.
TORCH_EXTRA = ["torch==2.11.0", "triton==3.6.0", "numpy", "pyyaml", "safetensors"]


class Metadata(MetadataHookInterface):
    """That of the client, with the command and the extras that only it needs."""

    def update(self, metadata: dict[str, Any]) -> None:
        client = load_toml(str(Path(self.root, "python/pyproject.toml")))["project"]
        for field in ("version", "requires-python", "dependencies"):
            metadata[field] = client[field]

        lines = Path(self.root, "scripts/wheel/cuda.txt").read_text().splitlines()
        cuda = [line for line in lines if not line.startswith("#")]

        extras = {"cuda": cuda, "torch": TORCH_EXTRA, "tilelang": ["tilelang==0.1.16"]}
        metadata["optional-dependencies"] = client["optional-dependencies"] | extras
        metadata["scripts"] = client["scripts"] | {"kernseal": "kernseal_command:main"}


class Programs(BuildHookInterface):  # type: ignore[type-arg]
    """Builds what is not built yet, as `make` does."""

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._staging = tempfile.TemporaryDirectory()
        subprocess.run(["make", "all"], cwd=self.root, check=True)
        subprocess.run(["scripts/stage.sh", self._staging.name], cwd=self.root, check=True)

        # The programs need a glibc as new as the one that they were built against.
        glibc = platform.libc_ver()[1].replace(".", "_")
        build_data["tag"] = f"py3-none-manylinux_{glibc}_x86_64"
        build_data["pure_python"] = False
        build_data["shared_data"] = {self._staging.name: PLACE_IN_PREFIX}

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._staging.cleanup()
