"""Turns the keywords `abs`, `rel` and `pwrel` into a bound for each variable that may lose."""

import warnings
from collections.abc import Mapping
from typing import Any

import xarray

from . import _cf
from ._cf import Key
from ._library import TYPES, UsageError

# One bound for the fields, or bounds by name or pattern. There, `...` stands for the other fields, and None keeps a
# variable exact.
Bounds = float | Mapping[Any, float | None] | None

# An absolute, a relative and a point-wise bound.
Asked = tuple[float | None, ...]

_NONE: Asked = (None, None, None)


def by_variable(groups: Mapping[str, xarray.Dataset], keywords: tuple[Bounds, ...], is_array: bool) -> dict[Key, Asked]:
    """Return the bounds of the variables to compress. `is_array` says that the user has passed one by itself."""
    candidates = [
        (path, name)
        for path, group in groups.items()
        for name, v in group.data_vars.items()
        if v.dtype.name in TYPES and v.ndim
    ]
    by_name = [dict(bounds) if isinstance(bounds, Mapping) else {...: bounds} for bounds in keywords]
    default = tuple(bounds.pop(..., None) for bounds in by_name)
    selected = {str(name): tuple(bounds.get(name) for bounds in by_name) for names in by_name for name in names}
    # A lossless codec takes no bound. Any other says that it is missing.
    has_default = default != _NONE or keywords == _NONE

    names = [name if path == "/" else _cf.path_of((path, name)) for path, name in candidates]
    selectors = {name: asked == _NONE for name, asked in selected.items()}
    if has_default and (is_array or default == _NONE):
        selectors.setdefault("*", False)
    choices, unused = _cf.choose(groups, candidates, selectors)
    if unused := [name for name in unused if name in selected]:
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
    if not chosen and has_default:
        reasons = [f"{name!r}, since {choice.spared}" for name, choice in zip(names, choices, strict=True)]
        warnings.warn(
            f"every variable stays exact: {'; '.join(reasons[:5])}. "
            "To compress one, give its name or a pattern, as in abs={'*': 0.1}",
            stacklevel=3,
        )
    return chosen
