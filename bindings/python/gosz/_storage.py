"""Decides how each variable of a dataset is stored: exactly, or by a codec with which settings.

A variable's `encoding` tells how its source stored it. That packing may no longer fit the values, and that codec may be
lossy, so each variable gets a new encoding with only what it needs of the old.
"""

import contextlib
import math
import warnings
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any

import numpy as np
import xarray
from numpy.typing import NDArray
from xarray.conventions import CF_RELATED_DATA, decode_cf_variable, encode_cf_variable

from . import _cf, _chunks, _host, _survey
from ._bounds import Asked
from ._cf import Key
from ._library import LEVELREL, LOSSLESS, MAX_STORE_FILLS, PWREL, Settings, UsageError, fill_values


@dataclass(frozen=True)
class Storage:
    """How one variable is stored."""

    encoding: dict[str, Any]  # the part that is the same for Zarr and NetCDF
    settings: Settings | None = None  # for the codec, in the stored units; None if no codec of ours is used
    dtype: np.dtype[Any] | None = None  # of the values that the codec gets
    bound: float = 0.0  # in the units that a reader gets; infinite for one that varies
    declared_fills: int = 0  # how many of the settings' fills were declared; the rest were detected
    attrs: dict[str, Any] = field(default_factory=dict)  # those that the loss changes, with None for one that it voids


def groups_of(data: xarray.Dataset | xarray.DataTree) -> dict[str, xarray.Dataset]:
    """Return a copy of each group's own variables, by its path from `data` as the root, with no record of a plan."""
    groups = {"/": data} if isinstance(data, xarray.Dataset) else _nodes_of(data)
    copies = {path: group.copy() for path, group in groups.items()}
    for group in copies.values():
        for variable in group.variables.values():
            record(variable, {})
    return copies


def _nodes_of(tree: xarray.DataTree) -> dict[str, xarray.Dataset]:
    # What the top inherits from its parents is written with it.
    return {
        str(PurePosixPath("/", path)): node.to_dataset(inherit=node is tree) for path, node in tree.subtree_with_keys
    }


# The key of a variable's encoding that holds the attributes which `record` has replaced.
_REPLACED = "gosz_replaced"


def record(variable: xarray.Variable, changes: Mapping[str, Any]) -> None:
    """Change a variable's attributes for a planned loss. That undoes an earlier plan, which changed no value."""
    undo = variable.encoding.pop(_REPLACED, {})
    attrs = variable.attrs | undo
    if changes:
        variable.encoding[_REPLACED] = {key: attrs.get(key) for key in changes}
    changed = undo | dict(changes)
    variable.attrs = {key: value for key, value in (attrs | changed).items() if value is not None or key not in changed}


def plan(
    groups: Mapping[str, xarray.Dataset],
    bounds: Mapping[Key, Asked],
    codec: str,
    fills: Any,
    flags: int,
    level_rank: int | None,
    for_netcdf: bool = False,
) -> dict[Key, Storage]:
    """Return the storage of every variable. It reads those that have a bound, and those whose packing it may keep."""
    variables = {(path, name): v for path, group in groups.items() for name, v in group.variables.items()}
    own = {key: _own_packing(key[1], v, for_netcdf) for key, v in variables.items()}
    requests = {key: _request(variables[key], own[key], codec, asked, fills, flags) for key, asked in bounds.items()}
    requests = {key: request for key, request in requests.items() if not _is_pointwise_on_packed(request)}
    if by_level := [key for key, request in requests.items() if request.settings.mode == LEVELREL]:
        axes = _cf.level_axes(groups)
        for key in by_level:
            rank = _level_rank(key[1], variables[key], axes[key]) if level_rank is None else level_rank
            requests[key] = _by_level(requests[key], rank)
    digests = _survey.digests({key: (request.stored.data, request.settings) for key, request in requests.items()})
    lossy = {key: _resolve(request, digests[key]) for key, request in requests.items()}
    return {key: lossy.get(key) or Storage(own[key] or _exact(key[1], v)) for key, v in variables.items()}


@dataclass(frozen=True)
class _Request:
    """A variable that has a bound, before its values are analysed."""

    encoding: dict[str, Any]
    stored: xarray.Variable  # what xarray will hand to the codec
    settings: Settings


def _request(
    variable: xarray.Variable, own: dict[str, Any] | None, codec: str, asked: Asked, fills: Any, flags: int
) -> _Request:
    encoding = own or (_exact("", variable) if variable.dtype.kind in "iu" else _as_floats(variable))
    stored, marks = _encode(variable, encoding), fill_values(fills)
    if marks and _cf.pick(encoding, (*_cf.SCALING, "_Unsigned")):
        with np.errstate(invalid="ignore"):  # The fills are for all variables, and may be no values of this one.
            marks = fill_values(_encode(xarray.Variable("fill", np.array(marks, variable.dtype)), encoding).values)
    mask = _cf.mask(stored, marks)
    return _Request(encoding, stored, Settings.of(codec, asked, mask.fills, mask.valid_range, flags))


def _is_pointwise_on_packed(request: _Request) -> bool:
    """Such a variable stays exact, as in repack. Plain integers are refused, since they must have been named."""
    return request.settings.mode == PWREL and bool(_cf.pick(request.stored.attrs, _cf.SCALING))


def _level_rank(name: Hashable, variable: xarray.Variable, level_axis: int) -> int | None:
    """Return a rank at which a slice has only one level, or None if the usual two axes do."""
    later_axes = variable.ndim - 1 - level_axis
    if level_axis < 0 or variable.shape[level_axis] == 1 or later_axes >= 2:
        return None
    if later_axes == 0:
        raise UsageError(
            f"levelrel needs the levels of {name!r} ahead of its other axes: "
            f"transpose {variable.dims[level_axis]!r}, or give level_rank if those are no levels"
        )
    return later_axes


def _by_level(request: _Request, rank: int | None) -> _Request:
    """Give a bound by level its rank, and chunks that suit it."""
    settings, blocks = request.settings.by_levels_of(rank), request.stored.chunks
    chunk = tuple(map(max, blocks)) if blocks else _chunks.in_whole_levels(request.stored.shape)
    _chunks.check_levels(settings, chunk)
    return _Request(request.encoding | ({} if blocks else {"chunks": chunk}), request.stored, settings)


def _resolve(request: _Request, digests: NDArray[np.float64]) -> Storage | None:
    """Return None if the bound allows no change."""
    settings, dtype = _host.resolve(digests, request.settings), request.stored.dtype
    if settings.mode == LOSSLESS:
        return Storage(request.encoding, settings, dtype)
    # A codec must keep one half of such a type exactly. Bytes use both halves, and would then not shrink at all.
    if dtype.itemsize == 1 and "_Unsigned" in request.stored.attrs:
        return None
    loss = _cf.loss(request.stored, request.settings, digests)
    if loss is None:
        return None
    declared = len(request.settings.fills)
    # Each chunk detects again a fill value for which this leaves no room.
    found = (*loss.zero, *settings.fills[declared:])[: max(MAX_STORE_FILLS - declared, 0)]
    settings = settings._replace(bound=loss.stored_bound, fills=(*settings.fills[:declared], *found))
    bound = math.inf if settings.varies() else loss.bound
    return Storage(request.encoding, settings, dtype, bound, declared, loss.attrs)


def _encode(variable: xarray.Variable, encoding: dict[str, Any]) -> xarray.Variable:
    """Return the values and the attributes that xarray would store."""
    copy = variable.to_base_variable()
    copy.encoding = encoding
    return encode_cf_variable(copy)


def _links(variable: xarray.Variable) -> dict[str, Any]:
    """Return the attributes that name other variables, where decoding has moved them into the encoding."""
    return _cf.pick(variable.encoding, CF_RELATED_DATA)


def _fills(variable: xarray.Variable, dtype: np.dtype[Any]) -> dict[str, Any]:
    """Return the part of an encoding that marks the missing points as the source did."""
    source = variable.encoding
    encoding: dict[str, Any] = {"_FillValue": None} if lacks_fill_value(source) else {}
    # xarray writes one value for all missing points, and refuses attributes that disagree on it.
    declared = {key: np.ravel(value) for key, value in _cf.pick(source, _cf.FILLS).items()}
    declared = {key: values for key, values in declared.items() if values.size and values.dtype.kind in "iuf"}
    if declared:
        encoding |= dict.fromkeys(declared, next(iter(declared.values()))[0].astype(dtype))
    return {key: value for key, value in encoding.items() if key not in variable.attrs}


def lacks_fill_value(encoding: Mapping[Any, Any]) -> bool:
    """Report whether a variable was read without a _FillValue, or its user asked for none.

    xarray would add one. But only without one does netCDF4 mask the points that were never written.
    """
    return encoding.get("_FillValue") is None and ("dtype" in encoding or "_FillValue" in encoding)


def _own_packing(name: Hashable, variable: xarray.Variable, for_netcdf: bool) -> dict[str, Any] | None:
    """Return the source's type and packing for a decoded variable, if its values still fit them."""
    source, dtype = variable.encoding, _cf.source_dtype(variable)
    is_time = "units" in source
    if is_time or _cf.is_unpacked(variable):
        # Zarr's JSON forgets the type of a scale, so a reader would unpack with other roundings. Only limits that are
        # in the packed units are worth that.
        is_wanted = for_netcdf or not is_time and bool(_cf.pick(variable.attrs, _cf.LIMITS))
    else:
        # xarray widens integers to mask them: to floats, or to int64 if their units are those of a duration.
        is_wanted = dtype.kind in "iu" and variable.dtype.kind in "fi" and dtype != variable.dtype
    if not is_wanted:
        return None
    kept = _cf.pick(source, ("dtype", "_Unsigned", *_cf.SCALING, "units", "calendar"))
    # Values that do not fit draw warnings, and times errors.
    with warnings.catch_warnings(action="ignore"), contextlib.suppress(ValueError, OverflowError):
        encoding = _links(variable) | kept | _fills(variable, dtype)
        stored = _encode(variable, encoding)
        stored.encoding = {}  # A reader has only the attributes.
        decoding: dict[str, Any] = {"decode_times": is_time, "decode_timedelta": is_time}
        restored = decode_cf_variable(name, stored, **({} if variable.dtype.kind == "i" else decoding))
        if restored.dtype.kind == variable.dtype.kind and restored.equals(variable):  # type: ignore[no-untyped-call]
            return encoding
    return None


def has_packed_limits(variable: xarray.Variable) -> bool:
    """Report whether a variable was unpacked, and has limits that are still in the packed units."""
    return _cf.is_unpacked(variable) and bool(_cf.mask(variable).unpacked_limits)


def _as_floats(variable: xarray.Variable) -> dict[str, Any]:
    """Return the encoding that stores a variable of floats in its own type."""
    source = variable.encoding
    if has_packed_limits(variable):
        # An encoding cannot change attributes, so the values must go back to the units of the limits.
        # Without a fill value, xarray would cast them to the type of the scale.
        return _links(variable) | _cf.pick(source, _cf.SCALING) | {"_FillValue": np.nan}
    if _cf.is_unpacked(variable):
        # The packed fill value could be an ordinary one among the unpacked values. NaN takes its place.
        return _links(variable)
    return _links(variable) | _fills(variable, variable.dtype)


def _exact(name: Hashable, variable: xarray.Variable) -> dict[str, Any]:
    """Return an encoding that changes none of a variable's values, and needs no packing."""
    source = variable.encoding
    if has_packed_limits(variable):
        raise UsageError(
            f"the values of {name!r} no longer fit its packing, and its valid range means something else without that: "
            "give the range in the units of the values and call drop_encoding(), or remove it"
        )
    if _cf.is_float(variable):
        return _as_floats(variable)

    encoding = _links(variable)
    if "units" in source:
        # These are times. xarray finds finer units for those that integers would round, but not for floats.
        encoding |= _cf.pick(source, ("units", "calendar"))
        if np.dtype(source.get("dtype", "int64")).kind in "iu" and not _cf.pick(source, _cf.SCALING):
            encoding |= _cf.pick(source, ("dtype", *_cf.FILLS))
        else:
            encoding["dtype"] = "float64"
    elif variable.dtype.kind in "iu" and _cf.source_dtype(variable) == variable.dtype:
        encoding |= _cf.pick(source, _cf.FILLS)
    return encoding
