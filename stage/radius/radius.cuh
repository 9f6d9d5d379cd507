// Quant codes, and the list of outliers that ends a strip. The twin of radius.go and internal/stage/symbols.
#pragma once

#include "stage/scan/scan.cuh"
#include "stage/strips/coder.cuh"
#include "stage/tile/transfer.cuh"

namespace gosz {
namespace radius {

constexpr u32 kZero = 512, kOutlier = 2 * kZero;
constexpr int kTagBits = 2;

GOSZ_DEVICE u32 symbol(u32 residual, u32 offset = 0) { return lesser(residual + (kZero | offset), kOutlier); }

// The values of a block that have a property.
template <class Test>
GOSZ_DEVICE u32 members(const Block& block, Test test) {
  u32 set = 0;
  GOSZ_UNROLL
  for (int i = 0; i < kBlockLen; i++) {
    if (test(block[i])) set |= 1u << i;
  }
  return set;
}

// The whole warp must make each call. Those that take rows overwrite the warp's own part.
class Outliers {
  u32 set = 0;

 public:
  u32 words = 0, tag = 0;

  // The bytes of each.
  static GOSZ_DEVICE u32 size_of(u32 tag) { return (1 << tag % (1 << kTagBits)) / 2; }

  // The one that starts so many bytes into the words.
  static GOSZ_DEVICE int listed(const u32* words, u32 at, u32 size) {
    const u32 unused = 32 - 8 * size;
    return int(load_constant(words + at / 4) >> at % 4 * 8 << unused) >> unused;
  }

  // Some lane's `which` must not be empty.
  GOSZ_DEVICE void measure(const Block& block, u32 which) {
    set = which;
    u32 changes = 1;
    GOSZ_UNROLL
    for (int i = 0; i < kBlockLen; i++) {
      if (set >> i & 1) changes |= block[i] ^ block[i] * 2;
    }
    tag = 1 + bit_length((bit_length(warp_or(changes)) - 1) / 8);
    words = (warp_sum(__popc(set)) * size_of(tag) + 3) / 4;
  }

  GOSZ_DEVICE void write(u32* dst, const Block& block, Rows& rows) const {
    if (!words) return;
    if (lane() == 0) dst[words - 1] = 0;
    __syncwarp();
    rows.put(block);
    u32 at = scan::warp_inclusive(__popc(set)) - __popc(set);
    GOSZ_NO_UNROLL
    for (u32 left = set; left; left &= left - 1, at++) {
      const u32 residual = rows.at(threadIdx.x, lowest_bit(left));
      if (tag == 1) reinterpret_cast<u8*>(dst)[at] = u8(residual);
      if (tag == 2) reinterpret_cast<u16*>(dst)[at] = u16(residual);
      if (tag == 3) dst[at] = residual;
    }
  }

  // Replaces each kOutlier - kZero from the list that ends src. Returns the words before the list, or a negative
  // number.
  static GOSZ_DEVICE int patch(Block& block, const u32* src, u32 words, u32 tag, Rows& rows) {
    const u32 size = size_of(tag);
    if (!size) return words;
    const u32 set = members(block, [](u32 r) { return r == kOutlier - kZero; }),
              end = scan::warp_inclusive(__popc(set));
    const int before = words - (from_lane(end, 31) * size + 3) / 4;
    if (before < 0) return before;
    __syncwarp();
    rows.put(block);
    u32 at = 4 * before + (end - __popc(set)) * size;
    GOSZ_NO_UNROLL
    for (u32 left = set; left; left &= left - 1, at += size) {
      rows.at(threadIdx.x, lowest_bit(left)) = listed(src, at, size);
    }
    rows.get(block);
    return before;
  }
};

class Coder : public StripCoder {
  static constexpr u32 kSymbolWords = 32 * kBlockLen / 2;
  Outliers outliers;

 public:
  GOSZ_DEVICE void measure(Block& block, u32, Rows&) {
    const u32 set = members(block, [](u32 r) { return symbol(r) == kOutlier; });
    if (any_lane(set)) outliers.measure(block, set);
    words = kSymbolWords + outliers.words;
    tag = outliers.tag;
  }

  GOSZ_DEVICE void write(u32* dst, Block& block, Rows& rows) const {
    outliers.write(dst + kSymbolWords, block, rows);
    transfer::transpose(block, rows);
    GOSZ_UNROLL
    for (int i = 0; i < kBlockLen; i++) reinterpret_cast<u16*>(dst)[32 * i + lane()] = u16(symbol(block[i]));
  }

  GOSZ_DEVICE bool read(Block& block, const u32* src, u32 words, u32 tag, u32, Rows& rows) const {
    if (words < kSymbolWords) return false;
    GOSZ_UNROLL
    for (int i = 0; i < kBlockLen; i++) {
      block[i] = load_constant(reinterpret_cast<const u16*>(src) + 32 * i + lane()) - kZero;
    }
    transfer::transpose(block, rows);
    return Outliers::patch(block, src, words, tag, rows) == kSymbolWords;
  }
};

}  // namespace radius
}  // namespace gosz
