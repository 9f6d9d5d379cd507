"""The first pass over arrays that are stored in chunks, which finds what no chunk can see alone."""

from collections.abc import Hashable, Mapping
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from . import _host
from ._library import Layout, Settings

Key = TypeVar("Key", bound=Hashable)


def digests(arrays: Mapping[Key, tuple[Any, Settings]]) -> dict[Key, NDArray[np.float64]]:
    """Return, for each NumPy or Dask array and its settings, the digests that `_host.resolve` takes."""
    for array, settings in arrays.values():
        # A wrong type or setting should not wait for the data to be read.
        Layout.of(array.dtype.name, array.shape)
        settings.check(array.dtype.name)

    lazy = {name: pair for name, pair in arrays.items() if hasattr(pair[0], "to_delayed")}
    found = _digests_by_block(lazy) if lazy else {}
    return {name: found[name] if name in lazy else _host.digest(*pair) for name, pair in arrays.items()}


def _digests_by_block(arrays: Mapping[Key, tuple[Any, Settings]]) -> dict[Key, NDArray[np.float64]]:
    from dask import compute, delayed  # type: ignore[attr-defined]

    tasks = [
        [delayed(_host.digest)(block, settings) for block in array.to_delayed().flat]
        for array, settings in arrays.values()
    ]
    # One graph for all lets the arrays share the work that they have in common.
    results = compute(*tasks)  # type: ignore[no-untyped-call]
    return {name: np.concatenate(parts) for name, parts in zip(arrays, results, strict=True)}
