"""Encodings for xarray's `to_zarr` and `to_netcdf`."""

from collections.abc import Hashable, Iterable
from typing import Any, Literal

import numpy as np
import xarray

from . import _storage, hdf5
from ._library import UsageError
from ._storage import Bounds, Storage


def encoding(
    dataset: xarray.Dataset | xarray.DataArray,
    codec: str = "cuszp",
    *,
    abs: Bounds = None,
    rel: Bounds = None,
    fills: float | Iterable[float] = (),
    engine: Literal["zarr", "h5netcdf"] = "zarr",
) -> dict[Hashable, dict[str, Any]]:
    """Return the `encoding` argument for `dataset.to_zarr`, or for `dataset.to_netcdf` with the engine "h5netcdf".

    A bound is one number for every float variable, or a mapping from names. It is in the units that a reader gets,
    after any scale. The variables that describe the grid, and all others without a bound, are stored exactly.
    What a variable's fill values and valid range mark as missing stays missing, and the rest stays valid.

    It reads the variables that have a bound, to find their ranges and fill values. The dataset is not changed.
    """
    if isinstance(dataset, xarray.DataArray):
        dataset = dataset.to_dataset()
    if not isinstance(dataset, xarray.Dataset):
        raise TypeError(f"encoding takes a Dataset or a DataArray, not {type(dataset).__name__}")
    if engine == "zarr":
        plan = _storage.plan(dataset, codec, abs, rel, fills)
        return {name: _for_zarr(storage) for name, storage in plan.items()}
    if engine != "h5netcdf":
        raise UsageError(
            f"the engine must be 'zarr' or 'h5netcdf', not {engine!r}: no other can write through an HDF5 plug-in"
        )
    hdf5.options(abs=1, codec=codec)  # A wrong codec should not wait for the data to be read.
    plan = _storage.plan(dataset, codec, abs, rel, fills)
    return {name: _for_netcdf(storage, dataset.variables[name]) for name, storage in plan.items()}


def _for_zarr(storage: Storage) -> dict[str, Any]:
    from .zarr import Codec  # Those who write only NetCDF need not install Zarr.

    if storage.settings is None:
        return storage.encoding
    # xarray writes each chunk of a new array once. Zarr pads those at an edge with the fill_value.
    serializer = Codec._for_whole_chunks(storage.settings)
    return storage.encoding | {"serializer": serializer, "compressors": None, "fill_value": np.nan}


def _for_netcdf(storage: Storage, variable: xarray.Variable) -> dict[str, Any]:
    settings = storage.settings
    if not variable.size or variable.dtype.kind not in "biufmM":
        return storage.encoding
    if settings is None or not settings.bound:
        return storage.encoding | {"zlib": True, "shuffle": True}

    # The filter reads _FillValue from the dataset, and each chunk detects again what there is no room to pass on.
    own = (variable.attrs | storage.encoding).get("_FillValue")
    declared = [fill for fill in settings.fills[: storage.declared_fills] if fill != own]
    detected = settings.fills[storage.declared_fills :]
    fills = [*declared, *detected][: max(len(declared), hdf5.MAX_FILLS)]
    options = hdf5.options(abs=settings.bound, codec=settings.codec, fills=fills, valid_range=settings.valid_range)
    return storage.encoding | options
