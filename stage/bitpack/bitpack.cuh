// cuSZp's fixed-length coder. The twin of bitpack.go.
#pragma once

#include "stage/bitshuffle/bitshuffle.cuh"

namespace gosz {

class BitPacker : public StripCoder {
  static constexpr u32 kSign = 1u << 31;

  bool heads_apart;
  u32 width, widest, head, least_head, head_words;

  // No block may be wider than kWidest.
  template <int kWidest>
  GOSZ_DEVICE void get_planes(Block& block, const u32* src) const {
    constexpr int kBytes = (kWidest + 7) / 8;
    u32 planes[8 * kBytes], at = 0;
    GOSZ_UNROLL
    for (int p = 0; p < kWidest; p++) {
      const u32 holders = ballot(width > p);
      planes[p] = width > p ? load_constant(address_of(src, at + __popc(holders & lanes_below()))) : 0;
      at += __popc(holders);
    }
    // A second loop, so that no load waits for the one before.
    GOSZ_UNROLL
    for (int p = 1; p < 8 * kBytes; p++) {
      if (p >= kWidest || width <= p) planes[p] = planes[p - 1];
    }
    bitshuffle::from_planes<kBytes>(block, planes);
  }

 public:
  static constexpr int kLeastBits = 6;  // of a tag, for the least width

  GOSZ_DEVICE explicit BitPacker(bool heads_apart = false) : heads_apart(heads_apart) {}

  GOSZ_DEVICE void measure(Block& block, u32, Rows&) {
    head_words = 0;
    if (heads_apart) {
      head = block[0] ^ kSign;
      block[0] = 0;
      least_head = warp_min(head);
      const u32 planes = bit_length(warp_or(head - least_head));
      if (planes || least_head != kSign) head_words = 1 + planes;
    }
    width = bitshuffle::width(block);
    widest = warp_max(width);
    const u32 least = warp_min(width), spread = bit_length(widest - least);
    tag = least | spread << kLeastBits;
    words = spread + warp_sum(width) + head_words;
  }

  GOSZ_DEVICE void prepare(Block& block, Rows&) const {
    if (widest > 16) {
      bitshuffle::to_planes<4>(block);
    } else if (widest > 8) {
      bitshuffle::to_planes<2>(block);
    } else if (widest > 0) {
      bitshuffle::to_planes<1>(block);
    }
  }

  static GOSZ_DEVICE Spool spool(Rows& rows) { return Spool::of(rows.words); }

  GOSZ_DEVICE void write(u32* dst, const Block& planes, Rows&) const {
    u32 at = tag >> kLeastBits;
    column::write(dst, width - tag % (1 << kLeastBits), at);
    GOSZ_UNROLL
    for (int p = 0; p < kBlockLen; p++) {
      if (p % 2 == 0 && widest <= p) break;
      const u32 holders = ballot(width > p);
      store_if(width > p, dst, at + __popc(holders & lanes_below()), planes[p]);
      at += __popc(holders);
    }
    if (head_words) {
      if (lane() == 0) dst[at] = least_head ^ kSign;
      column::write(dst + at + 1, head - least_head, head_words - 1);
    }
  }

  GOSZ_DEVICE bool read(Block& block, const u32* src, u32 words, u32 tag, u32, Rows&) {
    const u32 spread = tag >> kLeastBits;
    width = tag % (1 << kLeastBits) + column::read(src, lesser(spread, words));
    widest = warp_max(width);
    const u32 heads_at = spread + warp_sum(width);
    const bool ok = widest <= kBlockLen && words - heads_at <= (heads_apart ? 1 + 32 : 0);
    if (!ok) width = widest = 0;
    if (widest <= 4) {
      get_planes<4>(block, src + spread);
    } else if (widest <= 8) {
      get_planes<8>(block, src + spread);
    } else if (widest <= 16) {
      get_planes<16>(block, src + spread);
    } else {
      get_planes<32>(block, src + spread);
    }
    if (heads_apart && ok && words > heads_at) {
      block[0] = load_constant(src + heads_at) + column::read(src + heads_at + 1, words - heads_at - 1);
    }
    return ok;
  }
};

}  // namespace gosz
