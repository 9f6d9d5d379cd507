// The formats, and the scale that gives floats of 16 bits their positions. The twin of format.go and scale.go, which
// give the reasons.
#pragma once

#include "gpu/intrinsics.cuh"

namespace gosz {
namespace narrow {

constexpr u32 kSignBit = 0x8000, kHalfBias = 112 << 23;
constexpr int kMaxSegments = 7;

struct alignas(16) Segment {
  u32 start;
  float base, unit, inverse;
};

struct Scale {
  Segment segments[kMaxSegments + 1];
  float step, inverse, largest;
  u32 last;
  double unit, unit_inverse;  // of integers, and values of their wide type
};

template <class T>
GOSZ_DEVICE T clamp(T x, T low, T high) {
  return lesser(greater(x, low), high);
}

// An integer of type I, whose values are floats of type T and have ordinals of type O.
template <class I, class T, class O>
struct Integers {
  using Word = I;
  using Wide = T;
  using Ordinal = O;
  static constexpr bool kIsSigned = I(-1) < I(0);
  static constexpr O kGreatest = (O(1) << (8 * sizeof(I) - kIsSigned)) - 1, kLeast = kIsSigned ? -kGreatest - 1 : 0;

  static GOSZ_DEVICE T widen(I x) { return T(x); }
  static GOSZ_DEVICE u32 bits(I x) { return u32(x) & ~0u >> (32 - 8 * sizeof(I)); }
  static GOSZ_DEVICE I at(O ordinal) { return I(ordinal); }
  static GOSZ_DEVICE bool is_negative_zero(I) { return false; }
  static GOSZ_DEVICE O nearest(double x) { return O(rint(least(double(kGreatest), greatest(double(kLeast), x)))); }

  static GOSZ_DEVICE void set(Scale& s, double bound, bool) {
    const T unit = T(2 * floor(lesser(bound, double(u64(1) << 8 * sizeof(I)))) + 1);
    s.unit = unit, s.unit_inverse = 1 / unit;
  }

  static GOSZ_DEVICE T position(const Scale& s, T x, I) { return x * T(s.unit_inverse); }
  static GOSZ_DEVICE T value(const Scale& s, T position) { return T(rint(position * T(s.unit))); }

  static GOSZ_DEVICE O ordinal(const Scale& s, T position, O low, O high) {
    return O(rint(clamp(position * T(s.unit), T(low), T(high))));
  }
};

// A float of 16 bits.
template <int kFraction>
struct Floats {
  using Word = u16;
  using Wide = float;
  using Ordinal = int;
  static constexpr u32 kInfinity = (kSignBit - 1) >> kFraction << kFraction, kBinade = 1 << kFraction;
  static constexpr int kGreatest = kInfinity - 1, kLeast = -kGreatest;
  static constexpr int kBias = (1 << (14 - kFraction)) - 1, kBinades = kInfinity >> kFraction;
  static constexpr int kSegments = kFraction / 2 + 2;

  static GOSZ_DEVICE float widen(u16 bits) {
    return kFraction == 7 ? bit_cast<float>(u32(bits) << 16) : widen_half(bits);
  }

  static GOSZ_DEVICE u32 round(float x) {
    const u32 bits = bit_cast<u32>(x);
    if (kFraction == 7) return (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
    if (x < 0x1p-14f) return bit_cast<u32>(x + 0.5f) - bit_cast<u32>(0.5f);
    return (bits - kHalfBias + 0xfff + (bits >> 13 & 1)) >> 13;
  }

  static GOSZ_DEVICE u32 bits(u16 x) { return x; }
  static GOSZ_DEVICE u16 at(int ordinal) { return ordinal < 0 ? kSignBit - ordinal : ordinal; }
  static GOSZ_DEVICE bool is_negative_zero(u16 x) { return x == kSignBit; }

  static GOSZ_DEVICE int nearest(double x) {
    const int magnitude = round(least(widen(kGreatest), float(fabs(x))));
    return x < 0 ? -magnitude : magnitude;
  }

  static GOSZ_DEVICE Segment segment(u32 start, float base, int spans) {
    const float unit = 2 * spans + 1;
    return {start, base, unit, 1 / unit};
  }

  static GOSZ_DEVICE double spacing(int binade) {
    return bit_cast<double>(u64(1023 + greater(binade, 1) - kBias - kFraction) << 52);
  }

  static GOSZ_DEVICE void set(Scale& s, double bound, bool is_pointwise) {
    for (Segment& unused : s.segments) unused = {kInfinity, 0x1.fffffep127f, 0, 0};
    s.step = s.inverse = s.largest = 0, s.last = 0;
    if (is_pointwise) {
      s.segments[0] = segment(0, 0, 0);
      s.segments[s.last = 1] = segment(kBinade, kBinade, int(lesser(bound, 0.5) * kBinade));
      return;
    }
    bound = bound < 0x1p-100 ? 0 : lesser(bound, 0x1p120);
    int first = 0;
    float base = 0;
    if (bound >= spacing(0) * (1 << kFraction / 2)) {
      const int exponent = int(bit_cast<u64>(bound) >> 52) - 1023;
      first = lesser(exponent + 1 + kBias + kFraction - kFraction / 2, kBinades);
      s.step = float((2 * bound - spacing(first - 1)) * (1 - 0x1p-10));
      s.inverse = 1 / s.step, s.largest = widen((first << kFraction) - 1);
      base = ceilf(s.largest * s.inverse) + 1;
    }
    for (int binade = first, spans = 1; binade < kBinades && spans > 0; binade++) {
      spans = int(bound / spacing(binade));
      s.last = binade - first;
      s.segments[s.last] = segment(binade << kFraction, base, spans);
      base += ceilf((kBinade - 1) * s.segments[s.last].inverse) + 1;
    }
  }

  static GOSZ_DEVICE float position(const Scale& s, float x, u16 bits) {
    const u32 magnitude = bits % kSignBit, first = s.segments[0].start;
    const Segment g = s.segments[lesser((magnitude - first) >> kFraction, s.last)];
    const float size = g.base + float(int(magnitude - g.start)) * g.inverse;
    return magnitude < first ? x * s.inverse : bit_cast<float>(bit_cast<u32>(size) | (bits & kSignBit) << 16);
  }

  static GOSZ_DEVICE int ordinal(const Scale& s, float position, int low, int high) {
    const float size = least(0x1p17f, fabsf(position));
    u32 i = 0;
    GOSZ_UNROLL
    for (int k = 1; k < kSegments; k++) i += size >= s.segments[k].base - 0.5f;
    const Segment g = s.segments[i];
    const int last = s.segments[i + 1].start - g.start - 1;
    // Lanes would seldom agree on a branch, so both are worked out.
    const int linear = round(least(size * s.step, s.largest));
    const int stepped = g.start + lesser(int(rintf(greatest((size - g.base) * g.unit, 0.0f))), last);
    const int magnitude = size < s.segments[0].base - 0.5f ? linear : stepped;
    return clamp(position < 0 ? -magnitude : magnitude, low, high);
  }

  static GOSZ_DEVICE float value(const Scale& s, float position) {
    return widen(at(ordinal(s, position, kLeast, kGreatest)));
  }
};

}  // namespace narrow
}  // namespace gosz
