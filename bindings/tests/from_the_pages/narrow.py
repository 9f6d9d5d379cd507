"""docs/spec/format.md, under "Other types"."""

import math

import numpy as np

F = np.float32
FRACTION, BINADES = 10, 31  # of float16
INFINITY = BINADES << FRACTION


def spacing(binade):
    return 2.0 ** (max(binade, 1) - 15 - FRACTION)


def scale(bound):
    """Return the step and the greatest float below the segments, and the start, base and unit of each."""
    first = next((b for b in range(BINADES) if bound < spacing(b) * 2 ** (FRACTION // 2)), BINADES)
    step = largest = base = F(0)
    if first:
        step = F((2 * bound - spacing(first - 1)) * (1 - 2**-10))
        largest = F(np.uint16((first << FRACTION) - 1).view(np.float16))
        base = np.ceil(largest * (1 / step)) + 1
    segments = []
    for binade in range(first, BINADES):
        unit = F(2 * math.floor(bound / spacing(binade)) + 1)
        segments.append((binade << FRACTION, base, unit))
        base += np.ceil(F(2**FRACTION - 1) * (1 / unit)) + 1
        if unit == 1:
            break
    return step, largest, segments


def half_ordinals(positions, bound):
    step, largest, segments = scale(bound)
    sizes = np.minimum(abs(positions), F(2**17))
    ordinals = np.minimum(sizes * step, largest).astype(np.float16).view(np.uint16).astype(int)
    ends = [start for start, _, _ in segments[1:]] + [INFINITY]
    for (start, base, unit), end in zip(segments, ends, strict=False):
        inside = np.clip(start + np.rint((sizes - base) * unit).astype(int), start, end - 1)
        ordinals = np.where(sizes >= base - F(0.5), inside, ordinals)
    return np.where(np.signbit(positions), -ordinals, ordinals)


def ordinal_of(value):
    if value.dtype != np.float16:
        return int(value)
    return int(abs(value).view(np.uint16)) * (-1 if value < 0 else 1)


def decode(inner, dtype, bound, fills, ends):
    """Return the values for the elements of an inner frame."""
    size, is_exact = dtype().itemsize, np.isnan(inner)
    positions = np.where(is_exact, 0, inner) * inner.dtype.type(2 ** (4 * inner.itemsize))
    if dtype is np.float16:
        ordinals = half_ordinals(positions, bound)
    else:
        ordinals = np.rint(positions * (2 * math.floor(min(bound, 2 ** (8 * size))) + 1)).astype(int)
    low, high = (ordinal_of(dtype(end)) for end in ends)
    ordinals = np.clip(ordinals, low, high)
    for fill in sorted(fill for fill in fills if ends[0] <= fill < ends[1] and float(dtype(fill)) == fill):
        ordinals[ordinals == ordinal_of(dtype(fill))] += 1
    if dtype is np.float16:
        ordinals = abs(ordinals) | (ordinals < 0) << 15
    bits = np.where(is_exact, inner.view(f"i{inner.itemsize}"), ordinals)
    return bits.astype(f"u{size}").view(dtype)
