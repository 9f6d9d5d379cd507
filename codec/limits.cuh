// What an encoder must respect: the bound and the fill values.
// The twin of internal/frame/limits and internal/base/missing.
#pragma once

#include "gpu/intrinsics.cuh"

namespace gosz {

constexpr int kMaxCodes = 64, kMaxFills = 96;

struct Limits {
  double bound;  // absolute
  u32 code_count, fill_count;
  u32 checksum;  // whether frames get one
  u32 unused;
  u64 declared_codes;  // a bit for each code that is declared, and so no data to an analysis
  double likely_mask;  // one of the fill values that a user or an analysis named, or NaN
  double values[kMaxCodes + kMaxFills];  // the conventional codes, and then the other fill values
};

// The least and the greatest of some values. It is empty while low is the greater.
template <class T>
struct Range {
  T low, high;

  static GOSZ_DEVICE Range none() { return {INFINITY, -INFINITY}; }
  static GOSZ_DEVICE Range all() { return {-INFINITY, INFINITY}; }

  // It ignores NaN.
  GOSZ_DEVICE void add(T x) { low = least(low, x), high = greatest(high, x); }
  GOSZ_DEVICE void add(const Range& other) { low = least(low, other.low), high = greatest(high, other.high); }

  GOSZ_DEVICE bool is_empty() const { return !(low <= high); }
  GOSZ_DEVICE bool holds(T x) const { return (x >= low) & (x <= high); }
  GOSZ_DEVICE Range widened(T margin) const { return {low - margin, high + margin}; }

  // The whole warp must call it.
  GOSZ_DEVICE Range of_warp() const { return {warp_least(low), -warp_least(-high)}; }
};

// The fill values of a job or of a frame: the codes in one place, and the others at any multiple of four bytes.
struct Fills {
  const double* codes;
  const u32* others;
  u32 code_count, count;  // count includes the codes

  static GOSZ_DEVICE Fills of(const Limits* l) {
    // Those of a job lie in one run, so all of them can pass for codes.
    const u32 count = load_constant(&l->code_count) + load_constant(&l->fill_count);
    return {l->values, nullptr, count, count};
  }

  GOSZ_DEVICE double operator[](u32 i) const {
    if (others && i >= code_count) return bit_cast<double>(load_pair(others + 2 * (i - code_count)));
    return load_constant(codes + i);
  }

  template <class T>
  GOSZ_DEVICE bool has(T x) const {
    bool found = false;
    GOSZ_NO_UNROLL
    for (u32 i = 0; i < count; i++) found |= x == T((*this)[i]);
    return found;
  }

  // Calls f(fill, its number) in every lane for each fill value within a range. With the codes there are dozens, too
  // many to compare with each value, but the range of a warp's values rules out nearly all. The whole warp must call
  // it.
  template <class T, class F>
  GOSZ_DEVICE void each_within(const Range<T>& range, F f) const {
    GOSZ_NO_UNROLL
    for (u32 first = 0; first < count; first += 64) {
      const u32 i = first + lane();
      const T a = i < count ? T((*this)[i]) : T(NAN), b = i + 32 < count ? T((*this)[i + 32]) : T(NAN);
      if (!any_lane(range.holds(a) | range.holds(b))) continue;
      GOSZ_NO_UNROLL
      for (u64 set = ballot(range.holds(a)) | u64(ballot(range.holds(b))) << 32; set; set &= set - 1) {
        const u32 k = lowest_bit(set);
        f(from_lane(k < 32 ? a : b, k % 32), first + k);
      }
    }
  }
};

// Returns the range of the ordinary values among the warp's, and makes the others NaN. The whole warp must call it.
template <class T, int kCount>
GOSZ_DEVICE Range<T> hide_missing(T (&values)[kCount], const Fills& fills) {
  const auto range_of_values = [&] {
    auto own = Range<T>::none();
    GOSZ_UNROLL
    for (const T x : values) own.add(x);
    return own.of_warp();
  };
  GOSZ_UNROLL
  for (T& x : values) x = finite_or_nan(x);
  const Range<T> range = range_of_values();
  bool is_near = false;
  fills.each_within(range, [&](T fill, u32) {
    is_near = true;
    GOSZ_UNROLL
    for (T& x : values) x = x == fill ? T(NAN) : x;
  });
  return is_near ? range_of_values() : range;
}

}  // namespace gosz
