"""docs/spec/lpi.md."""

import collections
import itertools
import math
from fractions import Fraction

import numpy as np

from . import rans
from .basics import ceil, from_bits, with_four_axes

VOLUME_TAPS = [
    "00: 1 3 5; 02: 1 3; 20: 1 3; 22: 1",
    "01: 0 1 2; 03: 0 1 2; 21: 0 2; 23: 0; 05: 0",
    "00: 1 3; 01: 0 1 2 3; 03: 0 1 2 3; 21: 1; 23: 1; 05: 0",
    "10: 0 1 2; 30: 0 1 2; 12: 0 1; 32: 0; 50: 0",
    "00: 1 3; 10: 0 1 2 3; 30: 0 1 2 3; 12: 0 1; 32: 0; 50: 0",
    "01: 0 1 2; 10: 0 1 2; 11: 0 1; 03: 0 1; 30: 0 1; 12: 0",
    "00: 1 3; 01: 0 1 2 3; 10: 0 1 2 3; 11: 0 1; 03: 0 1; 30: 0 1; 12: 0",
]
FLAT_TAPS = [
    "00: 1 3 5; 02: 1 3; 04: 1",
    "01: 0 1 2; 03: 0 1 2; 05: 0 1",
    "00: 1 3 5; 01: 0 1 2 3; 03: 0 1 2 3; 05: 0 1",
]

TOKEN_WIDTHS = [0] * 8 + [t // 2 - 2 for t in range(8, 16)] + list(range(7, 15)) + [16, 18, 20, 22, 24, 27, 30]
TOKEN_FIRSTS = rans.firsts_of(TOKEN_WIDTHS, 2)
TOP = 4

Pass = collections.namedtuple("Pass", "level kind group section")
# `xs` are the places of its quads, one after the other.
Column = collections.namedtuple("Column", "layer z y xs")


def fma(a, b, c):
    """Take arrays, of which the last has the result's type."""
    a, b, wide = (np.broadcast_to(x, c.shape).astype("f8") for x in (a, b, c))
    result = a * b + wide
    # For float32, rounding twice can only go wrong if the first lands halfway.
    is_unsure = np.isfinite(result) & (a != 0) & (b != 0) & ((c.itemsize == 8) | (result.view("u8") % 2**28 == 0))
    for i in zip(*np.nonzero(is_unsure), strict=True):
        exact = Fraction(a[i]) * Fraction(b[i]) + Fraction(wide[i])
        result[i] = float(exact)
        if c.itemsize == 4 and Fraction(result[i]) != exact:
            result[i] = math.nextafter(result[i], math.inf if exact > Fraction(result[i]) else -math.inf)
    return result.astype(c.dtype)


def as_layers(array, in_planes):
    """Return a view whose indices are those of the layer, the slowest first, and then z, y and x."""
    four = with_four_axes(array)[..., None, None]
    long = [axis for axis in range(1, 2 if in_planes else 4) if four.shape[axis] > 4]
    y, z = [*long, 4, 5][:2]
    return four.transpose(*(axis for axis in range(5, 0, -1) if axis not in (y, z)), z, y, 0)


class Level:
    def __init__(self, layers, nz, ny, nx, dtype):
        self.layers, self.nz, self.ny, self.nx = layers, nz, ny, nx
        self.is_line, self.columns = nz == ny == 1, ceil(nx, 8)
        shape = (layers, nz, ny, 256 * ceil(nx, 256) if self.is_line else 8 * self.columns)
        self.residuals, self.sizes = np.zeros(shape, int), np.zeros(shape, int)
        self.exact, self.others = np.zeros(shape, dtype), np.zeros(shape, dtype)
        self.masks, self.values = np.zeros((4, *shape), int), np.zeros((layers, nz, ny, nx), dtype)

    def filters(self):
        """Return the taps of each filter that has places."""
        table = ["00: 1 3 5"] if self.is_line else FLAT_TAPS if self.nz == 1 else VOLUME_TAPS
        return {
            number: [(int(row[0]), int(row[1]), int(dx)) for row in taps.split("; ") for dx in row[3:].split()]
            for number, taps in enumerate(table)
            if self.ny > 1 or not number + 1 & 2
        }

    def strands(self, kind, most_streams):
        """Return each strand as its columns."""
        first, gap = (0, 1) if kind == TOP else (kind, 2)
        across = min(self.columns, 32) if self.is_line else self.columns
        cuts = [(0, cut * across) for cut in range(ceil(self.columns, across))]
        rows = cuts if self.is_line else [(y, 0) for y in range(first % 2, self.ny, gap)]
        columns = list(itertools.product(range(self.layers), range(first // 2, self.nz, gap), range(across)))
        height = ceil(len(rows), ceil(len(rows), min(ceil(len(columns) * len(rows), 32 * most_streams), 16)))
        places = np.arange(1, 8, 2) if kind == 0 else np.arange(8)
        return [
            [Column(layer, z, y, 8 * (cut + x) + places) for y, cut in rows[top : top + height]]
            for top in range(0, len(rows), height)
            for layer, z, x in columns
        ]

    def inherit(self, above):
        for name in "residuals", "sizes", "others", "masks":
            getattr(self, name)[..., ::2, ::2, : 8 * self.columns : 2] = getattr(above, name)[..., : 4 * self.columns]

    def beside(self, plane, column, axis):
        """Return what lies on either side of a column's places, along z or y."""
        layer, z, y, xs = column
        after = 1 if (z, y)[axis] + 1 < (self.nz, self.ny)[axis] else -1
        return [plane[layer, z + d * (1 - axis), y + d * axis, xs] for d in (-1, after)]


def number_of(bits):
    return sum(int(bit) << place for place, bit in enumerate(bits))


class Tile:
    def __init__(self, stream, level, kind, strands):
        self.stream, self.level, self.kind = stream, level, kind
        self.rows = [{lane: s[row] for lane, s in enumerate(strands) if row < len(s)} for row in range(len(strands[0]))]
        self.quads = [slice(0, 4)] if kind == 0 else [slice(0, 4), slice(4, 8)]

    def guess(self, mask, column, before):
        """Return the guess, and where the two neighbours differ."""
        layer, z, y, xs = column
        if self.kind == TOP:
            a = b = before
        elif self.kind == 0:
            a = mask[layer, z, y, xs - 1]
            b = mask[layer, z, y, np.minimum(xs + 1, 8 * self.level.columns - 2)] * (xs < 8 * self.level.columns)
        else:
            a, b = self.level.beside(mask, column, int(self.kind == 1))
        return np.where(a == b, a, mask[layer, z, y - 1, xs]) if self.kind == 3 else a, a ^ b

    def read_mask(self, number, is_others):
        mask, others, before = self.level.masks[number], self.level.others, np.zeros((32, 8), int)
        for row in self.rows:
            guesses = {lane: self.guess(mask, column, before[lane]) for lane, column in row.items()}
            for quad, (lane, column) in itertools.product(self.quads, row.items()):
                guess, doubt = (number_of(bits[quad]) for bits in guesses[lane])
                symbol, _ = self.stream.symbol(lane, 52 + (doubt if doubt or not guess else 16 + (guess != 15)))
                mask[(*column[:3], column.xs[quad])] = [(symbol ^ guess) >> place & 1 for place in range(4)]
            for lane, column in row.items():
                before[lane, : len(column.xs)] = mask[column]
            left = {lane: list(column.xs[mask[column] == 1]) for lane, column in row.items() if is_others}
            while any(left.values()):
                widths = {lane: 8 * others.itemsize for lane in left if left[lane]}
                for lane, bits in self.stream.rounds(widths).items():
                    others[(*row[lane][:3], left[lane].pop())] = from_bits(bits, others.dtype.type)

    def sums(self, column, digits_before):
        sizes, total = self.level.sizes, digits_before[: len(column.xs)]
        if self.kind == 0:
            total = total + sizes[(*column[:3], column.xs - 1)]
        for axis in range(2):
            if self.kind & (2 >> axis):
                near = self.level.beside(sizes, column, axis)
                total = total + sum(near) * (column.xs < self.level.nx)
        return total.reshape(-1, 2, 2).sum(2).tolist()

    def read_residuals(self):
        level, before, queue = self.level, np.zeros((32, 8), int), []
        for row in self.rows:
            sums = {lane: self.sums(column, before[lane]) for lane, column in row.items()}
            for (k, quad), (lane, column) in itertools.product(enumerate(self.quads), row.items()):
                places, symbol, signs = (*column[:3], column.xs[quad]), 0, 0
                if not level.masks[(slice(None), *places)].any(0).all():
                    first, second = (min(half.bit_length(), 5) for half in sums[lane][k])
                    symbol, signs = self.stream.symbol(lane, 6 * first + second)
                digits = before[lane, quad] = level.sizes[places] = np.array(rans.digits_of(symbol))
                level.residuals[places] = digits * (1 - 2 * (2 * signs >> np.cumsum(digits > 0) & 1))
            for lane, column in row.items():
                bigs = [(x, sum(sums[lane][i // 4])) for i, x in enumerate(column.xs) if before[lane, i] == 2]
                queue += [(column, bigs)] if bigs else []
            while len(queue) >= (1 if row is self.rows[-1] else 32):
                self.read_bigs(queue[:32])
                queue = queue[32:]

    def read_bigs(self, dealt):
        level, widths = self.level, [*TOKEN_WIDTHS, 8 * self.level.exact.itemsize]
        while places := {lane: (column, *bigs.pop()) for lane, (column, bigs) in enumerate(dealt) if bigs}:
            contexts = {}
            for lane, (_, _, total) in places.items():
                octave = (total + 4).bit_length() - 1
                contexts[lane] = 36 + min(2 * octave + (2 * (total + 4) >> octave) % 2 - 4, 15)
            tokens = self.stream.step(contexts)
            rests = self.stream.rounds({lane: max(widths[token] - 4, 0) for lane, (token, _) in tokens.items()})
            for lane, (token, low) in tokens.items():
                place, bits = (*places[lane][0][:3], places[lane][1]), low + 16 * rests[lane]
                if token == 31:
                    level.sizes[place], level.exact[place] = 128, from_bits(bits, level.exact.dtype.type)
                else:
                    level.residuals[place] = np.sign(level.residuals[place]) * (TOKEN_FIRSTS[token] + bits)
                    level.sizes[place] = min(abs(level.residuals[place]), 127)


def settle(level, places, step, prediction):
    """Take a slice for each of z, y and x."""
    residuals, sizes, exact = (a[..., : level.nx][(..., *places)] for a in (level.residuals, level.sizes, level.exact))
    level.values[(..., *places)] = np.where(sizes == 128, exact, fma(residuals.astype(exact.dtype), step, prediction))


def settle_top(level, step):
    values = level.values
    settle(level, [slice(1)] * 3, step, np.zeros_like(values[:, :1, :1, :1]))
    for shift in reversed(range((max(values.shape[1:]) - 1).bit_length())):
        s, places = 2**shift, [slice(None, None, 2 ** (shift + 1))] * 3
        for axis in 2, 1, 0:
            places[axis], extent = slice(None), values.shape[1 + axis]
            lines, at = np.moveaxis(values[(..., *places)], 1 + axis, -1), np.arange(s, extent, 2 * s)
            v = {k: lines[..., np.clip(at + k * s, 0, extent - 1)] for k in (-3, -1, 1, 3)}
            p = np.where(at + s < extent, 0.5 * (v[-1] + v[1]), v[-1])
            p = np.where((at >= 3 * s) & (at + 3 * s < extent), fma(-0.0625, v[-3] + v[3], 1.125 * p), p)
            places[axis] = slice(s, None, 2 * s)
            settle(level, places, step, np.moveaxis(p, -1, 1 + axis))
            places[axis] = slice(None, None, s)


def read_weights(record, taps):
    weights = [0] * len(taps)
    if record.take(1):
        drop = record.take(3)
        for k in range(1, len(taps)):
            weights[k] = record.take(1) and min(max(record.code(9 - drop) * 2**drop, -32767), 32767)
    weights[0] = (16384 - sum(w * 2 ** sum(map(bool, tap)) for w, tap in zip(weights, taps, strict=True))) // 2
    return [w / 16384 for w in weights]


def mirrored(places, extent):
    period = max(2 * extent - 2, 1)
    return np.minimum(abs(places) % period, period - abs(places) % period)


def predict(level, parities, taps, weights):
    extents = level.nz, level.ny, level.nx
    z, y, x = (np.arange(parity, extent, 2) for parity, extent in zip(parities, extents, strict=True))

    def plane(dz):
        return level.values[:, np.maximum(np.minimum(abs(z + dz), 2 * level.nz - 2 - abs(z + dz)), 0)]

    def both(f, distance):
        return f(-distance) + f(distance) if distance else f(0)

    def sum_at(shift):
        own = [(tap, w) for tap, w in zip(taps, weights, strict=True) if tap[2] == abs(shift)]
        total = None
        for (dz, dy, _), w in sorted(own, key=lambda pair: pair[0][:2] == (0, 0)):
            p = both(plane, dz)[..., mirrored(x + shift, level.nx)]
            r = both(lambda d, p=p: p[:, :, mirrored(y + d, level.ny)], dy)
            total = w * r if total is None else fma(w, r, total)
        return total

    parts = [both(sum_at, dx) for dx in sorted({tap[2] for tap in taps})]
    return sum(parts[1:], parts[0])


def levels_of(layers, nz, ny, nx, dtype):
    levels = [Level(layers, nz, ny, 4 * ceil(nx, 4), dtype)]
    most = min(40960, max(nz * ny * levels[0].nx // 256, 512))
    while len(levels) == 1 or levels[-1].nz * levels[-1].ny * levels[-1].nx > most:
        last = levels[-1]
        levels.append(Level(layers, ceil(last.nz, 2), ceil(last.ny, 2), 4 * ceil(last.nx, 8), dtype))
    return levels


def passes_of(levels, values):
    passes = [Pass(len(levels) - 1, TOP, 0, 0)]
    for number, kind in itertools.product(reversed(range(len(levels) - 1)), range(4)):
        if kind % 2 < levels[number].ny and kind // 2 < levels[number].nz:
            starts_group = number < 2 and values // 8**number >= 2**16
            starts_section = number < 3 and kind == 0 and values >= 2**16
            passes.append(Pass(number, kind, passes[-1].group + starts_group, passes[-1].section + starts_section))
    return passes


def mask_chance(table, symbol):
    chance = rans.beyond(table, 1) / 2
    return math.prod(chance if symbol >> bit & 1 else 1 - chance for bit in range(4))


def contexts_of(value_bits):
    tokens, masks = rans.sizes(TOKEN_WIDTHS, [value_bits], 2), rans.Alphabet([0] * 16, mask_chance)
    return [
        *((rans.QUADS, 6 + 5 * (c // 6 + c % 6) // 4) for c in range(36)),
        *((tokens, 12 + 5 * c // 4) for c in range(16)),
        *((masks, default) for default in [0, *(8 + 2 * c.bit_count() for c in range(1, 16)), 0, 6]),
    ]


@np.errstate(all="ignore")
def decode(data, shape, dtype, bound, options):
    array = np.empty(shape, dtype)
    layers = as_layers(array, options.get("axes") == "planes")
    levels = levels_of(math.prod(layers.shape[:3]), *layers.shape[3:], dtype)
    passes, value_bits = passes_of(levels, array.size), 8 * array.itemsize
    most = next(n for n in itertools.count(ceil(array.size, 2**16)) if all(n % k for k in range(2, n)))
    model, streams = rans.open_payload(
        data, array.size, contexts_of(value_bits), most, len(levels), passes[-1].group + 1, passes[-1].section + 1
    )
    value_count, has_others = model[-1].take(2), model[-1].take(1)
    mask_values = [from_bits(model[-1].take(value_bits), dtype) for _ in range(value_count)]

    turns = itertools.cycle(streams)
    for own in passes:
        level = levels[own.level]
        if own.kind == 0:
            level.inherit(levels[own.level + 1])
        strands = level.strands(own.kind, most)
        for first in range(0, len(strands), 32):
            tile = Tile(next(turns), level, own.kind, strands[first : first + 32])
            tile.stream.enter(own.group, own.section)
            for mask in range(value_count + has_others):
                tile.read_mask(mask, mask == value_count)
            tile.read_residuals()
    assert all(stream.is_done() for stream in streams)

    divisors = [1, 1.4, 1.9, 2.4, 3] if levels[0].nz > 1 else [1, 1.15, 1.32, 1.52, 1.75, 2]
    for number, level in reversed(list(enumerate(levels))):
        divisor = divisors[min(number, len(divisors) - 1)]
        step = dtype(min(bound / divisor * (2 - 2**-9), 1 / float(np.finfo(dtype).tiny)))
        if level is levels[-1]:
            settle_top(level, step)
            continue
        level.values[:, ::2, ::2, ::2] = levels[number + 1].values[..., : level.nx // 2]
        for filter_number, taps in level.filters().items():
            parities = [filter_number + 1 >> bit & 1 for bit in (2, 1, 0)]
            prediction = predict(level, parities, taps, read_weights(model[number], taps))
            settle(level, [slice(parity, None, 2) for parity in parities], step, prediction)

    finest, inside = levels[0], np.s_[..., : layers.shape[-1]]
    values = finest.values[inside]
    for mask, value in zip(finest.masks, [*mask_values, finest.others[inside]], strict=False):
        values = np.where(mask[inside], value, values)
    layers[...] = values.reshape(layers.shape)
    return array
