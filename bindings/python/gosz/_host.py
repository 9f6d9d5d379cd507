"""Arrays in host memory."""

import ctypes
import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._library import DIGEST_LENGTH, EXACT, VALID_RANGE, GPUWarning, Layout, Settings, check, library

_default_device: str | None = None


def set_device(device: str | None) -> str | None:
    """Choose where calls on host memory run when they name no device, Zarr's included. Return the choice before."""
    global _default_device
    check(library().gosz_check(EXACT.options(device)))
    before, _default_device = _default_device, device
    return before


def gpu_count() -> int:
    """Return how many GPUs the driver sees, or zero if there is no driver."""
    count = ctypes.c_int()
    check(library().gosz_gpu_count(count))
    return count.value


def _is_tensor(array: Any) -> bool:
    return hasattr(array, "detach")


def mask_to_nan(values: Any) -> Any:
    """Return a masked array of floats as a plain one with NaN, and any other array as it is."""
    return np.ma.filled(values, np.nan)


def _contiguous(array: Any) -> tuple[NDArray[Any], Layout]:
    """Return the values in the machine's byte order, and copy them only if they are not so in one run of memory."""
    values = np.asanyarray(array.detach() if _is_tensor(array) else array)
    fortran = values.flags.f_contiguous and not values.flags.c_contiguous
    if fortran:
        values = values.T
    layout = Layout.of(values.dtype.name, values.shape, fortran)
    return np.require(mask_to_nan(values), layout.dtype(), ["C_CONTIGUOUS", "ALIGNED", "ENSUREARRAY"]), layout


def _warn_of_notice() -> None:
    notice = library().gosz_notice()
    if notice:
        # Level 4 is the caller of gosz.compress or gosz.decompress.
        warnings.warn(notice.decode(errors="replace"), GPUWarning, stacklevel=4)


def compress(array: Any, settings: Settings, device: str | None = None) -> bytes:
    values, layout = _contiguous(array)
    room = np.empty(layout.max_size(), np.uint8)
    size = ctypes.c_size_t()
    options = settings.options(device or _default_device)
    check(library().gosz_compress(room.ctypes.data, room.size, size, values.ctypes.data, layout, options))
    _warn_of_notice()
    return room[: size.value].tobytes()


def inspect(data: Any) -> tuple[NDArray[np.uint8], Layout]:
    """Return an archive or a frame as bytes in an array, and the layout of what it holds."""
    stored = np.frombuffer(data.numpy() if _is_tensor(data) else data, np.uint8)
    layout = Layout()
    check(library().gosz_inspect(layout, stored.ctypes.data, stored.size))
    return stored, layout


def decompress(data: Any, device: str | None = None) -> NDArray[Any]:
    stored, layout = inspect(data)
    values = np.empty(layout.extents(), layout.dtype())
    name = (device or _default_device or "auto").encode()
    check(library().gosz_decompress(values.ctypes.data, values.nbytes, stored.ctypes.data, stored.size, name))
    _warn_of_notice()
    return values.T if layout.fortran_order else values


def digest(part: Any, settings: Settings) -> NDArray[np.float64]:
    """Return a few values that have the range and the fill values of a part of an array."""
    values, layout = _contiguous(part)
    room = np.empty(DIGEST_LENGTH)
    count = ctypes.c_int()
    check(library().gosz_digest(room.ctypes.data, count, values.ctypes.data, layout, settings.options()))
    return room[: count.value]


def resolve(digests: NDArray[np.float64], settings: Settings) -> Settings:
    """Take the digests of all an array's parts. Return the settings for each: an absolute bound, and the fills."""
    options = settings.options()
    check(library().gosz_resolve(options, digests.ctypes.data, digests.size))
    return settings._replace(
        mode=options.mode,
        bound=options.bound,
        fills=tuple(options.fills[: options.fill_count]),
        valid_range=(options.valid_min, options.valid_max) if options.flags & VALID_RANGE else None,
    )
