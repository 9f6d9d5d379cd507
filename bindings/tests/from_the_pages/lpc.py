"""docs/spec/lpc.md."""

import collections
import itertools
import math
import struct
from fractions import Fraction

import numpy as np

from . import rans
from .basics import ceil, from_bits, signed, signed32, tiled_step

# A spot is a row of the stencil, or OWN, and a place in it.
Stencil = collections.namedtuple("Stencil", "own rows size_weights lead decay pairs witnesses")
OWN = None
ALONG = [((0, p), (0, p + 1)) for p in range(3)]
STENCILS = {
    1: Stencil(24, [], [], 1, 0.8, [((OWN, -p), (OWN, -p - 1)) for p in range(1, 8)], [(OWN, -2), (OWN, -3)]),
    2: Stencil(
        4,
        [(0, 1, 3, 2), (0, 2, 2, 2), (0, 3, 2, 2)],
        [3, 1.2, 0.4],
        2,
        0.4,
        ALONG + [((0, p), (1, p)) for p in range(4)],
        [(0, 0), (0, 1)],
    ),
    3: Stencil(
        3,
        [(0, 1, 2, 2), (1, 0, 2, 1), (0, 2, 1, 1), (1, -1, 1, 1), (1, 1, 1, 1), (2, 0, 1, 1)],
        [3, 2, 0.8, 0.8, 0, 0],
        1,
        0.4,
        ALONG + [((0, p), (j, p)) for j in (2, 4) for p in (1, 2)],
        [(0, 0), (1, 0)],
    ),
}
EXACT, FOREIGN, AGAIN = 29, 30, 31

# `rows` has the array's indices of each row that has a value.
Slab = collections.namedtuple("Slab", "rows depth")
EMPTY = Slab([], 0)


def cut(extent, most):
    return ceil(extent, ceil(extent, most))


def signed20(n):
    return (n + 2**19) % 2**20 - 2**19


def bits_of(x):
    return struct.unpack("<I", struct.pack("<f", x))[0]


def float_of(bits):
    return struct.unpack("<f", struct.pack("<I", bits))[0]


def f32(x):
    return float_of(bits_of(x))


def fma(a, b, c):
    # A sum that is not exact is made odd, so that it cannot be taken for a tie.
    total = a * b + c
    if (lost := math.fsum([a * b, c, -total])) and struct.pack("<d", total)[0] % 2 == 0:
        total = math.nextafter(total, math.copysign(math.inf, lost))
    return f32(total)


def indices_of(shape):
    """Return the array's indices, by x, y, z and w."""
    extents = [extent for extent in reversed(shape) if extent != 1] + [1] * 4
    extents = [*extents[:3], math.prod(extents[3:])]
    left, order = [0, 1, 2, 3], []
    for enough in 12, 8, 4:
        enough = min(enough, max(extents[axis] for axis in left))
        k = next(k for k, axis in enumerate(left) if extents[axis] >= enough)
        order.append(left[k])
        left = left[k + 1 :] + left[:k]
    return np.arange(math.prod(shape)).reshape(extents[::-1]).T.transpose(order + left)


class Layout:
    def __init__(self, shape):
        n = math.prod(shape)
        steps = 2048 if n > 2**22 else 1536
        height, columns = self.cut_into_columns(indices_of(shape), steps)
        self.stencil, self.pitch = STENCILS[self.rank], 4 * ceil(height, 4)
        slabs = [(rows, along) for column in columns for along, rows in enumerate(column)]
        each = 32 // self.pitch
        self.length = 1 if self.rank == 1 else cut(len(slabs), max(steps // (4 * self.quads), 1))
        if (streams := ceil(len(slabs), self.length * each)) > 2048:
            self.length = ceil(len(slabs), (streams + 1024) // 2048 * 2048 * each)
        tracks = [
            [Slab(rows, min(along, i, 2)) for i, (rows, along) in enumerate(slabs[first : first + self.length])]
            for first in range(0, len(slabs), self.length)
        ]
        self.streams = [tracks[first : first + each] for first in range(0, len(tracks), each)]
        self.populations = collections.Counter()
        for slab in itertools.chain(*tracks):
            for r in range(len(slab.rows)):
                self.populations[self.class_of(slab, r)] += len(slab.rows[0])

    def cut_into_columns(self, indices, steps):
        nx, ny, nz, nw = indices.shape
        self.rank = 1 if ny == 1 else 2 if nz < 4 else 3
        if self.rank == 1:
            self.quads = 4 * max(ceil(cut(nx, 32 * steps), 512), ceil(min(nx, 512), 16))
            rows = [range(x, min(x + 4 * self.quads, nx)) for x in range(0, nx, 4 * self.quads)]
            return 4, [[rows[first : first + 4]] for first in range(0, len(rows), 4)]
        if self.rank == 2:
            self.quads = 4 * ceil(cut(nx, 128 if ny > 32 else steps), 16)
            height = self.quads if ny > 32 else ny
        else:
            self.quads = 4 * ceil(cut(nx, 32 if indices.size > 2**26 else 64), 16)
            height = cut(ny, 16 if indices.size > 2**22 and 32 < ny <= 48 else 32)

        def rows_at(x, y, z, w):
            return indices[x : x + 4 * self.quads, y : y + height, z, w].T.tolist()

        xs, ys, zs = range(0, nx, 4 * self.quads), range(0, ny, height), range(nz)
        if self.rank == 2:
            return height, [[rows_at(x, y, z, w) for y in ys] for w in range(nw) for z in zs for x in xs]
        return height, [[rows_at(x, y, z, w) for z in zs] for w in range(nw) for y in ys for x in xs]

    def class_of(self, slab, r):
        if self.rank == 3:
            return 4 * slab.depth + (r if r < 2 else 2 if r + 1 >= len(slab.rows) else 3)
        return 8 + min(r, 3) if self.rank == 2 and slab.depth == 0 else 11


class Class:
    def __init__(self, stencil, number):
        d, k = divmod(number, 4)
        self.number = number
        self.rows = [j for j, (dz, dy, _, _) in enumerate(stencil.rows) if dz <= d and dy <= k and (dy, k) != (-1, 2)]
        self.taps = [(OWN, -p) for p in range(1, stencil.own + 1)]
        self.taps += [(j, p) for j in self.rows for p in range(-stencil.rows[j][2], stencil.rows[j][3] + 1)]
        sizes = [np.float32(weight * (j in self.rows)) for j, weight in enumerate(stencil.size_weights)]
        total, own, kept = sum(sizes, np.float32(0)), np.float32(2.6), np.float32(1) - np.float32(stencil.decay)
        unit = np.float32(2**-8) / (own / kept + 2 * total)
        self.size_weights, self.trail_weight = [float(unit * size) for size in sizes], float(own * unit)
        self.edge_scale = float(np.float32(1.5) / (total * unit * kept)) if total else 0


class Model:
    def __init__(self, layout, records, dtype):
        bits, has_sets = records[0], layout.populations[11] >= 16384
        self.shift = min(bits.take(5), 9 if dtype is np.float32 else 31)
        self.is_masked, self.centre = bits.take(1), signed(bits.take(bits.take(6)))
        ks = [bits.take(7) for _ in range(3 * has_sets)]
        self.limits = [ceil((4 + k % 4) * 2 ** (k // 4), 4) - 1 for k in ks]
        self.classes, self.filters, self.edges = [Class(layout.stencil, number) for number in range(12)], [], []
        for number in range(15 if has_sets else 12):
            bits, own = records[(1 + number) % len(records)], self.classes[min(number, 11)]
            is_stored = layout.populations[own.number] > 0
            self.filters.append(read_filter(bits, own.taps, is_stored))
            if number < 12:
                self.edges.append(read_filter(bits, [(j, 0) for j in own.rows], is_stored))


def read_filter(bits, taps, is_stored):
    """Return each tap's weight."""
    others = []
    if is_stored and len(taps) > 1:
        d = bits.take(4)
        others = [bits.code(max(9 - d, 0)) * 2**d for _ in taps[1:]]
    return list(zip(taps, [4096 - sum(others), *others], strict=False))


class Lane:
    """It guesses a place, and then settles it. `notes` are its track's, by slab and row."""

    def __init__(self, layout, model, track, notes, r):
        self.layout, self.stencil, self.model = layout, layout.stencil, model
        self.track, self.notes, self.r = track, notes, r
        self.last, self.trail, self.foreign, self.passed = 0, 0, 0, [0] * 8
        self.row_class = model.classes[layout.class_of(EMPTY, r)]

    def note(self, row, place):
        dz, dy = (0, 0) if row is OWN else self.stencil.rows[row][:2]
        i, r = self.i - dz, self.r - dy
        if r < 0:
            i, r = i - 1, r + self.layout.pitch
        return self.notes[i, r][min(max(place, 0), 4 * self.layout.quads - 1)]

    def count(self, row, place):
        return signed20(self.passed[place] if row is OWN and self.x == 0 else self.note(row, place))

    def behind(self, place):
        place = min(max(place, 0), 4 * self.layout.quads - 1)
        early, rows = self.old_class if place < 4 else self.row_class, range(len(self.stencil.rows))
        if place % 4 < self.stencil.lead:
            terms = [(j, early) for j in [*rows[1:], *rows[:1]]]
        else:
            terms = [(j, self.row_class if j else early) for j in rows]
        total = 0
        for j, own in terms:
            if own.size_weights[j]:
                total = fma(own.size_weights[j], abs(float_of(self.note(j, place))), total)
        return total

    def begin_quad(self):
        number = self.row_class.number
        if number == 11:
            pairs = [[self.count(row, self.x + p) for row, p in pair] for pair in self.stencil.pairs]
            variation = sum(abs(a - b) for a, b in pairs)
            number += sum(signed32(variation - limit) >= 0 for limit in self.model.limits)
        self.filter = self.model.filters[number]

    def predict(self):
        """Return the prediction, whether the place is flat, and its marks."""
        x, own = self.x, self.row_class
        weights = self.filter if x else self.model.edges[own.number]
        self.sum = signed32(sum(weight * self.count(row, x + p) for (row, p), weight in weights))
        spots = dict(enumerate([(OWN, -1), *self.stencil.witnesses]))
        counts = {k: self.count(row, x + p) for k, (row, p) in spots.items() if row is OWN or row in own.rows}
        is_flat = own.number > 4 and own.number % 4 and x > 0 and len(set(counts.values())) == 1
        marks = {
            k: (self.passed[p] if row is OWN else self.note(row, x + p)) >> 31
            for k, (row, p) in spots.items()
            if self.model.is_masked and k in counts and (k or x)
        }
        if marked := sum(mark << k for k, mark in marks.items()):
            return counts[next((k for k, mark in marks.items() if not mark), 0)], is_flat, marked
        return counts[0] if is_flat else (self.sum + 2048) // 4096, is_flat, 0

    def enter(self, step):
        """Return the context of a place, or None if it has no value."""
        self.i, x = divmod(step, 4 * self.layout.quads)
        self.x, slab = x, self.track[self.i] if self.i < len(self.track) else EMPTY
        if x == 0:
            self.old_class, self.row_class = self.row_class, self.model.classes[self.layout.class_of(slab, self.r)]
            self.trail = f32(self.behind(0) * self.row_class.edge_scale)
        if x % 4 == 0:
            self.begin_quad()
        prediction, is_flat, marked = self.predict()
        if self.r >= len(slab.rows) or x >= len(slab.rows[self.r]):
            return None
        self.index, self.guess = slab.rows[self.r][x], self.last + signed20(prediction - self.last)
        self.fraction = signed32(self.sum - 4096 * self.guess)
        around = fma(f32(self.behind(x - 1) + self.behind(x + 1)), 0.5, f32(self.behind(x) + 1))
        mean = bits_of(fma(self.row_class.trail_weight, self.trail, around))
        grade = min((mean >> 23) - 127, 3) if is_flat else (mean >> 22) - 250
        lean = min(3 * abs(self.fraction) % 2**32 // 2048, 2)
        return 47 + marked if marked else min(3 * grade + lean, grade + 26, 47 if self.model.is_masked else 54)

    def settle(self, count, is_foreign=False):
        miss = abs(signed32(4096 * count - self.sum) | 1)
        note = bits_of(miss) >> 20 << 20 | count % 2**20 | is_foreign << 31
        self.notes[self.i, self.r].append(note)
        self.passed.append(note)
        self.trail = fma(self.trail, f32(self.stencil.decay), abs(float_of(note)))

    def restore(self, symbol, bits, low_bits, dtype, step):
        """Settle a place from its symbol and its number or raw bits, and return its value."""
        model = self.model
        if symbol >= FOREIGN:
            self.foreign = bits if symbol == FOREIGN else self.foreign
            self.settle(self.guess if model.is_masked else self.last, True)
            return from_bits(self.foreign, dtype)
        if symbol == EXACT:
            value = from_bits(bits, dtype)
            code = round(Fraction(float(value)) * Fraction(float(1 / step))) if step else 0
            self.last = (code - model.centre) >> model.shift if abs(code) < 2 ** (np.finfo(dtype).nmant - 1) else 0
        else:
            self.last = self.guess + (signed(bits) if self.fraction < 0 else -signed(bits))
            value = dtype(model.centre + (self.last << model.shift) + low_bits) * step
        self.settle(self.last)
        return value


def decode(data, shape, dtype, bound, options):
    layout, values, step = Layout(shape), np.empty(math.prod(shape), dtype), tiled_step(bound, dtype)
    ranges = [0] * 8 + [1] * 4 + [2] * 4 + [4] * 6 + [7, 8, 9, 10, 12, 16, 25 if dtype is np.float32 else 30]
    alphabet, firsts = rans.numbers(ranges, [8 * values.itemsize] * 2 + [0]), [*rans.firsts_of(ranges)[:-1], 0, 0, 0]
    contexts = [(alphabet, max(3 * max(c // 3, c - 26) // 2 - 2, 0)) for c in range(55)]
    records = 16 if values.size >= 2**20 else 1
    stored, streams = rans.open_payload(data, values.size, contexts, len(layout.streams), records)
    model = Model(layout, stored, dtype)
    for tracks, stream in zip(layout.streams, streams, strict=True):
        notes = [collections.defaultdict(list) for _ in tracks]
        lanes = [Lane(layout, model, *pair, r) for pair in zip(tracks, notes, strict=True) for r in range(layout.pitch)]
        places = 4 * layout.length * layout.quads
        for now in range(places + 4 * (layout.pitch - 1)):
            at = {k: lane.enter(now - 4 * lane.r) for k, lane in enumerate(lanes) if 0 <= now - 4 * lane.r < places}
            taken = stream.step({k: context for k, context in at.items() if context is not None})
            further = {k: max(alphabet.widths[symbol] - 4, 0) for k, (symbol, _) in taken.items()}
            rest = stream.rounds({k: width + model.shift * (taken[k][0] < EXACT) for k, width in further.items()})
            for k in at.keys() - taken.keys():
                lanes[k].settle(lanes[k].last)
            for k, (symbol, bits) in taken.items():
                low_bits, high = divmod(rest[k], 2 ** further[k])
                values[lanes[k].index] = lanes[k].restore(
                    symbol, firsts[symbol] + bits + 16 * high, low_bits, dtype, step
                )
        assert stream.is_done()
    return values.reshape(shape)
