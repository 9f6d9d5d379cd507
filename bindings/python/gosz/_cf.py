"""Describes xarray's variables to the library, which holds the CF conventions and the rule of what may lose.

Decoding moves an attribute such as scale_factor from `attrs` to `encoding`, and applies it to the values. It neither
moves nor applies valid_range, valid_min and valid_max, which go on describing the values as they were stored.
"""

import base64
import ctypes
import json
import posixpath
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import xarray
from numpy.typing import NDArray
from xarray.conventions import CF_RELATED_DATA

from . import _host
from ._library import VALUE_READER, Settings, check, library, take_json

FILLS = ("_FillValue", "missing_value")
LIMITS = ("valid_range", "valid_min", "valid_max")
SCALING = ("scale_factor", "add_offset")
PACKING = ("dtype", "_Unsigned", *SCALING, *FILLS)

# A variable's group, such as "/" or "/ocean", and its name there.
Key = tuple[str, Hashable]

# NetCDF's numbers for the types.
_TYPES = {"i1": 1, "S1": 2, "i2": 3, "i4": 4, "f4": 5, "f8": 6, "u1": 7, "u2": 8, "u4": 9, "i8": 10, "u8": 11}
_DTYPES = {number: name for name, number in _TYPES.items()}


def path_of(key: Key) -> str:
    return posixpath.join(key[0], str(key[1]))


def pick(mapping: Mapping[Any, Any], keys: tuple[str, ...]) -> dict[str, Any]:
    return {key: mapping[key] for key in keys if key in mapping}


def is_float(variable: xarray.Variable) -> bool:
    return variable.dtype.name in ("float32", "float64")


def is_unpacked(variable: xarray.Variable) -> bool:
    """Report whether decoding has given a variable other numbers than were stored."""
    return is_float(variable) and bool(pick(variable.encoding, (*SCALING, "_Unsigned")))


def source_dtype(variable: xarray.Variable) -> np.dtype[Any]:
    """Return the type in which a variable was stored."""
    dtype: np.dtype[Any] = np.dtype(variable.encoding.get("dtype", variable.dtype))
    return dtype


def _type_number(dtype: np.dtype[Any]) -> int:
    return _TYPES.get(f"{dtype.kind}{dtype.itemsize}", 0)


def _described(attributes: Mapping[Any, Any]) -> list[dict[str, Any]]:
    """Return the attributes that are text or numbers, as cdm.Attributes."""
    described = []
    for name, value in attributes.items():
        if isinstance(value, list | tuple) and all(isinstance(item, str) for item in value):
            value = " ".join(value)
        if isinstance(value, str):
            value = value.encode(errors="replace")
        array = np.frombuffer(value, "S1") if isinstance(value, bytes) else _as_array(value)
        if number := _type_number(array.dtype):
            data = array.astype(array.dtype.newbyteorder("<")).tobytes()
            described.append({"name": str(name), "type": number, "bytes": base64.b64encode(data).decode()})
    return described


def _as_array(value: Any) -> NDArray[Any]:
    try:
        return np.asarray(value)
    except ValueError:  # Zarr's attributes may be ragged lists.
        return np.empty(0, object)


def _attributes(described: list[dict[str, Any]] | None) -> dict[str, Any]:
    """Undo `_described`."""
    attributes: dict[str, Any] = {}
    for attribute in described or []:
        data = base64.b64decode(attribute["bytes"])
        array = np.frombuffer(data, "<" + _DTYPES[attribute["type"]]).copy()
        attributes[attribute["name"]] = data.decode() if array.dtype.kind == "S" else array.squeeze()[()]
    return attributes


def _describe(variable: xarray.Variable, path: str = "", coordinates: str = "") -> dict[str, Any]:
    """Return a variable as its source stored it, as a cdm.Variable."""
    moved = pick(variable.encoding, ("_Unsigned", *SCALING, *FILLS, *CF_RELATED_DATA, "coordinates", "units"))
    implied = {"coordinates": coordinates}
    if isinstance(variable, xarray.IndexVariable) and isinstance(variable.to_index(), xarray.CFTimeIndex):
        implied["standard_name"] = "time"
    if variable.dtype.kind == "M":
        implied["standard_name"] = "time"
    dtype = source_dtype(variable) if is_float(variable) else variable.dtype
    return {
        "path": path.lstrip("/"),
        "type": _type_number(dtype),
        "dimensions": [
            {"name": str(name), "len": length} for name, length in zip(variable.dims, variable.shape, strict=True)
        ],
        "attributes": _described(implied | moved | variable.attrs),
    }


def _implied_coordinates(group: xarray.Dataset, variable: xarray.Variable) -> str:
    """Return the attribute that xarray will write for a variable that was made in memory, and has no source to say."""
    if "dtype" in variable.encoding:
        return ""
    fits = (name for name, c in group.coords.items() if name not in group.dims and set(c.dims) <= set(variable.dims))
    return " ".join(map(str, fits))


class Choice(NamedTuple):
    selector: int  # the index of the one that counts, or -1
    spared: str  # why the variable stays exact; empty if it may lose


def choose(
    groups: Mapping[str, xarray.Dataset], candidates: Sequence[Key], selectors: Mapping[str, bool]
) -> tuple[list[Choice], list[str], list[str]]:
    """Return each candidate's choice, the selectors that cover no candidate, and those that cover no variable.

    Each selector says if it is exact.
    """
    answer = _ask_rule(groups, candidates, selectors)
    unused, absent = ([selector["name"] for selector in answer[key]] for key in ("unused", "absent"))
    return [Choice(**choice) for choice in answer["choices"]], unused, absent


def level_axes(groups: Mapping[str, xarray.Dataset]) -> dict[Key, int]:
    """Return the axis of each variable's levels, or -1."""
    keys = [(path, name) for path, group in groups.items() for name in group.variables]
    return dict(zip(keys, _ask_rule(groups, [], {})["level_axes"], strict=True))


def _ask_rule(groups: Mapping[str, xarray.Dataset], candidates: Sequence[Key], selectors: Mapping[str, bool]) -> Any:
    variables = {(path, name): v for path, group in groups.items() for name, v in group.variables.items()}
    indices = {key: index for index, key in enumerate(variables)}
    dataset = {
        "groups": [{"path": path, "attributes": _described(group.attrs)} for path, group in groups.items()],
        "variables": [
            _describe(v, path_of(key), _implied_coordinates(groups[key[0]], v)) for key, v in variables.items()
        ],
        "candidates": [{"variable": indices[key], "decoded": is_unpacked(variables[key])} for key in candidates],
        "selectors": [{"name": name, "exact": is_exact} for name, is_exact in selectors.items()],
    }
    failures: list[BaseException] = []

    def read(values: Any, candidate: int, box: Any) -> int:
        try:
            variable = variables[candidates[candidate]]
            part = variable[tuple(slice(box[2 * axis], box[2 * axis + 1]) for axis in range(variable.ndim))].compute()
            np.ctypeslib.as_array(values, part.shape)[...] = _host.mask_to_nan(part.data)
        except BaseException as error:  # noqa: BLE001 - It cannot pass through C, so it is raised below.
            failures.append(error)
        return len(failures)

    text = ctypes.c_char_p()
    status = library().gosz_choose(text, json.dumps(dataset).encode(), VALUE_READER(read))
    if failures:
        raise failures[0]
    check(status)
    return take_json(text)


class Mask(NamedTuple):
    """Which of a variable's stored numbers are missing."""

    fills: list[float]
    valid_range: list[float | None] | None
    unpacked_limits: dict[str, Any]  # the attributes that netCDF4 heeds, in the units of the values


def mask(variable: xarray.Variable, more_fills: Sequence[float] = ()) -> Mask:
    text = ctypes.c_char_p()
    check(library().gosz_mask(text, json.dumps({"variable": _describe(variable), "fills": more_fills}).encode()))
    answer = take_json(text)
    return Mask(answer["fills"] or [], answer.get("valid_range"), _attributes(answer["unpacked_limits"]))


class Loss(NamedTuple):
    bound: float  # in the units that a reader gets
    stored_bound: float
    zero: list[float]  # the stored number that stands for zero, if the codec must keep that as a fill value
    attrs: dict[str, Any]  # those that the loss changes, with None for one that it voids


def loss(stored: xarray.Variable, settings: Settings, digests: NDArray[np.float64]) -> Loss | None:
    """Return what a bound lets a variable lose, or None if that is nothing."""
    text, variable = ctypes.c_char_p(), json.dumps(_describe(stored)).encode()
    check(library().gosz_loss(text, variable, settings.options(), digests.ctypes.data, digests.size))
    answer = take_json(text)
    if answer["spared"]:
        return None
    attrs = dict.fromkeys(answer["voided"]) | _attributes(answer["added"])
    zero = answer["zero"] or []
    if zero and answer["has_both_signs"] and not _is_common(stored, zero[0], settings.fills):
        zero = []  # The mask of a wind's few crossings would cost more than they are worth.
    return Loss(answer["bound"], answer["stored_bound"], zero, attrs)


def _is_common(stored: xarray.Variable, number: float, fills: Sequence[float]) -> bool:
    valid = ~(np.isnan(stored.data) | np.isin(stored.data, fills))
    return bool(1000 * (stored.data == number).sum() >= valid.sum())
