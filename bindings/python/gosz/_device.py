"""Arrays on a GPU. CuPy and PyTorch are not imported: an array shows that its own package is loaded."""

import ctypes
import functools
import sys
import weakref
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from . import _dlpack
from ._library import SHORT_BUFFER, Layout, Settings, UsageError, check, library, numpy_dtype


class Kind(Protocol):
    """What gosz needs of a package's arrays."""

    def place(self, array: Any) -> tuple[int, int]:
        """Return the array's GPU, and the current stream there."""

    def contiguous(self, array: Any) -> Any:
        """Return the array if it is in C order, and otherwise such a copy on the same GPU."""

    def writable(self, array: Any) -> Any:
        """Return the array, which gosz may write to as it is in C order, or raise."""

    def head(self, frame: Any, size: int) -> Any:
        """Return a view of a frame's first bytes."""

    def copy(self, frame: Any, /) -> Any:
        """Return a copy on the same GPU, made on the current stream there."""

    def result(self, array: Any) -> Any:
        """Return what `empty` has made as the caller's kind of array."""

    def address(self, array: Any) -> int: ...
    def empty(self, shape: tuple[int, ...], dtype: str, gpu: int) -> Any: ...


class _Native:
    """What is the same for the packages that allocate gosz's results themselves."""

    def head(self, frame: Any, size: int) -> Any:
        return frame[:size]

    def result(self, array: Any) -> Any:
        return array


def _require_dense(is_dense: bool) -> None:
    if not is_dense:
        raise UsageError("on a GPU, out must be contiguous and in C order")


class _CuPy(_Native):
    def __init__(self) -> None:
        version = sys.modules["cupy"].__version__
        if int(version.partition(".")[0]) < 13:
            raise UsageError(f"gosz needs CuPy 13 or later, to ask for each GPU's current stream; this is {version}")

    def place(self, array: Any) -> tuple[int, int]:
        gpu = array.data.device_id
        return gpu, sys.modules["cupy"].cuda.get_current_stream(gpu).ptr

    def contiguous(self, array: Any) -> Any:
        return array if array.flags.c_contiguous else self.copy(array)

    def writable(self, array: Any) -> Any:
        _require_dense(array.flags.c_contiguous)
        return array

    def copy(self, array: Any) -> Any:
        # CuPy copies to the current device, which need not be the array's.
        with array.device:
            return array.copy(order="C")

    def address(self, array: Any) -> int:
        return int(array.data.ptr)

    def empty(self, shape: tuple[int, ...], dtype: str, gpu: int) -> Any:
        cupy = sys.modules["cupy"]
        with cupy.cuda.Device(gpu):
            return cupy.ndarray(shape, numpy_dtype(dtype))


class _Torch(_Native):
    def place(self, array: Any) -> tuple[int, int]:
        gpu = array.device.index
        return gpu, sys.modules["torch"].cuda.current_stream(gpu).cuda_stream

    def contiguous(self, array: Any) -> Any:
        return array.detach().resolve_conj().resolve_neg().contiguous()

    def writable(self, array: Any) -> Any:
        _require_dense(array.is_contiguous() and not array.is_neg() and not array.is_conj())
        return array

    def copy(self, array: Any) -> Any:
        return self.contiguous(array).clone()

    def address(self, array: Any) -> int:
        return int(array.data_ptr())

    def empty(self, shape: tuple[int, ...], dtype: str, gpu: int) -> Any:
        torch = sys.modules["torch"]
        return torch.empty(shape, dtype=getattr(torch, dtype), device=gpu)


def kind_of(array: Any, device: str | None) -> Kind | None:
    """Return None for anything in host memory."""
    kind: Kind
    if isinstance(array, getattr(sys.modules.get("cupy"), "ndarray", ())):
        kind = _CuPy()
    elif isinstance(array, getattr(sys.modules.get("torch"), "Tensor", ())) and getattr(array, "is_cuda", False):
        kind = _Torch()
    elif _dlpack.is_on_gpu(array):
        kind = _dlpack.Kind(array)
    else:
        return None
    if device is not None:
        raise UsageError("an array on a GPU is worked on there, so it takes no device")
    return kind


@functools.cache
def _name(dtype: Any) -> str:
    """Return NumPy's name for either package's type."""
    return str(dtype).removeprefix("torch.")


class _Plan:
    """A gosz_plan, which is destroyed with this object."""

    def __init__(self, handle: ctypes.c_void_p, layout: Layout) -> None:
        self.handle = handle
        self.dtype = layout.dtype()
        self.shape = layout.extents()
        self.capacity = layout.max_size()  # for the next frame
        # At exit the driver may be gone before the plan.
        weakref.finalize(self, library().gosz_plan_destroy, handle).atexit = False  # type: ignore[misc]


_KEPT_PLANS = 8


@functools.lru_cache(_KEPT_PLANS)
def _plan(gpu: int, dtype: str, shape: tuple[int, ...], settings: Settings) -> _Plan:
    handle, layout = ctypes.c_void_p(), Layout.of(dtype, shape)
    check(library().gosz_plan_create(handle, layout, settings.options(), gpu))
    return _Plan(handle, layout)


@functools.lru_cache(_KEPT_PLANS)
def _last_plan(gpu: int, size_class: int) -> list[_Plan]:
    """Hold the plan that last met a frame of about this size. Trying it saves reading the next one's header."""
    return []


def clear_plans() -> None:
    """Free the device memory that calls on GPU arrays keep for the next."""
    _plan.cache_clear()
    _last_plan.cache_clear()


def compress(kind: Kind, array: Any, settings: Settings) -> Any:
    if settings.chunk_size:
        raise UsageError("an array on a GPU becomes one frame, so it takes no chunk size")
    array = kind.contiguous(array)
    gpu, stream = kind.place(array)
    plan = _plan(gpu, _name(array.dtype), tuple(array.shape), settings)

    # A frame should not hold the worst case's memory, and a copy is slow. So it gets a little more room than the last
    # one needed, and the call is made again if that is too little.
    capacity = plan.capacity
    size = ctypes.c_size_t()
    while True:
        frame = kind.empty((capacity,), "uint8", gpu)
        dst, src = kind.address(frame), kind.address(array)
        status = library().gosz_plan_compress(plan.handle, dst, capacity, size, src, stream)
        if status != SHORT_BUFFER or size.value <= capacity:
            break
        capacity = size.value
    check(status)

    written = size.value
    _last_plan(gpu, written.bit_length())[:] = [plan]
    if capacity <= written + written // 4:
        plan.capacity = max(capacity, written + written // 16)
        return kind.result(kind.head(frame, written))
    # A slice would keep all the spare room alive.
    plan.capacity = written + written // 8
    return kind.result(kind.copy(kind.head(frame, written)))


def _as_frame(kind: Kind, frame: Any) -> Any:
    frame = kind.contiguous(frame)
    if _name(frame.dtype) != "uint8" or len(frame.shape) != 1:
        raise TypeError(f"a frame is one axis of uint8, not {tuple(frame.shape)} {_name(frame.dtype)}")
    return frame


def download(kind: Kind, frame: Any) -> NDArray[np.uint8]:
    frame = _as_frame(kind, frame)
    stored = np.empty(frame.shape[0], np.uint8)
    check(library().gosz_device_download(stored.ctypes.data, kind.address(frame), stored.size, *kind.place(frame)))
    return stored


def decompress(kind: Kind, frame: Any, out: Any = None) -> Any:
    frame = _as_frame(kind, frame)
    gpu, stream = kind.place(frame)
    address, size = kind.address(frame), frame.shape[0]
    if out is not None and (type(kind_of(out, None)) is not type(kind) or kind.place(kind.writable(out))[0] != gpu):
        raise TypeError("out must be an array of the frame's own package, on the same GPU")

    def run(plan: _Plan) -> tuple[int, Any]:
        array = kind.empty(plan.shape, plan.dtype, gpu) if out is None else out
        return library().gosz_plan_decompress(plan.handle, kind.address(array), address, size, stream), array

    last = _last_plan(gpu, size.bit_length())
    for plan in last.copy():  # Another thread may replace it.
        if out is None or (_name(out.dtype), tuple(out.shape)) == (plan.dtype, plan.shape):
            status, array = run(plan)
            if not status:
                return kind.result(array)
            del array  # The next try needs the memory.

    handle, layout = ctypes.c_void_p(), Layout()
    check(library().gosz_plan_for_frame(handle, layout, address, size, gpu, stream))
    plan = _Plan(handle, layout)
    last[:] = [plan]
    if out is not None:
        layout.check_out(_name(out.dtype), tuple(out.shape))
    status, array = run(plan)
    check(status)
    return kind.result(array)
