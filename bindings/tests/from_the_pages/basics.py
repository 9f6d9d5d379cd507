"""What all the pages share."""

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
