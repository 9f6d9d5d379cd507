"""The HDF5 filter, which the wheel bundles. Importing this module registers it with h5py and netCDF4.

`python -m gosz.hdf5` prints the folder to put in HDF5_PLUGIN_PATH. With a bound, it prints the filter's parameters.
"""

import argparse
import ctypes
import importlib
import os
from collections.abc import Iterable
from typing import Any

from ._chunks import DEFAULT_CODEC
from ._library import VALID_RANGE, Error, Options, Settings, UsageError, ValidRange, check, keep_flags, library
from ._system import PLUGIN

FILTER_ID = 47057
PLUGIN_PATH = str(PLUGIN.parent)

# HDF5's tools have room for 20 parameters, which leaves this many fill values besides the dataset's own.
MAX_FILLS = 2


class _List(ctypes.Structure):
    """gosz_filter_list."""

    _fields_ = (("count", ctypes.c_size_t), ("words", ctypes.c_uint * 20))


def options(
    *,
    abs: float | None = None,
    pwrel: float | None = None,
    codec: str = DEFAULT_CODEC,
    fills: float | Iterable[float] = (),
    valid_range: ValidRange = None,
    keep_mean: bool = False,
    keep_signs: bool = False,
) -> dict[str, Any]:
    """Return the keywords for h5py's `create_dataset`. `pwrel` with `abs` is the looser of the two at each value.

    `abs` is rounded down to nine digits, and `pwrel` to five.
    The dataset's own fill value, up to two more `fills`, and the values outside `valid_range` come back exactly.
    So do integers that get no bound. `keep_mean` and `keep_signs` are those of `gosz.compress`.
    """
    words = _List()
    settings = Settings.of(codec, (abs, None, pwrel), fills, valid_range, keep_flags(keep_mean, keep_signs))
    check(library().gosz_filter_request(ctypes.byref(words), settings.options()))
    return {"compression": FILTER_ID, "compression_opts": tuple(words.words[: words.count])}


def _settings_of(dataset: Any) -> Settings:
    """Return the settings that an h5py dataset's filter has."""
    properties = dataset.id.get_create_plist()
    if properties.get_nfilters() == 0 or properties.get_filter(0)[0] != FILTER_ID:
        raise UsageError(f"{dataset.name} is not compressed by gosz's filter")
    words, found = properties.get_filter(0)[2], Options()
    check(library().gosz_filter_options(found, (ctypes.c_uint * len(words))(*words), len(words)))
    valid_range = (found.valid_min, found.valid_max) if found.flags & VALID_RANGE else None
    fills = tuple(found.fills[: found.fill_count])
    flags = found.flags & ~VALID_RANGE
    return Settings(found.codec.decode(), found.mode, found.bound, flags, fills, valid_range, floor=found.floor)


def _register() -> None:
    """Give the filter to the HDF5 of each package that is installed. Their wheels have a copy each."""
    plugin = ctypes.CDLL(str(PLUGIN))
    plugin.H5PLget_plugin_info.restype = ctypes.c_void_p
    for name in ("h5py.h5z", "netCDF4._netCDF4"):
        try:
            extension = importlib.import_module(name)
        except ImportError:
            continue
        address = ctypes.c_void_p()
        check(library().gosz_find_symbol(address, os.fsencode(extension.__file__ or ""), b"H5Zregister"))
        # HDF5 is not thread-safe, so the call keeps the GIL.
        register = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_void_p)(address.value or 0)
        if register(plugin.H5PLget_plugin_info()) < 0:
            raise Error(f"the HDF5 library of {name} refuses gosz's filter")


class _InheritedFilter(int):
    """The filter's id, as h5py takes it for `compression`. It is false, which netCDF4 takes for no compression."""

    def __bool__(self) -> bool:
        return False


def _name_in_h5py() -> None:
    """Have a dataset's `compression` give the filter as `create_dataset` takes it.

    h5py calls any plug-in "unknown", and refuses that name when `create_dataset_like` or xarray hands it on. It has no
    way to register a name. With no parameters the filter is exact, and finds the step of copied values by itself.
    """
    try:
        dataset_type = importlib.import_module("h5py").Dataset
    except ImportError:
        return
    their_name = dataset_type.compression.fget

    def compression(dataset: Any) -> Any:
        name = their_name(dataset)
        is_own = name in (None, "unknown") and dataset.id.get_create_plist().get_filter_by_id(FILTER_ID)
        return _InheritedFilter(FILTER_ID) if is_own else name

    dataset_type.compression = property(compression)


def _main() -> None:
    parser = argparse.ArgumentParser(prog="python -m gosz.hdf5", description=__doc__)
    parser.add_argument("--abs", type=float, help="the error bound")
    parser.add_argument("--pwrel", type=float, help="as a share of each value; with --abs, the looser of the two")
    parser.add_argument("--codec", default=DEFAULT_CODEC)
    parser.add_argument("--fill", type=float, action="append", default=[], help="as in --fill=-1e34; may be repeated")
    parser.add_argument("--valid-min", type=float)
    parser.add_argument("--valid-max", type=float)
    parser.add_argument("--keep-mean", action="store_true", help="to 0.02%% of the mean magnitude")
    parser.add_argument("--keep-signs", action="store_true", help="keep each value positive, zero or negative")
    parser.add_argument("--h5repack", action="store_true", help="print them for h5repack -f, and not for nccopy -F")
    given = parser.parse_args()
    if given == parser.parse_args([]):
        print(PLUGIN_PATH)
        return
    if given.abs is None and given.pwrel is None:
        parser.error("the parameters need a bound: give --pwrel, or --abs, which for exact integers is any below 1")

    limits = (given.valid_min, given.valid_max)
    valid_range = None if limits == (None, None) else limits
    try:
        keywords = options(
            abs=given.abs,
            pwrel=given.pwrel,
            codec=given.codec,
            fills=given.fill,
            valid_range=valid_range,
            keep_mean=given.keep_mean,
            keep_signs=given.keep_signs,
        )
    except UsageError as error:
        parser.error(str(error))
    parameters = keywords["compression_opts"]
    # h5repack also wants the filter's flags, where zero makes it mandatory, and the count.
    start = (f"UD={FILTER_ID}", 0, len(parameters)) if given.h5repack else (FILTER_ID,)
    print(*start, *parameters, sep=",")


if __name__ == "__main__":
    _main()
else:
    _register()
    _name_in_h5py()
