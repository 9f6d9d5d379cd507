"""Arrays in host memory."""

import ctypes
import io
import sys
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
    BudgetError,
    GPUWarning,
    Layout,
    Settings,
    UsageError,
    check,
    library,
    numpy_dtype,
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


def _as_numpy(array: Any) -> tuple[NDArray[Any], str]:
    """Return an array that shares its memory with the given one where that can be, and the name of their type."""
    if _is_tensor(array):
        array = array.detach()
        if str(array.dtype) == "torch.bfloat16":
            # PyTorch gives NumPy no bfloat16, so the bits go as integers.
            return array.view(sys.modules["torch"].int16).numpy(), "bfloat16"
    is_only_dlpack = hasattr(array, "__dlpack__") and not hasattr(array, "__array__")
    values = np.from_dlpack(array) if is_only_dlpack else np.asanyarray(array)
    return values, values.dtype.name


def _native(dtype: np.dtype[Any]) -> np.dtype[Any]:
    return dtype if dtype.isnative else dtype.newbyteorder()


def mask_to_nan(values: Any) -> Any:
    """Return a masked array as a plain one with NaN, and any other array as it is."""
    if values.dtype.kind not in "iu":
        return np.ma.filled(values, np.nan)
    if np.ma.is_masked(values):
        raise UsageError("integers have no NaN for their masked values: pass array.filled(x), with fills=x")
    return np.ma.getdata(values)


def _contiguous(array: Any) -> tuple[NDArray[Any], Layout]:
    """Return the values in the machine's byte order, and copy them only if they are not so in one run of memory."""
    values, dtype = _as_numpy(array)
    fortran = values.flags.f_contiguous and not values.flags.c_contiguous
    if fortran:
        values = values.T
    layout = Layout.of(dtype, values.shape, fortran)

    def prepare() -> NDArray[Any]:
        return np.require(mask_to_nan(values), _native(values.dtype), ["C_CONTIGUOUS", "ALIGNED", "ENSUREARRAY"])

    return interruptible(prepare, 0 if values.flags.c_contiguous else values.nbytes), layout


def compress(array: Any, settings: Settings, device: str | None = None) -> bytes:
    values, layout = _contiguous(array)
    options = settings.options(device or _default_device)
    size, stored = ctypes.c_size_t(), io.BytesIO()

    def compress_into(capacity: int) -> int:
        nonlocal stored
        # A BytesIO takes over fresh bytes, and hands them back once cut to size, with no copy either way.
        stored = io.BytesIO(bytes(capacity))
        room = np.frombuffer(stored.getbuffer(), np.uint8)
        return int(library().gosz_compress(room.ctypes.data, capacity, size, values.ctypes.data, layout, options))

    def call() -> int:
        capacity = layout.max_size()
        status = compress_into(capacity)
        # Small chunks of noise can pass the worst case of whole ones.
        return compress_into(size.value) if status == SHORT_BUFFER and size.value > capacity else status

    try:
        run(call, values.nbytes)
    except BudgetError as error:
        error.size = size.value
        raise
    stored.truncate(size.value)
    return stored.getvalue()


def as_bytes(data: Any) -> NDArray[np.uint8]:
    is_array = _is_tensor(data) or hasattr(data, "__dlpack__")
    return np.frombuffer(_as_numpy(data)[0] if is_array else data, np.uint8)


def layout_of(stored: NDArray[np.uint8]) -> Layout:
    """Return the layout of what an archive or a frame holds."""
    layout = Layout()
    check(library().gosz_inspect(layout, stored.ctypes.data, stored.size))
    return layout


def decompress(data: Any, device: str | None = None, out: Any = None) -> Any:
    stored = as_bytes(data)
    layout = layout_of(stored)
    if out is None:
        target = values = np.empty(layout.extents(), numpy_dtype(layout.dtype()))
    else:
        target = values = _target(out, layout)
        if not target.flags.carray or not target.dtype.isnative or np.may_share_memory(target, stored):
            values = np.empty(target.shape, _native(target.dtype))
    name = device_name(device)

    def call() -> int:
        return int(library().gosz_decompress(values.ctypes.data, values.nbytes, stored.ctypes.data, stored.size, name))

    run(call, values.nbytes, writes_callers_memory=out is not None and values is target)
    if out is None:
        return values.T if layout.fortran_order else values
    if values is not target:
        target[...] = values
    return out


def _target(out: Any, layout: Layout) -> NDArray[Any]:
    """Return a view of `out` whose axes are in the order of the archive's."""
    if isinstance(out, np.ma.MaskedArray) or not (isinstance(out, np.ndarray) or _is_tensor(out)):
        raise TypeError(f"out must be a NumPy array or a tensor in host memory, not {type(out).__name__}")
    target, dtype = _as_numpy(out)
    layout.check_out(dtype, target.shape)
    if not target.flags.writeable:
        raise UsageError("out is read-only")
    return target.T if layout.fortran_order else target


def digest(part: Any, settings: Settings) -> NDArray[np.float64]:
    """Return a few values that have the range and the fill values of a part of an array."""
    values, layout = _contiguous(part)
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
