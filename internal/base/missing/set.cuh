// Tests single values for being special, with one look nearly always. The twin of set.go.
#pragma once

#include "codec/limits.cuh"

namespace gosz {

// Adding zero gives both zeros one hash, since they are equal.
template <class T>
GOSZ_DEVICE u32 hash_of_fill(T x) {
  const u64 bits = bit_cast<decltype(ordered(x))>(x + T(0));
  return u32(bits ^ bits >> 32) * 0x9e3779c1;
}

template <class T>
struct FillSet {
  static constexpr u32 kBits = 10;
  T slots[1 << kBits];  // NaN for none, or infinity where two fill values meet

  static GOSZ_DEVICE u32 slot_of(T x) { return hash_of_fill(x) >> (32 - kBits); }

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

// A Bloom filter, for a kernel that has little shared memory to spare. It holds each fill value, and about one in
// 10,000 others.
struct alignas(16) FillSieve {
  u32 words[256];

  static GOSZ_DEVICE u32 bit_of(u32 hash, int k) { return (hash >> (9 + 5 * k)) % 32; }

  // One whole thread block must call it.
  template <class T>
  GOSZ_DEVICE void set(const Fills& fills) {
    for (u32 i = threadIdx.x; i < 256; i += blockDim.x) words[i] = 0;
    __syncthreads();
    for (u32 i = threadIdx.x; i < fills.count; i += blockDim.x) {
      const u32 hash = hash_of_fill(T(fills[i]));
      atomicOr(words + (hash >> 24), 1u << bit_of(hash, 0) | 1u << bit_of(hash, 1) | 1u << bit_of(hash, 2));
    }
  }

  // The lowest bit has the answer.
  template <class T>
  GOSZ_DEVICE u32 may_have(T x) const {
    const u32 hash = hash_of_fill(x), word = words[hash >> 24];
    return word >> bit_of(hash, 0) & word >> bit_of(hash, 1) & word >> bit_of(hash, 2);
  }
};

}  // namespace gosz
