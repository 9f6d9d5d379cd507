"""Arrays that are known only through DLPack: on an NVIDIA GPU, such as JAX's, or on another kind of device."""

import contextlib
import ctypes
import math
import sys
import warnings
import weakref
from dataclasses import dataclass, replace
from types import SimpleNamespace
from typing import Any

import numpy as np

from ._library import GPUWarning, UsageError, check, library

# DLDeviceType.
_CPU, _CUDA, _CUDA_HOST, _CUDA_MANAGED = 1, 2, 3, 13
# DLDataTypeCode, as the start of NumPy's name for a type. The bits are the rest.
_KINDS = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex", 6: "bool"}
_CODES = {kind: code for code, kind in _KINDS.items()}
# How DLPack names CUDA's default stream, on which gosz works with these arrays.
_DEFAULT_STREAM = 1


class _Tensor(ctypes.Structure):
    """DLTensor, which starts a DLManagedTensor."""

    _fields_ = (
        ("data", ctypes.c_size_t),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def _tensor_in(capsule: Any) -> _Tensor:
    return _Tensor.from_address(_capsule_pointer(capsule, b"dltensor"))


def _code_and_bits(dtype: str) -> tuple[int, int]:
    kind = dtype.rstrip("0123456789")
    return _CODES[kind], int(dtype.removeprefix(kind))


@dataclass(frozen=True, eq=False)
class DeviceArray:
    """An array in C order on a GPU, for another package's `from_dlpack`."""

    shape: tuple[int, ...]
    dtype: str
    _gpu: int
    _address: int
    _owner: Any  # keeps the memory alive

    def __dlpack_device__(self) -> tuple[int, int]:
        return _CUDA, self._gpu

    def __dlpack__(
        self, *, stream: Any = None, max_version: Any = None, dl_device: Any = None, copy: Any = None
    ) -> Any:
        """gosz has finished with the values, so no stream need wait."""
        if copy or dl_device is not None and tuple(dl_device) != self.__dlpack_device__():
            raise BufferError("gosz shares an array where it is, and makes no copy")
        # NumPy makes the capsule, with a deleter that any thread may call. It never reads the values.
        code, bits = _code_and_bits(self.dtype)
        typestr = "<c16" if bits == 128 else f"<u{bits // 8}"
        interface = {"version": 3, "shape": self.shape, "typestr": typestr, "data": (self._address, False)}
        capsule = np.asarray(SimpleNamespace(__array_interface__=interface, owner=self)).__dlpack__()
        tensor = _tensor_in(capsule)
        tensor.device_type, tensor.device_id = self.__dlpack_device__()
        tensor.code = code
        return capsule


def is_on_gpu(array: Any) -> bool:
    """Report whether an array that is not `elsewhere` is on an NVIDIA GPU."""
    return hasattr(array, "__dlpack_device__") and array.__dlpack_device__()[0] in (_CUDA, _CUDA_MANAGED)


def elsewhere(array: Any) -> str | None:
    """Say why an array is neither in host memory nor on one NVIDIA GPU, or return None if it is."""
    if not hasattr(array, "__dlpack_device__"):
        return None
    try:
        device_type = array.__dlpack_device__()[0]
    except (BufferError, ValueError) as error:
        # JAX says so of an array that is spread over several devices, and PyTorch of a device that DLPack lacks.
        return str(error)
    return None if device_type in (_CPU, _CUDA, _CUDA_HOST, _CUDA_MANAGED) else "it is not on an NVIDIA GPU"


def within_reach(array: Any) -> Any:
    """Return an array as it is, or with a warning its copy in host memory if it is `elsewhere`."""
    reason = elsewhere(array)
    if reason is None:
        return array
    # Level 3 is the caller of gosz.compress or gosz.decompress.
    warnings.warn(f"the array is copied to host memory: {reason}", GPUWarning, stacklevel=3)
    # A package's own way comes first, since it serves every release, and the types that NumPy's DLPack lacks.
    if hasattr(array, "detach"):
        return array.detach().cpu()
    if "cupy" in sys.modules and isinstance(array, sys.modules["cupy"].ndarray):
        return array.get()
    if hasattr(array, "__array__"):
        with contextlib.suppress(TypeError, RuntimeError, ValueError):  # Many refuse a copy that was not asked for.
            return np.asarray(array)
    try:
        return np.from_dlpack(_OnHost(array))
    except (BufferError, TypeError, RuntimeError) as error:
        raise UsageError(f"the array is on a device from which its package gives no copy: {error}") from error


@dataclass(frozen=True)
class _OnHost:
    """Asks an array for its copy in host memory, which NumPy does itself only from 2.1 on."""

    array: Any

    def __dlpack_device__(self) -> tuple[int, int]:
        return _CPU, 0

    def __dlpack__(self, **keywords: Any) -> Any:
        return self.array.__dlpack__(**keywords | {"dl_device": self.__dlpack_device__()})


def _view(array: Any) -> tuple[DeviceArray, bool]:
    """Return an array's memory, and whether it is in C order."""
    # A capsule that nobody renames frees the tensor itself, when it goes.
    capsule = array.__dlpack__(stream=_DEFAULT_STREAM)
    tensor = _tensor_in(capsule)
    if tensor.code not in _KINDS or tensor.lanes != 1:
        raise TypeError(f"gosz does not compress {getattr(array, 'dtype', 'such')} values")
    shape = tuple(tensor.shape[: tensor.ndim])
    is_dense = not tensor.strides or not math.prod(shape)
    is_dense = is_dense or all(n == 1 or tensor.strides[i] == math.prod(shape[i + 1 :]) for i, n in enumerate(shape))
    dtype = f"{_KINDS[tensor.code]}{tensor.bits}"
    return DeviceArray(shape, dtype, tensor.device_id, tensor.data + tensor.byte_offset, capsule), is_dense


class _Allocation:
    """Device memory that is freed with this object."""

    def __init__(self, size: int, gpu: int) -> None:
        size, address = max(size, 1), ctypes.c_size_t()  # NumPy takes no null pointer.
        check(library().gosz_device_alloc(address, size, gpu))
        self.address = address.value
        # At exit the driver may be gone before the array.
        weakref.finalize(self, library().gosz_device_free, self.address, size, gpu).atexit = False  # type: ignore[misc]


class Kind:
    """The `_device.Kind` of one such array. Its package may not let an array be written, so results are gosz's own."""

    def __init__(self, array: Any) -> None:
        self.package = array.__array_namespace__() if hasattr(array, "__array_namespace__") else None

    def place(self, array: DeviceArray) -> tuple[int, int]:
        return array._gpu, 0

    def contiguous(self, array: Any) -> DeviceArray:
        view, is_dense = _view(array)
        if not is_dense and self.package is not None:
            flat, is_dense = _view(self.package.asarray(self.package.reshape(array, (-1,)), copy=True))
            view = replace(flat, shape=view.shape)
        if not is_dense:
            raise UsageError("the array is not in C order, and DLPack cannot copy it: pass a contiguous copy")
        return view

    def writable(self, array: Any) -> None:
        raise TypeError("on a GPU, out is for CuPy arrays and PyTorch tensors: another may not allow writes")

    def head(self, frame: DeviceArray, size: int) -> DeviceArray:
        return replace(frame, shape=(size,))

    def copy(self, frame: DeviceArray) -> DeviceArray:
        copy = self.empty(frame.shape, frame.dtype, frame._gpu)
        check(library().gosz_device_copy(copy._address, frame._address, frame.shape[0], frame._gpu))
        return copy

    def address(self, array: DeviceArray) -> int:
        return array._address

    def empty(self, shape: tuple[int, ...], dtype: str, gpu: int) -> DeviceArray:
        memory = _Allocation(math.prod(shape) * _code_and_bits(dtype)[1] // 8, gpu)
        return DeviceArray(shape, dtype, gpu, memory.address, memory)

    def result(self, array: DeviceArray) -> Any:
        if self.package is None:
            return array
        theirs = self.package.from_dlpack(array)
        # Unless told otherwise, JAX rounds 64-bit values to 32 bits, which would break the bound.
        if _view(theirs)[0].dtype != array.dtype:
            raise TypeError(f"the frame holds {array.dtype} values, which {self.package.__name__} makes {theirs.dtype}")
        return theirs
