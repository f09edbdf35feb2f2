"""Generates the gRPC stubs before a build."""

import subprocess
import sys
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class StubsHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        in_sdist = Path(self.root, "PKG-INFO").exists()  # It has the stubs, and no proto/.
        if not in_sdist:
            subprocess.run([sys.executable, Path(self.root, "generate_stubs.py")], check=True)
