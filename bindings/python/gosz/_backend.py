"""Lets `xarray.open_dataset` read an archive's file lazily. xarray finds it by its entry point."""

from __future__ import annotations  # CachingFileManager takes no parameter in older versions of xarray.

import base64
import os
import posixpath
from collections.abc import Iterable
from typing import Any

import numpy as np
import xarray
from numpy.typing import NDArray
from xarray.backends import BackendArray, BackendEntrypoint, CachingFileManager
from xarray.core import indexing

from . import _archive, _indexing
from ._lazy import Array
from ._library import DESCRIBE_VARIABLES

# NetCDF's types by their numbers, which an archive's description uses.
_CHAR, _STRING = 2, 12
_DTYPES = dict(enumerate(("i1", "S1", "i2", "i4", "f4", "f8", "u1", "u2", "u4", "i8", "u8"), 1))


class Backend(BackendEntrypoint):
    description = "Opens gosz archives lazily"

    def guess_can_open(self, filename_or_obj: Any) -> bool:
        is_path = isinstance(filename_or_obj, str | os.PathLike)
        return is_path and os.fsdecode(filename_or_obj).lower().endswith(".gosz")

    def open_dataset(
        self,
        filename_or_obj: Any,
        *,
        drop_variables: str | Iterable[str] | None = None,
        mask_and_scale: bool = True,
        decode_times: Any = True,
        concat_characters: bool = True,
        decode_coords: Any = True,
        use_cftime: bool | None = None,
        decode_timedelta: Any = None,
        device: str | None = None,
    ) -> xarray.Dataset:
        if not isinstance(filename_or_obj, str | os.PathLike):
            raise TypeError(f"gosz opens an archive by its path, not as {type(filename_or_obj).__name__}")
        # The manager opens the file again if it is read after it was closed, as xarray's users expect.
        manager = CachingFileManager(_open, os.path.abspath(os.path.expanduser(filename_or_obj)), device, mode="r")
        dataset = xarray.decode_cf(
            _stored(manager),
            drop_variables=drop_variables,
            mask_and_scale=mask_and_scale,
            decode_times=decode_times,
            concat_characters=concat_characters,
            decode_coords=decode_coords,
            use_cftime=use_cftime,
            decode_timedelta=decode_timedelta,
        )
        dataset.set_close(manager.close)
        return dataset


def _open(path: str, device: str | None, mode: str) -> Array:
    return Array(path, device)


class _Values(BackendArray):
    def __init__(self, manager: CachingFileManager[Array]) -> None:
        array = manager.acquire()
        self.manager, self.shape, self.dtype = manager, array.shape, array.dtype

    def __getitem__(self, key: Any) -> Any:
        return indexing.explicit_indexing_adapter(key, self.shape, indexing.IndexingSupport.OUTER, self._read)

    def _read(self, key: tuple[Any, ...]) -> NDArray[Any]:
        """Index each axis by itself, as NumPy would not with several arrays."""
        picks, rest = _indexing.split(key, self.shape)
        values = self.manager.acquire()._take(picks)
        for axis in reversed(range(len(rest))):
            values = values[(slice(None),) * axis + (rest[axis],)]
        return np.asarray(values)


def _stored(manager: CachingFileManager[Array]) -> xarray.Dataset:
    """Return the dataset before the CF conventions are applied."""
    array = manager.acquire()
    contents = _archive.describe(array._open_file(), DESCRIBE_VARIABLES).get("contents")
    name, dimensions = "data", [f"dim_{axis}" for axis in range(array.ndim)]
    attributes: dict[str, Any] = {}
    overall: dict[str, Any] = {}
    others: dict[str, xarray.Variable] = {}
    if contents:
        own, *coordinates = contents["Variables"]
        name, dimensions, attributes = posixpath.basename(own["path"]), _dimensions(own), _attributes(own)
        for group in contents["Groups"]:
            overall |= _attributes(group)
        for other in coordinates:
            # A dataset has no groups, so only a name that is taken keeps its path.
            short = posixpath.basename(other["path"])
            key = other["path"].replace("/", "_") if short == name or short in others else short
            values = _elements(other).reshape([dimension["len"] for dimension in other["dimensions"] or ()])
            others[key] = xarray.Variable(_dimensions(other), values, _attributes(other), {"dtype": values.dtype})

    encoding = {"dtype": array.dtype, "preferred_chunks": dict(zip(dimensions, array.chunks, strict=True))}
    variable = xarray.Variable(dimensions, indexing.LazilyIndexedArray(_Values(manager)), attributes, encoding)
    return xarray.Dataset({name: variable, **others}, attrs=overall)


def _dimensions(variable: dict[str, Any]) -> list[str]:
    return [dimension["name"] for dimension in variable["dimensions"] or ()]


def _elements(value: dict[str, Any]) -> NDArray[Any]:
    if value["type"] == _STRING:
        return np.array(value.get("strings", ()), object)
    return np.frombuffer(bytearray(base64.b64decode(value.get("bytes", ""))), _DTYPES[value["type"]])


def _attributes(owner: dict[str, Any]) -> dict[str, Any]:
    return {attribute["name"]: _attribute(attribute) for attribute in owner["attributes"] or ()}


def _attribute(value: dict[str, Any]) -> Any:
    """Return an attribute as netCDF4 would."""
    elements = _elements(value)
    if value["type"] == _CHAR and value["name"] != "_FillValue":
        return elements.tobytes().decode(errors="replace").replace("\0", "")
    if elements.size == 1:
        return elements[0]
    return elements.tolist() if value["type"] == _STRING else elements
