// Turns what a prediction misses by into a code, and back. The twin of quantize.go.
#pragma once

#include "gpu/differences.cuh"
#include "internal/stage/multilevel/grid.cuh"

namespace gosz {
namespace multilevel {

constexpr int kWideSize = 127;  // the least that needs the wide plane

// Neighbours in a row, which move together.
template <class T, int kCount>
struct alignas(kCount * sizeof(T) < 16 ? kCount * sizeof(T) : 16) Places {
  T at[kCount];
};

template <class T>
GOSZ_DEVICE T clamped(T x, const Range<T>& range) {
  return x < range.low ? range.low : x > range.high ? range.high : x;
}

template <class T>
struct Coded {
  u32 code;  // in the low byte
  T residual, value;

  // The result holds only if it is plain, or after Inputs::review.
  GOSZ_DEVICE Coded(const Quantizer<T>& q, T x, T predicted) {
    const T sum = fma(x - predicted, q.inverse, q.kRounder);
    code = u32(bit_cast<Bits<T>>(sum)), residual = sum - q.kRounder, value = fma(residual, q.step, predicted);
  }
};

// A thread of an encoder, which keeps the range of the ordinary values that it has met.
template <class T>
struct Inputs {
  Range<T> range = Range<T>::none();
  bool has_masked = false;

  // Settles any value. If that is not risky, it is finite and far from all fill values. keep(bits) must put those in
  // the wide plane.
  template <class Keep>
  GOSZ_DEVICE Coded<T> review(const Pyramid& p, const Quantizer<T>& q, T x, T predicted, bool is_risky, Keep keep) {
    Coded<T> c(q, x, predicted);
    const bool is_special = x != x || (is_risky && p.is_special(x));
    if (is_special && (x != x || !p.work().is_inner(x))) {
      has_masked = true, c.code = kZeroCode, c.value = fma(T(0), q.step, predicted);
      return c;
    }
    range.add(x);
    const bool is_close = fabs(x - c.value) < q.limit && fabs(c.residual) < q.kWideReach;
    const bool is_exact = is_special || !is_close || (is_risky && p.is_special(c.value));
    if (is_exact || fabs(c.residual) >= kWideSize) {
      keep(is_exact ? bit_cast<Bits<T>>(x) : u32(int(c.residual)));
      c.code = is_exact ? kExactCode : c.residual > 0 ? kGreatestCode : kLeastCode, c.value = is_exact ? x : c.value;
    }
    return c;
  }

  // Settles two values, and returns their codes in the low bytes. Nearly all of most arrays lies between the same two
  // fill values, which two tests find out. keep(i, bits) must put those in the wide plane.
  template <class Keep>
  GOSZ_DEVICE u32 settle(const Pyramid& p, const Quantizer<T>& q, const Range<T>& clear, const Bits<T>& mask,
                         const FillSieve& sieve, T (&values)[2], const T (&x)[2], const T (&predicted)[2], Keep keep) {
    const Coded<T> c[2] = {{q, x[0], predicted[0]}, {q, x[1], predicted[1]}};
    const Range<T> own = {least(x[0], x[1]), greatest(x[0], x[1])};
    const bool is_clear = (own.low > clear.low) & (own.high < clear.high);
    // A NaN fails the last test.
    const bool is_close = (greatest(fabs(x[0] - c[0].value), fabs(x[1] - c[1].value)) < q.limit) &
                          (fabs(c[0].residual) + fabs(c[1].residual) < kWideSize);
    const bool is_plain = is_clear & is_close;
    u32 codes = permute(c[0].code, c[1].code, 0x40);
    values[0] = c[0].value, values[1] = c[1].value;
    if (is_plain) range.add(own);
    if (__builtin_expect(!is_plain, 0)) {
      // Next most common are values between other fill values, and those of a mask.
      const bool is_masked[2] = {bit_cast<Bits<T>>(x[0]) == mask, bit_cast<Bits<T>>(x[1]) == mask};
      if (is_masked[0] | is_masked[1]) {
        const int k = is_masked[0];  // the other, unless both are
        const T other = k ? x[1] : x[0], value = k ? values[1] : values[0],
                residual = k ? c[1].residual : c[0].residual;
        const bool is_other_plain =
            (other > clear.low) & (other < clear.high) & (fabs(other - value) < q.limit) & (fabs(residual) < kWideSize);
        if (is_other_plain) range.add(other);
        if (is_other_plain | (is_masked[0] & is_masked[1])) {
          GOSZ_UNROLL
          for (int i = 0; i < 2; i++) values[i] = is_masked[i] ? fma(T(0), q.step, predicted[i]) : values[i];
          has_masked = true;
          return permute(is_masked[0] ? kZeroCode : c[0].code, is_masked[1] ? kZeroCode : c[1].code, 0x40);
        }
      }
      const auto may_meet_fill = [&](int i) { return sieve.may_have(x[i]) | sieve.may_have(values[i]); };
      if (is_close && !((may_meet_fill(0) | may_meet_fill(1)) & 1)) return range.add(own), codes;
      GOSZ_NO_UNROLL  // which spares registers
          for (int i = 0; i < 2; i++) {
        const T one = i ? x[1] : x[0];
        const bool is_risky = !(one > clear.low && one < clear.high);
        const Coded<T> again =
            review(p, q, one, i ? predicted[1] : predicted[0], is_risky, [&](Bits<T> bits) { keep(i, bits); });
        values[0] = values[1], values[1] = again.value, codes = permute(codes, again.code, 0x41);
      }
    }
    return codes;
  }

  // The whole warp must call it.
  GOSZ_DEVICE void report(const Pyramid& p) const {
    trailer::seal_of(p.call.limits)->add_range(range.of_warp());
    if (any_lane(has_masked) && lane() == 0) p.work().has_masked = 1;
  }
};

// Returns the value of any code. wide() must return what the wide plane has for it.
template <class T, class Wide>
GOSZ_DEVICE T restore(u32 code, T step, T predicted, Wide wide) {
  if (code > kLeastCode && code < kGreatestCode) return fma(T(int(code - kZeroCode)), step, predicted);
  const Bits<T> bits = wide();
  return code == kExactCode ? bit_cast<T>(bits) : fma(T(int(bits)), step, predicted);
}

// Sets the values of the two places of one parity among four codes. wide(i) is as above.
template <int kOdd, class T, class Wide>
GOSZ_DEVICE void restore_pair(T (&values)[2], u32 codes, T step, const T (&predicted)[2], Wide wide) {
  constexpr T kRounder = Quantizer<T>::kRounder;
  GOSZ_UNROLL
  for (int i = 0; i < 2; i++) {
    // In the low byte of the rounder, a code needs no conversion.
    const Bits<T> bits = bit_cast<Bits<T>>(kRounder);
    const Bits<T> sum = u64(bits) >> 32 << 32 | permute(codes, u32(bits) - kZeroCode, 0x7650 + 2 * i + kOdd);
    values[i] = fma(bit_cast<T>(sum) - kRounder, step, predicted[i]);
  }
  if (__builtin_expect((absolute_differences(codes, kZeroCodes) + kEachByte) & 0x00800080u << 8 * kOdd, 0)) {
    GOSZ_NO_UNROLL  // which keeps the branch
        for (int i = 0; i < 2; i++) {
      const T value =
          restore(u8(codes >> 8 * (2 * i + kOdd)), step, i ? predicted[1] : predicted[0], [&] { return wide(i); });
      if (i) values[1] = value;
      else values[0] = value;
    }
  }
}

}  // namespace multilevel
}  // namespace gosz
