// cuSZp's fixed-length coder. The twin of bitpack.go. The whole warp must make each call.
#pragma once

#include "stage/bitshuffle/bitshuffle.cuh"

namespace gosz {

// One number for each lane, stored as the bit planes of its excess over the least.
namespace column {

GOSZ_DEVICE void write(u32* dst, u32 excess, u32 planes) {
  u32 mine = 0;
  GOSZ_NO_UNROLL
  for (u32 p = 0; p < planes; p++) {
    const u32 plane = ballot(excess >> p & 1);
    if (lane() == p) mine = plane;
  }
  if (lane() < planes) dst[lane()] = mine;
}

GOSZ_DEVICE u32 read(const u32* src, u32 planes) {
  const u32 mine = lane() < planes ? load_constant(src + lane()) : 0;
  u32 excess = 0;
  GOSZ_NO_UNROLL
  for (u32 p = 0; p < planes; p++) excess |= (from_lane(mine, p) >> lane() & 1) << p;
  return excess;
}

}  // namespace column

class BitPacker {
  static constexpr int kLeastBits = 6;
  static constexpr u32 kSign = 1u << 31;

  bool heads_apart;
  u32 width, widest, head, least_head, head_words;

  template <int kBytes>
  GOSZ_DEVICE void get_planes(u32 (&block)[kBlockLen], const u32* src) const {
    u32 planes[8 * kBytes], at = 0;
    GOSZ_UNROLL
    for (int p = 0; p < 8 * kBytes; p++) {
      const u32 holders = ballot(width > p);
      planes[p] = width > p ? load_constant(src + (at + __popc(holders & lanes_below()))) : 0;
      at += __popc(holders);
    }
    // A second loop, so that no load waits for the one before.
    GOSZ_UNROLL
    for (int p = 1; p < 8 * kBytes; p++) {
      if (width <= p) planes[p] = planes[p - 1];
    }
    bitshuffle::from_planes<kBytes>(block, planes);
  }

 public:
  u32 words, tag;  // of the strip, once it is measured

  GOSZ_DEVICE explicit BitPacker(bool heads_apart = false) : heads_apart(heads_apart) {}

  // Finds the strip's size and tag. Residuals outside the array must be zero.
  GOSZ_DEVICE void measure(u32 (&block)[kBlockLen], u32 /* valid */) {
    head_words = 0;
    if (heads_apart) {
      head = block[0] ^ kSign;
      block[0] = 0;
      least_head = warp_min(head);
      const u32 planes = bit_length(warp_or(head - least_head));
      if (planes || least_head != kSign) head_words = 1 + planes;
    }
    u32 changes = 0;
    GOSZ_UNROLL
    for (int i = 0; i < kBlockLen; i++) changes |= block[i] ^ block[i] * 2;
    width = bit_length(changes);
    widest = warp_max(width);
    const u32 least = warp_min(width), spread = bit_length(widest - least);
    tag = least | spread << kLeastBits;
    words = spread + warp_sum(width) + head_words;
  }

  // Does the part of the packing that needs no place in the output, while that place is being found.
  GOSZ_DEVICE void prepare(u32 (&block)[kBlockLen]) const {
    if (widest > 16) {
      bitshuffle::to_planes<4>(block);
    } else if (widest > 8) {
      bitshuffle::to_planes<2>(block);
    } else if (widest > 0) {
      bitshuffle::to_planes<1>(block);
    }
  }

  GOSZ_DEVICE void write(u32* dst, const u32 (&planes)[kBlockLen]) const {
    u32 at = tag >> kLeastBits;
    column::write(dst, width - tag % (1 << kLeastBits), at);
    GOSZ_UNROLL
    for (int p = 0; p < kBlockLen; p++) {
      if (p % 2 == 0 && widest <= p) break;
      const u32 holders = ballot(width > p);
      store_if(width > p, dst + (at + __popc(holders & lanes_below())), planes[p]);
      at += __popc(holders);
    }
    if (head_words) {
      if (lane() == 0) dst[at] = least_head ^ kSign;
      column::write(dst + at + 1, head - least_head, head_words - 1);
    }
  }

  // Sets the block from a strip's words and tag. Returns whether they are well formed.
  GOSZ_DEVICE bool read(u32 (&block)[kBlockLen], const u32* src, u32 words, u32 tag, u32 /* valid */) {
    const u32 spread = tag >> kLeastBits;
    width = tag % (1 << kLeastBits) + column::read(src, lesser(spread, words));
    widest = warp_max(width);
    const u32 heads_at = spread + warp_sum(width);
    const bool ok = widest <= kBlockLen && words - heads_at <= (heads_apart ? 1 + 32 : 0);
    if (!ok) width = widest = 0;
    if (widest <= 8) {
      get_planes<1>(block, src + spread);
    } else if (widest <= 16) {
      get_planes<2>(block, src + spread);
    } else {
      get_planes<4>(block, src + spread);
    }
    if (heads_apart && ok && words > heads_at) {
      block[0] = load_constant(src + heads_at) + column::read(src + heads_at + 1, words - heads_at - 1);
    }
    return ok;
  }
};

}  // namespace gosz
