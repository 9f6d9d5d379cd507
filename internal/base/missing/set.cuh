// Tests single values for being special, with one look nearly always. The twin of set.go.
#pragma once

#include "codec/limits.cuh"

namespace gosz {

template <class T>
struct FillSet {
  static constexpr u32 kBits = 10;
  T slots[1 << kBits];  // NaN for none, or infinity where two fill values meet

  // Adding zero gives both zeros one slot, since they are equal.
  static GOSZ_DEVICE u32 slot_of(T x) {
    const u64 bits = bit_cast<decltype(ordered(x))>(x + T(0));
    return u32(bits ^ bits >> 32) * 0x9e3779c1 >> (32 - kBits);
  }

  // One whole thread block must call it.
  GOSZ_DEVICE void set(const Fills& fills) {
    for (u32 i = threadIdx.x; i < 1 << kBits; i += blockDim.x) slots[i] = NAN;
    __syncthreads();
    for (u32 i = threadIdx.x; i < fills.count; i += blockDim.x) slots[slot_of(T(fills[i]))] = T(fills[i]);
    __syncthreads();
    for (u32 i = threadIdx.x; i < fills.count; i += blockDim.x) {
      if (slots[slot_of(T(fills[i]))] != T(fills[i])) slots[slot_of(T(fills[i]))] = INFINITY;
    }
  }

  // It holds for each fill value, and for few others.
  GOSZ_DEVICE bool may_have(T x) const {
    const T slot = slots[slot_of(x)];
    return (x == slot) | (slot == T(INFINITY));
  }

  GOSZ_DEVICE bool is_special(T x, const Limits* limits) const {
    const T slot = slots[slot_of(x)];
    if (slot == T(INFINITY) && Fills::of(limits).has(x)) return true;
    return (x - x != 0) | (x == slot);
  }
};

}  // namespace gosz
