"""The HDF5 filter, which the wheel bundles. Importing this module registers it with h5py and netCDF4.

`python -m gosz.hdf5` prints the folder to put in HDF5_PLUGIN_PATH. With --abs, it prints the filter's parameters.
"""

import argparse
import ctypes
import decimal
import importlib
import math
import struct
from collections.abc import Iterable
from typing import Any

from ._chunks import DEFAULT_CODEC
from ._library import FOLDER, Error, NewerFormatError, Settings, UsageError, ValidRange, fill_values, interval

FILTER_ID = 47057
PLUGIN_PATH = str(FOLDER / "plugin")

# HDF5's tools have room for 20 parameters, which leaves this many fill values besides the dataset's own.
MAX_FILLS = 2

# The first parameter says whether the numbers of a mask follow the bound.
_PLAIN = 1
_WITH_MASK = 2

# In the list that a dataset holds, the mask follows so many words.
_STORED_WORDS = 12

_CODECS = ("cuszp", "fzgpu", "cusz", "cuszplus", "lpc")


def options(
    *,
    abs: float | None = None,
    codec: str = DEFAULT_CODEC,
    fills: float | Iterable[float] = (),
    valid_range: ValidRange = None,
) -> dict[str, Any]:
    """Return the keywords for h5py's `create_dataset`. The bound is rounded down to nine digits.

    The dataset's own fill value, up to two more `fills`, and the values outside `valid_range` come back exactly.
    So do integers that get no bound.
    """
    name = codec.lower().replace("-", "").replace("_", "").replace("+", "plus")
    if name not in _CODECS:
        raise UsageError(
            f"the filter takes {', '.join(_CODECS)}, and not {codec}: "
            "others could pass the bound when HDF5 rewrites a chunk"
        )
    mask = _mask_words(fill_values(fills), interval(valid_range))
    parameters = (_WITH_MASK if mask else _PLAIN, _CODECS.index(name), *_digits_and_places(abs), *mask)
    return {"compression": FILTER_ID, "compression_opts": parameters}


def _digits_and_places(bound: float | None) -> tuple[int, int]:
    if bound is None:
        return 0, 0
    if not 0 < bound < math.inf:
        raise UsageError(f"the error bound must be positive and finite, not {bound}")
    number = decimal.Decimal(repr(float(bound)))
    places_written = max(-int(number.normalize().as_tuple().exponent), 0)
    places_of_nine_digits = 8 - number.adjusted()
    places = min(places_written, places_of_nine_digits)
    # A bound of 1e9 or more has a negative count of places, which the filter reads as a signed word.
    return int(number.scaleb(places)), places % 2**32


def _mask_words(fills: tuple[float, ...], valid_range: tuple[float, float] | None) -> tuple[int, ...]:
    if len(fills) > MAX_FILLS:
        raise UsageError(f"the filter takes at most {MAX_FILLS} fill values besides the dataset's own, not {fills}")
    if not fills and valid_range is None:
        return ()
    numbers = (*(valid_range or (-math.inf, math.inf)), *fills)
    return struct.unpack(f"<{2 * len(numbers)}I", struct.pack(f"<{len(numbers)}d", *numbers))


def _settings_of(dataset: Any) -> Settings:
    """Return the settings that an h5py dataset's filter has."""
    properties = dataset.id.get_create_plist()
    filters = [properties.get_filter(i) for i in range(properties.get_nfilters())]
    if not filters or filters[0][0] != FILTER_ID or len(filters[0][2]) < _STORED_WORDS:
        raise UsageError(f"{dataset.name} is not compressed by gosz's filter")
    words = filters[0][2]
    codec, digits, places = words[1], words[2], ctypes.c_int32(words[3]).value
    if codec >= len(_CODECS):
        raise NewerFormatError(f"{dataset.name} has the codec number {codec}, from a later version of gosz")
    mask = words[_STORED_WORDS:]
    numbers = struct.unpack(f"<{len(mask) // 2}d", struct.pack(f"<{len(mask)}I", *mask))
    return Settings.of(_CODECS[codec], (float(f"{digits}e{-places}") or None,), numbers[2:], numbers[:2] or None)


def _register() -> None:
    """Give the filter to the HDF5 of each package that is installed. Their wheels have a copy each."""
    plugin = ctypes.CDLL(f"{PLUGIN_PATH}/libh5gosz.so")
    plugin.H5PLget_plugin_info.restype = ctypes.c_void_p
    for name in ("h5py.h5z", "netCDF4._netCDF4"):
        try:
            extension = importlib.import_module(name)
        except ImportError:
            continue
        # A symbol is also looked for in the libraries that the extension links to.
        hdf5 = ctypes.PyDLL(extension.__file__)
        if hdf5.H5Zregister(ctypes.c_void_p(plugin.H5PLget_plugin_info())) < 0:
            raise Error(f"the HDF5 library of {name} refuses gosz's filter")


def _main() -> None:
    parser = argparse.ArgumentParser(prog="python -m gosz.hdf5", description=__doc__)
    parser.add_argument("--abs", type=float, help="the error bound")
    parser.add_argument("--codec", default=DEFAULT_CODEC)
    parser.add_argument("--fill", type=float, action="append", default=[], help="as in --fill=-1e34; may be repeated")
    parser.add_argument("--valid-min", type=float)
    parser.add_argument("--valid-max", type=float)
    parser.add_argument("--h5repack", action="store_true", help="print them for h5repack -f, and not for nccopy -F")
    given = parser.parse_args()
    if given == parser.parse_args([]):
        print(PLUGIN_PATH)
        return
    if given.abs is None:
        parser.error("the parameters need a bound: give --abs, which for exact integers is any below 1")

    limits = (given.valid_min, given.valid_max)
    valid_range = None if limits == (None, None) else limits
    try:
        keywords = options(abs=given.abs, codec=given.codec, fills=given.fill, valid_range=valid_range)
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
