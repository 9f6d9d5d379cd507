// The skew of signs on the fast path: a residual is negated if its earlier neighbours in the block sum to less than
// zero. The twin of signs.go.
#pragma once

#include "stage/tile/slots.cuh"

namespace gosz::fast {

template <Layout kLayout>
struct Signs {
  // The largest residual whose sums fit 16 bits.
  static constexpr u32 kLargest = 32767 / (kLayout == kLine ? 3 : 5);

  // Flips a block whose words are rows of four bytes, each with kNone / 0x01010101 added. No residual may exceed 25.
  template <u32 kNone>
  static GOSZ_DEVICE void flip_bytes(u32 (&rows)[8]) {
    constexpr u32 kMiddle = 0x80808080;
    GOSZ_UNROLL
    for (int j = 7; j >= 0; j--) {
      const u32 row = rows[j], before = j ? rows[j ? j - 1 : 0] : kNone;
      // A product with 256 moves each byte to its right-hand neighbour.
      const u32 sums =
          kLayout == kLine
              ? 2 * __funnelshift_l(before, row, 8) + __funnelshift_l(before, row, 16) + (kMiddle - 3 * kNone)
              : times_plus<512>(row, j ? times_plus<258>(before, kMiddle - 770 * kNone) : kMiddle - 512 * kNone);
      rows[j] = select_bits(permute(sums, 0, 0xba98), row, 2 * kNone - row);
    }
  }

  // Likewise with two residuals to a word. None may exceed kLargest.
  template <u32 kNone>
  static GOSZ_DEVICE void flip_halves(Pairs& r) {
    constexpr u32 kMiddle = 0x80008000;
    const auto earlier = [&](int i, int n) { return i >= n ? r[i >= n ? i - n : 0] : kNone; };
    const auto to_right = [&](int i) { return 2 * r[i] + earlier(i, 2) + (kMiddle - 3 * kNone); };
    GOSZ_UNROLL
    for (int i = kBlockPairs - 1; i >= 0; i--) {
      const u32 sums =
          kLayout == kLine
              ? 2 * permute(earlier(i, 1), r[i], 0x5432) + earlier(i, 1) + (kMiddle - 3 * kNone)
              : permute(i % 2 ? to_right(i & ~1) : kMiddle, to_right(i), 0x5432) + 2 * (earlier(i, 2) - kNone);
      r[i] = select_bits(permute(sums, 0, 0xbb99), r[i], 2 * kNone - r[i]);
    }
  }

  // The sum whose sign decides the flip at place i.
  static GOSZ_DEVICE int earlier_sum(const int (&r)[kBlockLen], int i) {
    const auto earlier = [&](int n) { return i >= n ? u32(r[i >= n ? i - n : 0]) : 0; };
    if (kLayout == kLine) return 2 * earlier(1) + earlier(2);
    return i % 4 ? 2 * (earlier(1) + earlier(4)) + earlier(5) : 2 * earlier(4);
  }

  // Undoes flip_halves, from halves that have no bias. A small sum's upper bytes are all ones or all zeros, so a mask
  // makes of it a weight of -1 or 1, and one dot product both unpacks a residual and gives it its sign.
  static GOSZ_DEVICE void unflip(int (&r)[kBlockLen], const Pairs& pairs) {
    GOSZ_UNROLL
    for (int i = 0; i < kBlockLen; i++) {
      // At a brick's edge, the one neighbour's sign will do.
      const bool is_inner = kLayout == kLine || (i > 4 && i % 4);
      const int sum = is_inner ? earlier_sum(r, i) : i ? r[i >= 4 ? i - 4 : i ? i - 1 : 0] : 0;
      const u32 one = i % 2 ? 1 << 24 : 1 << 16;
      r[i] = signed_products(pairs[i / 2], select_bits(254 * one, sum, one));
    }
  }
};

}  // namespace gosz::fast
