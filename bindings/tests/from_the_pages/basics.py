"""What all the pages share."""

import math
import struct

import numpy as np


class Fields:
    """Little-endian fields, one after another."""

    def __init__(self, data, at=0):
        self.data, self.at = data, at

    def bytes(self, count):
        self.at += count
        assert self.at <= len(self.data)
        return self.data[self.at - count : self.at]

    def take(self, layout):
        return struct.unpack("<" + layout, self.bytes(struct.calcsize("<" + layout)))

    def varint(self):
        (byte,) = self.take("B")
        return byte if byte < 128 else byte - 128 + (self.varint() << 7)


class Bits:
    """A string of bits, which reads as zeros past its end."""

    def __init__(self, data):
        self.data, self.at = data, 0

    def take(self, count):
        first, self.at = self.at, self.at + count
        return (int.from_bytes(self.data[first // 8 : ceil(self.at, 8)], "little") >> first % 8) % 2**count

    def number(self, order):
        ones = 0
        while self.take(1):
            ones += 1
        return (2**ones + self.take(ones) - 1) * 2**order + self.take(order)

    def code(self, order):
        return signed(self.number(order))


def signed(n):
    return -(n + 1) // 2 if n % 2 else n // 2


def from_bits(bits, dtype):
    return np.array(bits, f"u{dtype().itemsize}").view(dtype)[()]


def words_of(data):
    return np.frombuffer(data, "<u4").tolist()


def signed32(n):
    return (n + 2**31) % 2**32 - 2**31


def ceil(a, b):
    return -(-a // b)


def tiled_step(bound, dtype):
    least = float(np.finfo(dtype).tiny)
    if 2 * bound < least:
        return dtype(0)
    pattern = np.float64(min(2 * bound, 1 / least)).view("u8")
    return dtype((pattern >> 45 << 45).view("f8"))


def with_four_axes(array):
    """Return a view of a new array, whose indices are the places along the axes 0 to 3."""
    extents = [extent for extent in reversed(array.shape) if extent != 1] or [1]
    extents = [*extents[:3], math.prod(extents[3:])][: len(extents)]
    first = next(axis for axis, extent in enumerate(extents) if extent >= min(32, max(extents)))
    view = array.reshape(extents[::-1]).T.transpose(np.roll(range(len(extents)), -first))
    return view[(..., *[None] * (4 - len(extents)))]
