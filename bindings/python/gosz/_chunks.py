"""What the codecs for Zarr 2 and Zarr 3 share: their stored configuration, and how they encode a chunk."""

import functools
import itertools
import math
import operator
from collections.abc import Mapping
from typing import Any, NoReturn

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ._library import (
    ABS,
    BOUND_NAMES,
    EXACT,
    EXACT_EXTREMES,
    EXACT_ZEROS,
    KEEP_MEAN,
    KEEP_SIGNS,
    LEAST_LEVEL,
    LEVELREL,
    LOSE_NOTHING,
    LOSSLESS,
    MAX_RANK,
    MAX_STORE_FILLS,
    REWRITABLE,
    Settings,
    UsageError,
    ValidRange,
    fill_values,
    keep_flags,
)

NAME = "gosz"

# For new Zarr and HDF5 data. A store names its own codec, so one that exists does not depend on this.
DEFAULT_CODEC = "lpc"


def from_keywords(
    abs: float | None,
    pwrel: float | None,
    codec: str,
    fills: Any,
    valid_range: ValidRange,
    flags: int,
    others: Mapping[str, Any],
) -> Settings:
    """Return the settings of a new codec, which must suit partial writes."""
    if others:
        raise UsageError(
            f"the Zarr codec takes abs, pwrel, codec, fills, valid_range, keep_mean and keep_signs, "
            f"not {', '.join(others)}: a chunk cannot see the whole array, "
            "so gosz.xarray.encoding and gosz.dask.to_zarr resolve a relative bound first"
        )
    settings = Settings.of(codec, (abs or None, None, pwrel), fills, valid_range, flags)
    # Only integers go without a bound, which can be checked once the type is known.
    settings._replace(flags=REWRITABLE).check("float64" if settings.bound else "int32")
    return settings


def check_fills(settings: Settings) -> None:
    if len(settings.fills) > MAX_STORE_FILLS:
        raise UsageError(f"a store takes at most {MAX_STORE_FILLS} fill values, not {len(settings.fills)}")


def check_levels(settings: Settings, chunk: tuple[int, ...]) -> None:
    """Refuse, before a store is made, a chunk whose levels the library would."""
    level = chunk[-(settings.level_rank or 2) :]
    if settings.mode == LEVELREL and math.prod(level) < min(LEAST_LEVEL, math.prod(chunk)):
        raise UsageError(
            f"a chunk's level of {level} has under {LEAST_LEVEL} values: raise level_rank, or take larger chunks"
        )


def in_whole_levels(shape: tuple[int, ...]) -> tuple[int, ...]:
    """Return a chunk of about a million values that cuts a level only if that is larger. Zarr's own cuts every axis."""
    room, chunk = 1 << 20, []
    for extent in reversed(shape):
        chunk.append(max(min(extent, room), 1))
        room //= chunk[-1]
    return tuple(reversed(chunk))


def refuse_filter(ahead: Any) -> NoReturn:
    raise UsageError(
        f"the filter {type(ahead).__name__} changes the values before gosz gets them, so the bound would not hold "
        "for the array's own: give the array no filters"
    )


def from_configuration(configuration: Mapping[str, Any]) -> Settings:
    """Take any codec, since every store must open."""
    get = configuration.get
    bounds = [get(name) or None for name in BOUND_NAMES.values()]
    flags = keep_flags(get("keep_mean", False), get("keep_signs", False)) | (LOSE_NOTHING if get("exact") else 0)
    settings = Settings.of(configuration["codec"], tuple(bounds), configuration["fills"], get("valid_range"), flags)
    return settings.by_levels_of(get("level_rank"))


def to_configuration(settings: Settings) -> dict[str, Any]:
    configuration: dict[str, Any] = {"abs": 0.0, **settings.bounds(), "codec": settings.codec}
    configuration["fills"] = list(settings.fills)
    if settings.valid_range is not None:
        # JSON has no infinity.
        configuration["valid_range"] = [limit if math.isfinite(limit) else None for limit in settings.valid_range]
    if settings.level_rank:
        configuration["level_rank"] = settings.level_rank
    if settings.flags & LOSE_NOTHING:
        configuration["exact"] = True
    return configuration | settings.keeps()


def inherited(settings: Settings) -> Settings:
    """Return the settings of a new array that takes its codec from a store, as xarray's encoding has it do.

    Its values may have been scaled or subtracted since, or come from a store with another bound. So it loses nothing.
    """
    return settings._replace(flags=settings.flags | LOSE_NOTHING) if settings.bound else settings


def for_chunk(settings: Settings, fill_value: Any, *, is_written_once: bool = False) -> Settings:
    """Return how to encode a chunk of an array that has this fill value."""
    flags = settings.flags & (LOSE_NOTHING | KEEP_MEAN | KEEP_SIGNS)
    if not is_written_once:
        if settings.mode == LEVELREL or settings.bound and not _is_rewritable(settings.codec):
            # The chunk may hold values that were decoded before, which have used up the bound. To refuse would
            # break the store, since xarray has by now resized it. Each chunk names its codec, so this can be exact.
            return EXACT
        flags |= REWRITABLE | EXACT_EXTREMES

    if flags & KEEP_MEAN:
        flags |= EXACT_ZEROS  # A chunk that has few cannot tell whether they are common in the array.

    fills = settings.fills
    if fill_value == 0 and settings.mode != LEVELREL:
        # Zero is Zarr's default, and no mask. As a fill value, it would make exceptions of all near it. But the zeros
        # that pad a chunk must not widen a level's range.
        flags |= EXACT_ZEROS
    else:
        fills = fill_values((*fills, fill_value))
    return settings._replace(mode=settings.mode if settings.bound else LOSSLESS, flags=flags, fills=fills)


@functools.cache
def _is_rewritable(codec: str) -> bool:
    """Report whether this library has the codec, and it loses nothing more on a second trip."""
    try:
        Settings(codec, ABS, 1.0, REWRITABLE).check("float64")
    except UsageError:
        return False
    return True


def within_rank(chunk: NDArray[Any]) -> NDArray[Any]:
    """Join the slowest axes of a chunk that has more than an archive can."""
    return chunk.reshape(-1, *chunk.squeeze().shape[1 - MAX_RANK :]) if chunk.ndim > MAX_RANK else chunk


def is_folding(stored: tuple[int, ...], chunk: tuple[int, ...]) -> bool:
    """Report whether an archive's shape is a chunk's with some axes joined, as the HDF5 filter's are."""
    strides = [{1, *itertools.accumulate(shape, operator.mul)} for shape in (stored, chunk)]
    return math.prod(stored) == math.prod(chunk) and strides[0] <= strides[1]


def blank(dtype: DTypeLike | None) -> float:
    """Return the fill value for a new Zarr array."""
    return 0 if np.dtype(dtype).kind in "iu" else np.nan
