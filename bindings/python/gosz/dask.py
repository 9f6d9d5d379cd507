"""Compresses Dask and xarray arrays into Zarr, on a `distributed` cluster if there is one."""

import contextlib
import uuid
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import dask
import dask.array
import distributed
import numpy as np
import zarr

from . import _host
from ._library import Layout, Settings, UsageError, floats
from .zarr import Codec

Bounds = float | Mapping[str, float] | None


def to_zarr(
    data: Any, store: Any, codec: str = "cuszp", *, abs: Bounds = None, rel: Bounds = None, fills: float | Iterable[float] = ()
) -> dict[str, float]:
    """Write a Dask array, a DataArray or a Dataset to a new Zarr store. Return each compressed variable's absolute bound.

    A bound is one number for every float variable, or a mapping from names. Coordinates, their cell bounds and all other
    variables are stored exactly. A relative bound and the fill values are found over the whole variable first.
    Each chunk is written whole, so any codec will do; later writes to the store need one that `gosz.zarr.Codec` takes.
    """
    if isinstance(data, dask.array.Array):
        array = _regular(data)
        with _one_gpu_each():
            serializer = _resolve({"": array}, {"": Settings.of(codec, (_only(abs), _only(rel)), fills, True, False)})[""]
            target = zarr.create_array(
                store, shape=array.shape, chunks=array.chunksize, dtype=array.dtype, fill_value=np.nan, serializer=serializer, compressors=None
            )
            dask.array.store(array, target, lock=False)  # type: ignore[arg-type]
        return {"": serializer.abs}

    if not hasattr(data, "coords"):
        raise TypeError(f"to_zarr takes a Dask array, a DataArray or a Dataset, not {type(data).__name__}")
    dataset = data.copy() if hasattr(data, "data_vars") else data.to_dataset(name="data" if data.name is None else data.name).copy()
    settings = _variables(dataset, codec, abs, rel, floats(fills))
    for name in settings:
        variable = dataset.variables[name]
        variable.data = _regular(variable.chunk().data)
    with _one_gpu_each():
        serializers = _resolve({name: dataset[name].data for name in settings}, settings)
        # A new encoding also drops any packing into integers that the source had.
        encoding = {
            name: {"serializer": serializer, "compressors": None, "chunks": dataset[name].data.chunksize, "fill_value": np.nan}
            for name, serializer in serializers.items()
        }
        dataset.to_zarr(store, mode="w-", zarr_format=3, encoding=encoding, consolidated=False)
    return {name: serializer.abs for name, serializer in serializers.items()}


def _only(bound: Bounds) -> float | None:
    if isinstance(bound, Mapping):
        raise UsageError("a Dask array has no names, so its bound is one number")
    return bound


def _regular(array: Any) -> Any:
    """Make each block one chunk of the store."""
    return array.rechunk(array.chunksize)


def _variables(dataset: Any, codec: str, abs: Bounds, rel: Bounds, fills: tuple[float, ...]) -> dict[str, Settings]:
    cell_bounds = {v.attrs.get(key, v.encoding.get(key)) for v in dataset.variables.values() for key in ("bounds", "climatology")}
    candidates = [name for name, v in dataset.data_vars.items() if v.dtype.name in ("float32", "float64") and v.ndim and name not in cell_bounds]
    for name in (name for bounds in (abs, rel) if isinstance(bounds, Mapping) for name in bounds if name not in candidates):
        raise UsageError(f"{name!r} is not among the float data variables, which are {candidates}")
    if not candidates:
        raise UsageError("there is no float32 or float64 data variable to compress")
    settings = {}
    for name in candidates:
        own = tuple(bounds.get(name) if isinstance(bounds, Mapping) else bounds for bounds in (abs, rel))
        declared = [fill for key in ("_FillValue", "missing_value") for fill in floats(dataset[name].attrs.get(key, ()))]
        if own != (None, None) or (abs is None and rel is None):
            settings[name] = Settings.of(codec, own, (*fills, *declared), True, False)
    return settings


def _resolve(arrays: Mapping[str, Any], settings: Mapping[str, Settings]) -> dict[str, Codec]:
    for name, array in arrays.items():
        Layout.of(array.dtype.name, array.shape)
        settings[name].check()
    (digests,) = dask.compute(  # type: ignore[attr-defined, no-untyped-call]
        {name: [dask.delayed(_host.digest)(block, settings[name]) for block in array.to_delayed().flat] for name, array in arrays.items()}  # type: ignore[attr-defined]
    )
    resolved = {name: _host.resolve(digests[name], settings[name]) for name in arrays}
    return {name: Codec._for_whole_chunks(own if own.bound else own._replace(codec="zstd")) for name, own in resolved.items()}


class _OwnGPU(distributed.WorkerPlugin):
    """Deals a machine's GPUs out among its workers. One that restarts keeps its name, and so its GPU."""

    def __init__(self, ranks: dict[Any, int]) -> None:
        self.ranks = ranks
        self.before: str | None = None

    def setup(self, worker: distributed.Worker) -> None:
        rank, count = self.ranks.get(worker.name, zlib.crc32(str(worker.name).encode())), _host.gpu_count()
        self.before = _host.set_device(f"gpu:{rank % count}" if count else "cpu")

    def teardown(self, worker: distributed.Worker) -> None:
        _host.set_device(self.before)


@contextlib.contextmanager
def _one_gpu_each() -> Iterator[None]:
    try:
        client = distributed.get_client()
    except ValueError:
        client = None
    if client is None:
        yield
        return
    seen: Counter[str] = Counter()
    ranks = {}
    for worker in client.scheduler_info(n_workers=-1)["workers"].values():
        ranks[worker["name"]] = seen[worker["host"]]
        seen[worker["host"]] += 1
    name = f"gosz-{uuid.uuid4()}"
    client.register_plugin(_OwnGPU(ranks), name=name)
    try:
        yield
    finally:
        client.unregister_worker_plugin(name)  # type: ignore[no-untyped-call]
