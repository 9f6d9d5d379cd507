// Interleaved rANS: a warp takes a stream, and each lane has a state. The twin of ans.go, encode.go and decode.go.
#pragma once

#include "stage/tile/tile.cuh"

namespace gosz {
namespace ans {

enum Token : u32 { kAnyNumber = 28, kExact, kRepeat, kSpecial, kTokens };

constexpr u32 kScaleBits = 12, kLeastState = 1 << 16, kRoundBits = 16, kInlineBits = 10, kAbsent = ~0u;

// For the tokens under kAnyNumber.
GOSZ_DEVICE u32 token_bits(u32 t) { return t < 12 ? 0 : t < 14 ? 1 : t < 18 ? t / 2 - 4 : t - 12; }
GOSZ_DEVICE u32 first_number(u32 t) {
  return t < 12 ? t : t < 14 ? 2 * t - 12 : (t < 18 ? 2 + t % 2 : 1) << token_bits(t);
}

GOSZ_DEVICE u32 size_class(u32 size) {
  const u32 n = (size >> 1) + 1, octave = bit_length(n) - 1;
  return 2 * octave + (2 * n >> octave & 1);
}

struct Symbol {
  u32 bits;

  static GOSZ_DEVICE Symbol of(u32 context, u32 token, u32 width) {
    return {context << 22 | token << 17 | width << kInlineBits};
  }
  GOSZ_DEVICE bool is_absent() const { return bits == kAbsent; }
  GOSZ_DEVICE u32 entry() const { return bits >> 17; }
  GOSZ_DEVICE u32 token() const { return entry() % kTokens; }
  GOSZ_DEVICE u32 width() const { return is_absent() ? 0 : bits >> kInlineBits & 127; }
};

// B is as wide as a value.
template <class B>
struct Symbols {
  Symbol* list;
  B* wide;

  GOSZ_DEVICE void set_absent(u32 i) const { list[i] = {kAbsent}; }

  GOSZ_DEVICE void set_bits(u32 i, u32 context, u32 token, B bits) const {
    list[i] = Symbol::of(context, token, 8 * sizeof(B)), wide[i] = bits;
  }

  GOSZ_DEVICE void set_number(u32 i, u32 context, B number, u32 shift) const {
    const B high = number >> shift;
    if (high >> 16) return set_bits(i, context, kAnyNumber, number);
    u32 token = u32(high), width = shift;
    if (high >= 12) {
      const u32 length = bit_length(u32(high));
      token = length == 4 ? token / 2 + 6 : length < 7 ? 2 * length + 2 + (token >> (length - 2)) : length + 11;
      width += token_bits(token);
    }
    // Each range starts at a multiple of its size.
    const B rest = number & ((B(1) << width) - 1);
    list[i] = {Symbol::of(context, token, width).bits | (width <= kInlineBits ? u32(rest) : 0)};
    if (width > kInlineBits) wide[i] = rest;
  }
};

// A token's start in the low half, and its frequency in the high.
using Share = u32;

// Returns where the stream starts, in halves of words that end at `halves + at`. The whole warp must call it.
template <class B>
GOSZ_DEVICE u64 encode(u16* halves, u64 at, const Symbols<B>& symbols, u32 length, const Share* shares) {
  constexpr int kBatch = 16;  // steps whose loads overlap
  u32 x = kLeastState;
  const auto move_half = [&](bool moves) {
    const u32 movers = ballot(moves);
    at -= __popc(movers);
    if (moves) halves[at + __popc(movers & lanes_below())] = u16(x), x >>= kRoundBits;
  };
  for (int last = int(length - 32 + lane()); last >= 0; last -= 32 * kBatch) {
    Symbol own[kBatch];
    Share share[kBatch];
    GOSZ_UNROLL
    for (int k = 0; k < kBatch; k++) own[k] = last >= 32 * k ? symbols.list[last - 32 * k] : Symbol{kAbsent};
    GOSZ_UNROLL
    for (int k = 0; k < kBatch; k++) {
      // An absent symbol has every slot, which leaves the state as it is.
      share[k] = own[k].is_absent() ? 1 << (kScaleBits + 16) : load_constant(shares + own[k].entry());
    }
    // A state waits on each division, but reciprocals can be found side by side.
    u32 reciprocals[kBatch], has_raw_bits = 0;
    GOSZ_UNROLL
    for (int k = 0; k < kBatch; k++) reciprocals[k] = ~0u / (share[k] >> 16), has_raw_bits |= (own[k].width() > 0) << k;
    has_raw_bits = warp_or(has_raw_bits);
    GOSZ_UNROLL
    for (int k = 0; k < kBatch; k++) {
      if (has_raw_bits >> k & 1) {
        const u32 raw_bits = own[k].width(), widest = warp_max(raw_bits);
        const B bits = raw_bits > kInlineBits ? symbols.wide[last - 32 * k] : own[k].bits;
        GOSZ_NO_UNROLL
        for (int from = (widest - 1) & -kRoundBits; from >= 0; from -= kRoundBits) {
          const u32 width = lesser(greater(int(raw_bits) - from, 0), int(kRoundBits));
          move_half(u64(x) << width >> 32);
          x = x << width | (u32(bits >> from) & ((1 << width) - 1));
        }
      }
      const u32 frequency = share[k] >> 16;
      move_half(x >> (32 - kScaleBits) >= frequency);
      u32 quotient = __umulhi(x, reciprocals[k]);
      quotient += x - quotient * frequency >= frequency;
      x += quotient * ((1 << kScaleBits) - frequency) + u16(share[k]);
    }
  }
  at -= 64;
  halves[at + 2 * lane()] = u16(x), halves[at + 2 * lane() + 1] = u16(x >> 16);
  return at;
}

// Where each token's slots start, and then where the last ends. The padding spreads contexts over the banks.
struct Starts {
  u16 of[kTokens + 2];
};

// Sets the starts of some contexts. The whole thread block must call it, and synchronize before it uses them.
GOSZ_DEVICE void load_starts(Starts* starts, const Share* shares, u32 contexts) {
  for (u32 i = threadIdx.x; i < contexts * kTokens; i += blockDim.x) {
    starts[i / kTokens].of[i % kTokens] = u16(shares[i]);
    if (i % kTokens == 0) starts[i / kTokens].of[kTokens] = 1 << kScaleBits;
  }
}

// One lane's part of a decoder, which can wait in memory between kernels. The whole warp must make each call.
template <class B>
class Decoder {
  const u16* halves;
  u32 words, at, x;
  u32 own_range;  // of the token that has the lane's number: its first number, and then its raw bits
  u32 ahead;      // the half that lies so many lanes on in the stream, loaded before it is needed
  B last;

  GOSZ_DEVICE void look_ahead() { ahead = at + lane() < 2 * words ? load_constant(halves + at + lane()) : 0; }

  GOSZ_DEVICE void refill(bool moves) {
    const u32 movers = ballot(moves), half = from_lane(ahead, __popc(movers & lanes_below()));
    if (moves) x = x << kRoundBits | half;
    at += __popc(movers);
    look_ahead();
  }

 public:
  GOSZ_DEVICE void start(const u32* stream, u32 stream_words) {
    halves = reinterpret_cast<const u16*>(stream), words = stream_words, at = 64, last = 0;
    x = lane() < words ? load_constant(stream + lane()) : 0;
    own_range = lane() < kAnyNumber ? first_number(lane()) << 8 | token_bits(lane()) : 0;
    look_ahead();
  }

  // Returns the token, which is never kRepeat, and sets the number or the value's bits.
  GOSZ_DEVICE u32 decode(B& value, bool is_present, const Starts& starts, u32 shift) {
    value = 0;
    if (!words) return 0;
    const u32 slot = x % (1 << kScaleBits);
    u32 token = 0;
    GOSZ_UNROLL
    for (u32 half = kTokens / 2; half; half /= 2) token += starts.of[token + half] <= slot ? half : 0;
    const u32 start = starts.of[token];
    if (is_present) x = (starts.of[token + 1] - start) * (x >> kScaleBits) + slot - start;
    refill(is_present && x < kLeastState);
    const u32 range = from_lane(own_range, token);
    int left = token < kAnyNumber ? u8(range) + shift : token == kRepeat ? 0 : 8 * sizeof(B);
    if (!is_present) left = 0, token = 0;
    value = B(range >> 8) << shift;
    GOSZ_NO_UNROLL
    for (u32 from = 0; any_lane(left > 0); from += kRoundBits, left -= kRoundBits) {
      const u32 width = lesser(greater(left, 0), int(kRoundBits));
      value += B(u64(x & ((1 << width) - 1)) << from);
      x >>= width;
      refill(width && x < kLeastState);
    }
    if (token == kSpecial) last = value;
    if (token == kRepeat) value = last, token = kSpecial;
    return token;
  }

  GOSZ_DEVICE bool is_done() const { return !words || (!any_lane(x != kLeastState) && (at + 1) / 2 == words); }
};

}  // namespace ans
}  // namespace gosz
