"""docs/spec/format.md."""

import math

import numpy as np

from . import lossless, lpc, lpi, narrow, pointwise, refinement, tiled
from .basics import Fields, words_of
from .format2 import causal, multilevel

# By name and version.
INTERLEAVED = {("lpc", 2): causal, ("lpc", 3): lpc, ("lpi", 2): multilevel, ("lpi", 3): lpi}

GUIDE_SIZE = 44

TYPES = {4: np.float32, 8: np.float64, 16: np.float16}
TYPES |= enumerate([np.complex64, np.complex128, np.int8, np.uint8, np.int16, np.uint16, np.int32, np.uint32], 18)

CODES = """
    -9.99 -9.999 -99 -99.9 -99.99 -99.999 -999 -999.9 -999.99 -999.999 -9999 -9999.9 -9999.99 -99999 -99999.9 -999999
    -9999999 99.99 999 999.9 999.99 9999 9999.9 99999 999999 9999999 -32768 -32767 32767 65535
    -9.99e8 -9.99e33 -1e34 1e20 -1e20 1e30 -1e30 1e35 1e36 9.96921e36
"""


def crc32c(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ 0x82F63B78 * (crc & 1)
    return crc ^ 0xFFFFFFFF


def decode(data):
    """Return the array of an archive, in memory order."""
    f = Fields(data)
    magic, version, kind = f.take("4sBB")
    assert magic == b"\x89gsz" and version in (2, 3)
    if kind & 128:
        return decode_short(f, version, TYPES[kind & 63], kind & 64)
    rank, fill_count, _, flags, _, _, _, _, metadata_size = f.take("BBBBBBIII")
    f.take("4d")
    shape = f.take(f"{rank}Q")
    f.bytes(8 * fill_count + 8 * (flags & 2) + metadata_size)
    header_sum = crc32c(data[: f.at])
    assert f.take("I") == (header_sum,)

    chunks, starts = [], []
    while sum(map(len, chunks)) < math.prod(shape):
        starts.append(f.at)
        size, chunk_pass = f.take("II")
        frame = f.bytes(size - {0: 0, 2: GUIDE_SIZE}[chunk_pass])
        chunks.append(decode_frame(frame).ravel())
        if chunk_pass:
            check_guide(f, frame, crc32c(data[starts[-1] : f.at]))
        assert ((crc32c(data[starts[-1] : f.at]) + header_sum + len(chunks)) % 2**32,) == f.take("I")
    if len(chunks) > 1:
        index = f.bytes(8 * len(chunks))
        assert list(Fields(index).take(f"{len(chunks)}Q")) == starts
        assert f.take("I") == ((crc32c(index) + header_sum) % 2**32,)
    assert f.at == len(data)
    return np.concatenate(chunks).reshape(shape)


def check_guide(f, frame, sum_so_far):
    stated_sum, tail = f.take("II")
    assert stated_sum == sum_so_far
    for axes, head, checksum in [f.take("III") for _ in (8, 4, 2)]:
        assert not axes or ((tail - head) % 4, checksum) == (0, crc32c(frame[:head] + frame[tail:]))


def decode_short(f, version, dtype, is_refined):
    size, form, counts = f.take("HBB")
    assert size == len(f.data)
    assert Fields(f.data, size - 4).take("I") == (crc32c(f.data[:-4]),)
    shape = [f.varint() for _ in range(form & 15)]
    (bound,) = f.take("d")
    if form >> 4 & 7 != 1:
        (bound,) = f.take("d")
    low, high, *fills = np.frombuffer(f.bytes((2 + counts % 128) * dtype().itemsize), dtype)
    spec = f.bytes(*f.take("B")).decode()
    payload, moves = f.data[f.at : -4], b""
    if is_refined:
        start = len(payload) - 2 - int.from_bytes(payload[-2:], "little")
        payload, moves = payload[:start], payload[start:-2]
    values = clamp(decode_payload(payload, version, spec, shape, dtype, bound, fills), bound, fills, (low, high))
    return refinement.refine(*shifted(values, moves, fills, (low, high)), bound, 0, (low, high))


def shifted(values, moves, fills, ends):
    """Make a refinement if it is a shift. Return the values, and what is left of it."""
    if not moves.startswith(refinement.SHIFT):
        return values, moves
    return refinement.shift(values, moves, [*fills, *codes_of(values.dtype.type)], ends), b""


def decode_frame(frame):
    values, moves, terms = decode_unrefined(frame)
    if not moves or not np.iscomplexobj(values):
        return refinement.refine(values, moves, *terms)
    f = Fields(moves)
    values.real = refinement.refine(values.real.copy(), f.bytes(f.varint()), *terms)
    values.imag = refinement.refine(values.imag.copy(), moves[f.at :], *terms)
    return values


def decode_unrefined(frame):
    """Return the values, any moves, and the floor, the share and the range that they go by."""
    f = Fields(frame)
    magic, version, kind, rank, spec_size, size, bound = f.take("4sBBBBQd")
    assert (magic, size) == (b"\xe7fr\xd4", len(frame)) and version in (2, 3)
    shape, fields = f.take(f"{rank & 15}Q"), f.take(f"{rank >> 4}d")
    spec = f.bytes(spec_size).decode()
    f.bytes(-spec_size % 4)
    low, high, flags, checksum = Fields(frame, size - 24).take("ddII")
    assert checksum == (sum(map(hash_word, words_of(frame[:-4]), range(size))) % 2**32 if flags >> 8 & 1 else 0)
    fills_at = size - 24 - 8 * (flags & 255)
    fills = Fields(frame, fills_at).take(f"{flags & 255}d")
    payload, dtype = frame[f.at : fills_at - (flags >> 10)], TYPES[kind]
    moves = b""
    if flags >> 9 & 1:
        corrections_size, moves_size = Fields(payload[-8:]).take("II")
        assert not corrections_size
        payload, moves = payload[: -8 - moves_size], payload[-8 - moves_size : -8]
    floor, share = (bound, 0) if not fields else fields[1:3] if fields[0] == 0 else (0, fields[0])
    terms = (floor, abs(share), (low, high))
    if kind < 16:
        values = decode_payload(payload, version, spec, shape, dtype, bound, fills)
        if fields:
            return pointwise.decode(values, fields, codes_of(dtype), (low, high)), moves, terms
        return *shifted(clamp(values, bound, fills, (low, high)), moves, fills, (low, high)), terms
    if payload[:4] == bytes(4):
        return np.frombuffer(payload, dtype, math.prod(shape), 4), moves, terms
    inner, _, inner_terms = decode_unrefined(payload)
    if np.issubdtype(dtype, np.complexfloating):
        return inner.reshape(2, -1).T.copy().view(dtype).reshape(shape), moves, inner_terms
    codes = {float(code) for code in CODES.split()} - {-99, 999}
    return narrow.decode(inner.ravel(), dtype, bound, {*fills, *codes}, (low, high)).reshape(shape), moves, terms


def hash_word(word, place):
    x = (word + 0x9E3779B9 * place) % 2**32
    x = (x ^ x >> 16) * 0x85EBCA6B % 2**32
    return (x ^ x >> 15) * 0xC2B2AE35 % 2**32


def codes_of(dtype):
    codes = np.array(CODES.split(), float)
    return np.unique(np.concatenate([codes, codes.astype("f4")]).astype(dtype))


def decode_payload(payload, version, spec, shape, dtype, bound, fills):
    name, *settings = spec.split(":")
    if name == "palette":
        return lossless.decode_palette(payload, shape, dtype, decode_frame)
    options = dict(setting.split("=") for setting in settings)
    fills = np.concatenate([fills, codes_of(dtype)]).astype(dtype)
    folded, moved = fold(shape, options["fold"]) if "fold" in options else (shape, 1)
    if name == "cuszp":
        values = tiled.decode(payload, folded, dtype, bound, fills, options)
    elif payload[:4] == b"\xff\xff\xff\xff":
        values = np.frombuffer(payload, dtype, offset=4).copy()
    else:
        values = INTERLEAVED[name, version].decode(payload[4:], folded, dtype, bound, options)
    return values.reshape(moved, -1).T.reshape(shape)


def clamp(values, bound, fills, ends):
    dtype = values.dtype.type
    fills = np.concatenate([fills, codes_of(dtype)]).astype(dtype)
    low, high = map(dtype, ends)
    if low <= high:
        is_near = (values >= dtype(float(low) - 2 * bound)) & (values <= dtype(float(high) + 2 * bound))
        is_ordinary = is_near & np.isfinite(values) & ~np.isin(values, fills)
        values[is_ordinary & (values < low)], values[is_ordinary & (values > high)] = low, high
    return values


def fold(shape, letters):
    """Return the shape that the codec sees, and the product of the extents that have become the slowest."""
    extents = [extent for extent in reversed(shape) if extent != 1]
    extents = [*extents[:4], math.prod(extents[4:])][: len(extents)]
    kept, moved = [], 1
    for letter, extent in zip("xyztu", extents, strict=False):
        if letter in letters:
            kept.append(extent)
        elif kept:
            kept[-1] *= extent
        else:
            moved *= extent
    if not kept:
        return [moved], 1
    kept[-1] *= moved
    return kept[::-1], moved
