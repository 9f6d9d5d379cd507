"""Whole NetCDF and HDF5 files. The package's own command does the work, since HDF5 may be in use in this process."""

import json
import os
import subprocess
import sys
from collections.abc import Iterable, Mapping
from typing import Any

from . import _system
from ._archive import Path
from ._library import Error


class FileError(Error):
    """A file could not be repacked, or a copy differs from its original."""

    report: dict[str, Any] | None = None  # what was found, where the work got that far


def repack(
    source: Path,
    target: Path,
    *,
    abs: float | None = None,
    rel: float | None = None,
    pwrel: float | None = None,
    levelrel: float | None = None,
    psnr: float | None = None,
    ratio: float | None = None,
    size: int | None = None,
    bounds: Path | None = None,
    var: str | Iterable[str] = (),
    codec: str | None = None,
    chunks: Mapping[str, int] | str | None = None,
    keep_signs: bool = False,
    portable: bool = False,
    plain: bool = False,
    dry_run: bool = False,
    force: bool = False,
    device: str | None = None,
    memory: int | str | None = None,
) -> dict[str, Any]:
    """Copy a NetCDF or HDF5 file, or a folder of them, with its fields compressed, and check the copy.

    The keywords are the flags of `gosz repack`, and the result is what its --json prints.
    """
    if isinstance(chunks, Mapping):
        chunks = ",".join(f"{name}={extent}" for name, extent in chunks.items())
    words = _flags(abs=abs, rel=rel, pwrel=pwrel, levelrel=levelrel, psnr=psnr, ratio=ratio, size=size, bounds=bounds)
    words += _flags(codec=codec, chunks=chunks, device=device, memory=memory)
    words += _switches(keep_signs=keep_signs, portable=portable, plain=plain, dry_run=dry_run, force=force)
    words += [f"--var={item}" for item in ([var] if isinstance(var, str) else var)]
    return _run("repack", words, source, target)


def verify(
    original: Path, copy: Path, *, html: Path | None = None, csv: Path | None = None, force: bool = False
) -> dict[str, Any]:
    """Compare a repacked file or folder with its original, and raise FileError unless it passes.

    The keywords are the flags of `gosz verify`, and the result is what its --json prints.
    """
    return _run("verify", _flags(html=html, csv=csv) + _switches(force=force), original, copy)


def _flags(**values: object) -> list[str]:
    return [
        f"--{name}={os.fsdecode(value) if isinstance(value, os.PathLike | bytes) else value}"
        for name, value in values.items()
        if value is not None
    ]


def _switches(**values: bool) -> list[str]:
    return ["--" + name.replace("_", "-") for name, is_set in values.items() if is_set]


def _run(subcommand: str, flags: list[str], *paths: Path) -> dict[str, Any]:
    words = [str(_system.command()), subcommand, "--json", *flags, "--", *map(os.fsdecode, paths)]
    # There the command finds the libraries in the wheels of netCDF4 and h5py.
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))}
    pipe = subprocess.PIPE
    with subprocess.Popen(words, env=environment, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe) as process:
        try:
            output, messages = process.communicate()
        except BaseException:
            process.terminate()  # Unlike a kill, this lets it remove what is unfinished.
            process.wait()
            raise

    if process.returncode == 0:
        report: dict[str, Any] = json.loads(output)
        return report
    lines = [line.removeprefix("gosz: ") for line in messages.decode(errors="replace").splitlines()]
    error = FileError("\n".join(lines) or f"gosz {subcommand} ended with the status {process.returncode}")
    if process.returncode == 1 and output:
        error.report = json.loads(output)
    raise error
