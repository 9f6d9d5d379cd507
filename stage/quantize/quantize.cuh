// Maps values to integer codes within an absolute bound. The twin of quantize.go, which gives the reasons.
#pragma once

#include "codec/frame.cuh"
#include "stage/tile/tile.cuh"

namespace gosz {

template <class T>
class Quantizer {
  using B = Bits<T>;
  static constexpr bool kWide = sizeof(T) == 8;
  static constexpr T kReach = kWide ? 0x1p51 : 0x1p22;
  // A sum with this has no fraction, and holds the count of steps in its low bits.
  static constexpr T kRounder = 3 * kReach;
  static constexpr u32 kZero = kWide ? 0 : 0x4b400000;
  static constexpr int kOriginShift = 30;

  T step, inverse, limit;
  const Limits* limits;

  struct Nearest {
    T sum, count, value;
    bool ok;
  };

  GOSZ_DEVICE Nearest nearest(T x) const {
    const T sum = fma(x, inverse, kRounder), count = sum - kRounder, value = count * step;
    return {sum, count, value, bool((fabs(count) < kReach) & (fabs(x - value) <= limit))};
  }

  // The values of a block that are fill values, or would decode to one.
  GOSZ_DEVICE u32 match_fills(const B (&values)[kBlockLen]) const {
    u32 matches = 0;
    GOSZ_NO_UNROLL
    for (u32 f = 0; f < u32(limits->fill_count); f++) {
      const T fill = T(limits->fills[f]);
      // Every value that decodes to the fill is nearest to the same multiple as the fill is.
      const Nearest n = nearest(fill);
      if (fabs(n.count) > 2 * kReach) continue;
      const T sum = n.value == fill ? n.sum : T(NAN);
      GOSZ_UNROLL
      for (int i = 0; i < kBlockLen; i++) {
        const T x = bit_cast<T>(values[i]);
        if ((x == fill) | (fma(x, inverse, kRounder) == sum)) matches |= 1u << i;
      }
    }
    return matches;
  }

  template <bool kBarred>
  GOSZ_DEVICE u32 code_block(B (&values)[kBlockLen], u32 barred, int origin) const {
    const T centre = T(origin) * (1 << kOriginShift);
    u32 missed = 0;
    GOSZ_UNROLL
    for (int i = 0; i < kBlockLen; i++) {
      const Nearest n = nearest(bit_cast<T>(values[i]));
      bool ok = n.ok;
      if constexpr (kWide) ok &= fabs(n.count - centre) < 0x1p31;
      if constexpr (kBarred) ok &= !(barred >> i & 1);
      if (ok) {
        values[i] = (values[i] & ~B(~0u)) | (u32(bit_cast<B>(n.sum)) - kZero);
      } else {
        missed |= 1u << i;
      }
    }
    return missed;
  }

 public:
  // The step for a bound, which is all that decoding needs.
  static GOSZ_DEVICE T step_for(double bound) {
    constexpr double kLeast = kWide ? 0x1p-1022 : 0x1p-126;
    const double step = lesser(2 * bound, 1 / kLeast);
    return step >= kLeast ? T(bit_cast<double>(bit_cast<u64>(step) >> 45 << 45)) : 0;
  }

  GOSZ_DEVICE explicit Quantizer(const Limits* l) : limits(l) {
    const double bound = load_constant(&l->bound);
    step = step_for(bound);
    inverse = step == 0 ? 0 : 1 / step;
    limit = bound == 0 ? -1 : kWide ? T(bound) : T(__double2float_rd(bound));
  }

  // The value that x decodes to.
  GOSZ_DEVICE B settle(B bits) const {
    const T x = bit_cast<T>(bits);
    const Nearest n = nearest(x);
    bool ok = n.ok;
    GOSZ_NO_UNROLL
    for (u32 f = 0; f < u32(limits->fill_count); f++) ok &= x != T(limits->fills[f]) && n.value != T(limits->fills[f]);
    return ok ? bit_cast<B>(n.value) : bits;
  }

  // Replaces the low word of each value with its code, and sets the strip's origin.
  // Returns the valid values that have no code, which keep their bits. The whole warp must call it.
  GOSZ_DEVICE u32 quantize(B (&values)[kBlockLen], u32 valid, int& origin) const {
    const u32 barred = load_constant(&limits->fill_count) ? match_fills(values) : 0;
    origin = 0;
    if constexpr (kWide) {
      const Nearest n = nearest(bit_cast<T>(values[0]));
      if (const u32 usable = ballot(n.ok && valid && !(barred & 1))) {
        const i64 count = bit_cast<i64>(n.sum) - bit_cast<i64>(T(kRounder));
        origin = from_lane(int((count + (1 << (kOriginShift - 1))) >> kOriginShift), lowest_bit(usable));
      }
    }
    return valid & (any_lane(barred) ? code_block<true>(values, barred, origin) : code_block<false>(values, 0, origin));
  }

  static GOSZ_DEVICE void restore(B (&values)[kBlockLen], const u32 (&codes)[kBlockLen], T step, int origin) {
    // A code goes into the low bits of a large number, which is then subtracted: far quicker than a conversion.
    const u32 shift = kWide ? (1u << 31) - (u32(origin) << kOriginShift) : kZero;
    const T large = kWide ? T(0x1p52 + 0x1p31) - T(origin) * (1 << kOriginShift) : kRounder;
    const B high = B(kWide ? 0x4330000000000000 : 0);
    GOSZ_UNROLL
    for (int i = 0; i < kBlockLen; i++) values[i] = bit_cast<B>((bit_cast<T>(B(high | (codes[i] + shift))) - large) * step);
  }
};

}  // namespace gosz
