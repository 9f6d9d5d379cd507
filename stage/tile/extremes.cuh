// The least and the greatest of a thread's numbers. Hopper compares three integers in one instruction, so these work on
// integers where they can.
#pragma once

#include <type_traits>

#include "codec/limits.cuh"
#include "stage/tile/tile.cuh"

namespace gosz {

// The extremes of some words, each taken as an I.
template <class I>
struct Extremes {
  I low, high;

  template <int kCount>
  GOSZ_DEVICE explicit Extremes(const u32 (&words)[kCount]) : low(words[0]), high(words[0]) {
    GOSZ_UNROLL
    for (int i = 1; i < kCount; i++) low = min(low, I(words[i])), high = max(high, I(words[i]));
  }
};

// Returns the range of the warp's floats. If any is NaN, then so is an end. The whole warp must call it.
template <class Float, int kCount, std::enable_if_t<sizeof(Float) == 4, int> = 0>
GOSZ_DEVICE Range<float> ends_of_warp(const Float (&values)[kCount]) {
  // Bits grow with a float's magnitude. Signed, the greatest are the highest float's, and unsigned the lowest's. If all
  // have one sign, the least bits are the other end.
  u32 words[kCount];
  GOSZ_UNROLL
  for (int i = 0; i < kCount; i++) words[i] = bit_cast<u32>(values[i]);
  const Extremes<u32> own(words);
  const u32 smallest = warp_min(own.low), negative = warp_max(own.high);
  const int positive = warp_max(Extremes<int>(words).high);
  return {bit_cast<float>(int(negative) < 0 ? negative : smallest),
          bit_cast<float>(positive < 0 ? smallest : positive)};
}

template <int kCount>
GOSZ_DEVICE Range<double> ends_of_warp(const double (&values)[kCount]) {
  Range<double> own = {values[0], values[0]};
  bool has_nan = false;
  GOSZ_UNROLL
  for (int i = 0; i < kCount; i += 2) {
    const double a = values[i], b = values[i + 1];
    own.add({a < b ? a : b, a < b ? b : a}), has_nan |= either_is_nan(a, b);
  }
  const Range<double> ends = own.of_warp();
  return {ends.low, any_lane(has_nan) ? double(NAN) : ends.high};
}

// Returns the range of the warp's values without NaN, and tells whether any is NaN. The whole warp must call it.
template <class T, int kCount>
GOSZ_DEVICE Range<T> range_of_warp(const Bits<T> (&values)[kCount], bool& has_nan) {
  if constexpr (sizeof(T) == 4) {
    const Range<T> ends = ends_of_warp(values);
    has_nan = either_is_nan(ends.low, ends.high);
    if (!has_nan) return ends;
  } else {
    has_nan = false;
    GOSZ_UNROLL
    for (int i = 0; i < kCount; i += 2) has_nan |= either_is_nan(bit_cast<T>(values[i]), bit_cast<T>(values[i + 1]));
    has_nan = any_lane(has_nan);
  }
  auto own = Range<T>::none();
  GOSZ_UNROLL
  for (int i = 0; i < kCount; i++) own.add(bit_cast<T>(values[i]));
  return own.of_warp();
}

// Whether any of the warp's values passes a test. That takes half the instructions of finding which.
template <class T, int kCount, class Test>
GOSZ_DEVICE bool any_value(const Bits<T> (&values)[kCount], Test test) {
  bool found = false;
  GOSZ_UNROLL
  for (int i = 0; i < kCount; i++) found |= test(bit_cast<T>(values[i]));
  return any_lane(found);
}

}  // namespace gosz
