"""An archive's file as an array that is decoded as it is indexed."""

import bisect
import itertools
import math
import os
from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from . import _archive, _indexing
from ._indexing import Picks
from ._library import EXACT, UsageError, check, library, numpy_dtype


class Array:
    """A read-only array in a file. Indexing it as a NumPy array decodes only the chunks that the index meets.

    It keeps the last chunk of which it took only a part, so a loop over rows decodes each chunk once. Threads and
    forked children may share it, and it is pickled as its path.
    """

    def __init__(self, path: _archive.Path, device: str | None = None) -> None:
        check(library().gosz_check(EXACT.options(device)))
        file = _archive.File(path)
        self._file: _archive.File | None = file
        self._device = device
        self._layout = layout = file.layout
        self._chunk_shape: list[int] = _archive.describe(file)["chunk_shape"]
        self._kept: tuple[list[int], NDArray[Any]] | None = None

        self.path = os.path.abspath(path)
        self.dtype = numpy_dtype(layout.dtype())
        self.shape = layout.owned(layout.extents())
        self.chunks = layout.owned([max(extent, 1) for extent in self._chunk_shape])
        self.ndim = len(self.shape)
        self.size = math.prod(self.shape)
        self.nbytes = self.size * self.dtype.itemsize

    def close(self) -> None:
        """Close the file, once any reads in other threads are over."""
        self._file = self._kept = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        return Array, (self.path, self._device)

    def __repr__(self) -> str:
        return f"<gosz.Array {self.path!r}: {self.shape} {self.dtype}, in chunks of {self.chunks}>"

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("an array without axes has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(len(self)))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise UsageError("a compressed array cannot be read without a copy")
        return np.asarray(self[...], dtype)

    def __getitem__(self, key: Any) -> Any:
        picks, rest = _indexing.split(key, self.shape)
        return self._take(picks)[rest]

    def _take(self, picks: list[Picks]) -> NDArray[Any]:
        """Return the values at all combinations of the picks."""
        return self._gather(picks[::-1]).T if self._layout.fortran_order else self._gather(picks)

    def _open_file(self) -> _archive.File:
        file = self._file
        if file is None:
            raise UsageError(f"{self.path} has been closed")
        return file

    def _gather(self, picks: list[Picks]) -> NDArray[Any]:
        """Do that with the axes in the order of memory."""
        file, count = self._open_file(), [len(along) for along in picks]
        if not math.prod(count):
            return np.empty(count, self.dtype)
        ranges = [along for along in picks if isinstance(along, range)]
        if len(ranges) == len(picks) and self._is_read_at_once(ranges):
            return file.read(ranges, self._device)

        values = np.empty(count, self.dtype)
        for parts in itertools.product(*map(_by_chunk, picks, self._chunk_shape)):
            block = self._chunk(file, [part.start for part in parts])
            # Slices go first, since they copy nothing.
            for axis in sorted(range(self.ndim), key=lambda axis: not isinstance(parts[axis].source, slice)):
                block = block[(slice(None),) * axis + (parts[axis].source,)]
            values[tuple(part.target for part in parts)] = block
        return values

    def _is_read_at_once(self, ranges: list[range]) -> bool:
        """Tell a read that spans a chunk or has steps throughout from one that the next may share a chunk with."""
        spans_chunk = math.prod(len(along) * along.step for along in ranges) >= math.prod(self._chunk_shape)
        within_chunk = (along for along, extent in zip(ranges, self._chunk_shape, strict=True) if extent > 1)
        return spans_chunk or all(along.step > 1 for along in within_chunk)

    def _chunk(self, file: _archive.File, start: list[int]) -> NDArray[Any]:
        kept = self._kept  # Another thread may replace it.
        if kept is None or kept[0] != start:
            ends = np.minimum(np.add(start, self._chunk_shape), self._layout.extents()).tolist()
            self._kept = kept = start, file.read(list(map(range, start, ends)), self._device)
        return kept[1]


class _Part(NamedTuple):
    """The picks of one axis that lie in one chunk."""

    start: int  # of the chunk
    source: slice | NDArray[np.intp]  # within the chunk
    target: slice  # among the picks


def _by_chunk(picks: Picks, step: int) -> Iterator[_Part]:
    first = 0
    while first < len(picks):
        start = int(picks[first]) // step * step
        end = bisect.bisect_left(picks, start + step, first)
        inside = picks[first:end]
        if isinstance(inside, range):
            yield _Part(start, slice(inside.start - start, inside.stop - start, inside.step), slice(first, end))
        else:
            yield _Part(start, inside - start, slice(first, end))
        first = end
