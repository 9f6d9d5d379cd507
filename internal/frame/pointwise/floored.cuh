// The map of a point-wise bound that has a floor. The twin of floored.go, which gives the reasons.
#pragma once

#include "internal/frame/pointwise/map.cuh"

namespace gosz {
namespace pointwise {

struct Floored {
  u64 size, step, knee, knee_log;
  double grain, per_grain;
  u64 even_step, at_knee, count;
  double specials[kMaxCodes + kMapFills + 1];
};

template <class T>
class FlooredTransform : Numbers<T> {
  using N = Numbers<T>;
  using B = Bits<T>;
  using N::get, N::kEscapes, N::kInfinity, N::kTop, N::kUnit, N::magnitude_of;

  const Floored* map;
  const B step, knee, knee_log, even_step, at_knee;
  const T grain, per_grain;

  static GOSZ_DEVICE B log(B magnitude) {
    const B fraction = magnitude % kUnit;
    const double f = double(fraction) / kUnit;
    return magnitude - fraction + B(rint(f * (4 - f) * (kUnit / 3.0)));
  }

  static GOSZ_DEVICE B exp(B log) {
    const B fraction = log % kUnit;
    return log - fraction + B(rint((2 - sqrt(4 - double(fraction) * (3.0 / kUnit))) * kUnit));
  }

  GOSZ_DEVICE B multiple(B magnitude) const {
    if (magnitude >= knee) return at_knee + (log(magnitude) - knee_log + step / 2) / step;
    return (B(rint(bit_cast<T>(magnitude) * per_grain)) + even_step / 2) / even_step;
  }

  GOSZ_DEVICE B magnitude(u64 multiple) const {
    constexpr B kLast = kInfinity - 1;
    if (multiple > at_knee)
      return lesser<B>(exp(B(lesser<u64>(knee_log + (multiple - at_knee) * step, kLast))), B(kLast));
    return bit_cast<B>(T(B(multiple) * even_step) * grain);
  }

  GOSZ_DEVICE T rounded(T x) const {
    const B bits = bit_cast<B>(x), own = lesser<B>(magnitude_of(bits), kInfinity - 1);
    return bit_cast<T>(B(magnitude(multiple(own)) | bits >> kTop << kTop));
  }

  GOSZ_DEVICE T special(u32 k) const { return T(load_constant(&map->specials[k])); }

  GOSZ_DEVICE int find(B bits, u32 first, u32 end) const {
    GOSZ_NO_UNROLL
    for (u32 k = first; k < end; k++) {
      if (bit_cast<B>(special(k)) == bits) return k;
    }
    return -1;
  }

  GOSZ_DEVICE B forward(B bits, u32 first, u32 end, Range<T>& range) const {
    const B own = magnitude_of(bits), sign = bits - own;
    if (own >= kInfinity) return bits;
    if (const int k = find(bits, first, end); k >= 0) return N::as_float(kEscapes + 3 * k + 1);
    range.add(bit_cast<T>(bits));
    const B n = multiple(own), near = first < end ? magnitude(n) : 0;
    if (const int k = find(near | sign, first, end); k >= 0) return N::as_float(kEscapes + 3 * k + 2 * (own > near));
    return N::as_float(sign ? -n : n);
  }

  GOSZ_DEVICE B inverse(B bits, const Range<T>& range) const {
    if (magnitude_of(bits) >= kInfinity) return bits;
    const u64 n = N::as_number(bits), count = get(map->count), escaped = n - kEscapes, minus = n >> 63;
    if (escaped >= 3 * count) return N::clamp(B(magnitude(minus ? -n : n) | minus << kTop), range);
    const B side = B(u32(escaped) % 3) - 1;
    B value = bit_cast<B>(special(u32(escaped) / 3));
    if (side == 0) return value;
    if (magnitude_of(value) == 0) value |= kUnit;
    while (find(value, 0, count) >= 0) value += side;
    return N::clamp(value, range);
  }

 public:
  using Map = Floored;

  GOSZ_DEVICE explicit FlooredTransform(const Floored* map)
      : map(map),
        step(get(map->step)),
        knee(get(map->knee)),
        knee_log(get(map->knee_log)),
        even_step(get(map->even_step)),
        at_knee(get(map->at_knee)),
        grain(T(load_constant(&map->grain))),
        per_grain(T(load_constant(&map->per_grain))) {}

  // Replaces the valid values with their numbers, and returns the range of the warp's ordinary ones. The whole warp
  // must call it.
  template <int kCount>
  GOSZ_DEVICE Range<T> forward(B (&values)[kCount], u32 valid) const {
    auto all = Range<T>::none(), ordinary = Range<T>::none();
    GOSZ_UNROLL
    for (int i = 0; i < kCount; i++) all.add(valid >> i & 1 ? bit_cast<T>(values[i]) : T(NAN));
    const T low = least(all.low, rounded(all.low)), high = greatest(all.high, rounded(all.high));
    u32 first = 0, end = 0;
    for (u32 k = 0; k < u32(get(map->count)); k++) first += special(k) < low, end += special(k) <= high;
    GOSZ_UNROLL
    for (int i = 0; i < kCount; i++) {
      if (valid >> i & 1) values[i] = forward(values[i], first, end, ordinary);
    }
    return ordinary.of_warp();
  }

  // Replaces each number with its value.
  template <int kCount>
  GOSZ_DEVICE void inverse(B (&values)[kCount], const Range<T>& range) const {
    GOSZ_UNROLL
    for (int i = 0; i < kCount; i++) values[i] = inverse(values[i], range);
  }
};

}  // namespace pointwise
}  // namespace gosz
