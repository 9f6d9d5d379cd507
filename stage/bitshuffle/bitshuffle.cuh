// Turns a thread's block of 32 integers into bit planes, and back, in registers.
// The twin of internal/stage/planes.
// Each byte of the values costs about two instructions a value, so callers ask for as few as they need.
#pragma once

#include "stage/strips/coder.cuh"
#include "stage/tile/extremes.cuh"

namespace gosz {
namespace bitshuffle {

// The planes that the block needs in two's complement.
GOSZ_DEVICE u32 width(const Block& block) {
  const Extremes<int> ends(block);
  const u32 low = ends.low, high = ends.high;
  return bit_length((low ^ low * 2) | (high ^ high * 2));
}

// Swaps bit j of word i with bit i of word j, in each byte of eight words or each nibble of four.
template <int kWords = 8>
GOSZ_DEVICE void transpose_bits(u32* w) {
  GOSZ_UNROLL
  for (int distance = kWords / 2; distance > 0; distance /= 2) {
    const u32 mask = distance == 4 ? 0x0f0f0f0f : distance == 2 ? 0x33333333 : 0x55555555;
    GOSZ_UNROLL
    for (int i = 0; i < kWords; i++) {
      if (i & distance) continue;
      const u32 a = w[i], b = w[i + distance];
      w[i] = select_bits(mask, a, b << distance);
      w[i + distance] = select_bits(mask, a >> distance, b);
    }
  }
}

// Swaps byte j of word i with byte i of word j. The compiler drops the work for results that are not used.
GOSZ_DEVICE Quad transpose_bytes(u32 a, u32 b, u32 c, u32 d) {
  const u32 ab_low = permute(a, b, 0x5140), ab_high = permute(a, b, 0x7362);
  const u32 cd_low = permute(c, d, 0x5140), cd_high = permute(c, d, 0x7362);
  return {{permute(ab_low, cd_low, 0x5410), permute(ab_low, cd_low, 0x7632), permute(ab_high, cd_high, 0x5410),
           permute(ab_high, cd_high, 0x7632)}};
}

// Replaces the block with its first 8 * kBytes planes.
template <int kBytes>
GOSZ_DEVICE void to_planes(Block& block) {
  u32 planes[8 * kBytes];
  GOSZ_UNROLL
  for (int j = 0; j < 8; j++) {
    const Quad bytes = transpose_bytes(block[4 * j], block[4 * j + 1], block[4 * j + 2], block[4 * j + 3]);
    GOSZ_UNROLL
    for (int k = 0; k < kBytes; k++) planes[8 * k + j] = bytes.w[k];
  }
  GOSZ_UNROLL
  for (int k = 0; k < kBytes; k++) transpose_bits(planes + 8 * k);
  GOSZ_UNROLL
  for (int p = 0; p < 8 * kBytes; p++) block[p] = planes[p];
}

// Sets the block from 8 * kBytes planes, of which the last is the sign. kBytes is 1, 2 or 4.
template <int kBytes>
GOSZ_DEVICE void from_planes(Block& block, u32 (&planes)[8 * kBytes]) {
  GOSZ_UNROLL
  for (int k = 0; k < kBytes; k++) transpose_bits(planes + 8 * k);
  GOSZ_UNROLL
  for (int j = 0; j < 8; j++) {
    GOSZ_UNROLL
    for (int c = 0; c < 4; c++) {
      if constexpr (kBytes == 1) block[4 * j + c] = permute(planes[j], 0, 0x8880 + 0x1111 * c);
      if constexpr (kBytes == 2) block[4 * j + c] = permute(planes[j], planes[8 + j], 0xcc40 + 0x1111 * c);
      if constexpr (kBytes == 4)
        block[4 * j + c] = transpose_bytes(planes[j], planes[8 + j], planes[16 + j], planes[24 + j]).w[c];
    }
  }
}

// Turns kPlanes planes in two's complement into the sign's plane and then those of the magnitude.
template <int kPlanes>
GOSZ_DEVICE void to_sign_magnitude(Block& planes) {
  const u32 sign = planes[kPlanes - 1];
  u32 last = sign, seen = 0;
  GOSZ_UNROLL
  for (int p = 0; p < kPlanes; p++) {
    const u32 plane = planes[p];
    planes[p] = last;
    last = plane ^ (sign & seen);
    seen |= plane;
  }
}

// The inverse, from the first `count` planes. With none, the first plane must be zero.
template <int kPlanes>
GOSZ_DEVICE void from_sign_magnitude(u32 (&planes)[kPlanes], u32 count) {
  const u32 sign = planes[0];
  u32 seen = 0;
  GOSZ_UNROLL
  for (int p = 1; p < kPlanes; p++) {
    planes[p - 1] = p < count ? planes[p] ^ (sign & seen) : sign;
    seen |= planes[p];
  }
  planes[kPlanes - 1] = sign;
}

struct Coder : StripCoder {
  GOSZ_DEVICE void measure(Block&, u32, Rows&) {
    words = 32 * kBlockLen;
    tag = 0;
  }

  GOSZ_DEVICE void prepare(Block& block, Rows&) const { to_planes<4>(block); }

  GOSZ_DEVICE void write(u32* dst, const Block& planes, Rows&) const {
    GOSZ_UNROLL
    for (int p = 0; p < kBlockLen; p++) dst[32 * p + lane()] = planes[p];
  }

  GOSZ_DEVICE bool read(Block& block, const u32* src, u32 words, u32, u32, Rows&) const {
    if (words != 32 * kBlockLen) return false;
    Block planes;
    GOSZ_UNROLL
    for (int p = 0; p < kBlockLen; p++) planes[p] = load_constant(src + 32 * p + lane());
    from_planes<4>(block, planes);
    return true;
  }
};

}  // namespace bitshuffle
}  // namespace gosz
