"""The C library: its structs, its calls and its errors. The constants and the structs repeat those of gosz.h."""

import ctypes
import functools
import importlib
import json
import math
import operator
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from . import _system

ABI = 3
MAX_RANK = 8
MAX_FILLS = 16
MAX_STORE_FILLS = 12
DIGEST_LENGTH = 128

# Types, by NumPy's names.
TYPES = {
    "float32": 4,
    "float64": 8,
    "float16": 16,
    "bfloat16": 17,
    "complex64": 18,
    "complex128": 19,
    "int8": 20,
    "uint8": 21,
    "int16": 22,
    "uint16": 23,
    "int32": 24,
    "uint32": 25,
}

# Modes. The others follow in the order of their keywords.
LOSSLESS = 0
ABS = 1
PWREL = 3
LEVELREL = 7
LEAST_LEVEL = 256  # values
BOUND_NAMES = dict(enumerate(("abs", "rel", "pwrel", "psnr", "ratio", "size", "levelrel"), ABS))

# Flags.
NO_FILL_DETECTION = 1
EXACT_ZEROS = 2
REWRITABLE = 4
EXACT_EXTREMES = 8
VALID_RANGE = 16
NO_CHECKSUM = 32
KEEP_MEAN = 64
KEEP_SIGNS = 128
LOSE_NOTHING = 1 << 16

# The status that a caller can mend.
SHORT_BUFFER = 3

# What gosz_describe adds to the header.
DESCRIBE_CHUNKS = 1
DESCRIBE_VARIABLES = 2

# gosz_value_reader.
VALUE_READER = ctypes.CFUNCTYPE(
    ctypes.c_int, ctypes.POINTER(ctypes.c_double), ctypes.c_size_t, ctypes.POINTER(ctypes.c_int64)
)

# The least and the greatest valid value. None leaves a side open.
ValidRange = Iterable[float | None] | None


class Error(Exception):
    """Any failure of gosz."""


class UsageError(Error, ValueError):
    """An argument or a setting is wrong."""


class BudgetError(Error, ValueError):
    """No bound makes the archive as small as was asked."""

    size: int  # the least that it can take, in bytes


class CorruptError(Error, ValueError):
    """Compressed data is damaged, cut short, or not from gosz."""


class NewerFormatError(Error, ValueError):
    """Compressed data is from a later version of gosz."""


class GPUError(Error, RuntimeError):
    """There is no such GPU, or it is out of memory."""


class ForkError(Error, RuntimeError):
    """This process has forked, and the library cannot be loaded again in it."""


class GPUWarning(RuntimeWarning):
    """A call that named no device passed over a GPU that is present, or copied an array from its device."""


_ERRORS = {
    1: UsageError,  # GOSZ_INVALID
    2: CorruptError,  # GOSZ_CORRUPT
    3: UsageError,  # GOSZ_SHORT_BUFFER
    4: CorruptError,  # GOSZ_MISMATCH
    5: UsageError,  # GOSZ_UNKNOWN_CODEC
    6: GPUError,  # GOSZ_NO_GPU
    7: GPUError,  # GOSZ_OUT_OF_MEMORY
    8: ForkError,  # GOSZ_FORKED
    10: NewerFormatError,  # GOSZ_NEWER_FORMAT
    12: BudgetError,  # GOSZ_OVER_BUDGET
}

_DTYPES = {code: name for name, code in TYPES.items()}


def type_code(dtype: str) -> int:
    if dtype not in TYPES:
        raise TypeError(f"gosz does not compress {dtype} values: it takes {', '.join(TYPES)}")
    return TYPES[dtype]


def numpy_dtype(name: str) -> np.dtype[Any]:
    if name == "bfloat16":
        try:
            importlib.import_module("ml_dtypes")  # It teaches NumPy the name.
        except ImportError as error:
            raise ImportError("NumPy needs the package ml_dtypes to hold bfloat16 values") from error
    return np.dtype(name)


class Layout(ctypes.Structure):
    """gosz_array: an array's type and shape."""

    _fields_ = (
        ("type", ctypes.c_int),
        ("rank", ctypes.c_int),
        ("shape", ctypes.c_size_t * MAX_RANK),
        ("fortran_order", ctypes.c_int),
    )

    @classmethod
    def of(cls, dtype: str, shape: tuple[int, ...], fortran_order: bool = False) -> "Layout":
        if len(shape) > MAX_RANK:
            raise UsageError(f"an array has at most {MAX_RANK} axes, not {len(shape)}")
        return cls(type_code(dtype), len(shape), shape, fortran_order)

    def dtype(self) -> str:
        return _DTYPES[self.type]

    def extents(self) -> tuple[int, ...]:
        return tuple(self.shape[: self.rank])

    def owned(self, extents: Sequence[int]) -> tuple[int, ...]:
        """Put numbers that go with the axes in memory in the order in which the array's owner counts them."""
        return tuple(extents[::-1] if self.fortran_order else extents)

    def check_out(self, dtype: str, shape: tuple[int, ...]) -> None:
        own = self.owned(self.extents())
        if (dtype, shape) != (self.dtype(), own):
            raise UsageError(f"the data holds {own} {self.dtype()}, but out is {shape} {dtype}")

    def max_size(self) -> int:
        size = ctypes.c_size_t()
        check(library().gosz_max_size(size, self))
        return size.value


class Options(ctypes.Structure):
    """gosz_options."""

    _fields_ = (
        ("codec", ctypes.c_char_p),
        ("mode", ctypes.c_int),
        ("bound", ctypes.c_double),
        ("flags", ctypes.c_int),
        ("fill_count", ctypes.c_int),
        ("fills", ctypes.c_double * MAX_FILLS),
        ("device", ctypes.c_char_p),
        ("valid_min", ctypes.c_double),
        ("valid_max", ctypes.c_double),
        ("chunk_size", ctypes.c_size_t),
        ("floor", ctypes.c_double),
        ("level_rank", ctypes.c_int),
    )


class Region(ctypes.Structure):
    """gosz_region."""

    _fields_ = (("start", ctypes.c_size_t * MAX_RANK), ("count", ctypes.c_size_t * MAX_RANK))


def _is_several(values: Any) -> bool:
    return isinstance(values, Iterable) and not isinstance(values, str) and getattr(values, "ndim", None) != 0


def fill_values(fills: Any) -> tuple[float, ...]:
    """Return one number or several as a tuple, without repeats. NaN and infinities are exact anyway, and left out."""
    numbers: list[float] = []
    for fill in fills if _is_several(fills) else [fills]:
        # A fill value stands for either part of a complex number.
        numbers += [float(fill.real), float(fill.imag)] if np.iscomplexobj(fill) else [float(fill)]
    return tuple(dict.fromkeys(filter(math.isfinite, numbers)))


def interval(valid_range: ValidRange) -> tuple[float, float] | None:
    """Return a valid range as two floats, with an infinity for an open side."""
    if valid_range is None:
        return None
    limits = list(valid_range) if _is_several(valid_range) else []
    if len(limits) != 2:
        raise UsageError(f"valid_range is the least and the greatest valid value, not {valid_range!r}")
    low = -math.inf if limits[0] is None else float(limits[0])
    high = math.inf if limits[1] is None else float(limits[1])
    if not low <= high:
        raise UsageError(f"the valid range from {low} to {high} holds no value")
    return low, high


def keep_flags(keep_mean: bool, keep_signs: bool) -> int:
    return (KEEP_MEAN if keep_mean else 0) | (KEEP_SIGNS if keep_signs else 0)


class Settings(NamedTuple):
    """What to do with an array, in a form that can be pickled and can be a key."""

    codec: str
    mode: int = LOSSLESS
    bound: float = 0.0
    flags: int = 0
    fills: tuple[float, ...] = ()
    valid_range: tuple[float, float] | None = None
    chunk_size: int = 0
    floor: float = 0.0
    level_rank: int = 0

    @classmethod
    def of(
        cls,
        codec: str,
        bounds: tuple[float | None, ...],
        fills: Any = (),
        valid_range: ValidRange = None,
        flags: int = 0,
    ) -> "Settings":
        """Take the user's keywords. `bounds` has those of the bound in the order of their modes, from abs on."""
        given = {mode: float(bound) for mode, bound in enumerate(bounds, ABS) if bound is not None}
        floor = given.pop(ABS) if given.keys() == {ABS, PWREL} else 0.0
        if len(given) > 1:
            names = " and ".join(BOUND_NAMES[mode] for mode in given)
            raise UsageError(f"give one error bound or budget, not {names}: only pwrel and abs go together")
        if not isinstance(codec, str):
            raise TypeError(f"the codec must be a name, not {codec!r}: give a bound by its keyword, as in abs=0.01")
        mode, bound = next(iter(given.items()), (LOSSLESS, 0.0))
        return cls(codec, mode, bound, flags, fill_values(fills), interval(valid_range), floor=floor)

    def bounds(self) -> dict[str, Any]:
        """Return the keywords that ask for this bound."""
        if self.mode == LOSSLESS:
            return {}
        return {BOUND_NAMES[self.mode]: self.bound} | ({"abs": self.floor} if self.floor else {})

    def varies(self) -> bool:
        """Report whether the error that the bound allows differs from value to value."""
        return self.mode in (PWREL, LEVELREL)

    def keeps(self) -> dict[str, Any]:
        """Return the keywords that ask to keep what these settings do."""
        flags = {"keep_mean": KEEP_MEAN, "keep_signs": KEEP_SIGNS}
        return {keyword: True for keyword, flag in flags.items() if self.flags & flag}

    def by_levels_of(self, rank: int | None) -> "Settings":
        """Take the user's keyword level_rank."""
        if rank is None:
            return self
        if self.mode != LEVELREL or not 0 < operator.index(rank) <= MAX_RANK:
            raise UsageError(f"level_rank goes with levelrel, and is from 1 to {MAX_RANK}")
        return self._replace(level_rank=operator.index(rank))

    def options(self, device: str | None = None) -> Options:
        options = Options(
            codec=self.codec.encode(),
            mode=self.mode,
            bound=self.bound,
            flags=self.flags,
            fill_count=len(self.fills),  # The library refuses too many.
            fills=self.fills[:MAX_FILLS],
            device=device.encode() if device else None,
            chunk_size=self.chunk_size,
            floor=self.floor,
            level_rank=self.level_rank,
        )
        if self.valid_range is not None:
            options.flags |= VALID_RANGE
            options.valid_min, options.valid_max = self.valid_range
        return options

    def check(self, dtype: str) -> None:
        check(library().gosz_check_for(type_code(dtype), self.options()))


# The settings that keep every value as it is.
EXACT = Settings("zstd")


@functools.cache
def library() -> ctypes.CDLL:
    """Load the library on first use."""
    c = _system.load_library()
    if c.gosz_abi() != ABI:
        raise Error(f"this process holds a {_system.LIBRARY} of ABI {c.gosz_abi()}, but the package needs {ABI}")

    address, size, number, text = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int, ctypes.c_char_p
    layout, options = ctypes.POINTER(Layout), ctypes.POINTER(Options)
    handle_out, size_out, number_out = ctypes.POINTER(address), ctypes.POINTER(size), ctypes.POINTER(number)
    c.gosz_error.restype = text
    c.gosz_notice.restype = text
    c.gosz_free.argtypes = (address,)
    c.gosz_find_symbol.argtypes = (handle_out, text, text)
    c.gosz_gpu_count.argtypes = (number_out,)
    c.gosz_check.argtypes = (options,)
    c.gosz_check_for.argtypes = (number, options)
    c.gosz_max_size.argtypes = (size_out, layout)
    c.gosz_compress.argtypes = (address, size, size_out, address, layout, options)
    c.gosz_inspect.argtypes = (layout, address, size)
    c.gosz_decompress.argtypes = (address, size, address, size, text)
    c.gosz_stop_on.argtypes = (number_out,)
    c.gosz_file_open.argtypes = (handle_out, layout, text)
    c.gosz_file_read_strided.argtypes = (address, address, size, ctypes.POINTER(Region), ctypes.POINTER(size), text)
    c.gosz_file_close.argtypes = (address,)
    c.gosz_describe.argtypes = (ctypes.POINTER(text), address, address, size, number)
    c.gosz_device_alloc.argtypes = (size_out, size, number)
    c.gosz_device_free.argtypes = (size, size, number)
    c.gosz_device_copy.argtypes = (size, size, size, number)
    c.gosz_device_download.argtypes = (address, size, size, number, size)
    c.gosz_digest.argtypes = (address, number_out, address, layout, options)
    c.gosz_resolve.argtypes = (options, address, size)
    c.gosz_filter_request.argtypes = (address, options)
    c.gosz_filter_options.argtypes = (options, address, size)
    c.gosz_plan_create.argtypes = (handle_out, layout, options, number)
    c.gosz_plan_for_frame.argtypes = (handle_out, layout, address, size, number, address)
    c.gosz_plan_compress.argtypes = (address, address, size, size_out, address, address)
    c.gosz_plan_decompress.argtypes = (address, address, address, size, address)
    c.gosz_plan_destroy.argtypes = (address,)
    c.gosz_choose.argtypes = (ctypes.POINTER(text), text, VALUE_READER)
    c.gosz_mask.argtypes = c.gosz_bounds.argtypes = (ctypes.POINTER(text), text)
    c.gosz_loss.argtypes = (ctypes.POINTER(text), text, options, address, size)
    return c


def check(status: int) -> None:
    """Raise the exception for a call's status, with this thread's message."""
    if status:
        raise _ERRORS.get(status, Error)(library().gosz_error().decode(errors="replace"))


def take_json(text: ctypes.c_char_p) -> dict[str, Any]:
    """Parse and free what a call has answered."""
    try:
        fields: dict[str, Any] = json.loads(text.value or b"")
    finally:
        library().gosz_free(text)
    return fields
