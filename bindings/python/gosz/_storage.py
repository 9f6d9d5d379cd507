"""Decides how each variable of a dataset is stored: exactly, or by a codec with which settings.

A variable's `encoding` tells how its source stored it. That packing may no longer fit the values, and that codec may be
lossy, so each variable gets a new encoding with only what it needs of the old.
"""

import posixpath
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

import numpy as np
import xarray
from numpy.typing import NDArray
from xarray.conventions import CF_RELATED_DATA, decode_cf_variable, encode_cf_variable

from . import _cf, _host, _survey
from ._library import ABS, TYPES, Settings, UsageError, fill_values

# One bound for all the float variables that hold data, or bounds by name. There, `...` stands for those not named, and
# None keeps a variable exact.
Bounds = float | Mapping[Any, float | None] | None

# A variable's group, such as "/" or "/ocean", and its name there.
Key = tuple[str, Hashable]


@dataclass(frozen=True)
class Storage:
    """How one variable is stored."""

    encoding: dict[str, Any]  # the part that is the same for Zarr and NetCDF
    settings: Settings | None = None  # for the codec, in the stored units; None if no codec of ours is used
    dtype: np.dtype[Any] | None = None  # of the values that the codec gets
    bound: float = 0.0  # in the units that a reader gets
    declared_fills: int = 0  # how many of the settings' fills were declared; the rest were detected


def groups_of(data: xarray.Dataset | xarray.DataTree) -> dict[str, xarray.Dataset]:
    """Return each group's own variables, by its path from `data` as the root."""
    if isinstance(data, xarray.Dataset):
        return {"/": data}
    # What the top inherits from its parents is written with it.
    return {
        str(PurePosixPath("/", path)): node.to_dataset(inherit=node is data) for path, node in data.subtree_with_keys
    }


def path_of(key: Key) -> str:
    return posixpath.join(key[0], str(key[1]))


def plan(groups: Mapping[str, xarray.Dataset], codec: str, abs: Bounds, rel: Bounds, fills: Any) -> dict[Key, Storage]:
    """Return the storage of every variable. It reads those that have a bound."""
    variables = {(path, name): v for path, group in groups.items() for name, v in group.variables.items()}
    requests = {
        key: _request(variables[key], codec, bounds, fills)
        for key, bounds in _bounds(groups, abs, rel).items()
        if not _floats_would_change_the_mask(variables[key])
    }
    digests = _survey.digests({key: (request.stored.data, request.settings) for key, request in requests.items()})
    lossy = {key: _resolve(request, digests[key]) for key, request in requests.items()}
    return {key: lossy.get(key) or Storage(_exact(key[1], v)) for key, v in variables.items()}


@dataclass(frozen=True)
class _Request:
    """A variable that has a bound, before its values are analysed."""

    encoding: dict[str, Any]
    stored: xarray.Variable  # what xarray will hand to the codec
    settings: Settings


def _request(variable: xarray.Variable, codec: str, bounds: tuple[float | None, ...], fills: Any) -> _Request:
    encoding = _exact("", variable) if variable.dtype.kind in "iu" else _as_floats(variable)
    stored = _encode(variable, encoding)
    declared = [fill for key in _cf.FILLS for fill in _cf.numbers(stored.attrs.get(key))]
    marks, limits = (*declared, *fill_values(fills)), _cf.valid_range(stored.attrs)
    if stored.dtype.kind in "iu":
        if "_Unsigned" in stored.attrs:
            raise UsageError("a variable with the attribute _Unsigned must be decoded before it gets a bound")
        # The fills are for all variables, and may be no values of this one.
        holds = np.iinfo(stored.dtype)
        marks = tuple(x for x in fill_values(marks) if x.is_integer() and holds.min <= x <= holds.max)
    settings = Settings.of(codec, bounds, marks, limits)
    return _Request(encoding, stored, settings)


def _resolve(request: _Request, digests: NDArray[np.float64]) -> Storage | None:
    """Return None if the rounding of the variable's scale alone could use up the bound."""
    settings = _host.resolve(digests, request.settings)
    bound, attrs = settings.bound, request.stored.attrs
    if _cf.is_scaled(attrs):
        # The user's absolute bound is in the reader's units. A relative one was resolved in the stored units.
        if request.settings.mode != ABS:
            scale, _ = _cf.scaling(attrs)
            bound *= abs(float(scale))
        stored_bound = _bound_before_scaling(bound, attrs, request.stored.dtype, _reach(digests, settings))
        if stored_bound <= 0:
            return None
        settings = settings._replace(bound=stored_bound)
    return Storage(request.encoding, settings, request.stored.dtype, bound, declared_fills=len(request.settings.fills))


def _bounds(groups: Mapping[str, xarray.Dataset], abs: Bounds, rel: Bounds) -> dict[Key, tuple[float | None, ...]]:
    """Return the absolute and the relative bound of each variable that is to be compressed."""
    numeric = {
        (path, name): v.variable
        for path, group in groups.items()
        for name, v in group.data_vars.items()
        if v.dtype.name in TYPES and v.ndim
    }
    names = [name if path == "/" else path_of((path, name)) for path, name in numeric]
    absolute, relative = (dict(bounds) if isinstance(bounds, Mapping) else {...: bounds} for bounds in (abs, rel))
    default = absolute.pop(..., None), relative.pop(..., None)

    chosen: dict[Key, tuple[float | None, ...]] = {}
    # A lossless codec takes no bound. Any other says that it is missing.
    if default != (None, None) or abs is None and rel is None:
        # Integers are often flags or counts, so other types than float32 and float64 must be named.
        grid = _cf.grid(groups)
        chosen = {key: default for key, v in numeric.items() if _cf.is_float(v) and key not in grid}
    if not chosen and not absolute and not relative:
        hint = f"; to compress any other, name it, as in abs={{{names[0]!r}: 0.1}}" if names else ""
        raise UsageError(f"there is no float data variable to compress{hint}")

    # A bare name stands for the variable in every group, and a path overrides it.
    for name in sorted([*absolute, *relative], key=lambda name: "/" in str(name)):
        named = [key for key in numeric if name in (key[1], path_of(key), path_of(key)[1:])]
        if not named:
            raise UsageError(f"{name!r} is not among the data variables that can be compressed, which are {names}")
        pair = absolute.get(name), relative.get(name)
        for key in named:
            if pair == (None, None):
                chosen.pop(key, None)
            else:
                chosen[key] = pair
    return {key: chosen[key] for key in numeric if key in chosen}


def _encode(variable: xarray.Variable, encoding: dict[str, Any]) -> xarray.Variable:
    """Return the values and the attributes that xarray would store."""
    copy = variable.to_base_variable()
    copy.encoding = encoding
    return encode_cf_variable(copy)


def _links(variable: xarray.Variable) -> dict[str, Any]:
    """Return the attributes that name other variables, where decoding has moved them into the encoding."""
    return _cf.pick(variable.encoding, CF_RELATED_DATA)


def _as_floats(variable: xarray.Variable) -> dict[str, Any]:
    """Return the encoding that stores a variable of floats in its own type."""
    source, encoding = variable.encoding, _links(variable)
    if _cf.has_packed_limits(variable):
        # An encoding cannot change attributes, so the values must go back to the units of the limits.
        encoding |= _cf.pick(source, _cf.SCALING)
        # Without this key, xarray would cast the values to the type of the scale.
        encoding["_FillValue"] = np.nan
    elif _cf.is_scaled(source):
        # The packed fill value could be an ordinary one among the unpacked values. NaN takes its place.
        return encoding

    if _cf.lacks_fill_value(source):
        encoding["_FillValue"] = None
    # xarray writes one value for all missing points, and refuses attributes that disagree on it.
    declared = {key: values[0] for key in _cf.FILLS if (values := _cf.numbers(source.get(key))).size}
    if declared:
        first = next(iter(declared.values()))
        encoding |= dict.fromkeys(declared, variable.dtype.type(first))
    return {key: value for key, value in encoding.items() if key not in variable.attrs}


def _floats_would_change_the_mask(variable: xarray.Variable) -> bool:
    """Report whether netCDF4 would mask other points of a variable as floats than it did as the source's integers."""
    is_ignored = _cf.has_ignored_limits(variable)
    if not is_ignored and not (_cf.has_packed_limits(variable) and _cf.source_dtype(variable).kind in "iu"):
        return False
    limits = _cf.valid_range(variable.attrs)
    if limits is None or "_Unsigned" in variable.encoding:
        return True

    def is_outside(values: Any) -> Any:
        return (values < limits[0]) | (values > limits[1])

    if is_ignored:
        return bool(is_outside(variable.data).any())
    # Unpacking and packing again can turn 100 into 100.00001, and only integer storage rounds that away.
    floats = _encode(variable, _as_floats(variable)).data
    return bool((is_outside(floats) != is_outside(np.rint(floats))).any())


def _reach(digests: NDArray[np.float64], settings: Settings) -> float:
    """Return the largest magnitude of the values that are not missing."""
    low, high = settings.valid_range or (-np.inf, np.inf)
    is_data = (low <= digests) & (digests <= high) & ~np.isin(digests, settings.fills)
    return float(np.abs(digests[is_data]).max(initial=0))


def _bound_before_scaling(bound: float, attrs: Mapping[Any, Any], dtype: np.dtype[Any], reach: float) -> float:
    """Return the bound for stored values, which a reader then scales. It is not positive if there can be none."""
    scale, offset = _cf.scaling(attrs)
    # A reader may compute in the type of the values, or in that of the attributes.
    types = (dtype, np.asarray(scale).dtype, np.asarray(offset).dtype)
    epsilon = max(float(np.finfo(t).eps) for t in (*types, np.dtype(float)) if t.kind in "fc")
    # Packing and unpacking round twice each, by half an epsilon of a number that is no larger than this.
    largest = reach * abs(float(scale)) + abs(float(offset)) + bound
    return (bound - 3 * epsilon * largest) / abs(float(scale)) if scale else 0.0


def _exact(name: Hashable, variable: xarray.Variable) -> dict[str, Any]:
    """Return an encoding that changes none of a variable's values."""
    source = variable.encoding
    if _cf.has_packed_limits(variable) or _floats_would_change_the_mask(variable):
        return _own_packing(name, variable)
    if _cf.is_float(variable):
        return _as_floats(variable)

    encoding = _links(variable)
    if "units" in source:
        # These are times. xarray finds finer units for those that integers would round, but not for floats.
        encoding |= _cf.pick(source, ("units", "calendar"))
        if np.dtype(source.get("dtype", "int64")).kind in "iu" and not _cf.is_scaled(source):
            encoding |= _cf.pick(source, ("dtype", *_cf.FILLS))
        else:
            encoding["dtype"] = "float64"
    elif variable.dtype.kind in "iu" and _cf.source_dtype(variable) == variable.dtype:
        encoding |= _cf.pick(source, _cf.FILLS)
    return encoding


def _own_packing(name: Hashable, variable: xarray.Variable) -> dict[str, Any]:
    """Return the source's packing, for a variable whose limits tie it to that."""
    encoding = _links(variable) | _cf.pick(variable.encoding, _cf.PACKING)
    fill, missing = (_cf.numbers(encoding.get(key)) for key in _cf.FILLS)
    if fill.size and not np.array_equal(fill, missing):
        encoding.pop("missing_value", None)  # xarray refuses two that disagree.
    restored = decode_cf_variable(name, _encode(variable, encoding), decode_times=False, decode_timedelta=False)
    if not restored.equals(variable):  # type: ignore[no-untyped-call]
        raise UsageError(
            f"the values of {name!r} no longer fit its packing, and its valid range means something else without that: "
            "give the range in the units of the values and call drop_encoding(), or remove it"
        )
    return encoding
