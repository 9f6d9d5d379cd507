"""Turns the keywords such as `abs`, or a file of bounds, into a bound for each variable that may lose."""

import base64
import ctypes
import json
import os
import warnings
from collections.abc import Mapping
from typing import Any, NamedTuple

import xarray

from . import _cf
from ._cf import Key
from ._library import BOUND_NAMES, TYPES, UsageError, check, library, take_json

# One bound for the fields, or bounds by name or pattern. There, `...` stands for the other fields, and None keeps a
# variable exact.
Bounds = float | Mapping[Any, float | None] | None

# The path of a TOML file, as `gosz advise` writes it.
BoundsFile = str | os.PathLike[str] | None

# A bound or None for each mode, in their order.
Asked = tuple[float | None, ...]

_NONE: Asked = (None,) * len(BOUND_NAMES)


class Request(NamedTuple):
    """The bounds that a user has given."""

    default: Asked | None  # of the fields that are not selected; one with no number is for a lossless codec
    selected: dict[str, Asked]  # by name or pattern; one with no number keeps its variables exact
    file: BoundsFile = None
    allow_absent: bool = False

    def goes_by_level(self) -> bool:
        place = list(BOUND_NAMES.values()).index("levelrel")
        return any(asked[place] is not None for asked in (self.default or _NONE, *self.selected.values()))


def by_mode(abs: Bounds, rel: Bounds, pwrel: Bounds, levelrel: Bounds) -> tuple[Bounds, ...]:
    given = {"abs": abs, "rel": rel, "pwrel": pwrel, "levelrel": levelrel}
    return tuple(given.get(name) for name in BOUND_NAMES.values())


def request(keywords: tuple[Bounds, ...], file: BoundsFile, level_rank: int | None) -> Request:
    given = _request(keywords, file)
    if level_rank is not None and not given.goes_by_level():
        raise UsageError("level_rank goes with levelrel")
    return given


def _request(keywords: tuple[Bounds, ...], file: BoundsFile) -> Request:
    if file is not None:
        if keywords != _NONE or not isinstance(file, str | os.PathLike):
            raise UsageError("bounds is the path of a TOML file, and takes the place of abs, rel, pwrel and levelrel")
        return _read(file)
    by_name = [dict(bounds) if isinstance(bounds, Mapping) else {...: bounds} for bounds in keywords]
    default = tuple(bounds.pop(..., None) for bounds in by_name)
    selected = {str(name): tuple(bounds.get(name) for bounds in by_name) for names in by_name for name in names}
    # A lossless codec takes no bound. Any other says that it is missing.
    return Request(default if default != _NONE or keywords == _NONE else None, selected)


def _read(file: str | os.PathLike[str]) -> Request:
    text = ctypes.c_char_p()
    check(library().gosz_bounds(text, json.dumps(base64.b64encode(os.fsencode(file)).decode()).encode()))
    answer = take_json(text)
    default, selected = _asked(answer["default"]), {}
    for variable in answer["variables"] or []:
        asked = _NONE if variable["exact"] else _asked(variable["bound"]) or default
        if asked is None:
            raise UsageError(f"{file} gives {variable['name']!r} the default, and has none")
        selected[variable["name"]] = asked
    return Request(default, selected, file, answer["allow_absent"])


def _asked(bound: dict[str, Any]) -> Asked | None:
    if not bound["value"]:
        return None
    given = {"abs": bound.get("floor"), bound["mode"]: bound["value"]}
    return tuple(given.get(mode) for mode in BOUND_NAMES.values())


def by_variable(groups: Mapping[str, xarray.Dataset], given: Request, is_array: bool) -> dict[Key, Asked]:
    """Return the bounds of the variables to compress. `is_array` says that the user has passed one by itself."""
    candidates = [
        (path, name)
        for path, group in groups.items()
        for name, v in group.data_vars.items()
        if v.dtype.name in TYPES and v.ndim
    ]
    default, selected, has_default = given.default or _NONE, given.selected, given.default is not None
    names = [name if path == "/" else _cf.path_of((path, name)) for path, name in candidates]
    selectors = {name: asked == _NONE for name, asked in selected.items()}
    if has_default and (is_array or default == _NONE):
        selectors.setdefault("*", False)
    choices, unused, absent = _cf.choose(groups, candidates, selectors)
    if given.file is not None:
        # A file also names what xarray takes for coordinates, and a lone array lacks the rest of its dataset.
        if absent and not given.allow_absent and not is_array:
            raise UsageError(
                f"the dataset has no variable {absent[0]!r}: it has {names}; "
                f"if {given.file} serves other datasets too, start it with allow_absent = true"
            )
    elif unused := [name for name in unused if name in selected]:
        raise UsageError(f"{unused[0]!r} is not among the data variables that can be compressed, which are {names}")

    by_selector = [selected.get(name, default) for name in selectors]
    chosen = {
        key: by_selector[choice.selector] if choice.selector >= 0 else default
        for key, choice in zip(candidates, choices, strict=True)
        if not choice.spared and (choice.selector >= 0 or has_default)
    }
    if not chosen and not selected and not any(_cf.is_float(groups[path].variables[name]) for path, name in candidates):
        hint = f"; to compress any other, name it, as in abs={{{names[0]!r}: 0.1}}" if names else ""
        raise UsageError(f"there is no float data variable to compress{hint}")
    if not chosen and given.file is not None:
        warnings.warn(f"every variable stays exact under {given.file}", stacklevel=3)
    elif not chosen and has_default:
        reasons = [f"{name!r}, since {choice.spared}" for name, choice in zip(names, choices, strict=True)]
        warnings.warn(
            f"every variable stays exact: {'; '.join(reasons[:5])}. "
            "To compress one, give its name or a pattern, as in abs={'*': 0.1}",
            stacklevel=3,
        )
    return chosen
