// The log transform of a point-wise relative bound, and its inverse. The twin of pointwise.go.
#pragma once

#include "stage/tile/extremes.cuh"

namespace gosz {
namespace pointwise {

constexpr int kMapFills = 8, kSlotBits = 10, kCodeUnits = 11;

struct CodeTable {
  u64 count, multiplier, bits[kMaxCodes];
  u8 slots[1 << kSlotBits];
};

struct Shortcut {
  u64 reciprocal, shift, scale, plus, minus, is_usable;
  u64 lone, count;
  double specials[kMaxCodes + kMapFills];
};

struct Map {
  u64 size, step, unit, infinity, one, negative, escapes, count;
  u64 cells[kMapFills];
  double fills[kMapFills];
  CodeTable codes;
  Shortcut shortcut;
};

// What the maps share. The twin of width.go.
template <class T>
struct Numbers {
  using B = Bits<T>;
  static constexpr bool kWide = sizeof(T) == 8;
  static constexpr int kTop = 8 * sizeof(T) - 1;
  static constexpr B kUnit = B(1) << (kWide ? 52 : 23), kInfinity = B(kWide ? 2047 : 255) * kUnit;
  // The bits of the unit as a float. Past it, each float stands for the next number.
  static constexpr B kWhole = B(kWide ? 1023 + 52 : 127 + 23) * kUnit;
  static constexpr B kEscapes = B(kWide ? 640 : 80) * kUnit, kEscapedZero = kWhole + kEscapes - kUnit;
  // A sum with this has no fraction, and holds the number in its low bits.
  static constexpr T kRounder = T(kUnit) * T(1.5);

  static GOSZ_DEVICE B get(const u64& field) { return B(load_constant(&field)); }
  static GOSZ_DEVICE B magnitude_of(B bits) { return B(bits << 1) >> 1; }

  static GOSZ_DEVICE B clamp(B bits, const Range<T>& range) {
    return bit_cast<B>(least(greatest(bit_cast<T>(bits), range.low), range.high));
  }

  static GOSZ_DEVICE B as_float(B n) {
    const B minus = n >> kTop, size = minus ? -n : n;
    const B unsigned_bits = size >= kUnit ? kWhole + size - kUnit : bit_cast<B>(T(size));
    return unsigned_bits | minus << kTop;
  }

  static GOSZ_DEVICE u64 as_number(B bits) {
    const u64 magnitude = magnitude_of(bits);
    // A sum with the unit has no fraction, and its bits count on from the unit's.
    const u64 n =
        magnitude < kWhole ? bit_cast<B>(bit_cast<T>(B(magnitude)) + T(kUnit)) - kWhole : magnitude - kWhole + kUnit;
    return bits >> kTop ? -n : n;
  }
};

template <class T>
class LogTransform : Numbers<T> {
  using N = Numbers<T>;
  using B = Bits<T>;
  using N::clamp, N::get, N::kEscapedZero, N::kEscapes, N::kInfinity, N::kRounder, N::kTop, N::kUnit, N::magnitude_of;

  const pointwise::Map* map;

  // Whether some bits are a conventional code. It sets k to the code's number.
  GOSZ_DEVICE bool is_code(u64 bits, u32& k) const {
    k = load_constant(&map->codes.slots[bits * load_constant(&map->codes.multiplier) >> (64 - kSlotBits)]);
    return load_constant(&map->codes.bits[k]) == bits;
  }

  // Whether the shortcut gives the numbers of all the warp's values. The whole warp must call it.
  template <int kCount>
  GOSZ_DEVICE bool takes_shortcut(const B (&values)[kCount], const Range<T>& range) const {
    const Shortcut& s = map->shortcut;
    const T largest = greater(-range.low, range.high), margin = largest * (T(get(map->step)) * (2 / T(kUnit)));
    const u32 count = u32(get(s.count));
    bool takes = get(s.is_usable) && largest < T(INFINITY);
    Fills{s.specials, nullptr, count, count}.each_within(range.widened(margin), [&](T special, u32 k) {
      takes &= (k < get(s.lone)) & !any_value<T>(values, [&](T x) { return x == special; });
    });
    return takes;
  }

  // Replaces some values, in a loop that is not unrolled. The copy goes to local memory, so the rest stay in registers.
  // The whole warp must call it.
  template <int kCount, class Change>
  static GOSZ_DEVICE void change_each(B (&values)[kCount], u32 set, Change change) {
    B copy[kCount];
    GOSZ_UNROLL
    for (int i = 0; i < kCount; i++) copy[i] = values[i];
    GOSZ_NO_UNROLL
    for (; set; set &= set - 1) copy[lowest_bit(set)] = change(copy[lowest_bit(set)]);
    __syncwarp();
    GOSZ_UNROLL
    for (int i = 0; i < kCount; i++) values[i] = copy[i];
  }

 public:
  using Map = pointwise::Map;

  GOSZ_DEVICE explicit LogTransform(const Map* map) : map(map) {}

  // Returns the number of any value, and adds an ordinary one to the range.
  GOSZ_DEVICE B forward(B bits, Range<T>& range) const {
    const B sign = bits >> kTop, magnitude = magnitude_of(bits), step = get(map->step);
    if (magnitude >= kInfinity) return bits;
    const Shortcut& s = map->shortcut;
    const B q = high_product(magnitude + step / 2, get(s.reciprocal)) >> get(s.shift), rounded = q * step;
    B n = q * get(s.scale) + get(sign ? s.minus : s.plus);
    constexpr B kFirstCode = kEscapes + kCodeUnits * kUnit;
    u32 k;
    if (is_code(rounded | sign << kTop, k)) n = kFirstCode + 3 * k + (magnitude >= rounded) + (magnitude > rounded);
    bool is_fill = false;
    GOSZ_NO_UNROLL
    for (u32 i = 0; i < u32(get(map->count)); i++) {
      if (get(map->cells[i]) == 2 * q + sign) n = kEscapes + 2 * kUnit + i * step + magnitude + step / 2 - rounded;
      is_fill |= bit_cast<T>(bits) == T(load_constant(&map->fills[i]));
    }
    if (is_code(bits, k)) n = kFirstCode + 3 * k + 1, is_fill = true;
    if (!is_fill) range.add(bit_cast<T>(bits));
    if (magnitude < kUnit) n = kEscapes + 2 * magnitude + sign;
    return N::as_float(n);
  }

  // Returns the value of any number. It clamps each value that is not exact.
  GOSZ_DEVICE B inverse(B bits, const Range<T>& range) const {
    const u64 magnitude = magnitude_of(bits), step = get(map->step), negative = get(map->negative);
    if (magnitude >= kInfinity) return bits;
    const u64 n = N::as_number(bits);
    u64 sign = n & 1, offset = 0, q = u64(i64(n) >> 1) + get(map->one);
    const u64 escaped = n - kEscapes, near_fill = escaped - 2 * kUnit, near_code = escaped - kCodeUnits * kUnit;
    if (escaped < 2 * kUnit) return B(escaped >> 1 | (escaped & 1) << kTop);
    if (near_code < 3 * kMaxCodes && near_code < 3 * get(map->codes.count)) {
      const B value = get(map->codes.bits[u32(near_code) / 3]) + u32(near_code) % 3 - 1;
      return u32(near_code) % 3 == 1 ? value : clamp(value, range);
    }
    const bool is_exact = near_fill < get(map->count) * step;
    if (is_exact) {
      const B i = high_product(B(near_fill), get(map->shortcut.reciprocal)) >> get(map->shortcut.shift);
      const u64 cell = get(map->cells[i]);
      q = cell >> 1, sign = cell & 1, offset = near_fill - i * step - step / 2;
    } else if (negative) {
      q = n + get(map->one);
      sign = q >= negative;
      q -= sign * negative;
    }
    const B value = B(lesser<u64>(greater<u64>(q * step + offset, kUnit), kInfinity - 1) | sign << kTop);
    return is_exact ? value : clamp(value, range);
  }

  // Replaces the valid values with their numbers, and returns the range of the warp's ordinary ones. The whole warp
  // must call it.
  template <int kCount>
  GOSZ_DEVICE Range<T> forward(B (&values)[kCount], u32 valid) const {
    if (any_lane(valid != ~0u >> (32 - kCount))) {
      GOSZ_UNROLL
      for (int i = 0; i < kCount; i++) values[i] = valid >> i & 1 ? values[i] : ~B(0);
    }
    bool has_nan;
    Range<T> range = range_of_warp<T>(values, has_nan);
    if (any_lane(!takes_shortcut(values, range))) {
      range = Range<T>::none();
      change_each(values, valid, [&](B bits) { return forward(bits, range); });
      return range.of_warp();
    }
    const Shortcut& s = map->shortcut;
    const B half = get(map->step) / 2, reciprocal = get(s.reciprocal), scale = get(s.scale);
    const B plus = get(s.plus) + bit_cast<B>(T(kRounder)), sign_adds = get(s.minus) - get(s.plus);
    const u32 shift = u32(get(s.shift));
    const auto number = [&](B magnitude, B sign) {
      const B q = high_product(magnitude + half, reciprocal) >> shift;
      return bit_cast<B>(bit_cast<T>(B(q * scale + (sign * sign_adds + plus))) - kRounder);
    };
    if (any_lane(!has_nan & (range.low >= bit_cast<T>(B(kUnit))))) {
      GOSZ_UNROLL
      for (int i = 0; i < kCount; i++) values[i] = number(values[i], 0);
      return range;
    }
    GOSZ_UNROLL
    for (int i = 0; i < kCount; i++) {
      const B bits = values[i], magnitude = magnitude_of(bits), sign = bits >> kTop;
      const B ordinary = number(magnitude, sign), other = magnitude < kUnit ? kEscapedZero + 2 * bits + sign : bits;
      values[i] = magnitude - kUnit < kInfinity - kUnit ? ordinary : other;
    }
    return range;
  }

  // Replaces each number with its value. The whole warp must call it.
  template <int kCount>
  GOSZ_DEVICE void inverse(B (&values)[kCount], const Range<T>& range) const {
    const B step = get(map->step), one = get(map->one), negative = get(map->negative);
    const T reach = get(map->shortcut.is_usable) ? T(kUnit / 2) : 0;
    u32 others = 0;
    const auto change_ordinary = [&](auto value_of) {
      GOSZ_UNROLL
      for (int i = 0; i < kCount; i++) {
        const T x = bit_cast<T>(values[i]);
        const B value = clamp(value_of(bit_cast<B>(x + kRounder)), range);
        values[i] = fabs(x) < reach ? value : values[i];
        if (!(fabs(x) < reach)) others |= 1u << i;
      }
    };
    const auto normal = [](B magnitude) { return lesser<B>(greater<B>(magnitude, B(kUnit)), kInfinity - 1); };
    const B zero = bit_cast<B>(T(kRounder));
    if (negative) {
      change_ordinary([&](B sum) {
        const B q = sum - zero + one;
        return normal(lesser<B>(q, q - negative) * step) | (q >= negative ? B(1) << kTop : 0);
      });
    } else {
      change_ordinary([&](B sum) { return normal(sum / 2 * step + (one - zero / 2) * step) | sum << kTop; });
    }
    if (!any_lane(others)) return;
    // Zeros and NaN often fill whole regions.
    GOSZ_UNROLL
    for (int i = 0; i < kCount; i++) {
      const B escaped = values[i] - kEscapedZero;
      const bool is_escaped = escaped < 2 * kUnit && others >> i & 1;
      if (is_escaped || magnitude_of(values[i]) >= kInfinity) others &= ~(1u << i);
      if (is_escaped) values[i] = escaped >> 1 | escaped << kTop;
    }
    if (any_lane(others)) change_each(values, others, [&](B bits) { return inverse(bits, range); });
  }
};

}  // namespace pointwise
}  // namespace gosz
