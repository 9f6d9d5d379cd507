"""Builds libgosz.so and the HDF5 plug-in into the wheel. It needs Go, make and a C compiler."""

import subprocess
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class Hook(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self.prefix = tempfile.TemporaryDirectory()
        subprocess.run(["make", "lib", f"PREFIX={self.prefix.name}"], cwd=self.root, check=True)
        for name in ("libgosz.so", "plugin/libh5gosz.so"):
            build_data["force_include"][str(Path(self.prefix.name, "lib", name))] = f"gosz/lib/{name}"
        build_data["pure_python"] = False
        build_data["tag"] = "py3-none-" + sysconfig.get_platform().replace("-", "_").replace(".", "_")

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.prefix.cleanup()
