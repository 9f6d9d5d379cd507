"""docs/spec/format.md, under "Point-wise bounds"."""

import math

import numpy as np


class Map:
    """Gives the bits of the value that a number stands for."""

    def __init__(self, dtype):
        self.dtype, self.words = dtype, np.dtype(f"u{dtype().itemsize}")
        self.sign = 2 ** (8 * dtype().itemsize - 1)
        self.u = 2 ** np.finfo(dtype).nmant
        self.infinity, self.e = self.bits(np.inf), (80 if dtype is np.float32 else 640) * self.u

    def bits(self, x):
        return int(self.dtype(x).view(self.words))

    def number(self, y):
        size = round(float(abs(y))) if abs(y) < self.u else self.bits(abs(y)) - self.bits(self.u) + self.u
        return -size if y < 0 else size


class Plain(Map):
    def __init__(self, dtype, share, fills, codes):
        super().__init__(dtype)
        self.has_signs_apart, self.fills, self.codes = share < 0, fills, codes
        self.s = 2 * math.floor(min(abs(share), 0.5) * self.u) + 1

    def m(self, bits):
        return (bits + self.s // 2) // self.s

    def value(self, n):
        u, s, e = self.u, self.s, (n - self.e) % 2**64
        if e < 2 * u:
            return e // 2 + e % 2 * self.sign
        if 0 <= (k := (e - 11 * u) // 3) < len(self.codes):
            return self.bits(self.codes[k]) + (e - 11 * u) % 3 - 1
        if (k := (e - 2 * u) // s) < len(self.fills):
            is_negative, fill = divmod(self.bits(self.fills[k]), self.sign)
            magnitude = self.m(fill) * s + (e - 2 * u) % s - s // 2
        elif self.has_signs_apart:
            q, count = n + self.m(self.bits(1)), self.m(self.infinity) + 1
            is_negative, magnitude = q >= count, (q - count * (q >= count)) * s
        else:
            is_negative, magnitude = n % 2, (n // 2 + self.m(self.bits(1))) * s
        return min(max(magnitude, u), self.infinity - 1) + is_negative * self.sign


class Floored(Map):
    def __init__(self, dtype, share, floor, fills, codes):
        super().__init__(dtype)
        share = min(share, 0.5)
        self.grain = math.ldexp(1 / self.u, math.frexp(floor)[1] - math.frexp(share)[1] + 1)
        self.low_step, self.knee = 2 * math.floor(floor / self.grain - 0.5) + 1, math.ceil(0.5 / share)
        self.s = 2 * (math.floor(self.u * 8 * share / (6 + 3 * share)) - (2 if dtype is np.float32 else 8)) + 1
        ascending = np.unique(np.concatenate([codes, fills]).astype(dtype))
        self.specials = [bits for x in ascending for bits in ([self.bits(x)] if x else [self.sign, 0])]

    def log(self, bits):
        f = bits % self.u / self.u
        return bits - bits % self.u + round(f * (4 - f) * (self.u / 3))

    def exp(self, bits):
        return bits - bits % self.u + round((2 - math.sqrt(4 - bits % self.u * (3 / self.u))) * self.u)

    def value(self, n):
        k, side = divmod(n - self.e, 3)
        if 0 <= k < len(self.specials):
            bits = self.specials[k]
            if side != 1 and bits % self.sign == 0:
                bits += self.u
            while side != 1 and bits in self.specials:
                bits += side - 1
            return bits
        magnitude, most = self.bits(min(abs(n), self.knee) * self.low_step * self.grain), self.infinity - 1
        if abs(n) > self.knee:
            magnitude = min(self.exp(min(self.log(magnitude) + (abs(n) - self.knee) * self.s, most)), most)
        return magnitude + (n < 0) * self.sign


def decode(numbers, fields, codes, ends):
    """Return the values that a payload's elements stand for."""
    dtype = numbers.dtype.type
    floor, share, *fills = fields[1:] if fields[0] == 0 else (0, *fields)
    own = Floored(dtype, abs(share), floor, fills, codes) if floor else None
    if not own or own.grain <= np.finfo(dtype).tiny:
        own = Plain(dtype, share, fills, codes)
    values, is_finite = numbers.copy(), np.isfinite(numbers)
    values.view(own.words)[is_finite] = [own.value(own.number(y)) for y in numbers[is_finite]]

    low, high = ends
    if low <= high:
        reach = [2 * max(min(abs(share), 1) * abs(end), floor) for end in ends]
        is_ordinary = (values >= low - reach[0]) & (values <= high + reach[1]) & ~np.isin(values, [*codes, *fills])
        values[is_ordinary & (values < low)], values[is_ordinary & (values > high)] = low, high
    return values
