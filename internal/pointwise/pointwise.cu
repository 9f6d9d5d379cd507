// Numbers values for a point-wise relative bound, and back. The twin of pointwise.go.

#include "stage/tile/tile.cuh"

namespace gosz {

struct Map {
  u64 size, step, unit, infinity, one, negative, escapes, count, cells[8];
};

template <class T>
struct Numbering {
  using B = Bits<T>;
  static constexpr int kTop = 8 * sizeof(T) - 1;
  const Map m;
  const u64* cells;

  GOSZ_DEVICE u64 whole() const { return bit_cast<B>(T(m.unit)); }

  GOSZ_DEVICE B forward(B bits) const {
    const u64 sign = bits >> kTop, magnitude = B(bits << 1) >> 1;
    if (magnitude >= m.infinity) return bits;
    const u64 q = B(magnitude + m.step / 2) / B(m.step);
    u64 n = m.negative ? q - m.one + sign * m.negative : 2 * (q - m.one) + sign;
    GOSZ_NO_UNROLL
    for (u32 i = 0; i < u32(m.count); i++) {
      if (cells[i] == 2 * q + sign) n = m.escapes + 2 * m.unit + i * m.step + magnitude + m.step / 2 - q * m.step;
    }
    if (magnitude < m.unit) n = m.escapes + 2 * magnitude + sign;
    const u64 size = i64(n) < 0 ? -n : n;
    return size >= m.unit ? B((whole() + size - m.unit) | n >> 63 << kTop) : bit_cast<B>(T(i64(n)));
  }

  GOSZ_DEVICE B inverse(B bits) const {
    const u64 magnitude = B(bits << 1) >> 1;
    if (magnitude >= m.infinity) return bits;
    // A sum with the unit has no fraction, and its bits count on from the unit's.
    u64 n = magnitude < whole() ? bit_cast<B>(bit_cast<T>(B(magnitude)) + T(m.unit)) - whole() : magnitude - whole() + m.unit;
    if (bits >> kTop) n = -n;
    u64 sign = n & 1, offset = 0, q = u64(i64(n) >> 1) + m.one;
    const u64 escaped = n - m.escapes, near_fill = escaped - 2 * m.unit;
    if (escaped < 2 * m.unit) return B(escaped >> 1 | (escaped & 1) << kTop);
    if (near_fill < m.count * m.step) {
      const u64 cell = cells[near_fill / m.step];
      q = cell >> 1, sign = cell & 1, offset = near_fill % m.step - m.step / 2;
    } else if (m.negative) {
      q = n + m.one;
      sign = q >= m.negative;
      q -= sign * m.negative;
    }
    return B(lesser(greater(q * m.step + offset, m.unit), m.infinity - 1) | sign << kTop);
  }
};

constexpr int kPerThread = 8;

#define GOSZ_POINTWISE_KERNEL(direction, suffix, T)                                                                      \
  extern "C" __global__ void pointwise_##direction##_##suffix(Bits<T>* dst, const Bits<T>* src, u64 n, const Map* map) { \
    const Numbering<T> numbering = {*map, map->cells};                                                                   \
    const u64 first = u64(blockIdx.x) * kThreads * kPerThread + threadIdx.x;                                             \
    Bits<T> values[kPerThread];                                                                                          \
    GOSZ_UNROLL                                                                                                          \
    for (int i = 0; i < kPerThread; i++) values[i] = first + i * kThreads < n ? src[first + i * kThreads] : 0;           \
    GOSZ_UNROLL                                                                                                          \
    for (int i = 0; i < kPerThread; i++) {                                                                               \
      if (first + i * kThreads < n) dst[first + i * kThreads] = numbering.direction(values[i]);                          \
    }                                                                                                                    \
  }

GOSZ_POINTWISE_KERNEL(forward, f32, float)
GOSZ_POINTWISE_KERNEL(inverse, f32, float)
GOSZ_POINTWISE_KERNEL(forward, f64, double)
GOSZ_POINTWISE_KERNEL(inverse, f64, double)

}  // namespace gosz
