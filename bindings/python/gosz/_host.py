"""Arrays in host memory."""

import ctypes
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._interrupt import interruptible
from ._library import (
    DIGEST_LENGTH,
    EXACT,
    SHORT_BUFFER,
    VALID_RANGE,
    GPUWarning,
    Layout,
    Settings,
    UsageError,
    check,
    library,
)

_default_device: str | None = None


def set_device(device: str | None) -> str | None:
    """Choose where calls on host memory run when they name no device, Zarr's included. Return the choice before."""
    global _default_device
    check(library().gosz_check(EXACT.options(device)))
    before, _default_device = _default_device, device
    return before


def device_name(device: str | None) -> bytes:
    return (device or _default_device or "auto").encode()


def gpu_count() -> int:
    """Return how many GPUs the driver sees, or zero if there is no driver."""
    count = ctypes.c_int()
    check(library().gosz_gpu_count(count))
    return count.value


def run(call: Callable[[], int], size: int, *, writes_callers_memory: bool = False) -> None:
    """Make a call that takes `size` bytes through the library, and raise its error or warn of its notice."""

    def work() -> bytes:
        # The library keeps its messages by thread.
        check(call())
        return bytes(library().gosz_notice())

    notice = interruptible(work, size, writes_callers_memory=writes_callers_memory)
    if notice:
        # Level 4 is the caller of gosz.compress or gosz.decompress.
        warnings.warn(notice.decode(errors="replace"), GPUWarning, stacklevel=4)


def _is_tensor(array: Any) -> bool:
    return hasattr(array, "detach")


def _as_numpy(array: Any) -> NDArray[Any]:
    """Return an array that shares its memory with the given one, where that can be."""
    if _is_tensor(array):
        array = array.detach()
    if hasattr(array, "__dlpack__") and not hasattr(array, "__array__"):
        return np.from_dlpack(array)
    return np.asanyarray(array)


def mask_to_nan(values: Any) -> Any:
    """Return a masked array of floats as a plain one with NaN, and any other array as it is."""
    return np.ma.filled(values, np.nan)


def _contiguous(values: NDArray[Any]) -> tuple[NDArray[Any], Layout]:
    """Return the values in the machine's byte order, and copy them only if they are not so in one run of memory."""
    fortran = values.flags.f_contiguous and not values.flags.c_contiguous
    if fortran:
        values = values.T
    layout = Layout.of(values.dtype.name, values.shape, fortran)

    def prepare() -> NDArray[Any]:
        return np.require(mask_to_nan(values), layout.dtype(), ["C_CONTIGUOUS", "ALIGNED", "ENSUREARRAY"])

    return interruptible(prepare, 0 if values.flags.c_contiguous else values.nbytes), layout


def compress(array: Any, settings: Settings, device: str | None = None) -> bytes:
    values, layout = _contiguous(_as_numpy(array))
    options = settings.options(device or _default_device)
    room = np.empty(layout.max_size(), np.uint8)
    size = ctypes.c_size_t()

    def call() -> int:
        nonlocal room
        while True:
            status: int = library().gosz_compress(
                room.ctypes.data, room.size, size, values.ctypes.data, layout, options
            )
            if status != SHORT_BUFFER or size.value <= room.size:
                return status
            # Small chunks of noise can pass the worst case of whole ones.
            room = np.empty(size.value, np.uint8)

    run(call, values.nbytes)
    return room[: size.value].tobytes()


def as_bytes(data: Any) -> NDArray[np.uint8]:
    return np.frombuffer(data.numpy() if _is_tensor(data) else data, np.uint8)


def layout_of(stored: NDArray[np.uint8]) -> Layout:
    """Return the layout of what an archive or a frame holds."""
    layout = Layout()
    check(library().gosz_inspect(layout, stored.ctypes.data, stored.size))
    return layout


def decompress(data: Any, device: str | None = None, out: Any = None) -> Any:
    stored = as_bytes(data)
    layout = layout_of(stored)
    target = None if out is None else _target(out, layout)
    is_direct = target is not None and target.flags.carray and target.dtype.isnative
    is_direct = is_direct and not np.may_share_memory(target, stored)
    values = target if target is not None and is_direct else np.empty(layout.extents(), layout.dtype())
    name = device_name(device)

    def call() -> int:
        return int(library().gosz_decompress(values.ctypes.data, values.nbytes, stored.ctypes.data, stored.size, name))

    run(call, values.nbytes, writes_callers_memory=is_direct)
    if target is None:
        return values.T if layout.fortran_order else values
    if not is_direct:
        target[...] = values
    return out


def _target(out: Any, layout: Layout) -> NDArray[Any]:
    """Return a view of `out` whose axes are in the order of the archive's."""
    if isinstance(out, np.ma.MaskedArray) or not (isinstance(out, np.ndarray) or _is_tensor(out)):
        raise TypeError(f"out must be a NumPy array or a tensor in host memory, not {type(out).__name__}")
    target = _as_numpy(out)
    layout.check_out(target.dtype.name, target.shape)
    if not target.flags.writeable:
        raise UsageError("out is read-only")
    return target.T if layout.fortran_order else target


def digest(part: Any, settings: Settings) -> NDArray[np.float64]:
    """Return a few values that have the range and the fill values of a part of an array."""
    values, layout = _contiguous(_as_numpy(part))
    room = np.empty(DIGEST_LENGTH)
    count = ctypes.c_int()
    options = settings.options()
    run(lambda: library().gosz_digest(room.ctypes.data, count, values.ctypes.data, layout, options), values.nbytes)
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
