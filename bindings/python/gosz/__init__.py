"""Error-bounded lossy compression of arrays of floats, complex numbers and integers, on the GPU or the CPU.

    data = gosz.compress(array, "cuszi", abs=0.01)
    restored = gosz.decompress(data)

Calls release the GIL, and are safe from many threads and in forked children.
"""

import operator
import os
from collections.abc import Iterable
from typing import Any

from . import _archive, _device, _dlpack, _host
from ._archive import Info
from ._device import clear_plans
from ._files import FileError, repack, verify
from ._host import gpu_count, set_device
from ._lazy import Array
from ._library import (
    EXACT_ZEROS,
    NO_CHECKSUM,
    NO_FILL_DETECTION,
    BudgetError,
    CorruptError,
    Error,
    ForkError,
    GPUError,
    GPUWarning,
    NewerFormatError,
    Settings,
    UsageError,
    ValidRange,
    keep_flags,
)
from ._tucker import TuckerIteration, TuckerModel, tucker

__all__ = [
    "Array",
    "BudgetError",
    "CorruptError",
    "Error",
    "FileError",
    "ForkError",
    "GPUError",
    "GPUWarning",
    "Info",
    "NewerFormatError",
    "TuckerIteration",
    "TuckerModel",
    "UsageError",
    "clear_plans",
    "compress",
    "decompress",
    "gpu_count",
    "inspect",
    "open",
    "repack",
    "set_device",
    "tucker",
    "verify",
]


def compress(
    array: Any,
    codec: str = "cuszp",
    *,
    abs: float | None = None,
    rel: float | None = None,
    pwrel: float | None = None,
    levelrel: float | None = None,
    level_rank: int | None = None,
    psnr: float | None = None,
    ratio: float | None = None,
    size: int | None = None,
    fills: float | Iterable[float] = (),
    valid_range: ValidRange = None,
    detect_fills: bool = True,
    exact_zeros: bool = False,
    keep_mean: bool = False,
    keep_signs: bool = False,
    checksum: bool = True,
    chunk_size: int | None = None,
    device: str | None = None,
) -> Any:
    """Compress values within one bound. NaN, infinities and fill values come back bit for bit.

    The values are floats of 16 to 64 bits, complex numbers, or integers of up to 32 bits, which are exact if they get
    no bound. In place of a bound, `ratio` or `size` in bytes finds the tightest that fits, which `inspect` then shows.
    `pwrel` with `abs` is the looser of the two at each value. `levelrel` is `rel` by the range of each level, which has
    the `level_rank` fastest axes, or two.

    `keep_mean` keeps the mean to 0.02% of the mean magnitude, and zeros where they are common, as "auto" always does.
    `keep_signs` keeps each value positive, zero or negative.

    An array in host memory, of any layout, gives the bytes of an archive. Masked values become NaN. The values outside
    `valid_range`, a pair in which None leaves a side open, come back bit for bit too, and those inside stay inside.
    `device` is "cpu", "gpu", "gpu:0,1" or "gpu:all", and the bytes do not depend on it. `chunk_size` limits the
    bytes of the array in one chunk, from 4 KiB to the default of 64 MiB. Small chunks make small reads quick.

    An array on a GPU, from CuPy, PyTorch or any package with DLPack, gives a frame as a uint8 array on that GPU.
    With an absolute bound, no fill values are then detected: only `fills` and the conventional codes, such as -999,
    are kept. `checksum=False` leaves the frame's checksum out.
    """
    flags = keep_flags(keep_mean, keep_signs)
    if not detect_fills:
        flags |= NO_FILL_DETECTION
    if exact_zeros:
        flags |= EXACT_ZEROS
    if not checksum:
        flags |= NO_CHECKSUM
    settings = Settings.of(codec, (abs, rel, pwrel, psnr, ratio, size, levelrel), fills, valid_range, flags)
    settings = settings.by_levels_of(level_rank)
    if chunk_size is not None:
        if not 0 < operator.index(chunk_size) < 2**63:
            raise UsageError(f"the chunk size must be from 4 KiB to 64 MiB, not {chunk_size} bytes")
        settings = settings._replace(chunk_size=operator.index(chunk_size))
    array = _dlpack.within_reach(array)
    kind = _device.kind_of(array, device)
    if kind is not None:
        return _device.compress(kind, array, settings)
    return _host.compress(array, settings, device)


def decompress(data: Any, *, out: Any = None, device: str | None = None) -> Any:
    """Restore an archive or a frame to a NumPy array, or a frame on a GPU to an array of its own kind.

    `out` is an array of the same type and shape to fill and return, in place of a new one.
    """
    if reason := _dlpack.elsewhere(out):
        raise TypeError(f"gosz cannot write to out: {reason}")
    data = _dlpack.within_reach(data)
    kind = _device.kind_of(data, device)
    if kind is not None:
        return _device.decompress(kind, data, out)
    if _device.kind_of(out, None) is not None:
        raise TypeError("the data is in host memory, so out must be too")
    return _host.decompress(data, device, out)


def inspect(data: Any) -> Info:
    """Check the checksums of an archive or a frame and describe it, without decoding it. It also takes a path."""
    if isinstance(data, str | os.PathLike):
        return _archive.inspect(_archive.File(data))
    data = _dlpack.within_reach(data)
    kind = _device.kind_of(data, None)
    return _archive.inspect(_host.as_bytes(data) if kind is None else _device.download(kind, data))


def open(path: str | os.PathLike[str], *, device: str | None = None) -> Array:
    """Return the array in an archive's file, which is decoded only as it is indexed."""
    return Array(path, device)
