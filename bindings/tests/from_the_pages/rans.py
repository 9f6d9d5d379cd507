"""docs/spec/rans.md."""

import bisect
import collections
import itertools
import math

import numpy as np

from .basics import Bits, ceil

# `widths` has each symbol's raw bits, and `chance` takes a built-in table and a symbol.
Alphabet = collections.namedtuple("Alphabet", "widths chance")


def beyond(table, size):
    t = size / (2 ** (table // 3) / 32 * [1, 1.26, 1.5874][table % 3])
    share = 1 / (1 + t * (0.175 + t * 0.041))
    share *= share
    return share * share


def firsts_of(widths, least=0):
    """Return where each range starts, and where the last ends."""
    return list(itertools.accumulate((2**width for width in widths), initial=least))


def of_ranges(ranges, others, least, from_on):
    firsts = firsts_of(ranges, least)
    return Alphabet(
        [*ranges, *others], lambda i, s: from_on(i, firsts[s]) - from_on(i, firsts[s + 1]) if s < len(ranges) else 0
    )


def numbers(ranges, others=()):
    """Take the raw bits of the ranges, and of any symbols after them."""

    def from_on(i, n):
        return (beyond(i, n / 2 - 0.5) + beyond(i, n / 2 + 0.5)) * 0.5 if n and n % 2 == 0 else beyond(i, n * 0.5)

    return of_ranges(ranges, others, 0, from_on)


def sizes(ranges, others, least):
    return of_ranges(ranges, others, least, lambda i, n: beyond(i, n - 0.5) / beyond(i, least - 0.5))


def digits_of(quad):
    return [quad // 3**place % 3 for place in range(4)]


def quad_chance(table, quad):
    total = 0
    for i in max(table - 2, 0), table, table + 1:
        chances = [1 - beyond(i, 0.5), beyond(i, 0.5) - beyond(i, 1.5), beyond(i, 1.5)]
        total += math.prod(chances[digit] for digit in digits_of(quad))
    return total / 3


QUADS = Alphabet([sum(map(bool, digits_of(quad))) for quad in range(81)], quad_chance)


def read_shares(bits, alphabet, default):
    is_own, table = (bits.take(1), default + bits.code(1)) if bits.take(1) else (False, default)
    chances = [int(2**16 * alphabet.chance(table, symbol)) for symbol in range(len(alphabet.widths))]
    if not is_own:
        return [max(c, 1) for c in chances]
    norm, shares = bits.number(4), []
    for symbol, c in enumerate(chances):
        if symbol % 8 == 0:
            has_share = bits.take(1)
        e = min((norm * math.isqrt(16 * c) + 512) // 1024, 255)
        shares.append((e + bits.code(max(e.bit_length() - 2, 0))) ** 2 if has_share else 0)
    return shares


class Table:
    def __init__(self, shares, widths):
        total, likeliest = sum(shares), shares.index(max(shares))
        room = 4096 - sum(0 < 4096 * share < total for share in shares)
        wants = {s: max((2 * share * room + total) // (2 * total), 1) for s, share in enumerate(shares) if share}
        others = sorted((s for s in wants if s != likeliest), key=lambda s: wants[s] < 8)
        borders = itertools.accumulate((wants[s] for s in others), initial=4096 - sum(wants[s] for s in others))
        first_fine = (4096 - 7 * len(shares)) // 8 * 8
        self.borders = [0, *((border + 4) // 8 * 8 if border < first_fine else border for border in borders)]
        self.symbols, self.widths = [likeliest, *others], widths


class Stream:
    def __init__(self, pieces, states, groups):
        self.pieces, self.groups, self.is_silent = pieces, groups, not any(pieces)
        self.states = [
            0 if self.is_silent else pieces[0].popleft() + 2**16 * pieces[0].popleft() for _ in range(states)
        ]
        self.enter(0, 0)

    def enter(self, group, section):
        self.tables, self.piece = self.groups[group], self.pieces[section]

    def take_bits(self, lane, x, width):
        x, bits = divmod(x, 2**width)
        self.states[lane % len(self.states)] = x if x >= 2**16 or self.is_silent else x * 2**16 + self.piece.popleft()
        return bits

    def symbol(self, lane, context):
        """Return a symbol and its first raw bits. In a step, the lanes that are not idle must ask in order."""
        table, (high, slot) = self.tables[context], divmod(self.states[lane % len(self.states)], 4096)
        k = bisect.bisect_right(table.borders, slot) - 1
        symbol, (start, end) = table.symbols[k], table.borders[k : k + 2]
        return symbol, self.take_bits(lane, (end - start) * high + slot - start, min(table.widths[symbol], 4))

    def step(self, contexts):
        """Take and return a dict by lane."""
        return {lane: self.symbol(lane, contexts[lane]) for lane in sorted(contexts)}

    def rounds(self, widths):
        """Return so many further raw bits for each lane of a dict."""
        bits = dict.fromkeys(widths, 0)
        for done, lane in itertools.product(range(0, max(widths.values(), default=0), 10), sorted(widths)):
            if widths[lane] > done:
                x = self.states[lane % len(self.states)]
                bits[lane] += self.take_bits(lane, x, min(widths[lane] - done, 10)) << done
        return bits

    def is_done(self):
        return self.is_silent or (set(self.states) == {2**16} and not any(self.pieces))


def read_list(bits, count):
    width = bits.take(5)
    return [bits.take(width) for _ in range(count)]


def open_payload(data, values, contexts, most_streams, records, groups=1, sections=1):
    """Return the model's records and the streams. A context is its alphabet and its default."""
    bits = Bits(data)
    states, streams = 2 ** bits.take(3), 1 + bits.take((most_streams - 1).bit_length())
    lengths = read_list(bits, sections * streams)
    spans = read_list(bits, 1 if values <= 2**17 else ceil(groups * len(contexts), 4 if values <= 2**25 else 1))
    record_lengths = [bits.take(1) and 1 + bits.number(5) for _ in range(records)]
    model = [Bits(bits.take(length).to_bytes(ceil(length, 8), "little")) for length in record_lengths]
    tables_end = bits.at + sum(spans)
    tables = [[Table(read_shares(bits, *context), context[0].widths) for context in contexts] for _ in range(groups)]
    assert bits.at == tables_end
    ends = list(itertools.accumulate(lengths, initial=ceil(bits.at, 16)))
    assert len(data) == 4 * ceil(ends[-1], 2)
    halves = np.frombuffer(data, "<u2").tolist()
    pieces = [collections.deque(halves[first:end]) for first, end in itertools.pairwise(ends)]
    return model, [Stream(pieces[i::streams], states, tables) for i in range(streams)]
