// Arithmetic on the bytes and the halves of a word, each operation beside its plain equivalent.
#pragma once

#include "gpu/intrinsics.cuh"

namespace gosz {

// A number for both halves of a word.
constexpr u32 kBothHalves = 0x10001;

// Adds the products of the bytes of x and of `weights` to a sum. With an I of int, the bytes are signed.
template <class I>
GOSZ_DEVICE I add_byte_products(I x, I weights, I sum) {
#if GOSZ_ARCH
  return __dp4a(x, weights, sum);
#else
  const auto byte = [](I word, int i) { return u32(I(u32(word) << (24 - 8 * i)) >> 24); };
  for (int i = 0; i < 4; i++) sum = I(u32(sum) + byte(x, i) * byte(weights, i));
  return sum;
#endif
}

// As add_products with the high bytes, but all is signed.
GOSZ_DEVICE int signed_products(u32 x, u32 weights) {
#if GOSZ_ARCH
  return __dp2a_hi(int(x), int(weights), 0);
#else
  return short(x) * (int(weights << 8) >> 24) + short(x >> 16) * (int(weights) >> 24);
#endif
}

// The lesser and the greater of each pair of unsigned halves. Hopper takes three words in one instruction.
GOSZ_DEVICE u32 least_halves(u32 a, u32 b, u32 c) {
#if GOSZ_ARCH
  return __vimin3_u16x2(a, b, c);
#else
  return min({u16(a), u16(b), u16(c)}) | min({a, b, c}) >> 16 << 16;
#endif
}

GOSZ_DEVICE u32 greatest_halves(u32 a, u32 b, u32 c) {
#if GOSZ_ARCH
  return __vimax3_u16x2(a, b, c);
#else
  return max({u16(a), u16(b), u16(c)}) | max({a, b, c}) >> 16 << 16;
#endif
}

GOSZ_DEVICE u32 greatest_signed_halves(u32 a, u32 b, u32 c) {
#if GOSZ_ARCH
  return __vimax3_s16x2(a, b, c);
#else
  constexpr u32 kSigns = 0x8000 * kBothHalves;
  return greatest_halves(a ^ kSigns, b ^ kSigns, c ^ kSigns) ^ kSigns;
#endif
}

// A signed sum that wraps, and is then kept from zero to `most`.
GOSZ_DEVICE int add_within(int a, int b, int most) {
#if GOSZ_ARCH
  return __viaddmin_s32_relu(a, b, most);
#else
  return max(min(int(u32(a) + u32(b)), most), 0);
#endif
}

// Likewise for each pair of signed halves.
GOSZ_DEVICE u32 add_halves_within(u32 a, u32 b, u32 most) {
#if GOSZ_ARCH
  return __viaddmin_s16x2_relu(a, b, most);
#else
  const auto half = [&](int shift) { return add_within(short((a >> shift) + (b >> shift)), 0, short(most >> shift)); };
  return half(0) | half(16) << 16;
#endif
}

// Adds the halves of two words, each on its own and wrapping, and keeps each sum to at most that half of `most`.
GOSZ_DEVICE u32 add_halves_up_to(u32 a, u32 b, u32 most) {
#if GOSZ_ARCH
  return __viaddmin_u16x2(a, b, most);
#else
  return least_halves(u16(a + b) | ((a >> 16) + (b >> 16)) << 16, most, most);
#endif
}

// A product and a sum that the compiler may not rearrange.
template <u32 kFactor>
GOSZ_DEVICE u32 times_plus(u32 x, u32 y) {
#if GOSZ_ARCH
  asm("mad.lo.u32 %0, %0, %1, %2;" : "+r"(x) : "n"(kFactor), "r"(y));
  return x;
#else
  return x * kFactor + y;
#endif
}

}  // namespace gosz
