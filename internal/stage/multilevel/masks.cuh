// Finds an array's special values, and puts them back. The twin of masks.go.
#pragma once

#include "internal/stage/multilevel/quantize.cuh"

namespace gosz {
namespace multilevel {

constexpr u32 kMaskSamples = 4096, kMostInnerSamples = 1, kSurveyThreads = 512;

// Returns the inner range of masks.go, from each thread's samples and a bit for each that is special. The whole thread
// block must call it.
template <class T, u32 kOwn>
GOSZ_DEVICE Range<T> inner_range(const T (&own)[kOwn], u32 special) {
  __shared__ Range<T> ranges[kSurveyThreads / 32];
  __shared__ u32 inside;
  Range<T> range = Range<T>::none();
  GOSZ_UNROLL
  for (u32 k = 0; k < kOwn; k++) range.add(special >> k & 1 ? T(NAN) : own[k]);
  range = range.of_warp();
  if (lane() == 0) ranges[warp()] = range;
  if (threadIdx.x == 0) inside = 0;
  __syncthreads();
  range = ranges[lane() % (kSurveyThreads / 32)].of_warp();
  u32 count = 0;
  GOSZ_UNROLL
  for (u32 k = 0; k < kOwn; k++) count += special >> k & 1 && own[k] > range.low && own[k] < range.high;
  if (count) atomicAdd(&inside, count);
  __syncthreads();
  return inside <= kMostInnerSamples ? range : Range<T>::none();
}

// One thread block starts an encoder's work. It chooses the masks' values, and the gap between two fill values in
// which the array seems to lie.
template <class T>
GOSZ_DEVICE void survey(const Pyramid& p) {
  constexpr u32 kOwn = kMaskSamples / kSurveyThreads;
  __shared__ u32 firsts[kMaxMaskValues + 1];  // the sample that has each mask's value, and then an ordinary one
  const Fills fills = Fills::of(p.call.limits);
  const auto sample = [&](u32 n) {
    return load_constant(static_cast<const T*>(p.call.array) + pick(n, p.grid().values));
  };
  Work& work = p.work();
  T own[kOwn];
  GOSZ_UNROLL
  for (u32 k = 0; k < kOwn; k++) own[k] = sample(k * kSurveyThreads + threadIdx.x);
  if (threadIdx.x <= kMaxMaskValues) firsts[threadIdx.x] = kMaskSamples;
  p.fills<T>().set(fills), work.sieve.set<T>(fills);
  __syncthreads();
  u32 left = 0;  // a bit for each special sample that has no mask yet
  GOSZ_UNROLL
  for (u32 k = 0; k < kOwn; k++) left |= p.is_special(own[k]) << k;
  const auto first_of = [&](u32 set, u32 slot) {
    const u32 first = warp_min(set ? lowest_bit(set) * kSurveyThreads + threadIdx.x : kMaskSamples);
    if (lane() == 0) atomicMin(firsts + slot, first);
    __syncthreads();
    return agreed(firsts[slot]);
  };
  const u32 ordinary = first_of(~left & ((1 << kOwn) - 1), kMaxMaskValues);
  const Range<T> inner = inner_range(own, left);
  GOSZ_UNROLL
  for (u32 k = 0; k < kOwn; k++) left &= ~((own[k] > inner.low && own[k] < inner.high) << k);
  u32 count = 0;
  GOSZ_NO_UNROLL
  for (u32 first; count < kMaxMaskValues && (first = first_of(left, count)) < kMaskSamples; count++) {
    const Bits<T> bits = bit_cast<Bits<T>>(sample(first));
    if (threadIdx.x == 0) work.masks.values[count] = bits;
    GOSZ_UNROLL
    for (u32 k = 0; k < kOwn; k++) left &= ~((bit_cast<Bits<T>>(own[k]) == bits) << k);
  }
  if (uniform_warp()) return;
  const double centre = ordinary < kMaskSamples ? sample(ordinary) : 0, margin = 2 * p.call.limits->bound;
  double below = -INFINITY, above = INFINITY;
  for (u32 i = lane(); i < fills.count; i += 32) {
    const double fill = T(fills[i]);
    if (fill <= centre) below = greater(below, fill + margin);
    if (fill >= centre) above = lesser(above, fill - margin);
  }
  const Range<double> clear = {-warp_least(-below), warp_least(above)};
  if (lane()) return;
  work.clear = clear, work.inner = {inner.low, inner.high};
  work.masks.value_count = count, work.masks.has_others = work.has_masked = 0;
  work.spare_batches = work.listed_batches = work.lists_again = 0;
}

// A column of a level, by its number among those of the codes.
struct Column {
  u32 layer, z, y, x;

  GOSZ_DEVICE Column(const Level& l, u32 number) {
    const u32 row = number / (l.pitch / kColumnLen), plane = row / l.ny;
    layer = plane / l.nz, z = plane % l.nz, y = row % l.ny, x = number * kColumnLen - row * l.pitch;
  }

  static GOSZ_DEVICE u32 count(const Grid& g, const Level& l) {
    return g.layers * l.nz * l.ny * (l.pitch / kColumnLen);
  }
};

// Sets the masks of all levels, with a thread for each column. A value that has none of its own goes in the wide plane.
template <class T>
GOSZ_DEVICE void find_masks(const Pyramid& p) {
  const Grid& g = p.grid();
  Work& work = p.work();
  if (!work.has_masked) return;
  const u32 value_count = work.masks.value_count;
  const Bits<T> values[kMaxMaskValues] = {Bits<T>(work.masks.values[0]), Bits<T>(work.masks.values[1]),
                                          Bits<T>(work.masks.values[2])};
  const Range<T> clear = p.filters<T>(0).range;
  GOSZ_NO_UNROLL
  for (u32 level = 0; level <= g.top; level++) {
    const Level& l = g.levels[level];
    GOSZ_NO_UNROLL
    for (u32 n = blockIdx.x * blockDim.x + threadIdx.x; n < Column::count(g, l); n += gridDim.x * blockDim.x) {
      const Column c(l, n);
      const T* const row = static_cast<const T*>(p.call.array) + g.layer_start(c.layer) + g.row_start(level, c.z, c.y);
      Places<T, kColumnLen> column;
      if (level == 0 && g.stride_x == 1 && c.x + kColumnLen <= g.nx && u64(row) % sizeof(Quad) == 0) {
        column = *reinterpret_cast<const Places<T, kColumnLen>*>(row + c.x);
      } else {
        GOSZ_UNROLL
        for (u32 i = 0; i < kColumnLen; i++) column.at[i] = load_constant(row + g.along(level, c.x + i));
      }
      const auto places_where = [&](auto holds) {
        u32 set = 0;
        GOSZ_UNROLL
        for (u32 i = 0; i < kColumnLen; i++) {
          if (holds(column.at[i])) set |= 1 << i;
        }
        return set;
      };
      u32 masks = 0, unknown = places_where([&](T x) { return !((x > clear.low) & (x < clear.high)); });
      GOSZ_NO_UNROLL
      for (u32 k = 0; k < value_count && unknown; k++) {
        const Bits<T> value = k == 0 ? values[0] : k == 1 ? values[1] : values[2];
        const u32 own = places_where([&](T x) { return bit_cast<Bits<T>>(x) == value; });
        masks |= own << kColumnLen * k, unknown &= ~own;
      }
      // The columns that fill up a line's last row have no places.
      if (c.x >= l.nx) masks = unknown = 0;
      GOSZ_NO_UNROLL
      for (; unknown; unknown &= unknown - 1) {
        const u32 i = lowest_bit(unknown);
        const T x = load_constant(row + g.along(level, c.x + i));
        if (!p.is_special(x) || work.is_inner(x)) continue;
        masks |= 1 << (kColumnLen * value_count + i), work.masks.has_others = 1;
        if (level == g.top || (c.z | c.y | i) % 2) p.wide<T>(level, c.layer, c.z, c.y, c.x + i) = bit_cast<Bits<T>>(x);
      }
      p.at<u32>(l.masks)[n] = masks;
    }
  }
}

// Gives the masked places their values. A warp reads 32 columns, and then writes four of them at a time.
template <class T>
GOSZ_DEVICE void apply_masks(const Pyramid& p) {
  const Grid& g = p.grid();
  if (!p.call.is_coded()) return;
  const Masks m = Masks::read(p.call.model()[g.top], sizeof(T));
  if (!m.count()) return;
  const Level& l = g.levels[0];
  const u32 count = Column::count(g, l), nx = g.nx, stride = g.stride_x, place = lane() % kColumnLen;
  GOSZ_NO_UNROLL
  for (u32 first = blockIdx.x * blockDim.x + 32 * uniform_warp(); first < count; first += gridDim.x * blockDim.x) {
    u32 masks = first + lane() < count ? load_constant(p.at<u32>(l.masks) + first + lane()) : 0;
    if (!any_lane(masks)) continue;
    const Column own(l, lesser(first + lane(), count - 1));
    const u32 start = g.layer_start(own.layer) + g.row_start(0, own.z, own.y) + own.x * stride;
    masks &= ((1 << lesser(nx - lesser(own.x, nx), kColumnLen)) - 1) * kEachByte;
    GOSZ_NO_UNROLL
    for (u32 owner = lane() / kColumnLen; owner < 32; owner += 32 / kColumnLen) {
      const u32 set = from_lane(masks, owner) >> place & kEachByte, index = from_lane(start, owner) + place * stride;
      if (!set) continue;
      // Only damage puts a place in several masks.
      const u32 mask = lowest_bit(set) / kColumnLen;
      Bits<T> bits = mask == 0 ? m.values[0] : mask == 1 ? m.values[1] : m.values[2];
      if (mask >= m.value_count) {
        Column c(l, first + owner);
        u32 level = 0;
        for (c.x += place; level < g.top && (c.z | c.y | c.x) % 2 == 0; level++) c.z /= 2, c.y /= 2, c.x /= 2;
        bits = p.wide<T>(level, c.layer, c.z, c.y, c.x);
      }
      static_cast<Bits<T>*>(p.call.array)[index] = bits;
    }
  }
}

}  // namespace multilevel
}  // namespace gosz
