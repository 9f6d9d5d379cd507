"""Splits a NumPy index in two: the indices that each axis needs, and what NumPy must then do with those."""

import operator
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

# The indices along one axis, rising and without repeats.
Picks = range | NDArray[np.intp]


def split(key: Any, shape: tuple[int, ...]) -> tuple[list[Picks], tuple[Any, ...]]:
    """Return `picks` and `rest`, such that `array[key]` is `array[numpy.ix_(*picks)][rest]`."""
    items = [_normal(item) for item in (key if isinstance(key, tuple) else (key,))]
    indexed = sum(map(_axes_taken, items))
    if indexed > len(shape):
        raise IndexError(f"too many indices: the array has {len(shape)} axes, but {indexed} were indexed")
    if sum(item is Ellipsis for item in items) > 1:
        raise IndexError("an index can only have a single ellipsis")

    picks: list[Picks] = []
    rest: list[Any] = []
    for item in items:
        axis = len(picks)
        if item is Ellipsis:
            picks += map(range, shape[axis : axis + len(shape) - indexed])
        if not _axes_taken(item):
            rest.append(item)
            continue
        for part in _without_mask(item, shape[axis:]):
            along, then = _split_one(part, shape[len(picks)], len(picks))
            picks.append(along)
            rest.append(then)
    return [*picks, *map(range, shape[len(picks) :])], tuple(rest)


def _normal(item: Any) -> Any:
    """Return None, an ellipsis, a slice, an int, or an array of integers or booleans."""
    if item is None or item is Ellipsis or isinstance(item, slice):
        return item
    if isinstance(item, int | np.integer) and not isinstance(item, bool):
        return operator.index(item)
    array = np.asarray(item)
    if not array.size and not isinstance(item, np.ndarray):
        return array.astype(np.intp)
    if array.dtype.kind not in "biu":
        raise IndexError(
            f"an index is an integer, a slice, an ellipsis, None or an array of integers or booleans, "
            f"not {array.dtype} values"
        )
    return array


def _is_mask(item: Any) -> bool:
    return isinstance(item, np.ndarray) and item.dtype.kind == "b"


def _axes_taken(item: Any) -> int:
    if item is None or item is Ellipsis:
        return 0
    return int(item.ndim) if _is_mask(item) else 1


def _without_mask(item: Any, extents: tuple[int, ...]) -> Iterator[Any]:
    """Yield an index for each axis that an item takes."""
    if not _is_mask(item):
        yield item
    elif item.shape == extents[: item.ndim]:
        yield from item.nonzero()
    else:
        raise IndexError(f"a boolean index of shape {item.shape} does not match the axes {extents[: item.ndim]}")


def _split_one(item: Any, extent: int, axis: int) -> tuple[Picks, Any]:
    if isinstance(item, slice):
        indices = range(extent)[item]
        return (indices, slice(None)) if indices.step > 0 else (indices[::-1], slice(None, None, -1))

    for index in (int(np.min(item)), int(np.max(item))) if np.size(item) else ():
        if not -extent <= index < extent:
            raise IndexError(f"index {index} is out of bounds for axis {axis} with size {extent}")
    if isinstance(item, int):
        return range(item % extent, item % extent + 1), 0
    positive = item.astype(np.intp) % max(extent, 1)
    picks = np.unique(positive)
    return picks, np.asarray(np.searchsorted(picks, positive))
