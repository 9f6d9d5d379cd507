// Quantizes the difference between a value and its prediction. The twin of loop.go.
#pragma once

#include "codec/frame.cuh"
#include "stage/tile/tile.cuh"

namespace gosz {

constexpr int kExact = -32768;

template <class T>
struct Quantized {
  int code;  // in the low 16 bits
  T wide_code;  // the same, whatever its size
  T value, miss;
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

  GOSZ_DEVICE Quantized<T> quantize(T x, T predicted) const {
    const T sum = (x - predicted) * inverse + kRounder, wide_code = sum - kRounder;
    const T value = predicted + wide_code * step;
    return {int(bit_cast<Bits<T>>(sum)), wide_code, value, x - value};
  }

  // The caller must also see that the value is no fill value.
  GOSZ_DEVICE bool accepts(const Quantized<T>& q) const {
    return (fabs(q.wide_code) < -kExact) & (fabs(q.miss) < limit);
  }

  GOSZ_DEVICE T restore(int code, T predicted) const { return predicted + T(code) * step; }
};

}  // namespace gosz
