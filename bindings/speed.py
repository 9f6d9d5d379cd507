"""Times cuszp on a CuPy array: python speed.py FILE.npy BOUND.

`gosz bench FILE.npy -c cuszp --abs BOUND` times the same from Go.
"""

import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import cupy  # type: ignore[import-not-found]
import gosz


def speed(size: int, call: Callable[[], Any]) -> str:
    times = []
    for _ in range(24):
        start = time.perf_counter()
        call()
        cupy.cuda.get_current_stream().synchronize()
        times.append(time.perf_counter() - start)
    warm = times[3:]
    return f"{size / statistics.median(warm) / 1e9:.0f} GB/s"


if __name__ == "__main__":
    array, bound = cupy.load(sys.argv[1]), float(sys.argv[2])
    frame = gosz.compress(array, abs=bound)
    print("compress", speed(array.nbytes, lambda: gosz.compress(array, abs=bound)))
    print("decompress", speed(array.nbytes, lambda: gosz.decompress(frame)))
    error = abs(gosz.decompress(frame) - array).max()
    print(f"ratio {array.nbytes / frame.size:.2f}, largest error {error / bound:.3f} of the bound")
