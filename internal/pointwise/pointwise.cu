// Numbers values for a point-wise relative bound, and back. The twin of pointwise.go.

#include "codec/trailer.cuh"
#include "stage/tile/tile.cuh"

namespace gosz {

constexpr int kMapFills = 8, kSlotBits = 10, kCodeUnits = 11;

struct CodeTable {
  u64 count, multiplier, bits[kMaxCodes];
  u8 slots[1 << kSlotBits];
};

// The fields of a map that each value needs.
struct Steps {
  u64 size, step, unit, infinity, one, negative, escapes, count;
};

struct Map {
  Steps steps;
  u64 cells[kMapFills];
  double fills[kMapFills];
  CodeTable codes;
};

// The range of the values takes the place of that of the numbers, which the codec put in the trailer.
struct Workspace {
  trailer::Seal seal;
  Map map;
};

template <class T>
struct Numbering {
  using B = Bits<T>;
  static constexpr int kTop = 8 * sizeof(T) - 1;
  const Steps m;
  const Map* map;

  // Whether some bits are a conventional code. It sets k to the code's number.
  GOSZ_DEVICE bool is_code(u64 bits, u32& k) const {
    k = load_constant(&map->codes.slots[bits * load_constant(&map->codes.multiplier) >> (64 - kSlotBits)]);
    return load_constant(&map->codes.bits[k]) == bits;
  }

  GOSZ_DEVICE u64 whole() const { return bit_cast<B>(T(m.unit)); }

  // Whether a code or a fill value lies in the cell of any value of a range. The whole warp must call it.
  GOSZ_DEVICE bool is_near_special(const Range<T>& range) const {
    const T margin = greater(fabs(range.low), fabs(range.high)) * (2 * T(m.step) / T(m.unit));
    const Range<T> near = range.widened(margin);
    const auto holds_code = [&](u32 k) {
      return k < map->codes.count && !(bit_cast<T>(B(map->codes.bits[k])) < near.low) &&
             !(bit_cast<T>(B(map->codes.bits[k])) > near.high);
    };
    return m.count || m.step >= m.unit / 2 || any_lane(holds_code(lane()) | holds_code(32 + lane()));
  }

  // With kCareful, it adds an ordinary value to the range. Without, no code or fill value may be near.
  template <bool kCareful>
  GOSZ_DEVICE B forward(B bits, Range<T>& range) const {
    const u64 sign = bits >> kTop, magnitude = B(bits << 1) >> 1;
    if (magnitude >= m.infinity) return bits;
    const u64 q = B(magnitude + m.step / 2) / B(m.step);
    u64 n = m.negative ? q - m.one + sign * m.negative : 2 * (q - m.one) + sign;
    if constexpr (kCareful) {
      const u64 first_code = m.escapes + kCodeUnits * m.unit, rounded = q * m.step;
      u32 k;
      if (is_code(rounded | sign << kTop, k)) n = first_code + 3 * k + (magnitude >= rounded) + (magnitude > rounded);
      bool is_fill = false;
      GOSZ_NO_UNROLL
      for (u32 i = 0; i < u32(m.count); i++) {
        if (map->cells[i] == 2 * q + sign) n = m.escapes + 2 * m.unit + i * m.step + magnitude + m.step / 2 - rounded;
        is_fill |= bit_cast<T>(bits) == T(map->fills[i]);
      }
      if (is_code(bits, k)) n = first_code + 3 * k + 1, is_fill = true;
      if (!is_fill) range.add(bit_cast<T>(bits));
    }
    if (magnitude < m.unit) n = m.escapes + 2 * magnitude + sign;
    const u64 size = i64(n) < 0 ? -n : n;
    return size >= m.unit ? B((whole() + size - m.unit) | n >> 63 << kTop) : bit_cast<B>(T(i64(n)));
  }

  // It clamps each value that is not exact.
  GOSZ_DEVICE B inverse(B bits, const Range<T>& range) const {
    const auto clamp = [&](B value) { return bit_cast<B>(lesser(greater(bit_cast<T>(value), range.low), range.high)); };
    const u64 magnitude = B(bits << 1) >> 1;
    if (magnitude >= m.infinity) return bits;
    // A sum with the unit has no fraction, and its bits count on from the unit's.
    u64 n = magnitude < whole() ? bit_cast<B>(bit_cast<T>(B(magnitude)) + T(m.unit)) - whole()
                                : magnitude - whole() + m.unit;
    if (bits >> kTop) n = -n;
    u64 sign = n & 1, offset = 0, q = u64(i64(n) >> 1) + m.one;
    const u64 escaped = n - m.escapes, near_fill = escaped - 2 * m.unit;
    if (escaped < 2 * m.unit) return B(escaped >> 1 | (escaped & 1) << kTop);
    const u64 near_code = escaped - kCodeUnits * m.unit;
    if (near_code < 3 * kMaxCodes && near_code < 3 * map->codes.count) {
      const B value = B(map->codes.bits[u32(near_code) / 3] + u32(near_code) % 3 - 1);
      return u32(near_code) % 3 == 1 ? value : clamp(value);
    }
    const bool is_exact = near_fill < m.count * m.step;
    if (is_exact) {
      const u64 cell = map->cells[near_fill / m.step];
      q = cell >> 1, sign = cell & 1, offset = near_fill % m.step - m.step / 2;
    } else if (m.negative) {
      q = n + m.one;
      sign = q >= m.negative;
      q -= sign * m.negative;
    }
    const B value = B(lesser(greater(q * m.step + offset, m.unit), m.infinity - 1) | sign << kTop);
    return is_exact ? value : clamp(value);
  }
};

constexpr int kPerThread = 8;

GOSZ_DEVICE u64 place(int i) { return (u64(blockIdx.x) * kPerThread + i) * kThreads + threadIdx.x; }

// Past the array's end, it gives a NaN.
template <class B>
GOSZ_DEVICE void load_own(B (&values)[kPerThread], const B* src, u64 n) {
  GOSZ_UNROLL
  for (int i = 0; i < kPerThread; i++) values[i] = place(i) < n ? src[place(i)] : ~B(0);
}

template <class B, class Change>
GOSZ_DEVICE void store_own(B* dst, const B (&values)[kPerThread], u64 n, Change change) {
  GOSZ_UNROLL
  for (int i = 0; i < kPerThread; i++) {
    if (place(i) < n) dst[place(i)] = change(values[i]);
  }
}

template <class T>
GOSZ_DEVICE void forward(Workspace* w, Bits<T>* numbers, const Bits<T>* array, u64 n) {
  Bits<T> values[kPerThread];
  load_own(values, array, n);
  const Numbering<T> numbering = {w->map.steps, &w->map};
  auto range = Range<T>::none();
  GOSZ_UNROLL
  for (const Bits<T> bits : values) range.add(finite_or_nan(bit_cast<T>(bits)));
  range = range.of_warp();
  if (numbering.is_near_special(range)) {
    range = Range<T>::none();
    store_own(numbers, values, n, [&](Bits<T> bits) { return numbering.template forward<true>(bits, range); });
    range = range.of_warp();
  } else {
    store_own(numbers, values, n, [&](Bits<T> bits) { return numbering.template forward<false>(bits, range); });
  }
  w->seal.add_range(range);
}

template <class T>
GOSZ_DEVICE void inverse(const Workspace* w, Bits<T>* array, u64 n, const u32* frame, u64 capacity) {
  Bits<T> values[kPerThread];
  load_own(values, array, n);
  const Numbering<T> numbering = {w->map.steps, &w->map};
  const bool has_range = frame::Parts(frame, capacity).has_trailer();
  const Range<T> range = has_range ? trailer::range_of<T>(frame) : Range<T>::all();
  store_own(array, values, n, [&](Bits<T> bits) { return numbering.inverse(bits, range); });
}

#define GOSZ_POINTWISE_KERNELS(suffix, T)                                                                       \
  extern "C" __global__ void forward_##suffix(Workspace* w, Bits<T>* numbers, const Bits<T>* array, u64 n) {    \
    forward<T>(w, numbers, array, n);                                                                           \
  }                                                                                                             \
  extern "C" __global__ void inverse_##suffix(Workspace* w, Bits<T>* array, u64 n, u32* frame, u64 capacity) {  \
    inverse<T>(w, array, n, frame, capacity);                                                                   \
  }

GOSZ_POINTWISE_KERNELS(f32, float)
GOSZ_POINTWISE_KERNELS(f64, double)

// One warp replaces the range in the trailer of a frame that was written whole, and corrects the checksum.
extern "C" __global__ void put_range(Workspace* w, u32* frame, const Result* result) {
  const Range<double> range = w->seal.take_range();
  const Result written = *result;
  if (lane() || written.status != kOk) return;
  u32* end = frame + written.size / 4;
  const auto hashes = [&] { return trailer::hash_words(frame, written.size / 4 - frame::kLowAt, 4, 0, 1); };
  const u32 before = hashes();
  trailer::store_number(end - frame::kLowAt, range.low);
  trailer::store_number(end - frame::kHighAt, range.high);
  if (*(end - frame::kFlagsAt) & frame::kChecksumFlag) *(end - frame::kChecksumAt) += hashes() - before;
}

}  // namespace gosz
