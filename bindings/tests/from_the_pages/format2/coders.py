"""docs/spec/interleaved-2.md: the records, the two coders, and the axes."""

import bisect
import collections
import itertools
import math

import numpy as np

from ..basics import Bits, Fields, ceil, signed, words_of

NUMBER, EXACT, SPECIAL = range(3)

WIDTHS = [0] * 12 + [1, 1, 3, 3, 4, 4] + list(range(6, 16))
FIRSTS = [0, *itertools.accumulate(2**w for w in WIDTHS)]


def size_class(size):
    n = size // 2 + 1
    octave = n.bit_length() - 1
    return 2 * octave + (2 * n >> octave) % 2


class Record(Bits):
    def filter(self, allowed):
        """Return the weights that are not zero, by column."""
        if not self.take(1):
            return {}
        d = self.take(3)
        weights = {k: self.code(9 - d) * 2**d for k in sorted(allowed) if self.take(1)}
        return {k: weight for k, weight in weights.items() if weight}

    def table(self):
        """Return the first slot of each token, and then the end of the last."""
        kind = self.take(2)
        if kind == 0:
            return None
        shares = built_in(self.take(6)) if kind == 1 else [root**2 for root in self.roots()]
        room = 4096 - sum(map(bool, shares))
        frequencies = [share and 1 + share * room // sum(shares) for share in shares]
        frequencies[shares.index(max(shares))] += 4096 - sum(frequencies)
        return [0, *itertools.accumulate(frequencies)]

    def roots(self):
        last, roots = self.take(5), [self.code(4)]
        for t in range(1, 32):
            if t <= last:
                roots.append(roots[-1] + self.code(max(roots[-1].bit_length() - 3, 0)))
            else:
                roots.append(self.code(0) if t >= 29 else 0)
        return roots


def built_in(i):
    squarings, scale = 2 + 2 * (i // 32), math.prod([1.26] * (i % 32), start=0.04)

    def beyond(n):
        x = 1 / (1 + n / (scale * 2**squarings))
        for _ in range(squarings):
            x *= x
        return x

    chances = [beyond(FIRSTS[t]) - beyond(FIRSTS[t + 1]) for t in range(28)] + [0] * 4
    for t in range(1, 11):
        chances[t] = (beyond(t + t % 2 - 1) - beyond(t + t % 2 + 1)) / 2
    return [1 + int(chance * 2**20) for chance in chances]


# What a predictor says of a lane. Only lpc has a guess.
Lane = collections.namedtuple("Lane", "number context shift guess direction", defaults=[None, None])


class Rans:
    def __init__(self, data, tables, value_bits):
        self.states, self.halves = words_of(data[:128]), collections.deque(np.frombuffer(data[128:], "<u2").tolist())
        self.tables, self.value_bits, self.specials = tables, value_bits, [0] * 32

    def put(self, lane, x):
        self.states[lane] = x if x >= 2**16 else x * 2**16 + self.halves.popleft()

    def step(self, lanes):
        if not self.states:
            return [(NUMBER, 0)] * len(lanes)
        tokens = []
        for lane in lanes:
            starts, (high, slot) = self.tables[lane.context], divmod(self.states[lane.number], 4096)
            t = bisect.bisect_right(starts, slot) - 1
            self.put(lane.number, (starts[t + 1] - starts[t]) * high + slot - starts[t])
            tokens.append(t)
        pairs = list(zip(tokens, lanes, strict=True))
        counts = [WIDTHS[t] + lane.shift if t < 28 else self.value_bits * (t != 30) for t, lane in pairs]
        raw = [0] * len(lanes)
        for done, (i, lane) in itertools.product(range(0, max(counts, default=0), 16), enumerate(lanes)):
            if counts[i] > done:
                x, bits = divmod(self.states[lane.number], 2 ** min(counts[i] - done, 16))
                self.put(lane.number, x)
                raw[i] += bits << done
        return [self.meaning(*pair, bits) for pair, bits in zip(pairs, raw, strict=True)]

    def meaning(self, token, lane, bits):
        if token <= 28:
            return NUMBER, bits + (FIRSTS[token] << lane.shift if token < 28 else 0)
        if token == 31:
            self.specials[lane.number] = bits
        return (EXACT, bits) if token == 29 else (SPECIAL, self.specials[lane.number])

    def is_done(self):
        return set(self.states) <= {2**16} and len(self.halves) <= 1


def logistic():
    ratio, lower = 1040706261, []
    odds = (2**30 + ratio) // 2
    for _ in range(288):
        lower.append(odds * 2**16 // (odds + 2**30))
        odds = odds * ratio // 2**30
    return lower[::-1] + [2**16 - chance for chance in lower]


class Adaptive:
    CHANCES = logistic()

    def __init__(self, data, value_bits):
        self.low, self.high, self.code = 0, 2**32 - 1, int.from_bytes(data[:4].ljust(4, b"\0"), "big")
        self.rest, self.value_bits, self.special, self.weights = collections.deque(data[4:]), value_bits, 0, {}

    def bit(self, chance):
        middle = self.low + (self.high - self.low) * chance // 2**16
        is_one = self.code <= middle
        self.low, self.high = (self.low, middle) if is_one else (middle + 1, self.high)
        while self.low >> 24 == self.high >> 24:
            byte = self.rest.popleft() if self.rest else 0
            self.low, self.high = self.low % 2**24 * 256, self.high % 2**24 * 256 + 255
            self.code = self.code % 2**24 * 256 + byte
        return is_one

    def raw(self, count):
        return sum(self.bit(2**15) << i for i in range(count))

    def ask(self, q, lane):
        features = {("context", q, lane.context): 2**15, ("group", q, lane.context // 4): 2**15, (q,): 2**17}
        if lane.guess is not None and q < 12:
            features["count", (lane.guess + lane.direction * signed(q)) % 512, q == 0] = 2**14
        weights = [self.weights.setdefault(key, [0, variance]) for key, variance in features.items()]
        mean, variance = map(sum, zip(*weights, strict=True))
        p = self.CHANCES[min(max(mean // 2**11 + 288, 0), 575)]
        answer = self.bit(p)
        s = p * (2**16 - p) // 2**16
        d = 2**31 // (2**16 + s * variance // 2**16)
        m, t = (answer * 2**16 - p) * d // 2**15, s * d // 2**15
        for weight in weights:
            weight[0] += (weight[1] * m + 2**15) // 2**16
            weight[1] = max(weight[1] - weight[1] ** 2 * t // 2**32, 256)
        return answer

    def value(self, lane):
        if self.ask(0, lane):
            return NUMBER, self.raw(lane.shift)
        if self.ask(12, lane):
            if not self.ask(14, lane):
                return EXACT if self.ask(15, lane) else NUMBER, self.raw(self.value_bits)
            if not self.ask(16, lane):
                self.special = self.raw(self.value_bits)
            return SPECIAL, self.special
        high = next((q for q in range(1, 12) if self.ask(q, lane)), None)
        if high is None:
            n = 2
            while n < 32 and self.ask(13, lane):
                n += 1
            high = 2**n + 8 + self.raw(n)
        return NUMBER, (high << lane.shift) + self.raw(lane.shift)

    def step(self, lanes):
        return [self.value(lane) for lane in lanes]

    def is_done(self):
        return not self.rest


def open_payload(data, options, dtype, streams, contexts, model_records):
    """Return the model's records, and a coder for each stream."""
    f, value_bits = Fields(data), 8 * dtype().itemsize
    if options.get("coder") == "adaptive":
        parts = [f.bytes(f.varint()) for _ in range(model_records + streams)]
        return list(map(Record, parts[:model_records])), [Adaptive(p, value_bits) for p in parts[model_records:]]
    starts, count = f.take(f"{streams + 1}Q"), contexts // 16 + model_records
    body = data[f.at :]
    records = [Record(f.bytes(4 * length)) for length in f.bytes(4 * ceil(count, 4))[:count]]
    tables = [records[context // 16].table() for context in range(contexts)]
    coders = [Rans(body[4 * start : 4 * end], tables, value_bits) for start, end in itertools.pairwise(starts)]
    return records[contexts // 16 :], coders


def in_order(ranges):
    """Return all places, with axis 0 as the fastest."""
    return [place[::-1] for place in itertools.product(*ranges[::-1])]


def squares(offset):
    return sum(step**2 for step in offset)


def offsets(lows, highs):
    every = in_order([range(low, high + 1) for low, high in zip(lows, highs, strict=True)])
    return sorted((o for o in every if o[::-1] > (0, 0, 0, 0)), key=squares)
