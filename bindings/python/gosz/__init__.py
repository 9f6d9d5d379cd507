"""Error-bounded lossy compression of float arrays, on the GPU or the CPU.

    data = gosz.compress(array, "cuszi", abs=0.01)
    restored = gosz.decompress(data)

Calls release the GIL, and are safe from many threads.
"""

from collections.abc import Iterable
from typing import Any

from . import _device, _host
from ._device import clear_plans
from ._host import gpu_count, set_device
from ._library import (
    EXACT_ZEROS,
    NO_CHECKSUM,
    NO_FILL_DETECTION,
    CorruptError,
    Error,
    ForkError,
    GPUError,
    GPUWarning,
    NewerFormatError,
    Settings,
    UsageError,
    ValidRange,
)
from ._tucker import TuckerIteration, TuckerModel, tucker

__all__ = [
    "CorruptError",
    "Error",
    "ForkError",
    "GPUError",
    "GPUWarning",
    "NewerFormatError",
    "TuckerIteration",
    "TuckerModel",
    "UsageError",
    "clear_plans",
    "compress",
    "decompress",
    "gpu_count",
    "set_device",
    "tucker",
]


def compress(
    array: Any,
    codec: str = "cuszp",
    *,
    abs: float | None = None,
    rel: float | None = None,
    pwrel: float | None = None,
    psnr: float | None = None,
    fills: float | Iterable[float] = (),
    valid_range: ValidRange = None,
    detect_fills: bool = True,
    exact_zeros: bool = False,
    checksum: bool = True,
    device: str | None = None,
) -> Any:
    """Compress float32 or float64 values within one bound. NaN, infinities and fill values come back bit for bit.

    An array in host memory, of any layout, gives the bytes of an archive. Masked values become NaN. The values outside
    `valid_range`, a pair in which None leaves a side open, come back bit for bit too, and those inside stay inside.
    `device` is "cpu", "gpu", "gpu:0,1" or "gpu:all", and the bytes do not depend on it.

    A CuPy array or a PyTorch tensor on a GPU gives a frame as a uint8 array of the same kind, on the current stream.
    With an absolute bound, no fill values are then detected: only `fills` and the conventional codes, such as -999,
    are kept. `checksum=False` leaves the frame's checksum out.
    """
    flags = 0
    if not detect_fills:
        flags |= NO_FILL_DETECTION
    if exact_zeros:
        flags |= EXACT_ZEROS
    if not checksum:
        flags |= NO_CHECKSUM
    settings = Settings.of(codec, (abs, rel, pwrel, psnr), fills, valid_range, flags)
    kind = _device.kind_of(array, device)
    if kind is not None:
        return _device.compress(kind, array, settings)
    return _host.compress(array, settings, device)


def decompress(data: Any, *, device: str | None = None) -> Any:
    """Restore an archive or a frame to a NumPy array, or a frame on a GPU to an array of its own kind."""
    kind = _device.kind_of(data, device)
    if kind is not None:
        return _device.decompress(kind, data)
    return _host.decompress(data, device)
