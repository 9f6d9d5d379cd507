"""docs/spec/interleaved-2.md: lpi."""

import collections

import numpy as np

from ..basics import ceil, from_bits, signed, with_four_axes
from . import coders

PARITIES = [1, 2, 4, 8, 3, 5, 6, 9, 10, 12, 7, 11, 13, 14, 15]

# `places` are the ranges of its points in its level, and `level` slices that out of the array.
Pass = collections.namedtuple("Pass", "number level places candidates group")


def parity_of(steps):
    return sum(step % 2 << axis for axis, step in enumerate(steps))


def list_passes(view, halved):
    passes, group, last_kind = [], 0, None
    top = max([(view.shape[axis] - 1).bit_length() for axis in halved], default=0)
    for number in range(top, -1, -1):
        level = tuple(slice(None, None, 2**number if axis in halved else 1) for axis in range(4))
        extents = view[level].shape
        odd = [axis for axis in halved if extents[axis] > 1]
        reaches = [min([0, 15, 5, 5, 3][len(odd)], extents[axis] // 4 | 1) * (axis in odd) for axis in range(4)]
        every, known = coders.offsets([-reach for reach in reaches], reaches), {0}
        for parity in [0] if number == top else [p for p in PARITIES if p & ~sum(1 << axis for axis in odd) == 0]:
            places = [range(parity >> axis & 1, extents[axis], 1 + (axis in odd)) for axis in range(4)]
            if parity and np.prod([len(r) for r in places]) >= 2048 and number < 3:
                kind = number, [parity, parity.bit_count(), min(parity.bit_count(), 2)][number]
                group, last_kind = group + (kind != last_kind), kind
            passes.append(Pass(number, level, places, [o for o in every if parity ^ parity_of(o) in known][:30], group))
            known.add(parity)
    return passes


def mirror(places, extent):
    places = abs(places) % max(2 * (extent - 1), 1)
    return np.minimum(places, 2 * (extent - 1) - places)


def pair(level, points, offset):
    return [level[tuple(map(mirror, (points + sign * np.array(offset)).T, level.shape))] for sign in (-1, 1)]


def predict(p, points, weights, working, sizes):
    """Return each point's prediction, mean size, and how many of its first pair have an odd size."""
    if not p.candidates:
        return np.zeros(len(points), working.dtype), *np.zeros((2, len(points)), int)
    sums, dtype = [np.add(*pair(working, points, o)) for o in p.candidates], working.dtype.type
    change = sum((dtype(weight) / 4096 * (sums[k] - sums[0]) for k, weight in weights.items()), dtype(0))
    predictions = (sums[0] + change) / 2
    nearness = [1024 // coders.squares(o) for o in p.candidates[:6]]
    shares = [32 * n // sum(nearness) for n in nearness]
    shares[0] += 32 - sum(shares)
    means = sum(share * sum(pair(sizes, points, o)) for share, o in zip(shares, p.candidates, strict=False)) // 64
    masks = sum(size % 2 for size in pair(sizes, points, p.candidates[0]))
    return np.where(np.isfinite(predictions), predictions, 0), means, masks


def decode(data, shape, dtype, bound, options):
    array = np.empty(shape, dtype)
    view = with_four_axes(array)
    halved = [axis for axis in range(2 if options.get("axes") == "planes" else 4) if view.shape[axis] > 4]
    divisors = [1, 1.4, 1.9, 2.4, 3] if len(halved) >= 3 else [1, 1.15, 1.32, 1.52, 1.75, 2]
    passes = list_passes(view, halved)
    sizes = ceil(array.size, 2**17), 32 * (passes[-1].group + 1), ceil(len(passes), 4)
    records, streams = coders.open_payload(data, options, dtype, *sizes)
    all_working, all_sizes = np.zeros(view.shape, dtype), np.zeros(view.shape, int)
    for i, p in enumerate(passes):
        values, working, sizes, points = (
            view[p.level],
            all_working[p.level],
            all_sizes[p.level],
            coders.in_order(p.places),
        )
        weights = records[i // 4].filter(range(1, len(p.candidates)))
        predictions, means, masks = predict(p, np.array(points), weights, working, sizes)
        largest = 2.0 ** (126 if dtype is np.float32 else 1022)
        step = dtype(min(bound / divisors[min(p.number, len(divisors) - 1)] * (2 - 2**-9), largest))
        share = 32 * ceil(len(points), 32 * (len(streams) if values.size > 4096 else 1))
        for first in range(0, len(points), 32):
            own, lanes = range(first, min(first + 32, len(points))), []
            for k in own:
                c = coders.size_class(int(means[k]))
                lanes.append(coders.Lane(k - first, 32 * p.group + [c, 1, 31][masks[k]], max(c // 2, 7) - 7))
            for k, (kind, bits) in zip(own, streams[first // share].step(lanes), strict=True):
                at = points[k]
                if kind == coders.NUMBER:
                    values[at] = working[at] = predictions[k] + dtype(signed(bits)) * step
                    sizes[at] = 32 * min(abs(signed(bits)), 2047)
                elif kind == coders.EXACT:
                    values[at] = working[at] = from_bits(bits, dtype)
                else:
                    values[at], working[at], sizes[at] = from_bits(bits, dtype), predictions[k], means[k] | 1
    assert all(stream.is_done() for stream in streams)
    return array
