"""The HDF5 filter, which the wheel bundles. `python -m gosz.hdf5` prints the folder to put in HDF5_PLUGIN_PATH."""

import decimal
import math
from typing import Any

from ._library import FOLDER, UsageError

FILTER_ID = 47057
PLUGIN_PATH = str(FOLDER / "plugin")

_VERSION = 1
_CODECS = ("cuszp", "fzgpu", "cusz", "cuszplus")


def options(*, abs: float, codec: str = "cuszp") -> dict[str, Any]:
    """Return the keywords for h5py's `create_dataset`. The bound is rounded down to nine digits."""
    name = codec.lower().replace("-", "").replace("_", "").replace("+", "plus")
    if name not in _CODECS:
        raise UsageError(f"the filter takes {', '.join(_CODECS)}, and not {codec}: others could pass the bound when HDF5 rewrites a chunk")
    if not (abs > 0 and math.isfinite(abs) and abs < 2**32):
        raise UsageError(f"the error bound must be positive and below 2**32, not {abs}")
    bound = decimal.Decimal(repr(float(abs)))
    places = max(min(-int(bound.normalize().as_tuple().exponent), 8 - bound.adjusted()), 0)
    return {"compression": FILTER_ID, "compression_opts": (_VERSION, _CODECS.index(name), int(bound.scaleb(places)), places)}


if __name__ == "__main__":
    print(PLUGIN_PATH)
