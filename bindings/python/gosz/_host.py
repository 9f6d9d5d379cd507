"""Arrays in host memory."""

import ctypes
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._library import DIGEST_LENGTH, Layout, Settings, check, library

_default_device: str | None = None


def set_device(device: str | None) -> str | None:
    """Choose where calls on host memory run when they name no device, Zarr's included. Return the choice before."""
    global _default_device
    check(library().gosz_check(Settings("zstd", 0, 0).options(device)))
    before, _default_device = _default_device, device
    return before


def gpu_count() -> int:
    """Return how many GPUs the driver sees, or zero if there is no driver."""
    count = ctypes.c_int()
    check(library().gosz_gpu_count(count))
    return count.value


def _contiguous(array: Any) -> tuple[NDArray[Any], Layout]:
    """Return the values in the machine's byte order, and copy them only if they are not so in one run of memory."""
    values = np.asanyarray(array.detach() if hasattr(array, "detach") else array)
    fortran = values.flags.f_contiguous and not values.flags.c_contiguous
    values = values.T if fortran else values
    layout = Layout.of(values.dtype.name, values.shape, fortran)
    return np.require(np.ma.filled(values, np.nan), layout.dtype(), ["C", "A", "E"]), layout


def compress(array: Any, settings: Settings, device: str | None = None) -> bytes:
    values, layout = _contiguous(array)
    room, size = np.empty(layout.max_size(), np.uint8), ctypes.c_size_t()
    options = settings.options(device or _default_device)
    check(library().gosz_compress(room.ctypes.data, room.size, size, values.ctypes.data, layout, options))
    return room[: size.value].tobytes()


def inspect(data: Any) -> tuple[NDArray[np.uint8], Layout]:
    stored, layout = np.frombuffer(data.numpy() if hasattr(data, "detach") else data, np.uint8), Layout()
    check(library().gosz_inspect(layout, stored.ctypes.data, stored.size))
    return stored, layout


def decompress(data: Any, device: str | None = None) -> NDArray[Any]:
    stored, layout = inspect(data)
    values, name = np.empty(layout.extents(), layout.dtype()), device or _default_device or "auto"
    check(library().gosz_decompress(values.ctypes.data, values.nbytes, stored.ctypes.data, stored.size, name.encode()))
    return values.T if layout.fortran_order else values


def digest(part: Any, settings: Settings) -> NDArray[np.float64]:
    """Return a few values that have the range and the fill values of a part of an array."""
    values, layout = _contiguous(part)
    room, count = np.empty(DIGEST_LENGTH), ctypes.c_int()
    check(library().gosz_digest(room.ctypes.data, count, values.ctypes.data, layout, settings.options()))
    return room[: count.value]


def resolve(digests: list[NDArray[np.float64]], settings: Settings) -> Settings:
    """Return the settings for each part of the array: an absolute bound, and all its fill values."""
    values, options = np.concatenate(digests), settings.options()
    check(library().gosz_resolve(options, values.ctypes.data, values.size))
    return settings._replace(mode=options.mode, bound=options.bound, fills=tuple(options.fills[: options.fill_count]))
