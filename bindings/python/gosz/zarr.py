"""The Zarr 3 codec. Zarr finds it by its entry point, so reading a store needs no import."""

import asyncio
import copy
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import zarr
from packaging.version import Version
from zarr.abc.codec import ArrayArrayCodec, ArrayBytesCodec
from zarr.codecs import TransposeCodec
from zarr.core.array_spec import ArraySpec
from zarr.core.buffer import Buffer, NDBuffer
from zarr.core.common import JSON, parse_named_configuration

from . import _chunks, _host, _surroundings
from ._library import EXACT, LEVELREL, LOSE_NOTHING, CorruptError, Settings, ValidRange, keep_flags, type_code

if Version(zarr.__version__) < Version("3.1.3"):
    raise ImportError(f"gosz needs Zarr 3.1.3 or later, since earlier ones corrupt shards; this is {zarr.__version__}")


def _changes_values(codec: Any) -> bool:
    return isinstance(codec, ArrayArrayCodec) and not isinstance(codec, TransposeCodec)


@dataclass(frozen=True, init=False)
class Codec(ArrayBytesCodec):
    """Stores each chunk as a gosz archive, within `abs`, `pwrel`, or the looser of both. It is an array's `serializer`.

    Zarr decodes and encodes a chunk again on each partial write, so the codec must lose nothing more on a second trip.
    The array's fill value, `fills`, the values outside `valid_range`, and each chunk's minimum and maximum come back
    exactly. It cannot see attributes: for xarray, `gosz.xarray.encoding` makes each variable's codec from them.
    `keep_mean` and `keep_signs` are those of `gosz.compress`.
    """

    is_fixed_size = False
    _is_new = False  # whether a user made it; one from a store must open, whatever its settings
    _is_stored = False  # whether Zarr read it from a store

    abs: float
    pwrel: float | None
    codec: str
    fills: tuple[float, ...]
    valid_range: tuple[float, float] | None
    exact: bool  # whether its array inherited it, and so loses nothing
    _settings: Settings  # all that is stored, of which the fields above show a part
    _whole_chunks: bool  # whether the writer promises to write each chunk once, whole; never stored
    _is_behind_filter: bool = False  # whether it gets other values than the array's; never stored

    def __init__(
        self,
        *,
        abs: float | None = None,
        pwrel: float | None = None,
        codec: str = _chunks.DEFAULT_CODEC,
        fills: float | Iterable[float] = (),
        valid_range: ValidRange = None,
        keep_mean: bool = False,
        keep_signs: bool = False,
        **others: Any,
    ) -> None:
        flags = keep_flags(keep_mean, keep_signs)
        self._set(_chunks.from_keywords(abs, pwrel, codec, fills, valid_range, flags, others), whole_chunks=False)
        vars(self).update(_is_new=True)

    def _set(self, settings: Settings, whole_chunks: bool) -> Self:
        _chunks.check_fills(settings)
        # The class is frozen, so that Zarr can use it as a key.
        vars(self).update(
            abs=settings.bounds().get("abs", 0.0),
            pwrel=settings.bounds().get("pwrel"),
            codec=settings.codec,
            fills=settings.fills,
            valid_range=settings.valid_range,
            exact=bool(settings.flags & LOSE_NOTHING),
            _settings=settings,
            _whole_chunks=whole_chunks,
        )
        return self

    @classmethod
    def _for_whole_chunks(cls, settings: Settings) -> Self:
        """Take any codec, for the first writer of an array. A bound of zero is what a constant array resolves to."""
        if not settings.bound:
            settings = settings._replace(codec=EXACT.codec, flags=0)
        as_stored = _chunks.from_configuration(_chunks.to_configuration(settings))
        return cls.__new__(cls)._set(as_stored, whole_chunks=True)

    @classmethod
    def from_dict(cls, data: dict[str, JSON]) -> Self:
        settings = _chunks.from_configuration(parse_named_configuration(data, _chunks.NAME)[1])
        codec = cls.__new__(cls)._set(settings, whole_chunks=False)
        vars(codec).update(_is_stored=_surroundings.is_opening())
        return codec

    def to_dict(self) -> dict[str, JSON]:
        return {"name": _chunks.NAME, "configuration": _chunks.to_configuration(self._settings)}

    def evolve_from_array_spec(self, array_spec: ArraySpec) -> Self:
        # Zarr calls this as it creates an array, which is the time to refuse its type.
        dtype = array_spec.dtype.to_native_dtype().name
        type_code(dtype)
        if self._is_new:
            _chunks.for_chunk(self._settings, array_spec.fill_value).check(dtype)
        filters = [other for other in _surroundings.codecs_ahead(self) if _changes_values(other)]
        if filters and self._settings.bound and (self._is_new or self._whole_chunks):
            _chunks.refuse_filter(filters[0])
        evolved = copy.copy(self)
        if self._is_stored and _surroundings.is_creating():
            evolved._set(_chunks.inherited(self._settings), whole_chunks=False)
        if filters:
            vars(evolved).update(_is_behind_filter=True)
        return evolved

    def compute_encoded_size(self, input_byte_length: int, chunk_spec: ArraySpec) -> int:
        raise NotImplementedError("the size of a chunk depends on its values")

    async def _encode_single(self, chunk_data: NDBuffer, chunk_spec: ArraySpec) -> Buffer:
        settings = _chunks.for_chunk(self._settings, chunk_spec.fill_value, is_written_once=self._whole_chunks)
        if self._is_behind_filter and self._settings.bound:
            settings = EXACT  # The store exists, or has another's codec. Either way, this adds no error.
        values = chunk_data.as_numpy_array()
        if settings.mode == LEVELREL:
            values = np.ascontiguousarray(values)  # A level has the axes that are fastest in memory.
        data = await asyncio.to_thread(_host.compress, _chunks.within_rank(values), settings)
        return chunk_spec.prototype.buffer.from_bytes(data)

    async def _decode_single(self, chunk_data: Buffer, chunk_spec: ArraySpec) -> NDBuffer:
        stored = _host.as_bytes(chunk_data.as_numpy_array())
        if self._is_behind_filter:
            # Many filters hand over another type and shape than they declare, and want those back.
            return chunk_spec.prototype.nd_buffer.from_numpy_array(await asyncio.to_thread(_host.decompress, stored))
        layout = _host.layout_of(stored)
        dtype, shape = chunk_spec.dtype.to_native_dtype(), layout.owned(layout.extents())
        if layout.dtype() != dtype.name or not _chunks.is_folding(shape, chunk_spec.shape):
            raise CorruptError(f"a chunk holds {shape} {layout.dtype()}, not {chunk_spec.shape} {dtype.name}")
        values = await asyncio.to_thread(_host.decompress, stored)
        values = values.reshape(chunk_spec.shape).astype(dtype, copy=False)
        return chunk_spec.prototype.nd_buffer.from_numpy_array(values)
