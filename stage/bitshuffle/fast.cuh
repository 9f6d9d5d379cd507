// Turns a block's residuals into bit planes and back, on the fast path.
#pragma once

#include "stage/bitshuffle/bitshuffle.cuh"
#include "stage/tile/slots.cuh"

namespace gosz::fast {

// The planes that a block's residuals need.
GOSZ_DEVICE u32 width_of(const Pairs& r) {
  u32 low = r[0], high = r[0];
  GOSZ_UNROLL
  for (int i = 0; i < kBlockPairs; i += 2) {
    low = least_halves(low, r[i], r[i + 1]), high = greatest_halves(high, r[i], r[i + 1]);
  }
  low ^= kBias, high ^= kBias;
  const u32 changes = (low ^ (low * 2 & ~0x10000)) | (high ^ (high * 2 & ~0x10000));
  return bit_length(u16(changes | changes >> 16));
}

// The low or the high bytes of the four residuals in row j. The high ones have kBias.
GOSZ_DEVICE u32 bytes_of_row(const Pairs& r, int j, bool high) {
  return permute(r[2 * j], r[2 * j + 1], high ? 0x7531 : 0x6420);
}

// Calls take(planes, first) with four planes at a time, since most strips need no more, until `count` have gone.
template <class Take>
GOSZ_DEVICE void each_four_planes(const Pairs& r, u32 count, Take take) {
  GOSZ_UNROLL
  for (u32 first = 0; first < 16; first += 8) {
    if (count <= first) break;
    u32 rows[8], planes[4];
    GOSZ_UNROLL
    for (int j = 0; j < 8; j++) rows[j] = bytes_of_row(r, j, first);
    GOSZ_UNROLL
    for (int j = 0; j < 4; j++) planes[j] = select_bits(0x0f0f0f0f, rows[j], rows[j + 4] << 4);
    bitshuffle::transpose_bits<4>(planes), take(planes, first);
    if (count <= first + 4) break;
    const u32 bias = first ? 0x88888888 : 0;
    GOSZ_UNROLL
    for (int j = 0; j < 4; j++) planes[j] = select_bits(0x0f0f0f0f, rows[j] >> 4, rows[j + 4]) ^ bias;
    bitshuffle::transpose_bits<4>(planes), take(planes, first + 4);
  }
}

// Adds the residuals of `count` planes to `sums`, and perhaps sums each row of four. A dot product of bytes does the
// unpacking and both additions at once. plane(p) is asked for each plane in turn, up to a multiple of four.
template <class Plane>
GOSZ_DEVICE void add_planes(Block& sums, u32 count, bool is_along_x, Plane plane) {
  const u32 weights[4] = {1, is_along_x ? 0x101u : 0x100, is_along_x ? 0x10101u : 0x10000,
                          is_along_x ? 0x1010101u : 0x1000000};
  u32 rows[8];
  const auto get_rows = [&](u32 first) {
    GOSZ_UNROLL
    for (u32 p = 0; p < 4; p++) rows[p] = plane(first + p);
    rows[4] = rows[5] = rows[6] = rows[7] = rows[3];
    if (count > first + 4) {
      GOSZ_UNROLL
      for (u32 p = 4; p < 8; p++) rows[p] = plane(first + p);
    }
    bitshuffle::transpose_bits<8>(rows);
  };
  if (count > 8) {
    GOSZ_NO_UNROLL
    for (u32 first = 0; first < count; first += 8) {
      get_rows(first);
      const u32 scale = agreed(1u << first);  // which keeps this a product
      if (count > first + 8) {
        GOSZ_UNROLL
        for (int i = 0; i < kBlockLen; i++) sums[i] += add_byte_products<u32>(rows[i / 4], weights[i % 4], 0) * scale;
      } else {
        GOSZ_UNROLL
        for (int i = 0; i < kBlockLen; i++) sums[i] += add_byte_products<int>(rows[i / 4], weights[i % 4], 0) * scale;
      }
    }
  } else if (count) {
    get_rows(0);
    GOSZ_UNROLL
    for (int i = 0; i < kBlockLen; i++) sums[i] = add_byte_products<int>(rows[i / 4], weights[i % 4], sums[i]);
  }
}

}  // namespace gosz::fast
