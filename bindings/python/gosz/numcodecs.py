"""The codec for Zarr 2 and other users of numcodecs, which finds it by its entry point."""

import functools
from collections.abc import Callable, Iterable
from typing import Any, Self

import numcodecs.abc
import numpy as np
from numcodecs.compat import ensure_contiguous_ndarray, ensure_ndarray, ndarray_copy
from numpy.typing import DTypeLike

from . import _chunks, _host, _surroundings
from ._library import EXACT, CorruptError, Settings, UsageError, ValidRange, keep_flags


class _Encode:
    """The method `encode`. It looks for the array as it is fetched, since Zarr may call it on another thread."""

    def __get__(self, codec: "Codec | None", owner: type) -> Callable[..., bytes]:
        if codec is None:
            return lambda codec, buf: bytes(codec.encode(buf))
        return functools.partial(codec._encode, *_surroundings.filters_and_fill(codec))


class Codec(numcodecs.abc.Codec):  # type: ignore[misc]
    """Stores each chunk as a gosz archive, within `abs`, `pwrel`, or the looser of both.

    Pass it as an array's compressor, with no filter.

    A Zarr array's fill value, zeros, `fills`, the values outside `valid_range`, and each chunk's minimum and maximum
    come back exactly. Give the `dtype` unless that is little-endian floats.
    `keep_mean` and `keep_signs` are those of `gosz.compress`.
    """

    codec_id = _chunks.NAME
    encode = _Encode()
    _is_new = False  # whether a user made it; one from a store must take writes, whatever its array
    _is_stored = False  # whether Zarr read it from a store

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
        dtype: DTypeLike | None = None,
        **others: Any,
    ) -> None:
        settings = _chunks.from_keywords(
            abs, pwrel, codec, fills, valid_range, keep_flags(keep_mean, keep_signs), others
        )
        settings.check("float64" if dtype is None else np.dtype(dtype).name)
        self._set(settings, dtype)
        self._is_new = True

    def _set(self, settings: Settings, dtype: DTypeLike | None) -> Self:
        _chunks.check_fills(settings)
        self._settings = settings
        self._dtype = None if dtype is None else np.dtype(dtype)
        return self

    @classmethod
    def from_hdf5(cls, dataset: Any) -> Self:
        """Return the codec that reads the chunks of an h5py dataset, as they lie in its file."""
        from . import hdf5  # It loads h5py and netCDF4, which readers of Zarr do not need.

        return cls.__new__(cls)._set(hdf5._settings_of(dataset), dataset.dtype)

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        # A chunk names its own codec, so references to a file's chunks need only the id.
        defaults = {"abs": 0.0, "codec": _chunks.DEFAULT_CODEC, "fills": ()}
        codec = cls.__new__(cls)._set(_chunks.from_configuration(defaults | config), config.get("dtype"))
        codec._is_stored = _surroundings.is_opening()
        return codec

    def get_config(self) -> dict[str, Any]:
        # This call is all that a codec learns of a new array. That array goes on to use this very object.
        if self._is_stored and _surroundings.is_creating():
            self._settings = _chunks.inherited(self._settings)
        config = {"id": self.codec_id, **_chunks.to_configuration(self._settings)}
        return config if self._dtype is None else config | {"dtype": self._dtype.str}

    def __repr__(self) -> str:
        keywords = (f"{key}={value!r}" for key, value in self.get_config().items() if key != "id")
        return f"gosz.numcodecs.Codec({', '.join(keywords)})"

    def _encode(self, filters: list[Any], fill_value: Any, buf: Any) -> bytes:
        values = ensure_ndarray(buf)
        # Bytes are what a filter such as shuffle gives, and an error in those has no bound in the values.
        is_plain = values.dtype.kind in "fc" and values.dtype.isnative
        if not (is_plain if self._dtype is None else values.dtype == self._dtype):
            expected = "little-endian floats" if self._dtype is None else f"{self._dtype.str} values"
            raise UsageError(
                f"the codec expects {expected}, but got {values.dtype.str}: "
                "give it the array's dtype, and put no filter ahead of it"
            )
        settings = _chunks.for_chunk(self._settings, 0 if fill_value is None else fill_value)
        if filters and self._settings.bound:
            if self._is_new:
                _chunks.refuse_filter(filters[0])
            settings = EXACT
        # A chunk is its memory as it lies, whichever order the array has.
        return _host.compress(_chunks.within_rank(values.T if values.flags.fnc else values), settings)

    def decode(self, buf: Any, out: Any = None) -> Any:
        values = _host.decompress(ensure_contiguous_ndarray(buf))
        if self._dtype is not None:
            if values.dtype.name != self._dtype.name:
                raise CorruptError(f"a chunk holds {values.dtype.name}, not {self._dtype.name}")
            values = values.astype(self._dtype, copy=False)
        # numcodecs deals in flat memory, to which the array's own order gives a shape.
        return ndarray_copy(values.ravel(order="K"), out)
