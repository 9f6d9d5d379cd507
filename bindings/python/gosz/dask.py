"""Compresses Dask and xarray arrays into Zarr, on a `distributed` cluster if there is one."""

import contextlib
import math
import uuid
import zlib
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from typing import Any

import dask.array
import distributed
import numpy as np
import xarray
import zarr

from . import _bounds, _cf, _chunks, _host, _storage, _survey
from ._bounds import Bounds, BoundsFile
from ._library import TYPES, Layout, Settings, UsageError, ValidRange, keep_flags
from .xarray import _for_zarr
from .zarr import Codec


def to_zarr(
    data: Any,
    store: Any,
    codec: str = _chunks.DEFAULT_CODEC,
    *,
    abs: Bounds = None,
    rel: Bounds = None,
    pwrel: Bounds = None,
    levelrel: Bounds = None,
    level_rank: int | None = None,
    bounds: BoundsFile = None,
    fills: float | Iterable[float] = (),
    valid_range: ValidRange = None,
    keep_mean: bool = True,
    keep_signs: bool = False,
) -> dict[Hashable, float]:
    """Write a Dask array, a DataArray, a Dataset or a DataTree to a new Zarr store. Return the absolute bounds.

    A bound is one number for the variables that the dataset shows to be fields, or a mapping from names and patterns,
    which overrides that. All other variables are stored exactly. A relative bound and the fill values are
    found over the whole variable first. `valid_range` is for a Dask array; xarray's variables have theirs as
    attributes. The result has each compressed variable by its name, or in a tree by its path.

    `pwrel` with `abs` is the looser of the two at each value. A bound that varies has an infinite absolute one.
    In place of those keywords, `bounds` is the path of a TOML file, as `gosz advise` writes it.
    `levelrel`, `level_rank`, `keep_mean` and `keep_signs` are those of `gosz.compress`.
    """
    flags = keep_flags(keep_mean, keep_signs)
    request = _bounds.request(_bounds.by_mode(abs, rel, pwrel, levelrel), bounds, level_rank)
    if isinstance(data, dask.array.Array):
        if bounds is not None or request.selected or request.default is None:
            raise UsageError("a Dask array has no names, so its bound is one number")
        settings = Settings.of(codec, request.default, fills, valid_range, flags).by_levels_of(level_rank)
        return {"": _write_array(data, store, settings)}

    is_array = isinstance(data, xarray.DataArray)
    if isinstance(data, xarray.DataArray):
        data = data.to_dataset(name="data" if data.name is None else data.name)
    if not isinstance(data, xarray.Dataset | xarray.DataTree):
        raise TypeError(f"to_zarr takes a Dask array, a DataArray, a Dataset or a DataTree, not {type(data).__name__}")
    if valid_range is not None:
        raise UsageError("valid_range is for a Dask array: give a variable its range as the attribute valid_range")

    is_tree = isinstance(data, xarray.DataTree)
    groups = _storage.groups_of(data)
    asked = _bounds.by_variable(groups, request, is_array)
    for group in groups.values():
        _prepare(group)
    with _one_gpu_each():
        plan = _storage.plan(groups, asked, codec, fills, flags, level_rank)
        for (path, name), storage in plan.items():
            _storage.record(groups[path].variables[name], storage.attrs)
        encoding = {path: {name: _for_zarr(plan[path, name]) for name in groups[path].variables} for path in groups}
        target: Any = xarray.DataTree.from_dict(groups) if is_tree else groups["/"]
        chosen = encoding if is_tree else encoding["/"]
        target.to_zarr(store, mode="w-", zarr_format=3, encoding=chosen, consolidated=False)
    kept = {key: storage.bound for key, storage in plan.items() if storage.settings is not None}
    return {_cf.path_of(key) if is_tree else key[1]: bound for key, bound in kept.items()}


def _write_array(array: Any, store: Any, settings: Settings) -> float:
    Layout.of(array.dtype.name, array.shape)
    array = _in_regular_blocks(array)
    _chunks.check_levels(settings, array.chunksize)
    with _one_gpu_each():
        digests = _survey.digests({"": (array, settings)})[""]
        serializer = Codec._for_whole_chunks(_host.resolve(digests, settings))
        target = zarr.create_array(
            store,
            shape=array.shape,
            chunks=array.chunksize,
            dtype=array.dtype,
            fill_value=_chunks.blank(array.dtype),
            serializer=serializer,
            compressors=None,
        )
        dask.array.store(array, target, lock=False)  # type: ignore[arg-type]
    return math.inf if settings.varies() else serializer.abs


def _prepare(dataset: xarray.Dataset) -> None:
    """Put a copy in regular blocks, and have its floats stored as they are in memory, with NaN for missing points."""
    for name, variable in dataset.variables.items():
        # Integers that were only masked stay integers.
        if _cf.is_unpacked(variable) or _cf.is_float(variable) and _cf.source_dtype(variable).kind == "f":
            _drop_packing(variable)
        is_field = name in dataset.data_vars and _cf.is_float(variable) and variable.ndim
        if variable.chunks is not None or is_field:
            variable.data = _in_regular_blocks(variable.chunk().data)


def _drop_packing(variable: xarray.Variable) -> None:
    if _cf.is_unpacked(variable):
        limits = _cf.mask(variable).unpacked_limits
        if _cf.pick(variable.attrs, _cf.LIMITS) and not limits:
            return  # Without their packing, limits that netCDF4 ignores would start to count.
        variable.attrs = {key: value for key, value in variable.attrs.items() if key not in _cf.LIMITS} | limits
    source = variable.encoding
    variable.encoding = {key: value for key, value in source.items() if key not in _cf.PACKING}
    if _storage.lacks_fill_value(source):
        variable.encoding["_FillValue"] = None


def _in_regular_blocks(array: Any) -> Any:
    """Make each block one chunk of the store."""
    if array.dtype.name in TYPES:
        # Zarr drops the mask of a block that it has to pad, as it does those at an edge.
        array = array.map_blocks(_host.mask_to_nan, meta=np.empty((0,) * array.ndim, array.dtype))
    return array.rechunk(array.chunksize)


class _OwnGPU(distributed.WorkerPlugin):
    """Deals a machine's GPUs out among its workers. One that restarts keeps its name, and so its GPU."""

    def __init__(self, ranks: dict[Any, int]) -> None:
        self.ranks = ranks
        self.before: str | None = None

    def setup(self, worker: distributed.Worker) -> None:
        # A worker that joins later has no rank, and its name stands in for one.
        rank = self.ranks.get(worker.name, zlib.crc32(str(worker.name).encode()))
        count = _host.gpu_count()
        self.before = _host.set_device(f"gpu:{rank % count}" if count else "cpu")

    def teardown(self, worker: distributed.Worker) -> None:
        _host.set_device(self.before)


@contextlib.contextmanager
def _one_gpu_each() -> Iterator[None]:
    """Give each worker of the current cluster, if there is one, a GPU of its machine."""
    try:
        client = distributed.get_client()
    except ValueError:
        client = None
    if client is None:
        yield
        return

    workers_on: Counter[str] = Counter()
    ranks = {}
    for worker in client.scheduler_info(n_workers=-1)["workers"].values():
        ranks[worker["name"]] = workers_on[worker["host"]]
        workers_on[worker["host"]] += 1
    name = f"gosz-{uuid.uuid4()}"
    client.register_plugin(_OwnGPU(ranks), name=name)
    try:
        yield
    finally:
        client.unregister_worker_plugin(name)  # type: ignore[no-untyped-call]
