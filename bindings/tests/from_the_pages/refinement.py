"""docs/spec/format.md, under "Refinements"."""

import math

import numpy as np

from .basics import Fields

SEGMENT = 65536
SHIFT = bytes([64])
STAYS, RISES, FALLS, POSITIVE, OTHER = range(5)


class Coder:
    def __init__(self, data):
        self.bytes, self.chances = iter(data), {}
        self.low, self.high, self.code = 0, 2**32 - 1, int.from_bytes(next(self.bytes, 0) for _ in range(4))

    def bit(self, chance):
        middle = self.low + (self.high - self.low) * chance // 2**16
        is_one = self.code <= middle
        self.low, self.high = (self.low, middle) if is_one else (middle + 1, self.high)
        while self.low >> 24 == self.high >> 24:
            self.low, self.high = self.low % 2**24 * 256, self.high % 2**24 * 256 + 255
            self.code = self.code % 2**24 * 256 + next(self.bytes, 0)
        return is_one

    def raw(self, count):
        return sum(self.bit(2**15) << i for i in range(count))

    def move(self):
        return (self.raw(8) + 128) % 256 - 128

    def ask(self, *question):
        p, asked = self.chances.get(question, (2**31, 0))
        is_one, shift = self.bit(max(p >> 16, 1)), min((asked + 1).bit_length(), 8)
        self.chances[question] = (p + (2**32 - 1 - p >> shift) if is_one else p - (p >> shift), asked + 1)
        return is_one

    def number(self, name):
        length = 0
        while length < 17 and self.ask(name, length):
            length += 1
        return 2**length + self.raw(length) - 1


def side(move):
    return RISES if move > 0 else FALLS if move < 0 else STAYS


def moves_of_piles(coder, values, piles, row):
    moves, states, last, last_on_side = {}, [], {}, {}
    for i, (y, pile) in enumerate(zip(values, piles, strict=True)):
        if pile < 0:
            states.append(POSITIVE if y > 0 else OTHER)
            continue
        left = max(states[i - 1], FALLS) if i else OTHER
        above = (states[i - row], states[i - row + 1]) if i >= row > 1 else (OTHER, OTHER)
        move = last.get(pile, 0)
        if not coder.ask("same", side(move), left, above):
            if coder.ask("stays", side(move)):
                move = 0
            else:
                key = (pile, coder.ask("rises", side(move)))
                move = last_on_side[key] = last_on_side.get(key, 0) if coder.ask("same level") else coder.move()
        moves[i] = last[pile] = move
        states.append(side(move))
    return moves


def moves_of_loose(coder, places, usual_gap):
    moves, at, move = {}, -1, 0
    for _ in range(coder.number("count")):
        at += 1 + (usual_gap + coder.number("long") if coder.ask("is long") else coder.number("short"))
        moves[places[at]] = move = move if coder.ask("same loose") else coder.move()
    return moves


def after(y, move, dtype, least, share, ends):
    if move == -128:
        y, move = 0.0, 1 if y < 0 else -1
    unit = max(least, share * 2.0 ** (math.frexp(y)[1] - 1) * (abs(y) >= 2**-1022))
    exact = y + math.copysign(unit * np.uint64(abs(move) + 3965 << 50).view("f8"), move)
    if np.issubdtype(dtype, np.integer):
        moved = round(exact) if round(exact) != y else y + np.sign(move)
    else:
        moved = dtype(exact) if dtype(exact) != y else np.nextafter(dtype(y), dtype(move * np.inf))
    return min(max(float(moved), ends[0]), ends[1])


def shift(values, data, fills, ends):
    """Make a shift, where the fill values include the conventional codes."""
    dtype = values.dtype.type
    low, high = map(dtype, ends)
    (distance,) = np.frombuffer(data[1:], dtype)
    moved, fills = np.clip(values + distance, low, high), np.array(fills, dtype)
    moves = (values >= low) & (values <= high) & (values != 0) & ~np.isin(values, fills) & ~np.isin(moved, fills)
    return np.where(moves, moved, values)


def refine(array, data, floor, share, ends):
    """Make the moves in a real array. An absolute bound is a floor with no share."""
    if not data:
        return array
    values, f, ends = array.reshape(-1), Fields(data), tuple(map(float, ends))
    wide = np.dtype("f8" if array.dtype.str[1:] in ("f8", "i4", "u4") else "f4")
    if not share:
        floor = math.floor(floor) if array.dtype.kind in "iu" else (np.float64(floor).view("u8") >> 45 << 45).view("f8")
    least, share = 0.98696044 * floor, 0.98696044 * min(share, 0.5)
    (first,) = f.take("B")
    centres, usual_gap = np.frombuffer(f.bytes(first % 128 * wide.itemsize), wide), f.varint()
    row = ([1] + [extent for extent in array.shape if extent > 1])[-1]
    for start in range(0, values.size, SEGMENT):
        if not (coded := f.bytes(f.varint())):
            continue
        coder, ys = Coder(coded), values[start : start + SEGMENT].astype(wide)
        piles = np.full(ys.size, -1)
        for number, centre in reversed(list(enumerate(centres))):
            piles[abs(ys) <= wide.type(least) if first >= 128 and not number else ys == centre] = number
        moves = moves_of_piles(coder, ys, piles, row)
        moves |= moves_of_loose(coder, np.flatnonzero((piles < 0) & (ys >= ends[0]) & (ys <= ends[1])), usual_gap)
        for i, move in moves.items():
            if move:
                values[start + i] = after(float(ys[i]), move, array.dtype.type, least, share, ends)
    assert f.at == len(data)
    return values.reshape(array.shape)
