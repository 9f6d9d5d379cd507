"""docs/spec/payloads.md, under "Lossless payloads"."""

import math

import numcodecs
import numpy as np

from .basics import Fields

BLOCK = 256 << 10


def decode_zstd(payload, count, dtype):
    f, size = Fields(payload), dtype().itemsize
    sizes = f.take(f"{math.ceil(count * size / BLOCK)}I")
    blocks = [np.frombuffer(numcodecs.Zstd().decode(f.bytes(n)), "u1").reshape(size, -1).T for n in sizes]
    return np.concatenate(blocks).ravel().view(dtype)


def decode_palette(payload, shape, dtype, decode_frame):
    f = Fields(payload)
    count, size = f.take("II")
    if not count:
        return decode_zstd(payload[f.at :], math.prod(shape), dtype).reshape(shape)
    word = np.dtype(f"u{dtype().itemsize}").type
    keys, top = np.cumsum(decode_zstd(f.bytes(size), count, word), dtype=word), ~(~word(0) >> word(1))
    entries = np.where(keys & top, keys ^ top, ~keys).view(dtype)
    return entries[decode_frame(payload[f.at :])].reshape(shape)
