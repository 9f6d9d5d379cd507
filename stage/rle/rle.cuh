// Gives each run of zeros in a block one token. The twin of rle.go.
#pragma once

#include "stage/radius/radius.cuh"

namespace gosz {
namespace rle {

constexpr u32 kFirstRun = radius::kOutlier + 1, kRest = radius::kOutlier + kBlockLen;
// Stands at each zero of a run but the last.
constexpr u32 kNothing = kRest + 1;

// Gives the token at each position of a block in turn.
class Tokens {
  u32 offset, run;

 public:
  // offset must be zero. It is for a caller that hides that from the compiler.
  GOSZ_DEVICE explicit Tokens(u32 offset = 0) : offset(offset), run(radius::kOutlier | offset) {}

  GOSZ_DEVICE u32 at(const Block& block, int i) {
    run = block[i] ? radius::kOutlier : run + 1;
    return block[i] ? radius::symbol(block[i], offset) : i == kBlockLen - 1 ? kRest : block[(i + 1) % kBlockLen] ? run : kNothing;
  }
};

// Collects a strip's residuals in shared memory, since a token's position is not known ahead.
class Expander {
  static constexpr int kPitch = kBlockLen + 4;
  struct alignas(8) Four {
    short residuals[4];
  };
  short* residuals;

 public:
  static constexpr int kWords = 5 * 32 * 4;

  // The whole warp must call it, and synchronize before put.
  GOSZ_DEVICE explicit Expander(u32* scratch) : residuals(reinterpret_cast<short*>(scratch)) {
    GOSZ_UNROLL
    for (int j = 0; j < kWords / 4; j += 32) reinterpret_cast<Quad*>(scratch)[j + lane()] = {};
  }

  // Applies a token, given less radius::kZero, at a position of the strip. Returns the next position.
  GOSZ_DEVICE u32 put(u32 at, int token) const {
    const int run = token - int(radius::kOutlier - radius::kZero);
    if (run <= 0) residuals[at + at / kBlockLen * (kPitch - kBlockLen)] = short(token);
    return lesser(at + greater(run, 1), (at | (kBlockLen - 1)) + 1);
  }

  // The whole warp must call it.
  GOSZ_DEVICE void get(Block& block) const {
    __syncwarp();
    GOSZ_UNROLL
    for (int i = 0; i < kBlockLen; i += 4) {
      const Four four = *reinterpret_cast<const Four*>(residuals + lane() * kPitch + i);
      GOSZ_UNROLL
      for (int c = 0; c < 4; c++) block[i + c] = four.residuals[c];
    }
  }
};

class Coder : public StripCoder {
  static constexpr u32 kCountPlanes = 6;
  radius::Outliers outliers;
  u32 count;

 public:
  GOSZ_DEVICE void measure(Block& block, u32, Rows&) {
    Tokens tokens;
    count = 0;
    GOSZ_UNROLL
    for (int i = 0; i < kBlockLen; i++) count += tokens.at(block, i) != kNothing;
    const u32 set = radius::members(block, [](u32 r) { return radius::symbol(r) == radius::kOutlier; });
    if (any_lane(set)) outliers.measure(block, set);
    words = kCountPlanes + (warp_sum(count) + 1) / 2 + outliers.words;
    tag = outliers.tag;
  }

  GOSZ_DEVICE void write(u32* dst, Block& block, Rows& rows) const {
    column::write(dst, count, kCountPlanes);
    u16* staged = reinterpret_cast<u16*>(rows.own());
    u32 at = scan::warp_inclusive(count) - count;
    Tokens tokens;
    GOSZ_UNROLL
    for (int i = 0; i < kBlockLen; i++) {
      const u32 token = tokens.at(block, i);
      if (token != kNothing) staged[at++] = u16(token);
    }
    if (lane() == 31) staged[at] = 0;
    __syncwarp();
    for (u32 i = kCountPlanes + lane(); i < words - outliers.words; i += 32) dst[i] = rows.own()[i - kCountPlanes];
    outliers.write(dst + words - outliers.words, block, rows);
  }

  GOSZ_DEVICE bool read(Block& block, const u32* src, u32 words, u32 tag, u32, Rows& rows) const {
    if (words < kCountPlanes) return false;
    const Expander expander(rows.own());
    const u32 count = column::read(src, kCountPlanes), last = scan::warp_inclusive(count);
    const u32 used = kCountPlanes + (from_lane(last, 31) + 1) / 2, end = (lane() + 1) * kBlockLen;
    if (used > words) return false;
    __syncwarp();
    u32 at = end - kBlockLen, next = last - count;
    for (; next < last && at < end; next++) {
      at = expander.put(at, load_constant(reinterpret_cast<const u16*>(src + kCountPlanes) + next) - int(radius::kZero));
    }
    expander.get(block);
    return !any_lane(next < last || at < end) && radius::Outliers::patch(block, src, words, tag, rows) == used;
  }
};

}  // namespace rle
}  // namespace gosz
