"""docs/spec/interleaved-2.md: lpc."""

import collections
import math
import operator
from fractions import Fraction

import numpy as np

from ..basics import ceil, from_bits, signed, signed32, tiled_step, with_four_axes
from . import coders


def cut(extents):
    """Return a box's extents, the counts of boxes, and how many a stream takes."""
    n = math.prod(extents)
    most = 2**16 if n > 2**22 else 2**17 if n > 2**20 else 2**18
    longest_row, box, counts = min(most, max(n, 2**13)) // 32, list(extents), [1] * 4
    while box[0] > longest_row or math.prod(box) > most:
        axis = 0 if box[0] > longest_row else max(range(4), key=lambda a: Fraction(box[a], (6, 3, 2, 2)[a]))
        count = max(counts[axis] + 1, ceil(extents[axis], box[axis] - 1))
        box[axis] = ceil(extents[axis], 2 ** (count - 1).bit_length() if n > 2**22 else count)
        counts[axis] = ceil(extents[axis], box[axis])
    boxes = math.prod(counts)
    return box, counts, ceil(boxes, ceil(boxes, max(most // math.prod(box), 1)))


class Model:
    def __init__(self, box):
        self.box, rank = box, [*box, 1].index(1)
        self.skew = 0 if rank < 2 else 2 + (box[0] >= 80)
        highs = [min(box[a] // 2, {1: 24, 2: 4}.get(rank, 2)) if a < rank else 0 for a in range(4)]
        lows = [-2 if a < rank - 1 and box[a] >= 12 else 0 for a in range(4)]
        if rank > 1:
            lows[0] = max(lows[0], 1 - self.skew)
        found = coders.offsets(lows, highs)
        if rank == 4:
            first = [o for o in found if coders.squares(o) < 3 or sorted(o) == [0, 0, 0, 2]]
            found = first + [o for o in found if coders.squares(o) == 3]
        self.candidates = found[:31]
        self.steps = [{0, *(o[axis] for o in self.candidates)} for axis in range(4)]
        self.inner = self.class_of([max(steps) for steps in self.steps])
        self.available = [self.find_available(number) for number in range(81)]

    def class_of(self, place):
        def digit(at, extent, steps):
            return 0 if at == 0 else 2 if max(steps) <= at < extent + min(steps) else 1

        return sum(d * 3**axis for axis, d in enumerate(map(digit, place, self.box, self.steps)))

    def find_available(self, number):
        digits = [number // 3**axis % 3 for axis in range(4)]
        found = [
            k
            for k, offset in enumerate(self.candidates)
            if all(digit == 2 or 0 <= step <= digit for digit, step in zip(digits, offset, strict=True))
        ]
        return found if found and found[0] < 4 else []

    def read(self, records):
        first = records[0]
        self.shift, columns = first.take(5), first.take(32) | 15
        self.size_weights, self.limits = [first.take(6) + 1 for _ in range(8)], [first.take(5) for _ in range(3)]
        self.filters = []
        for i in range(85):
            available = self.available[i if i < 81 else self.inner]
            allowed = [k for k in [*available[1:], 31] if available and columns >> k & 1]
            weights = records[1 + i // 8].filter(allowed)
            self.filters.append(weights if weights or i < 81 else self.filters[self.inner])


# What a place's neighbours say of it.
Prediction = collections.namedtuple("Prediction", "lane base whole fraction mean")


def predict(model, lane, place, history, last):
    number = model.class_of(place)
    available = model.available[number]
    near = {k: history[tuple(map(operator.sub, place, model.candidates[k]))] for k in available}
    counts = {k: count for k, (count, _) in near.items()} | {31: 0}

    own = {k: model.size_weights[k] for k in available if k < 8}
    weights = {k: 64 * weight // sum(own.values()) for k, weight in own.items()}
    if available:
        weights[available[0]] += 64 - sum(weights.values())
    mean = sum(weight * near[k][1] for k, weight in weights.items()) // 64
    c = coders.size_class(mean)

    if number == model.inner:
        number = 81 + sum(c > limit for limit in model.limits)
    base = counts[available[0]] if available else last
    change = signed32(sum(weight * (counts[k] - base) for k, weight in model.filters[number].items()))
    whole = signed32(change + 2048) // 4096
    fraction = signed32(change - 4096 * whole)
    guess, direction, shift = base + whole, -1 if fraction > 0 else 1, model.shift + max(c // 2, 6) - 6
    context = 3 * c + min(6 * abs(fraction) // 4096, 2) if c < 9 else 18 + c
    if masked := sum(near[k][1] % 2 << k for k in available if k < 3):
        context = 56 + masked
    elif available[:3] == [0, 1, 2] and counts[0] == counts[1] == counts[2]:
        guess, direction, shift = base, -1 if change > 0 else 1, model.shift
        context = 49 + 2 * min(c // 3, 3) + (abs(change) > 1024)
    return Prediction(coders.Lane(lane, context, shift, guess, direction), base, whole, fraction, mean)


def restore(kind, bits, p, last, shift, step):
    """Return a place's value, and its count or else None."""
    dtype = step.dtype.type
    if kind == coders.NUMBER:
        count = last + signed32(p.lane.guess + p.lane.direction * signed((bits >> shift) % 2**32) - last)
        return dtype((count << shift) + bits % 2**shift) * step, count
    value = from_bits(bits, dtype)
    if kind == coders.SPECIAL:
        return value, None
    count = round(Fraction(float(value)) * Fraction(float(dtype(1) / step))) if step else 0
    return value, count >> shift if abs(count) < (2**22 if dtype is np.float32 else 2**51) else None


def decode_stream(view, model, corners, coder, step):
    period, steps = max(model.box[0], 32 * max(model.skew, 1)), collections.defaultdict(list)
    rows = coders.in_order([range(extent) for extent in model.box[1:]])
    histories, lasts = {corner: {} for corner in corners}, [0] * 32
    for r in range(len(corners) * len(rows)):
        for x in range(model.box[0]):
            at = x + model.skew * (r % 32) + period * (r // 32)
            steps[at].append((r % 32, corners[r // len(rows)], (x, *rows[r % len(rows)])))
    for _, places in sorted(steps.items()):
        work = []
        for lane, corner, place in sorted(places):
            p, index = (
                predict(model, lane, place, histories[corner], lasts[lane]),
                tuple(map(operator.add, corner, place)),
            )
            histories[corner][place] = p.base, p.mean // 2 * 2
            if all(map(operator.lt, index, view.shape)):
                work.append((p, histories[corner], place, index))
        for (p, history, place, index), (kind, bits) in zip(work, coder.step([w[0].lane for w in work]), strict=True):
            view[index], count = restore(kind, bits, p, lasts[p.lane.number], model.shift, step)
            if count is not None:
                miss = min(max(signed32(count - p.base - p.whole), -2047), 2047)
                lasts[p.lane.number], history[place] = (
                    count,
                    (signed32(count), abs(4096 * miss - p.fraction) // 256 * 2),
                )
            elif kind == coders.SPECIAL:
                history[place] = p.base, p.mean | 1
    assert coder.is_done()


def decode(data, shape, dtype, bound, options):
    array = np.empty(shape, dtype)
    view = with_four_axes(array)
    box, counts, taken = cut(view.shape)
    corners = coders.in_order([range(0, count * extent, extent) for count, extent in zip(counts, box, strict=True)])
    records, streams = coders.open_payload(data, options, dtype, ceil(len(corners), taken), 64, 12)
    model = Model(box)
    model.read(records)
    for i, coder in enumerate(streams):
        decode_stream(view, model, corners[i * taken :][:taken], coder, tiled_step(bound, dtype))
    return array
