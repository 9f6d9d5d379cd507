"""The Zarr 3 codec. Zarr finds it by its entry point, so reading a store needs no import."""

import asyncio
import functools
import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import zarr
from packaging.version import Version
from zarr.abc.codec import ArrayBytesCodec
from zarr.core.array_spec import ArraySpec
from zarr.core.buffer import Buffer, NDBuffer
from zarr.core.common import JSON, parse_named_configuration

from . import _host
from ._library import (
    ABS,
    EXACT,
    EXACT_EXTREMES,
    EXACT_ZEROS,
    LOSSLESS,
    MAX_STORE_FILLS,
    REWRITABLE,
    CorruptError,
    Layout,
    Settings,
    UsageError,
    ValidRange,
    fill_values,
    interval,
)

if Version(zarr.__version__) < Version("3.1.3"):
    raise ImportError(f"gosz needs Zarr 3.1.3 or later, since earlier ones corrupt shards; this is {zarr.__version__}")

NAME = "gosz"


@dataclass(frozen=True, init=False)
class Codec(ArrayBytesCodec):
    """Stores each chunk as a gosz archive, within an absolute bound. Pass it as an array's `serializer`.

    Zarr decodes and encodes a chunk again on each partial write, so the codec must lose nothing more on a second trip.
    The array's fill value, `fills`, the values outside `valid_range`, and each chunk's minimum and maximum come back
    exactly. It cannot see attributes: for xarray, `gosz.xarray.encoding` makes each variable's codec from them.
    """

    is_fixed_size = False

    abs: float
    codec: str
    fills: tuple[float, ...]
    valid_range: tuple[float, float] | None
    _whole_chunks: bool  # whether the writer promises to write each chunk once, whole; never stored

    def __init__(
        self,
        *,
        abs: float | None = None,
        codec: str = "cuszp",
        fills: float | Iterable[float] = (),
        valid_range: ValidRange = None,
        **others: Any,
    ) -> None:
        if others:
            raise UsageError(
                f"the Zarr codec takes abs, codec, fills and valid_range, not {', '.join(others)}: a chunk cannot see "
                "the whole array, so gosz.xarray.encoding and gosz.dask.to_zarr resolve a relative bound first"
            )
        settings = Settings.of(codec, (abs or None,), fills, valid_range)
        settings._replace(flags=REWRITABLE).check()
        self._set(settings, whole_chunks=False)

    def _set(self, settings: Settings, whole_chunks: bool) -> Self:
        if len(settings.fills) > MAX_STORE_FILLS:
            raise UsageError(f"a store takes at most {MAX_STORE_FILLS} fill values, not {len(settings.fills)}")
        # The class is frozen, so that Zarr can use it as a key.
        vars(self).update(
            abs=settings.bound,
            codec=settings.codec,
            fills=settings.fills,
            valid_range=settings.valid_range,
            _whole_chunks=whole_chunks,
        )
        return self

    @classmethod
    def _for_whole_chunks(cls, settings: Settings) -> Self:
        """Take any codec, for the first writer of an array. A bound of zero is what a constant array resolves to."""
        if not settings.bound:
            settings = settings._replace(codec=EXACT.codec)
        return cls.__new__(cls)._set(settings, whole_chunks=True)

    @classmethod
    def from_dict(cls, data: dict[str, JSON]) -> Self:
        """Take any codec, since every store must open."""
        configuration: dict[str, Any] = parse_named_configuration(data, NAME)[1]
        settings = Settings(
            codec=configuration["codec"],
            bound=configuration["abs"],
            fills=fill_values(configuration["fills"]),
            valid_range=interval(configuration.get("valid_range")),
        )
        return cls.__new__(cls)._set(settings, whole_chunks=False)

    def to_dict(self) -> dict[str, JSON]:
        configuration: dict[str, JSON] = {"abs": self.abs, "codec": self.codec, "fills": list(self.fills)}
        if self.valid_range is not None:
            # JSON has no infinity.
            configuration["valid_range"] = [limit if math.isfinite(limit) else None for limit in self.valid_range]
        return {"name": NAME, "configuration": configuration}

    def _settings(self, fill_value: float) -> Settings:
        """Return how to encode a chunk of an array that has this fill value."""
        flags = 0
        if not self._whole_chunks:
            if not _is_rewritable(self.codec):
                # The chunk may hold values that were decoded before, which have used up the bound. To refuse would
                # break the store, since xarray has by now resized it. Each chunk names its codec, so this can be exact.
                return EXACT
            flags = REWRITABLE | EXACT_EXTREMES

        fills = self.fills
        if fill_value == 0:
            # Zero is Zarr's default, and no mask. As a fill value, it would make exceptions of all near it.
            flags |= EXACT_ZEROS
        else:
            fills = fill_values((*fills, fill_value))
        return Settings(self.codec, ABS if self.abs else LOSSLESS, self.abs, flags, fills, self.valid_range)

    def evolve_from_array_spec(self, array_spec: ArraySpec) -> Self:
        # Zarr calls this as it creates an array, which is the time to refuse its type.
        Layout.of(array_spec.dtype.to_native_dtype().name, array_spec.shape)
        return self

    def compute_encoded_size(self, input_byte_length: int, chunk_spec: ArraySpec) -> int:
        raise NotImplementedError("the size of a chunk depends on its values")

    async def _encode_single(self, chunk_data: NDBuffer, chunk_spec: ArraySpec) -> Buffer:
        settings = self._settings(float(chunk_spec.fill_value))
        data = await asyncio.to_thread(_host.compress, chunk_data.as_numpy_array(), settings)
        return chunk_spec.prototype.buffer.from_bytes(data)

    async def _decode_single(self, chunk_data: Buffer, chunk_spec: ArraySpec) -> NDBuffer:
        stored, layout = _host.inspect(chunk_data.as_numpy_array())
        dtype = chunk_spec.dtype.to_native_dtype()
        shape = layout.extents()[::-1] if layout.fortran_order else layout.extents()
        if (layout.dtype(), shape) != (dtype.name, chunk_spec.shape):
            raise CorruptError(f"a chunk holds {shape} {layout.dtype()}, not {chunk_spec.shape} {dtype.name}")
        values = await asyncio.to_thread(_host.decompress, stored)
        return chunk_spec.prototype.nd_buffer.from_numpy_array(values.astype(dtype, copy=False))


@functools.cache
def _is_rewritable(codec: str) -> bool:
    """Report whether this library has the codec, and it loses nothing more on a second trip."""
    try:
        Settings(codec, ABS, 1.0, REWRITABLE).check()
    except UsageError:
        return False
    return True
