"""The C library: its structs, its calls and its errors."""

import ctypes
import functools
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

ABI, MAX_RANK, MAX_FILLS, DIGEST_LENGTH = 1, 8, 8, 6
ABS, REL = 1, 2
NO_FILL_DETECTION, EXACT_ZEROS, REWRITABLE, EXACT_EXTREMES = 1, 2, 4, 8
SHORT_BUFFER = 3

FOLDER = Path(__file__).parent / "lib"


class Error(Exception):
    """Any failure of gosz."""


class UsageError(Error, ValueError):
    """An argument or a setting is wrong."""


class CorruptError(Error, ValueError):
    """Compressed data is damaged, cut short, or not from gosz."""


class GPUError(Error, RuntimeError):
    """There is no such GPU, or it is out of memory."""


class ForkError(Error, RuntimeError):
    """gosz was used before this process forked, and cannot run in the child."""


_ERRORS = {1: UsageError, 2: CorruptError, 3: UsageError, 4: CorruptError, 5: UsageError, 6: GPUError, 7: GPUError, 8: ForkError}


class Layout(ctypes.Structure):
    _fields_ = (
        ("type", ctypes.c_int),
        ("rank", ctypes.c_int),
        ("shape", ctypes.c_size_t * MAX_RANK),
        ("fortran_order", ctypes.c_int),
    )

    @classmethod
    def of(cls, dtype: str, shape: tuple[int, ...], fortran_order: bool = False) -> "Layout":
        if dtype not in ("float32", "float64"):
            raise TypeError(f"gosz compresses float32 and float64 values, not {dtype}")
        if len(shape) > MAX_RANK:
            raise UsageError(f"an array has at most {MAX_RANK} axes, not {len(shape)}")
        return cls(4 if dtype == "float32" else 8, len(shape), shape, fortran_order)

    def dtype(self) -> str:
        return f"float{8 * self.type}"

    def extents(self) -> tuple[int, ...]:
        return tuple(self.shape[: self.rank])

    def max_size(self) -> int:
        size = ctypes.c_size_t()
        check(library().gosz_max_size(size, self))
        return size.value


class Options(ctypes.Structure):
    _fields_ = (
        ("codec", ctypes.c_char_p),
        ("mode", ctypes.c_int),
        ("bound", ctypes.c_double),
        ("flags", ctypes.c_int),
        ("fill_count", ctypes.c_int),
        ("fills", ctypes.c_double * MAX_FILLS),
        ("device", ctypes.c_char_p),
    )


def floats(values: Any) -> tuple[float, ...]:
    """One number or several, as a tuple."""
    several = isinstance(values, Iterable) and not isinstance(values, str) and getattr(values, "ndim", None) != 0
    return tuple(map(float, values if several else [values]))


class Settings(NamedTuple):
    """What to do with an array, in a form that can be a key."""

    codec: str
    mode: int
    bound: float
    flags: int = 0
    fills: tuple[float, ...] = ()

    @classmethod
    def of(cls, codec: str, bounds: tuple[float | None, ...], fills: Any, detect_fills: bool, exact_zeros: bool) -> "Settings":
        given = [(mode, float(bound)) for mode, bound in enumerate(bounds, ABS) if bound is not None]
        if len(given) > 1:
            raise UsageError("give one error bound: abs, rel, pwrel or psnr")
        if not isinstance(codec, str):
            raise TypeError(f"the codec must be a name, not {codec!r}: give a bound by its keyword, as in abs=0.01")
        mode, bound = given[0] if given else (0, 0.0)
        return cls(codec, mode, bound, NO_FILL_DETECTION * (not detect_fills) | EXACT_ZEROS * bool(exact_zeros), floats(fills))

    def options(self, device: str | None = None) -> Options:
        name = device.encode() if device else None
        return Options(self.codec.encode(), self.mode, self.bound, self.flags, len(self.fills), self.fills[:MAX_FILLS], name)

    def check(self) -> None:
        check(library().gosz_check(self.options()))


@functools.cache
def library() -> ctypes.CDLL:
    """Load the library on first use, so that a process which forks before then leaves children that work."""
    try:
        # HDF5's plug-in may have brought one in already, and a process must not hold two Go runtimes.
        c = ctypes.CDLL("libgosz.so", os.RTLD_NOLOAD)
    except OSError:
        c = ctypes.CDLL(str(FOLDER / "libgosz.so"))
    if c.gosz_abi() != ABI:
        raise Error(f"this process holds a libgosz.so of ABI {c.gosz_abi()}, but the package needs {ABI}")
    address, size, number = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int
    layout, options, handle = ctypes.POINTER(Layout), ctypes.POINTER(Options), ctypes.POINTER(address)
    size_out, number_out = ctypes.POINTER(size), ctypes.POINTER(number)
    c.gosz_error.restype = ctypes.c_char_p
    c.gosz_gpu_count.argtypes = (number_out,)
    c.gosz_check.argtypes = (options,)
    c.gosz_max_size.argtypes = (size_out, layout)
    c.gosz_compress.argtypes = (address, size, size_out, address, layout, options)
    c.gosz_inspect.argtypes = (layout, address, size)
    c.gosz_decompress.argtypes = (address, size, address, size, ctypes.c_char_p)
    c.gosz_digest.argtypes = (address, number_out, address, layout, options)
    c.gosz_resolve.argtypes = (options, address, size)
    c.gosz_plan_create.argtypes = (handle, layout, options, number)
    c.gosz_plan_for_frame.argtypes = (handle, layout, address, size, number, address)
    c.gosz_plan_compress.argtypes = (address, address, size, size_out, address, address)
    c.gosz_plan_decompress.argtypes = (address, address, address, size, address)
    c.gosz_plan_destroy.argtypes = (address,)
    return c


def check(status: int) -> None:
    if status:
        raise _ERRORS.get(status, Error)(library().gosz_error().decode(errors="replace"))
