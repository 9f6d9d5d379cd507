"""The HDF5 filter, which the wheel bundles.

`python -m gosz.hdf5` prints the folder to put in HDF5_PLUGIN_PATH. With --abs, it prints the filter's parameters.
"""

import argparse
import decimal
import math
import struct
from collections.abc import Iterable
from typing import Any

from ._library import FOLDER, UsageError, ValidRange, fill_values, interval

FILTER_ID = 47057
PLUGIN_PATH = str(FOLDER / "plugin")

# HDF5's tools have room for 20 parameters, which leaves this many fill values besides the dataset's own.
MAX_FILLS = 2

# The first parameter says whether the numbers of a mask follow the bound.
_PLAIN = 1
_WITH_MASK = 2

_CODECS = ("cuszp", "fzgpu", "cusz", "cuszplus")


def options(
    *,
    abs: float,
    codec: str = "cuszp",
    fills: float | Iterable[float] = (),
    valid_range: ValidRange = None,
) -> dict[str, Any]:
    """Return the keywords for h5py's `create_dataset`. The bound is rounded down to nine digits.

    The dataset's own fill value, up to two more `fills`, and the values outside `valid_range` come back exactly.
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


def _digits_and_places(bound: float) -> tuple[int, int]:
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


def _main() -> None:
    parser = argparse.ArgumentParser(prog="python -m gosz.hdf5", description=__doc__)
    parser.add_argument("--abs", type=float, help="the error bound")
    parser.add_argument("--codec", default="cuszp")
    parser.add_argument("--fill", type=float, action="append", default=[], help="as in --fill=-1e34; may be repeated")
    parser.add_argument("--valid-min", type=float)
    parser.add_argument("--valid-max", type=float)
    parser.add_argument("--h5repack", action="store_true", help="print them for h5repack -f, and not for nccopy -F")
    given = parser.parse_args()
    if given == parser.parse_args([]):
        print(PLUGIN_PATH)
        return
    if given.abs is None:
        parser.error("the parameters need a bound: give --abs")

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
