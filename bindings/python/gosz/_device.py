"""CuPy arrays and PyTorch tensors on a GPU. Neither package is imported: an array shows that its own is loaded."""

import ctypes
import functools
import sys
import weakref
from typing import Any, Protocol

from ._library import SHORT_BUFFER, Layout, Settings, UsageError, check, library


class Kind(Protocol):
    """What gosz needs of a package's arrays."""

    def place(self, array: Any) -> tuple[int, int]:
        """Return the array's GPU, and the current stream there."""

    def contiguous(self, array: Any) -> Any:
        """Return the array if it is in C order, and otherwise such a copy on the same GPU."""

    def copy(self, array: Any) -> Any:
        """Return a copy in C order on the same GPU, made on the current stream there."""

    def address(self, array: Any) -> int: ...
    def empty(self, shape: tuple[int, ...], dtype: str, gpu: int) -> Any: ...


class _CuPy:
    def __init__(self) -> None:
        version = sys.modules["cupy"].__version__
        if int(version.partition(".")[0]) < 13:
            raise UsageError(f"gosz needs CuPy 13 or later, to ask for each GPU's current stream; this is {version}")

    def place(self, array: Any) -> tuple[int, int]:
        gpu = array.data.device_id
        return gpu, sys.modules["cupy"].cuda.get_current_stream(gpu).ptr

    def contiguous(self, array: Any) -> Any:
        return array if array.flags.c_contiguous else self.copy(array)

    def copy(self, array: Any) -> Any:
        # CuPy copies to the current device, which need not be the array's.
        with array.device:
            return array.copy(order="C")

    def address(self, array: Any) -> int:
        return int(array.data.ptr)

    def empty(self, shape: tuple[int, ...], dtype: str, gpu: int) -> Any:
        cupy = sys.modules["cupy"]
        with cupy.cuda.Device(gpu):
            return cupy.ndarray(shape, dtype)


class _Torch:
    def place(self, array: Any) -> tuple[int, int]:
        gpu = array.device.index
        return gpu, sys.modules["torch"].cuda.current_stream(gpu).cuda_stream

    def contiguous(self, array: Any) -> Any:
        return array.detach().resolve_neg().contiguous()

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
    """Free the device memory that calls on CuPy arrays and PyTorch tensors keep for the next."""
    _plan.cache_clear()
    _last_plan.cache_clear()


def compress(kind: Kind, array: Any, settings: Settings) -> Any:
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
        return frame[:written]
    # A slice would keep all the spare room alive.
    plan.capacity = written + written // 8
    return kind.copy(frame[:written])


def decompress(kind: Kind, frame: Any) -> Any:
    if _name(frame.dtype) != "uint8" or frame.ndim != 1:
        raise TypeError(f"a frame is one axis of uint8, not {tuple(frame.shape)} {_name(frame.dtype)}")
    frame = kind.contiguous(frame)
    gpu, stream = kind.place(frame)
    address, size = kind.address(frame), len(frame)

    def run(plan: _Plan) -> tuple[int, Any]:
        array = kind.empty(plan.shape, plan.dtype, gpu)
        return library().gosz_plan_decompress(plan.handle, kind.address(array), address, size, stream), array

    last = _last_plan(gpu, size.bit_length())
    for plan in last.copy():  # Another thread may replace it.
        status, array = run(plan)
        if not status:
            return array
        del array  # The next try needs the memory.

    handle, layout = ctypes.c_void_p(), Layout()
    check(library().gosz_plan_for_frame(handle, layout, address, size, gpu, stream))
    plan = _Plan(handle, layout)
    last[:] = [plan]
    status, array = run(plan)
    check(status)
    return array
