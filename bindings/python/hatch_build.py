"""Builds the C library, the HDF5 plug-in and the command into the wheel. It needs Go and a C compiler.

For a release, GOSZ_BUILT names a folder that has them already, and GOSZ_WHEEL_PLATFORM says what they run on.
"""

import os
import subprocess
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class Hook(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self.scratch = tempfile.TemporaryDirectory()
        prefix = Path(os.environ.get("GOSZ_BUILT", self.scratch.name))
        if "GOSZ_BUILT" not in os.environ:
            build = ["go", "run", "./internal/dev/buildlib", "-command", "-prefix", str(prefix)]
            subprocess.run(build, cwd=self.root, check=True)

        for path in (prefix / "lib").rglob("*"):
            if path.suffix in (".so", ".dylib", ".dll"):
                build_data["force_include"][str(path)] = f"gosz/{path.relative_to(prefix).as_posix()}"
        for path in (prefix / "bin").iterdir():
            build_data["shared_scripts"][str(path)] = path.name
        for path in prefix.glob("THIRD-PARTY-LICENSES"):
            build_data["extra_metadata"][str(path)] = path.name

        platform = os.environ.get("GOSZ_WHEEL_PLATFORM") or _own_platform()
        build_data["pure_python"] = False
        build_data["tag"] = f"py3-none-{platform}"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.scratch.cleanup()


def _own_platform() -> str:
    return sysconfig.get_platform().replace("-", "_").replace(".", "_")
