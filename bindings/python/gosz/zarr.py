"""The Zarr 3 codec. Zarr finds it by its entry point, so reading a store needs no import."""

import asyncio
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

from zarr.abc.codec import ArrayBytesCodec
from zarr.core.array_spec import ArraySpec
from zarr.core.buffer import Buffer, NDBuffer
from zarr.core.common import JSON, parse_named_configuration

from . import _host
from ._library import ABS, EXACT_EXTREMES, EXACT_ZEROS, REWRITABLE, CorruptError, Layout, Settings, UsageError, floats

NAME = "gosz"


@dataclass(frozen=True, init=False)
class Codec(ArrayBytesCodec):
    """Stores each chunk as a gosz archive, within an absolute bound. Pass it as an array's `serializer`.

    Zarr decodes and encodes a chunk again on each partial write, so the codec must lose nothing more on a second trip.
    The array's fill value, `fills`, and each chunk's minimum and maximum come back exactly.
    """

    is_fixed_size = False

    abs: float
    codec: str
    fills: tuple[float, ...]
    _whole_chunks: bool  # whether the writer promises to write each chunk whole; never stored

    def __init__(self, *, abs: float | None = None, codec: str = "cuszp", fills: float | Iterable[float] = (), **others: Any) -> None:
        if others:
            raise UsageError(
                f"the Zarr codec takes abs, codec and fills, not {', '.join(others)}: "
                "a chunk cannot see the whole array, and gosz.dask.to_zarr resolves a relative bound first"
            )
        self._set(0.0 if abs is None else float(abs), codec, floats(fills), whole_chunks=False)
        self._settings(0.0).check()

    def _set(self, bound: float, codec: str, fills: tuple[float, ...], whole_chunks: bool) -> Self:
        finite = tuple(fill for fill in fills if fill - fill == 0)
        vars(self).update(abs=bound, codec=codec, fills=finite, _whole_chunks=whole_chunks)
        return self

    @classmethod
    def _for_whole_chunks(cls, settings: Settings) -> Self:
        return cls.__new__(cls)._set(settings.bound, settings.codec, settings.fills, whole_chunks=True)

    @classmethod
    def from_dict(cls, data: dict[str, JSON]) -> Self:
        """Take any codec, since every store must open. Writing checks it."""
        configuration: dict[str, Any] = parse_named_configuration(data, NAME)[1]
        return cls.__new__(cls)._set(configuration["abs"], configuration["codec"], floats(configuration["fills"]), whole_chunks=False)

    def to_dict(self) -> dict[str, JSON]:
        return {"name": NAME, "configuration": {"abs": self.abs, "codec": self.codec, "fills": list(self.fills)}}

    def _settings(self, fill_value: float) -> Settings:
        flags = 0 if self._whole_chunks else REWRITABLE | EXACT_EXTREMES
        # Zero is Zarr's default, and no mask. As a fill value, it would make exceptions of all near it.
        flags, fills = (flags | EXACT_ZEROS, self.fills) if fill_value == 0 else (flags, (*self.fills, fill_value))
        return Settings(self.codec, ABS if self.abs else 0, self.abs, flags, fills)

    def evolve_from_array_spec(self, array_spec: ArraySpec) -> Self:
        Layout.of(array_spec.dtype.to_native_dtype().name, array_spec.shape)
        return self

    def compute_encoded_size(self, input_byte_length: int, chunk_spec: ArraySpec) -> int:
        raise NotImplementedError("the size of a chunk depends on its values")

    async def _encode_single(self, chunk_data: NDBuffer, chunk_spec: ArraySpec) -> Buffer:
        data = await asyncio.to_thread(_host.compress, chunk_data.as_numpy_array(), self._settings(float(chunk_spec.fill_value)))
        return chunk_spec.prototype.buffer.from_bytes(data)

    async def _decode_single(self, chunk_data: Buffer, chunk_spec: ArraySpec) -> NDBuffer:
        stored, layout = _host.inspect(chunk_data.as_numpy_array())
        dtype, shape = chunk_spec.dtype.to_native_dtype(), layout.extents()[:: -1 if layout.fortran_order else 1]
        if (layout.dtype(), shape) != (dtype.name, chunk_spec.shape):
            raise CorruptError(f"a chunk holds {shape} {layout.dtype()}, not {chunk_spec.shape} {dtype.name}")
        values = await asyncio.to_thread(_host.decompress, stored)
        return chunk_spec.prototype.nd_buffer.from_numpy_array(values.astype(dtype, copy=False))
