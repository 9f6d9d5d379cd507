// Drops the groups of 16 bytes that are all zero. The twin of zeros.go.
// Each lane holds one word of every row, so a group is four lanes. The whole warp must make each call.
#pragma once

#include "stage/strips/coder.cuh"
#include "stage/tile/transfer.cuh"

namespace gosz {
namespace zeros {

constexpr u32 kGroupLeaders = 0x11111111;

// Calls f(r, kept, at) for each of the first `count` rows, rounded up to four: whether the lane's word is kept, and
// where.
template <int kRows, class F>
GOSZ_DEVICE void each_row(u32 flags, u32 count, F f) {
  const u32 leader = 1 << (lane() & ~3u);
  u32 at = (count + 3) / 4 + lane() % 4, word = 0;
  GOSZ_UNROLL
  for (int r = 0; r < kRows; r++) {
    if (r % 4 == 0 && count <= r) break;
    if (r % 4 == 0) word = from_lane(flags, r / 4);
    const u32 kept = word >> r % 4 & kGroupLeaders;
    f(r, bool(kept & leader), at + 4 * __popc(kept & (leader - 1)));
    at += 4 * __popc(kept);
  }
}

class Remover {
  u32 flags;  // lane j holds word j

 public:
  // Returns the words that the first `count` rows take.
  GOSZ_DEVICE u32 measure(const Block& rows, u32 count) {
    u32 mine = 0;
    GOSZ_UNROLL
    for (int r = 0; r < kBlockLen; r++) {
      if (r % 4 == 0 && count <= r) break;
      if (rows[r]) mine |= 1u << r;
    }
    mine &= u32((1ull << count) - 1);
    mine |= from_partner(mine, 1);
    mine |= from_partner(mine, 2);
    flags = 0;
    GOSZ_NO_UNROLL
    for (u32 j = 0; 4 * j < count; j++) {
      const u32 word = ballot(mine >> (4 * j + lane() % 4) & 1);
      if (lane() == j) flags = word;
    }
    return (count + 3) / 4 + warp_sum(__popc(mine));
  }

  GOSZ_DEVICE void write(u32* dst, const Block& rows, u32 count) const {
    if (4 * lane() < count) dst[lane()] = flags;
    each_row<kBlockLen>(flags, count, [&](int r, bool kept, u32 at) { store_if(kept, dst, at, rows[r]); });
  }
};

// Sets the first `count` rows, and returns whether the words are well formed.
template <int kRows>
GOSZ_DEVICE bool restore(u32 (&rows)[kRows], u32 count, const u32* src, u32 words) {
  const u32 flags = 4 * lane() < count && lane() < words ? load_constant(src + lane()) : 0;
  const bool ok = (count + 3) / 4 + 4 * warp_sum(__popc(flags)) == words;
  GOSZ_UNROLL
  for (int r = 0; r < kRows; r++) rows[r] = 0;
  each_row<kRows>(ok ? flags : 0, count,
                  [&](int r, bool kept, u32 at) { rows[r] = kept ? load_constant(address_of(src, at)) : 0; });
  return ok;
}

class Coder : public StripCoder {
  Remover remover;

 public:
  GOSZ_DEVICE void measure(Block& block, u32, Rows& rows) {
    __syncthreads();
    transfer::transpose(block, rows);
    words = remover.measure(block, kBlockLen);
    tag = 0;
  }

  GOSZ_DEVICE void write(u32* dst, Block& block, Rows&) const { remover.write(dst, block, kBlockLen); }

  GOSZ_DEVICE bool read(Block& block, const u32* src, u32 words, u32, u32, Rows& rows) const {
    const bool ok = restore(block, kBlockLen, src, words);
    transfer::transpose(block, rows);
    return ok;
  }
};

}  // namespace zeros
}  // namespace gosz
