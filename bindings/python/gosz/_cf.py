"""What the CF conventions say about xarray's variables.

Decoding moves an attribute such as scale_factor from `attrs` to `encoding`, and applies it to the values. It neither
moves nor applies valid_range, valid_min and valid_max, which go on describing the values as they were stored.
"""

import ctypes
import json
import posixpath
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import xarray
from numpy.typing import NDArray

from ._library import check, library

FILLS = ("_FillValue", "missing_value")
LIMITS = ("valid_range", "valid_min", "valid_max")
SCALING = ("scale_factor", "add_offset")
PACKING = ("dtype", "_Unsigned", *SCALING, *FILLS)


def is_float(variable: xarray.Variable) -> bool:
    return variable.dtype.name in ("float32", "float64")


def numbers(attribute: Any) -> NDArray[Any]:
    """Return an attribute's numbers. One that is absent or is text has none."""
    values = np.ravel(attribute)
    return values if values.dtype.kind in "iuf" else np.empty(0)


def pick(mapping: Mapping[Any, Any], keys: tuple[str, ...]) -> dict[str, Any]:
    return {key: mapping[key] for key in keys if key in mapping}


def grid(groups: Mapping[str, xarray.Dataset]) -> set[tuple[str, Hashable]]:
    """Return the groups and the names of the variables that say where the data lies, decoded or not."""
    variables = {(path, name): v for path, group in groups.items() for name, v in group.variables.items()}
    described = [
        _describe(posixpath.join(path, str(name)), v.dims, v.encoding | v.attrs)
        for (path, name), v in variables.items()
    ]
    described += [_describe(posixpath.join(path, ""), (), group.attrs) for path, group in groups.items()]
    is_grid = (ctypes.c_int * len(described))()
    check(library().gosz_find_grid(is_grid, len(described), json.dumps(described).encode()))
    return {(path, name) for i, (path, name) in enumerate(variables) if is_grid[i] or name in groups[path].coords}


def _describe(path: str, dimensions: tuple[Hashable, ...], attributes: Mapping[Any, Any]) -> dict[str, Any]:
    texts = {str(key): value for key, value in attributes.items() if isinstance(value, str)}
    return {"path": path, "dimensions": list(map(str, dimensions)), "attributes": texts}


def valid_range(attrs: Mapping[Any, Any]) -> tuple[float, float] | None:
    """Return the limits as netCDF4 reads them, where valid_range hides the other two."""
    both, least, greatest = (numbers(attrs.get(key)) for key in LIMITS)
    if both.size == 2:
        least, greatest = both[:1], both[1:]
    if not least.size and not greatest.size:
        return None
    # fmax and fmin pass over NaN, which limits nothing.
    low = float(np.fmax.reduce(least.astype(float), initial=-np.inf))
    high = float(np.fmin.reduce(greatest.astype(float), initial=np.inf))
    return (low, high) if low <= high else None


def scaling(mapping: Mapping[Any, Any]) -> tuple[Any, Any]:
    """Return the scale and the offset, each in its own type."""
    scale, offset = (numbers(mapping.get(key)) for key in SCALING)
    return scale[0] if scale.size else 1, offset[0] if offset.size else 0


def is_scaled(mapping: Mapping[Any, Any]) -> bool:
    return any(key in mapping for key in SCALING)


def lacks_fill_value(encoding: Mapping[Any, Any]) -> bool:
    """Report whether a variable was read without a _FillValue, or its user asked for none.

    xarray would add one. But only without one does netCDF4 mask the points that were never written.
    """
    return encoding.get("_FillValue") is None and ("dtype" in encoding or "_FillValue" in encoding)


def source_dtype(variable: xarray.Variable) -> np.dtype[Any]:
    """Return the type in which a variable was stored."""
    dtype: np.dtype[Any] = np.dtype(variable.encoding.get("dtype", variable.dtype))
    return dtype


def has_ignored_limits(variable: xarray.Variable) -> bool:
    """Report whether a variable of floats was stored as integers that cannot hold one of its limits.

    netCDF4 then ignores the limit. Most often it is a fraction, which was meant for the unpacked values.
    """
    if not is_float(variable) or source_dtype(variable).kind not in "iu":
        return False
    holds = np.iinfo(source_dtype(variable))
    limits = np.concatenate([numbers(variable.attrs.get(key)).astype(float) for key in LIMITS])
    return bool(np.any(np.clip(np.rint(limits), holds.min, holds.max) != limits))


def has_packed_limits(variable: xarray.Variable) -> bool:
    """Report whether a variable of floats was unpacked, and has limits that are still in the packed units."""
    was_unpacked = is_float(variable) and (is_scaled(variable.encoding) or "_Unsigned" in variable.encoding)
    has_limits = any(numbers(variable.attrs.get(key)).size for key in LIMITS)
    return was_unpacked and has_limits and not has_ignored_limits(variable)


def unpack_limits(variable: xarray.Variable) -> None:
    """Rewrite packed limits in the units of the variable's values."""
    attrs = pick(variable.attrs, LIMITS)
    if str(variable.encoding.get("_Unsigned")).lower() == "true":
        attrs = {key: _as_unsigned(numbers(value), source_dtype(variable)) for key, value in attrs.items()}
    limits = valid_range(attrs)
    if limits is None:
        return

    # These are xarray's own steps, so a value that was at a limit is at it still.
    scale, offset = scaling(variable.encoding)
    unpacked = np.array(limits, variable.dtype)
    unpacked *= scale
    unpacked += offset
    unpacked.sort()

    variable.attrs = {key: value for key, value in variable.attrs.items() if key not in LIMITS}
    if "valid_range" in attrs:
        variable.attrs["valid_range"] = unpacked
    else:
        variable.attrs.update((key, x) for key, x in zip(LIMITS[1:], unpacked, strict=True) if np.isfinite(x))


def _as_unsigned(values: NDArray[Any], signed: np.dtype[Any]) -> NDArray[Any]:
    return np.where(values < 0, values + 2.0 ** (8 * signed.itemsize), values.astype(float))
