"""Encodings for xarray's `to_zarr` and `to_netcdf`."""

from collections.abc import Iterable
from typing import Any, Literal

import xarray

from . import _bounds, _cf, _chunks, _storage, hdf5
from ._bounds import Bounds, BoundsFile
from ._library import UsageError, keep_flags
from ._storage import Storage


def encoding(
    dataset: xarray.Dataset | xarray.DataArray | xarray.DataTree,
    codec: str = _chunks.DEFAULT_CODEC,
    *,
    abs: Bounds = None,
    rel: Bounds = None,
    pwrel: Bounds = None,
    levelrel: Bounds = None,
    level_rank: int | None = None,
    bounds: BoundsFile = None,
    fills: float | Iterable[float] = (),
    keep_mean: bool = True,
    keep_signs: bool = False,
    engine: Literal["zarr", "h5netcdf"] = "zarr",
    zarr_format: Literal[2, 3] = 3,
) -> dict[Any, dict[Any, Any]]:
    """Return the `encoding` argument for `dataset.to_zarr`, or for `dataset.to_netcdf` with the engine "h5netcdf".

    A bound is one number for the variables that the dataset shows to be fields, or a mapping from names and patterns,
    which overrides that. It is in the units that a reader gets, after any scale. All other variables stay exact.
    A variable that gets both `pwrel` and `abs` keeps the looser of the two at each value.
    In place of those keywords, `bounds` is the path of a TOML file, as `gosz advise` writes it.
    What a variable's fill values and valid range mark as missing stays missing, and the rest stays valid.
    `levelrel`, `level_rank`, `keep_mean` and `keep_signs` are those of `gosz.compress`.

    It reads the variables that have a bound, to find their ranges and fill values. An encoding cannot hold attributes,
    so it records each loss in the dataset, as the attribute lossy_compression. A later call replaces that record.
    """
    given = dataset
    if isinstance(dataset, xarray.DataArray):
        dataset = dataset.to_dataset()
    if not isinstance(dataset, xarray.Dataset | xarray.DataTree):
        raise TypeError(f"encoding takes a Dataset, a DataArray or a DataTree, not {type(dataset).__name__}")
    # A wrong codec should not wait for the data to be read.
    if engine == "h5netcdf":
        hdf5.options(abs=1, codec=codec)
    elif engine != "zarr":
        raise UsageError(
            f"the engine must be 'zarr' or 'h5netcdf', not {engine!r}: no other can write through an HDF5 plug-in"
        )
    elif zarr_format == 2:
        _chunks.from_keywords(1, None, codec, (), None, 0, {})
    elif zarr_format != 3:
        raise UsageError(f"zarr_format is 2 or 3, not {zarr_format!r}")

    groups = _storage.groups_of(dataset)
    request = _bounds.request(_bounds.by_mode(abs, rel, pwrel, levelrel), bounds, level_rank)
    if request.goes_by_level() and (engine, zarr_format) != ("zarr", 3):
        raise UsageError(
            "levelrel is for Zarr's format 3, whose codec can tell a chunk's first write: for NetCDF, use gosz repack"
        )
    asked = _bounds.by_variable(groups, request, isinstance(given, xarray.DataArray))
    plan = _storage.plan(
        groups, asked, codec, fills, keep_flags(keep_mean, keep_signs), level_rank, for_netcdf=engine == "h5netcdf"
    )
    by_group: dict[str, dict[Any, Any]] = {path: {} for path in groups}
    for (path, name), storage in plan.items():
        if engine == "h5netcdf":
            by_group[path][name] = _for_netcdf(storage, groups[path].variables[name])
        else:
            by_group[path][name] = _for_zarr_2(storage) if zarr_format == 2 else _for_zarr(storage)
    for (path, name), storage in plan.items():
        if name in groups[path].data_vars:
            _storage.record(_variable_of(given, (path, name)), storage.attrs)
    return by_group if isinstance(dataset, xarray.DataTree) else by_group["/"]


def _variable_of(data: xarray.Dataset | xarray.DataArray | xarray.DataTree, key: _cf.Key) -> xarray.Variable:
    """Return the caller's own variable, and no copy."""
    if isinstance(data, xarray.DataArray):
        return data.variable
    if isinstance(data, xarray.DataTree):
        return dict(data.subtree_with_keys)[key[0].lstrip("/") or "."].variables[key[1]]
    return data.variables[key[1]]


def _for_zarr_2(storage: Storage) -> dict[str, Any]:
    from .numcodecs import Codec

    settings = storage.settings
    if settings is None or not settings.bound:
        return storage.encoding
    codec = Codec(
        **settings.bounds(),
        **settings.keeps(),
        codec=settings.codec,
        fills=settings.fills,
        valid_range=settings.valid_range,
        dtype=storage.dtype,
    )
    return storage.encoding | {"compressors": (codec,), "filters": None}


def _for_zarr(storage: Storage) -> dict[str, Any]:
    from .zarr import Codec  # Those who write only NetCDF need not install Zarr.

    if storage.settings is None:
        return storage.encoding
    # xarray writes each chunk of a new array once. Zarr pads those at an edge with the fill_value.
    serializer = Codec._for_whole_chunks(storage.settings)
    return storage.encoding | {
        "serializer": serializer,
        "compressors": None,
        "fill_value": _chunks.blank(storage.dtype),
    }


def _for_netcdf(storage: Storage, variable: xarray.Variable) -> dict[str, Any]:
    settings = storage.settings
    if variable.size and variable.dtype.kind in "SO" and _cf.source_dtype(variable).kind == "S":
        # Characters stay characters, along the dimension that they had.
        kept = ("dtype", "char_dim_name", "original_shape", "_Encoding", *_cf.FILLS)
        return storage.encoding | _cf.pick(variable.encoding, kept)
    if not variable.size or variable.dtype.kind not in "biufcmM":
        return storage.encoding
    if settings is None or not settings.bound:
        return storage.encoding | {"zlib": True, "shuffle": True}

    # The filter reads _FillValue from the dataset, and each chunk detects again what there is no room to pass on.
    own = (variable.attrs | storage.encoding).get("_FillValue")
    declared = [fill for fill in settings.fills[: storage.declared_fills] if fill != own]
    detected = settings.fills[storage.declared_fills :]
    fills = [*declared, *detected][: max(len(declared), hdf5.MAX_FILLS)]
    options = hdf5.options(
        **settings.bounds(), **settings.keeps(), codec=settings.codec, fills=fills, valid_range=settings.valid_range
    )
    return storage.encoding | options
