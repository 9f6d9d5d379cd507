"""Where the wheel's binaries are, and what each system calls them."""

import ctypes
import os
import sys
from importlib import metadata
from pathlib import Path

if sys.platform == "win32":
    LIBRARY, _PLUGIN, _COMMAND = "gosz.dll", "h5gosz.dll", "gosz.exe"
elif sys.platform == "darwin":
    LIBRARY, _PLUGIN, _COMMAND = "libgosz.dylib", "libh5gosz.dylib", "gosz"
else:
    LIBRARY, _PLUGIN, _COMMAND = "libgosz.so", "libh5gosz.so", "gosz"

_FOLDER = Path(__file__).parent / "lib"
PLUGIN = _FOLDER / "plugin" / _PLUGIN


def load_library() -> ctypes.CDLL:
    """Take the library that HDF5's plug-in has brought in, if it has, since a process must not hold two Go runtimes."""
    try:
        if sys.platform == "win32":
            return ctypes.CDLL(LIBRARY)  # By default, Python's search passes over PATH and the working folder.
        return ctypes.CDLL(f"@rpath/{LIBRARY}" if sys.platform == "darwin" else LIBRARY, os.RTLD_NOLOAD)
    except OSError:
        return ctypes.CDLL(str(_FOLDER / LIBRARY))


def command() -> Path:
    """Return the command that was installed with this package, which need not be on PATH."""
    listed = [Path(str(file.locate())) for file in metadata.files("gosz") or () if file.name == _COMMAND]
    # pip install --target moves the scripts after it has listed them.
    for path in [*listed, _FOLDER.parents[1] / "bin" / _COMMAND]:
        if path.is_file():
            return path
    raise FileNotFoundError(f"the command {_COMMAND} of this package has been removed: install gosz again")
