"""What a Zarr array does to a chunk before gosz gets it.

A bound on values that a filter has changed is no bound on the array's, and a fill value that is not known cannot be
kept. But Zarr's interface tells a codec nothing of the filters, and in format 2 not even the fill value. So this module
reads them from the variables of Zarr's calling functions, by what those hold and not by their names.
"""

import sys
from collections.abc import Iterator
from types import FrameType
from typing import Any


def _callers_variables() -> Iterator[Any]:
    """Yield the local variables of Zarr's functions that have called gosz, from the nearest."""
    frame: FrameType | None = sys._getframe()
    while frame is not None and _package_of(frame) == "gosz":
        frame = frame.f_back
    while frame is not None and _package_of(frame) == "zarr":
        yield from list(frame.f_locals.values())
        frame = frame.f_back


def _package_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]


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
