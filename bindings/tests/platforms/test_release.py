"""What `make dist` has built: arm64 under qemu, Windows under Wine, and of macOS only the files."""

import functools
import hashlib
import os
import re
import shutil
import struct
import sys
import zipfile
from pathlib import Path
from typing import NamedTuple

import gosz
import numpy as np
import pytest

ROOT = Path(__file__).parents[3]
HERE = Path(__file__).parent
VERSION = re.search(r'const Version = "(.*)"', (ROOT / "gosz.go").read_text())[1]
TOOLS = Path(os.environ["TOOLS"])
WINE = {
    "WINEPREFIX": str(TOOLS / "wine"),
    "WINEDEBUG": "-all",
    # NumPy needs Microsoft's own C library. Python's questions to WMI would crash Wine 8, and it does without them.
    "WINEDLLOVERRIDES": "ucrtbase=n,b;propsys=",
    "LANG": "C.UTF-8",
}


class Platform(NamedTuple):
    target: str  # in zig
    tag: str  # of the wheel
    runner: tuple[str, ...]
    library: str
    plugin: str
    suffix: str = ""


LINUX = ("lib/libgosz.so", "lib/plugin/libh5gosz.so")
QEMU = ("qemu-aarch64", "-L", "/usr/aarch64-linux-gnu")
PLATFORMS = {
    "linux-amd64": Platform("x86_64-linux-gnu", "manylinux_2_28_x86_64", (), *LINUX),
    "linux-arm64": Platform("aarch64-linux-gnu", "manylinux_2_28_aarch64", QEMU, *LINUX),
    "windows-amd64": Platform(
        "x86_64-windows-gnu", "win_amd64", ("wine",), "lib/gosz.dll", "lib/plugin/h5gosz.dll", ".exe"
    ),
    "darwin-arm64": Platform("", "macosx_12_0_arm64", (), "lib/libgosz.dylib", "lib/plugin/libh5gosz.dylib"),
}
RUNNABLE = [name for name, platform in PLATFORMS.items() if platform.target]


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("archives")

    @functools.cache
    def unpack(name):
        if name.startswith("windows"):
            shutil.unpack_archive(ROOT / f"dist/gosz-{VERSION}-{name}.zip", folder)
        else:
            shutil.unpack_archive(ROOT / f"dist/gosz-{VERSION}-{name}.tar.gz", folder, filter="data")
        return folder / f"gosz-{VERSION}-{name}"

    return unpack


@pytest.fixture
def run_on(run):
    if not (TOOLS / "wine/drive_c/windows/system32/bcryptprimitives.dll").exists():
        run("winecfg", "-v", "win10", **WINE)
        stand_in = TOOLS / "wine/drive_c/windows/system32/bcryptprimitives.dll"
        run("zig", "cc", "-target", "x86_64-windows-gnu", "-shared", HERE / "bcryptprimitives.c", "-o", stand_in)
    return lambda name, *words, **environment: run(*PLATFORMS[name].runner, *words, **WINE, **environment)


def wheel(name):
    return ROOT / f"dist/gosz-{VERSION}-py3-none-{PLATFORMS[name].tag}.whl"


def golden_archives():
    paths = sorted(ROOT.glob("testdata/format*/*.gosz"))
    assert len(paths) > 300
    return paths


@pytest.mark.parametrize("name", RUNNABLE)
def test_the_command_writes_the_same_bytes(name, unpacked, run_on, tmp_path, field):
    command = unpacked(name) / f"bin/gosz{PLATFORMS[name].suffix}"
    np.save(tmp_path / "größe.npy", field)
    for codec in "cuszp", "cuszi", "lpc", "lpi":
        run_on(name, command, "compress", "größe.npy", "--rel", "1e-3", "-c", codec, "-o", "a.gosz", "--force")
        assert (tmp_path / "a.gosz").read_bytes() == gosz.compress(field, codec, rel=1e-3)
    run_on(name, command, "verify", "größe.npy", "a.gosz")
    for path in golden_archives()[::50]:
        run_on(name, command, "decompress", path, "-o", "values.raw", "--force")
        assert hashlib.sha256((tmp_path / "values.raw").read_bytes()).hexdigest()[:16] in path.name


@pytest.mark.parametrize("name", RUNNABLE)
def test_the_library_and_the_plugin(name, unpacked, run, run_on, tmp_path):
    prefix, platform = unpacked(name), PLATFORMS[name]
    linking = [prefix / "lib/gosz.lib"] if platform.suffix else [prefix / platform.library, "-rdynamic"]
    program = "./program" + platform.suffix
    run("zig", "cc", "-target", platform.target, f"-I{prefix}/include", HERE / "program.c", *linking, "-o", program)
    folders = {"WINEPATH": str(prefix / "lib"), "LD_LIBRARY_PATH": str(prefix / "lib")}
    assert "ok" in run_on(name, program, prefix / platform.plugin, **folders)

    i = np.arange(60 * 70)
    values = ((i % 70 * (i // 70) + i * 7 % 5) / 256).astype("f4").reshape(60, 70)
    assert (tmp_path / "a.gosz").read_bytes() == gosz.compress(values, "auto", abs=0.01)
    assert np.abs(gosz.decompress((tmp_path / "chunk.gosz").read_bytes()) - values).max() <= 0.01


@pytest.mark.parametrize("name", ["linux-amd64", "linux-arm64"])
def test_a_linux_wheel_is_manylinux(name, run):
    verdict = " ".join(run("auditwheel", "show", wheel(name)).split())
    glibc = re.search(r'consistent with the following platform tag: "manylinux_2_(\d+)_', verdict)
    assert glibc and int(glibc[1]) <= 28, verdict


USE_THE_WHEEL = """
import ctypes, hashlib, pathlib, sys, numpy, gosz, gosz.hdf5
values = numpy.load("field.npy")
pathlib.Path("größe.gosz").write_bytes(gosz.compress(values, "auto", rel=1e-3))
with gosz.open("größe.gosz") as array:
    numpy.save("part.npy", array[3, ::2])
assert gosz.inspect("größe.gosz").shape == values.shape and gosz.gpu_count() == 0
for path in pathlib.Path(sys.argv[1]).glob("format*/*.gosz"):
    if "bf16" not in path.name:
        restored = gosz.decompress(path.read_bytes())
        assert hashlib.sha256(restored.tobytes("A")).hexdigest()[:16] in path.name, path
try:
    gosz.repack("field.npy", "copy.nc", rel=1e-3)
except gosz.FileError as error:
    print(error)
"""


@pytest.mark.parametrize("name", ["linux-amd64", "windows-amd64"])
def test_a_wheel_installs_and_works_with_no_tools(name, run_on, tmp_path, field):
    python = TOOLS / "windows/python.exe" if name.startswith("windows") else sys.executable
    environment = {"WINEPATH": str(TOOLS / "windows/Library/bin"), "PYTHONPATH": "site", "PYTHONUTF8": "1"}
    run_on(name, python, "-m", "pip", "install", "--no-index", "--no-deps", "-t", "site", wheel(name), **environment)
    np.save(tmp_path / "field.npy", field)
    (tmp_path / "use.py").write_text(USE_THE_WHEEL)
    assert "field.npy" in run_on(name, python, "use.py", ROOT / "testdata", **environment)
    data = (tmp_path / "größe.gosz").read_bytes()
    assert data == gosz.compress(field, "auto", rel=1e-3)
    assert np.array_equal(np.load(tmp_path / "part.npy"), gosz.decompress(data)[3, ::2])


@pytest.mark.parametrize("name", PLATFORMS)
def test_a_wheel_holds_the_archives_binaries(name, unpacked):
    platform = PLATFORMS[name]
    command = f"gosz{platform.suffix}"
    with zipfile.ZipFile(wheel(name)) as file:
        for path in platform.library, platform.plugin:
            assert file.read(f"gosz/{path}") == (unpacked(name) / path).read_bytes()
        script = file.getinfo(f"gosz-{VERSION}.data/scripts/{command}")
        assert file.read(script) == (unpacked(name) / "bin" / command).read_bytes()
        assert script.external_attr >> 16 & 0o100
        licences = file.read(f"gosz-{VERSION}.dist-info/extra_metadata/THIRD-PARTY-LICENSES")
        assert b"klauspost" in licences
        assert b"The FreeType Project LICENSE" in licences


@pytest.mark.parametrize("name", PLATFORMS)
def test_every_declared_function_is_exported(name, unpacked, run):
    def exports(path):
        if name.startswith("windows"):
            return set(re.findall(r"Name: (\w+)", run("llvm-readobj", "--coff-exports", path)))
        if name.startswith("darwin"):
            return set(re.findall(r" _(\w+)", run("llvm-objdump", "--macho", "--exports-trie", path)))
        return set(run("llvm-nm", "--just-symbol-name", "--defined-only", "--dynamic", path).split())

    headers = "".join(path.read_text() for path in (ROOT / "bindings/c").glob("*.h"))
    declared = set(re.findall(r"(?m)^(?:int|void|const char\*) (gosz_\w+)\(", headers))
    assert len(declared) > 30 and declared <= exports(unpacked(name) / PLATFORMS[name].library)
    assert {"H5PLget_plugin_type", "H5PLget_plugin_info"} <= exports(unpacked(name) / PLATFORMS[name].plugin)


def test_windows_binaries_need_only_the_system(unpacked, run):
    for path in "bin/gosz.exe", *PLATFORMS["windows-amd64"][3:5]:
        needed = re.findall(r"Name: (\S+)", run("llvm-readobj", "--coff-imports", unpacked("windows-amd64") / path))
        assert needed and all(re.fullmatch(r"(?i)(kernel32|api-ms-win-crt-.*)\.dll", dll) for dll in needed), needed


@pytest.mark.parametrize("path", ["bin/gosz", *PLATFORMS["darwin-arm64"][3:5]])
def test_macos_binaries_need_only_the_system_and_are_signed(path, unpacked, run):
    path = unpacked("darwin-arm64") / path
    commands = run("llvm-objdump", "--macho", "--private-headers", path)
    assert "ARM64" in commands and "minos 12.0" in commands
    needed = re.findall(r"LC_LOAD_DYLIB\n.*\n +name (\S+)", commands)
    assert needed and all(library.startswith(("/usr/lib/", "/System/Library/")) for library in needed), needed
    assert re.findall(r"LC_RPATH\n.*\n +path (\S+)", commands) == (["@loader_path/.."] if "h5" in path.name else [])
    assert "flat-namespace" not in run("llvm-nm", "-m", "--undefined-only", path)
    assert "dynamically looked up" not in run("llvm-nm", "-m", "--undefined-only", path)

    # Apple's processors run no page that differs from its digest in the code directory.
    data, signature = path.read_bytes(), int(re.search(r"LC_CODE_SIGNATURE\n.*\n +dataoff (\d+)", commands)[1])
    directory = data.index(b"\xfa\xde\x0c\x02", signature)
    digests, _, _, count, limit, _, _, _, page_bits = struct.unpack_from(">5I4B", data, directory + 16)
    pages = [data[start : min(start + (1 << page_bits), limit)] for start in range(0, limit, 1 << page_bits)]
    assert limit == signature and count == len(pages)
    assert data[directory + digests :].startswith(b"".join(hashlib.sha256(page).digest() for page in pages))
