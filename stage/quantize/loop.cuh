// Quantizes the difference between a value and its prediction. The twin of loop.go.
#pragma once

#include "codec/frame.cuh"
#include "stage/tile/tile.cuh"

namespace gosz {

constexpr int kExact = -32768;

// The fill values, as doubles at any multiple of four bytes.
struct Fills {
  const u32* words;
  u32 count;

  static GOSZ_DEVICE Fills of(const Limits* limits) {
    return {reinterpret_cast<const u32*>(limits->fills), u32(load_constant(&limits->fill_count))};
  }

  template <class T>
  GOSZ_DEVICE bool has(T x) const {
    GOSZ_NO_UNROLL
    for (u32 f = 0; f < count; f++) {
      if (x == T(bit_cast<double>(load_pair(words + 2 * f)))) return true;
    }
    return false;
  }
};

template <class T>
struct Loop {
  static constexpr bool kWide = sizeof(T) == 8;
  static constexpr T kRounder = kWide ? 0x3p51 : 0x3p22;
  T step, inverse, limit;

  static GOSZ_DEVICE Loop of(double bound, double divisor) {
    const T step = T(lesser(bound / divisor * (2 - 0x1p-9), kWide ? 0x1p1022 : 0x1p126));
    return {step, 1 / step, kWide ? T(bound) : T(__double2float_rd(bound))};
  }

  // Returns the code of x in the low 16 bits, and replaces x with what that decodes to.
  GOSZ_DEVICE int quantize(T& x, T predicted, const Fills& fills) const {
    const T sum = (x - predicted) * inverse + kRounder, count = sum - kRounder, value = predicted + count * step;
    bool ok = (fabs(count) < -kExact) & (fabs(x - value) < limit);
    if (fills.count) ok &= !fills.has(value);
    x = ok ? value : x;
    return ok ? int(bit_cast<Bits<T>>(sum)) : kExact;
  }

  GOSZ_DEVICE T restore(int code, T predicted) const { return predicted + T(code) * step; }
};

}  // namespace gosz
