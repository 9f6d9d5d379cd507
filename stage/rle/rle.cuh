// Folds each run of zeros into the token of the value that ends it. The twin of rle.go and internal/stage/symbols.
// Work goes by the token and not by the value, so a strip's residuals wait in shared memory, at 16 bits each.
#pragma once

#include "stage/radius/radius.cuh"

namespace gosz {
namespace rle {

constexpr int kSmall = 2;
constexpr u32 kFirstRun = radius::kOutlier + 32, kFirstSkip = kFirstRun + 32 * (2 * kSmall + 1), kEnd = kFirstSkip + 31;
// Stands where a pair has one token only.
constexpr u32 kNothing = radius::kOutlier + 1;

// The words at the start of the warp's rows that are left to the caller.
constexpr u32 kCallersWords = 448;

class Residuals {
 protected:
  static constexpr int kPitch = kBlockLen + 4, kQuads = 32 * kPitch * sizeof(short) / sizeof(Quad);
  struct alignas(8) Four {
    short at[4];
  };
  short* residuals;

  GOSZ_DEVICE explicit Residuals(Rows& rows) : residuals(reinterpret_cast<short*>(rows.own() + kCallersWords)) {}
  GOSZ_DEVICE Four& four(int i) const { return *reinterpret_cast<Four*>(residuals + lane() * kPitch + i); }
};

// The tokens of a lane's block.
class Tokens : Residuals {
  u32 set;
  int start;  // where the zeros before its first value begin, from the start of the block

 public:
  GOSZ_DEVICE Tokens(u32 nonzero, int start, Rows& rows) : Residuals(rows), set(nonzero), start(start) {}

  // Returns `start`, for runs that stay within chunks of `blocks` blocks. The whole warp must call it.
  static GOSZ_DEVICE int find_start(u32 nonzero, u32 blocks) {
    const u32 first = lane() & -blocks, earlier = ballot(nonzero) & lanes_below() & -(1u << first);
    const u32 end = from_lane(kBlockLen * lane() + bit_length(nonzero), bit_length(earlier) - 1);
    return int((earlier ? end : kBlockLen * first) - kBlockLen * lane());
  }

  // Call it before each.
  GOSZ_DEVICE void hold(const Block& block) const {
    GOSZ_UNROLL
    for (int i = 0; i < kBlockLen; i += 4) {
      const auto pair = [&](int j) { return permute(radius::symbol(block[j]), radius::symbol(block[j + 1]), 0x5410); };
      four(i) = bit_cast<Four>(pair(i) | u64(pair(i + 2)) << 32);
    }
  }

  // Calls f with the tokens in order, two at a time. The last lane ends the strip.
  template <class F>
  GOSZ_DEVICE void each(F f) const {
    int next = start;
    GOSZ_NO_UNROLL
    for (u32 left = set; left; left &= left - 1) {
      const int i = lowest_bit(left), symbol = residuals[lane() * kPitch + i];
      const u32 group = symbol - (radius::kZero - kSmall);
      const bool small = group <= 2 * kSmall;
      const int gap = i - next - !small;
      next = i + 1;
      if (gap >= 32) f(kFirstSkip + gap / 32 - 1, kNothing);
      f(gap < 0 ? kNothing : kFirstRun + 32 * (small ? group : kSmall) + (gap & 31), small ? kNothing : symbol);
    }
    if (lane() == 31 && next < kBlockLen) f(kEnd, kNothing);
  }
};

// Collects a strip's residuals from its tokens.
class Expander : Residuals {
 public:
  // What a token does.
  struct Step {
    u32 gap;
    int value;

    // token is given less radius::kZero.
    GOSZ_DEVICE explicit Step(int token) : gap(0), value(token) {
      const int run = token - int(kFirstRun - radius::kZero);
      if (run >= 0) gap = run & 31, value = (run >> 5) - kSmall;
      if (run >= int(kFirstSkip - kFirstRun)) gap = 32 * gap + 31, value = 0;
    }
  };

  // The whole warp must call it.
  GOSZ_DEVICE explicit Expander(Rows& rows) : Residuals(rows) {
    GOSZ_UNROLL
    for (int j = 0; j < kQuads; j += 32) {
      if (j + lane() < kQuads) reinterpret_cast<Quad*>(residuals)[j + lane()] = {};
    }
    __syncwarp();
  }

  // Takes a step from a position of the strip, and returns the next. Nothing is stored from `end` on.
  GOSZ_DEVICE u32 put(u32 at, Step step, u32 end) const {
    at += step.gap;
    if (at < end) residuals[at + at / kBlockLen * (kPitch - kBlockLen)] = short(step.value);
    return at + 1;
  }

  // The whole warp must call it.
  GOSZ_DEVICE void get(Block& block) const {
    __syncwarp();
    GOSZ_UNROLL
    for (int i = 0; i < kBlockLen; i += 4) {
      const Four values = four(i);
      GOSZ_UNROLL
      for (int c = 0; c < 4; c++) block[i + c] = values.at[c];
    }
  }
};

GOSZ_DEVICE u32 nonzero(const Block& block) {
  return radius::members(block, [](u32 r) { return r != 0; });
}

class Coder : public StripCoder {
  static constexpr u32 kLen = 32 * kBlockLen;
  radius::Outliers outliers;
  u32 set, count;
  int start;

 public:
  GOSZ_DEVICE void measure(Block& block, u32, Rows& rows) {
    set = nonzero(block);
    start = Tokens::find_start(set, 32);
    const Tokens tokens(set, start, rows);
    __syncthreads();
    tokens.hold(block);
    count = 0;
    tokens.each([&](u32 first, u32 second) { count += (first != kNothing) + (second != kNothing); });
    const u32 far = radius::members(block, [](u32 r) { return radius::symbol(r) == radius::kOutlier; });
    if (any_lane(far)) outliers.measure(block, far);
    words = (warp_sum(count) + 1) / 2 + outliers.words;
    tag = outliers.tag;
  }

  GOSZ_DEVICE void write(u32* dst, Block& block, Rows& rows) const {
    u16* tokens = reinterpret_cast<u16*>(dst);
    u32 at = scan::warp_inclusive(count) - count;
    Tokens(set, start, rows).each([&](u32 first, u32 second) {
      if (first != kNothing) tokens[at++] = u16(first);
      if (second != kNothing) tokens[at++] = u16(second);
    });
    if (lane() == 31 && at % 2) tokens[at] = 0;
    outliers.write(dst + words - outliers.words, block, rows);
  }

  // The lanes take 32 tokens at a time, and a prefix sum gives their positions.
  GOSZ_DEVICE bool read(Block& block, const u32* src, u32 words, u32 tag, u32, Rows& rows) const {
    const Expander expander(rows);
    u32 at = 0, used = 0;
    while (at < kLen && used < 2 * words) {
      const bool exists = used + lane() < 2 * words;
      const Expander::Step step((exists ? load_constant(reinterpret_cast<const u16*>(src) + used + lane()) % 2048 : 0) -
                                int(radius::kZero));
      const u32 length = exists ? step.gap + 1 : 0, end = at + scan::warp_inclusive(length);
      if (exists) expander.put(end - length, step, kLen);
      used += __popc(ballot(exists && end - length < kLen));
      at = from_lane(end, 31);
    }
    expander.get(block);
    return at >= kLen && radius::Outliers::patch(block, src, words, tag, rows) == (used + 1) / 2;
  }
};

}  // namespace rle
}  // namespace gosz
