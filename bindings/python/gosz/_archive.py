"""Archives in files, and what an archive says of itself."""

import ctypes
import os
import weakref
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _host
from ._library import (
    DESCRIBE_CHUNKS,
    LEVELREL,
    Layout,
    Region,
    Settings,
    check,
    interval,
    library,
    numpy_dtype,
    take_json,
)

Path = str | os.PathLike[str]


class File:
    """A gosz_file, which is closed with this object. So no thread can close it under another."""

    def __init__(self, path: Path) -> None:
        self.handle, self.layout = ctypes.c_void_p(), Layout()
        with open(path, "rb") as file:  # It raises Python's own error for a file that is missing or forbidden.
            self.size = os.fstat(file.fileno()).st_size
            check(library().gosz_file_open(self.handle, self.layout, os.fsencode(path)))
        # At exit a thread may still be reading.
        weakref.finalize(self, library().gosz_file_close, self.handle).atexit = False  # type: ignore[misc]

    def read(self, ranges: Sequence[range], device: str | None) -> NDArray[Any]:
        """Return the values at all combinations of some rising indices. The axes are in the order of memory."""
        values = np.empty([len(along) for along in ranges], numpy_dtype(self.layout.dtype()))
        region, name = Region(tuple(along.start for along in ranges), values.shape), _host.device_name(device)
        step = (ctypes.c_size_t * len(ranges))(*(along.step if len(along) > 1 else 1 for along in ranges))
        size, read = values.nbytes, library().gosz_file_read_strided
        _host.run(lambda: read(self.handle, values.ctypes.data, size, region, step, name), size)
        return values


def describe(source: File | NDArray[np.uint8], parts: int = 0) -> dict[str, Any]:
    """Return the fields of gosz_describe."""
    text = ctypes.c_char_p()

    def call() -> int:
        where = (source.handle, None, 0) if isinstance(source, File) else (None, source.ctypes.data, source.size)
        return int(library().gosz_describe(text, *where, parts))

    _host.run(call, source.size if parts & DESCRIBE_CHUNKS else 0)
    return take_json(text)


@dataclass(frozen=True)
class Info:
    """What an archive or a frame holds. The axes are numbered as in the array that `decompress` returns."""

    shape: tuple[int, ...]
    dtype: str  # NumPy's name for it
    fortran_order: bool
    chunks: tuple[int, ...]  # the shape of a whole chunk
    codecs: tuple[str, ...]  # each that wrote a chunk, with its settings
    bound: dict[str, float]  # as it was asked for, such as {"rel": 0.001}
    abs_bound: float | None  # the most that any value is off by; None for a point-wise bound or one by level
    fills: tuple[float, ...]  # declared or detected
    valid_range: tuple[float, float] | None
    exact_zeros: bool
    min: float | None  # of the ordinary values, where that is known
    max: float | None
    size: int  # compressed, in bytes
    ratio: float
    metadata: dict[str, str]


def inspect(source: File | NDArray[np.uint8]) -> Info:
    fields = describe(source, DESCRIBE_CHUNKS)
    layout = source.layout if isinstance(source, File) else _host.layout_of(source)
    bound = Settings("", fields["mode"], fields["bound"], floor=fields["floor"]).bounds()
    if fields["mode"] == LEVELREL:
        bound["level_rank"] = fields["level_rank"]
    return Info(
        shape=layout.owned(layout.extents()),
        dtype=layout.dtype(),
        fortran_order=bool(layout.fortran_order),
        chunks=layout.owned(fields["chunk_shape"]),
        codecs=tuple(fields["codecs"] or ()),
        bound=bound,
        abs_bound=fields.get("abs_bound"),
        fills=tuple(map(float, fields["fills"] or ())),
        valid_range=interval(fields.get("valid_range")),
        exact_zeros=fields["exact_zeros"],
        min=fields.get("min"),
        max=fields.get("max"),
        size=fields["size"],
        ratio=fields["array_size"] / fields["size"],
        metadata=fields["metadata"],
    )
