"""docs/spec/payloads.md, as far as cuszp needs it."""

import itertools
import math

import numpy as np

from .basics import Fields, ceil, signed32, tiled_step, words_of


def count_tiles(extents, tile):
    return math.prod(map(ceil, extents, tile))


def choose_grid(shape, is_line):
    """Return the extents of the grid and of a tile, along x, y and z."""
    x, y, *slower = [extent for extent in reversed(shape) if extent != 1] + [1, 1]
    z = math.prod(slower)
    line = (x * y * z, 1, 1), (8192, 1, 1)
    if y == 1 or is_line:
        return line
    box_widths = [8, 16, 32, 4, 2, 1] if x % 8 == 0 else [16, 8, 32, 4, 2, 1]
    boxes, planes = [(4 * w, 256 // w, 8) for w in box_widths], [(4 * w, 2048 // w, 1) for w in [32, 16, 8, 4, 2, 1]]
    candidates = [((x, y, z), boxes)] * (z >= 4) + [(e, planes) for e in [(x, y, z), (x * y, z, 1), (x, y * z, 1)]]
    for extents, (best, *others) in candidates:
        for tile in others:
            if 8 * count_tiles(extents, tile) < 7 * count_tiles(extents, best):
                best = tile
        if extents[1] > 1 and count_tiles(extents, best) <= 3 * count_tiles(*line):
            return extents, best
    return line


def places_of(tile):
    """Return the place in a tile, counted in C order, of each place of each block of each strip."""
    x, y, z = tile
    places = np.arange(8192)
    if y > 1:
        places = places.reshape(z, y // 8, 8, x // 4, 4).transpose(0, 1, 3, 2, 4)
    return places.reshape(8, 32, 32)


def decode(payload, shape, dtype, bound, fills, options):
    mode = options["mode"]
    components = 3 if options.get("components") == "3" and mode == "adaptive" and shape[0] % 3 == 0 else 1
    extents, tile = choose_grid([shape[0] // components, *shape[1:]], mode != "adaptive")
    tiles = components * count_tiles(extents, tile)
    index, words = Fields(payload).take(f"{tiles + 1}Q"), words_of(payload[8 * (tiles + 1) :])
    assert index[-1] == len(words)
    array = np.empty((components, *extents[::-1]), dtype)
    corners = itertools.product(*(range(0, e, t) for e, t in zip(extents[::-1], tile[::-1], strict=True)))
    turns = itertools.product(corners, array)
    for entry, following, (corner, component) in zip(index[:-1], index[1:], turns, strict=True):
        part = component[tuple(slice(c, c + t) for c, t in zip(corner, tile[::-1], strict=True))]
        own, form = words[entry % 2**48 : following % 2**48], entry >> 54 & 3
        if form:
            stored = np.array(own, "<u4").view(dtype)
            part[...] = stored[0] if form == 1 else stored.reshape(part.shape)
            continue
        inside = tuple(map(slice, part.shape))
        valid = np.zeros(tile[::-1], bool)
        valid[inside] = True
        part[...] = decode_tile(own, entry, valid, tiled_step(bound, dtype), fills, mode)[inside]
    return array


def decode_tile(words, entry, valid, step, fills, mode):
    base, *rest = words
    directory = [rest.pop(0) if entry >> 56 + n & 1 else 0 for n in range(8)]
    places = places_of(valid.shape[::-1])
    codes, sections = np.empty(8192, np.int64), []
    for s in range(8):
        descriptor = sum((word >> 4 * s & 15) << 4 * n for n, word in enumerate(directory))
        coder_end = descriptor % 2**11
        end = coder_end + (descriptor >> 20)
        codes[places[s]] = unpack(rest[:coder_end], descriptor >> 11 & 511)
        sections.append(rest[coder_end:end])
        rest = rest[end:]
    assert not rest

    choice, codes = entry >> 48 & 63, codes.reshape(valid.shape)
    if mode in ("plain", "outlier"):
        codes = codes.reshape(256, 32).cumsum(1)
    elif valid.shape[1] == 1:
        for _ in range(choice):
            codes = codes.cumsum()
    else:
        for bit in range(3):
            codes = codes.cumsum(2 - bit) if choice >> bit & 1 else codes
    codes, values = codes.ravel() + base, np.empty(8192, step.dtype)
    for own, section in zip(places, sections, strict=True):
        values[own] = restore(codes[own], section, valid.ravel()[own], step, fills)
    return values.reshape(valid.shape)


def column(least, words):
    return [least + sum((word >> b & 1) << p for p, word in enumerate(words)) for b in range(32)]


def unpack(words, tag):
    widths, rest = column(tag & 63, words[: tag >> 6]), words[tag >> 6 :]
    residuals, bit_of_place = np.zeros((32, 32), np.int64), np.array([8 * (i % 4) + i // 4 for i in range(32)])
    for p, b in itertools.product(range(max(widths)), range(32)):
        if widths[b] > p:
            residuals[b] += (rest.pop(0) >> bit_of_place & 1) * (-(2**p) if p == widths[b] - 1 else 2**p)
    if rest:
        residuals[:, 0] = column(rest[0], rest[1:])
    return residuals


def restore(codes, section, valid, step, fills):
    head, *rest = section or [0]
    kind, note = head & 3, signed32(head) >> 2
    is_nudged = note >> 28 & 1 != (note < 0)
    centre = (note ^ is_nudged << 28) * 2**30
    values = (centre + signed32(codes - centre)).astype(step.dtype) * step
    if is_nudged:
        values = np.where(np.isin(values, fills), np.nextafter(values, step.dtype.type(0)), values)

    def subset(parent):
        whole, some = rest.pop(0), rest.pop(0)
        sets = [rest.pop(0) if some >> b & 1 else -(whole >> b & 1) for b in range(32)]
        return parent & (np.array(sets)[:, None] >> np.arange(32) & 1 == 1)

    def take(count):
        return np.array([rest.pop(0) for _ in range(count * step.itemsize // 4)], "<u4").view(step.dtype)

    if kind >= 1:
        a = subset(valid)
        values[a] = take(1)
    if kind >= 2:
        others = a & ~subset(a)
        values[others] = take(1 if kind == 2 else others.sum())
    assert not rest
    return values
