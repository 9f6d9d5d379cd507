"""What Zarr is doing with a codec, which its interface does not say.

A bound on values that a filter has changed is no bound on the array's, a fill value that is not known cannot be kept,
and a bound that a new array inherits may not suit its values. But Zarr tells a codec nothing of the filters, nor
whether its array is new, and in format 2 not even the fill value. So this module looks at Zarr's calling functions.
It only reads, and where it finds nothing, the codec does as it was told.
"""

import sys
from collections.abc import Iterator
from types import FrameType
from typing import Any

# Every new array passes through one of these: `create_array` through the first, and `create` through either.
_CREATORS = ("init_array", "_create")


def _callers() -> Iterator[FrameType]:
    """Yield Zarr's functions that have called gosz, from the nearest."""
    frame: FrameType | None = sys._getframe()
    while frame is not None and _package_of(frame) in ("gosz", "numcodecs"):
        frame = frame.f_back
    while frame is not None and _package_of(frame) == "zarr":
        yield frame
        frame = frame.f_back


def _callers_variables() -> list[Any]:
    return [variable for frame in _callers() for variable in list(frame.f_locals.values())]


def _package_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]


def is_creating() -> bool:
    """Report whether Zarr is making a new array."""
    return any(frame.f_code.co_name in _CREATORS for frame in _callers())


def is_opening() -> bool:
    """Report whether a codec that is being built is that of an array that exists, and no request of a user's."""
    return any(_callers()) and not is_creating()


def _ahead_of(codec: Any, chain: Any) -> list[Any]:
    """Return the codecs that come before one in a chain, and in the shards that hold it. It may be in neither."""
    for place, other in enumerate(chain if isinstance(chain, tuple | list) else ()):
        if _holds(other, codec):
            return [*chain[:place], *_ahead_of(codec, getattr(other, "codecs", ()))]
    return []


def _holds(outer: Any, codec: Any) -> bool:
    return outer is codec or any(_holds(inner, codec) for inner in getattr(outer, "codecs", ()))


def codecs_ahead(codec: Any) -> list[Any]:
    """Return what comes before a codec of format 3, in the array that Zarr is fitting it to."""
    return [other for chain in _callers_variables() for other in _ahead_of(codec, chain)]


def filters_and_fill(codec: Any) -> tuple[list[Any], Any]:
    """Return the filters ahead of a codec of format 2 and the fill value, in the array whose chunk Zarr is encoding."""
    objects = [found for found in _callers_variables() if type(found).__module__.startswith("zarr.")]
    # In zarr-python 2 the array has all three. In 3 its codec has two, and the chunk's description the fill value.
    owner = next((found for found in objects if hasattr(found, "filters") and hasattr(found, "compressor")), None)
    fill = next((found.fill_value for found in objects if hasattr(found, "fill_value")), None)
    return _ahead_of(codec, [*(owner.filters or ()), owner.compressor]) if owner is not None else [], fill
