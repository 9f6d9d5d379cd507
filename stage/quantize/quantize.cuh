// Maps values to integer codes within an absolute bound. The twin of internal/stage/dual, which gives the reasons.
#pragma once

#include <type_traits>

#include "codec/frame.cuh"
#include "stage/tile/extremes.cuh"

namespace gosz {

template <class T>
class Quantizer {
 protected:
  using B = Bits<T>;
  static constexpr bool kWide = sizeof(T) == 8;
  static constexpr T kReach = kWide ? 0x1p51 : 0x1p22;
  // A sum with this has no fraction, and holds the quantization code in its low bits.
  static constexpr T kRounder = 3 * kReach;
  // The step has eight significant bits, so its product with a lesser code is exact.
  static constexpr T kExactCounts = kWide ? 0x1p44 : 0x1p15;
  static constexpr u32 kZero = kWide ? 0 : 0x4b400000;
  static constexpr int kOriginShift = 30, kNudgeBit = 1 << 28;

  T step, inverse, limit;
  const Limits* limits;
  T watched[2];  // the lane's share of the first 64 fill values, or NaN
  bool watches_all;

  struct Nearest {
    T sum, code, value;
    bool ok;
  };

  GOSZ_DEVICE Nearest nearest(T x) const {
    const T sum = fma(x, inverse, kRounder), code = sum - kRounder, value = code * step;
    return {sum, code, value, bool((fabs(code) < kReach) & (fabs(x - value) <= limit))};
  }

  // The values of a block that pass a test.
  template <class Test>
  static GOSZ_DEVICE u32 members(const B (&values)[kBlockLen], Test test) {
    u32 set = 0;
    GOSZ_UNROLL
    for (int i = 0; i < kBlockLen; i++) {
      if (test(bit_cast<T>(values[i]))) set |= 1u << i;
    }
    return set;
  }

  static GOSZ_DEVICE T nudge(T fill) { return fill == 0 ? T(NAN) : bit_cast<T>(B(bit_cast<B>(fill) - 1)); }

  // The values of a block that the fill values touch.
  struct Touched {
    u32 fills, unnudged, nudged;
    bool is_near;  // whether any fill value lies near the warp's values
  };

  // The range of the warp's finite values, without some.
  static GOSZ_DEVICE Range<T> range_without(const B (&values)[kBlockLen], u32 others) {
    auto own = Range<T>::none();
    GOSZ_UNROLL
    for (int i = 0; i < kBlockLen; i++) {
      if (!(others >> i & 1)) own.add(finite_or_nan(bit_cast<T>(values[i])));
    }
    return own.of_warp();
  }

  // It also narrows the range of all the warp's values to that of the ordinary ones.
  GOSZ_DEVICE Touched match_fills(const B (&values)[kBlockLen], u32 valid, Range<T>& range) const {
    const Fills all = Fills::of(limits);
    const T margin = greater(limit, T(0));
    Touched touched = {};
    bool is_near = false, is_stale = any_lane(~valid) || range.low == -T(INFINITY) || range.high == T(INFINITY);
    // A mask far from the values would bring every code between into their range, so the ends go first.
    all.each_within(range.widened(margin), [&](T fill, u32) {
      is_near = true;
      if (fill != range.low && fill != range.high) return;
      touched.fills |= members(values, [&](T x) { return x == fill; });
      is_stale = true;
    });
    touched.is_near = is_near;
    GOSZ_NO_UNROLL
    while (is_stale | is_near) {
      if (is_stale) range = range_without(values, touched.fills | ~valid);
      is_stale = false;
      if (!is_near) break;
      is_near = false;
      all.each_within(range.widened(margin), [&](T fill, u32) { is_stale |= match_fill(touched, values, fill); });
    }
    return touched;
  }

  // Returns whether the fill value itself is there.
  GOSZ_DEVICE bool match_fill(Touched& touched, const B (&values)[kBlockLen], T fill) const {
    const auto is_fill = [&](T x) { return x == fill; };
    const bool is_there = any_value<T>(values, is_fill);
    if (is_there) touched.fills |= members(values, is_fill);
    // Every value that decodes to the fill is nearest to the same multiple as the fill is.
    const Nearest n = nearest(fill);
    if (!n.ok || n.value != fill) return is_there;
    const u32 cell = members(values, [&](T x) { return fma(x, inverse, kRounder) == n.sum; });
    if (!any_lane(cell)) return is_there;
    const T next = Fills::of(limits).has(nudge(fill)) ? T(NAN) : nudge(fill);
    const u32 close = members(values, [&](T x) { return fabs(x - next) < limit; });
    touched.nudged |= cell & close, touched.unnudged |= cell & ~close;
    return is_there;
  }

  GOSZ_DEVICE bool is_in_reach(T code, int origin) const {
    return fabs(code) < kReach && (!kWide || fabs(code - T(origin) * (1 << kOriginShift)) < 0x1p31);
  }

  template <u32 kOffset>
  static GOSZ_DEVICE B with_code(B bits, T sum) {
    return (bits & ~B(~0u)) | (u32(bit_cast<B>(sum)) - kZero + kOffset);
  }

  // Whether each value of a range whose codes are in reach must come within the bound, so that none needs a check.
  // The step is a little under twice the bound. That margin must cover the error of the inverse, and that of the
  // product once it has too many bits to be exact.
  GOSZ_DEVICE bool cannot_miss(const Range<T>& range) const {
    const T largest = greater(-range.low, range.high);
    const T error = fabs(fma(inverse, step, T(-1))) + (largest * inverse < kExactCounts ? 0 : 1 / (2 * kReach));
    return (largest * error * T(1.01) <= limit - step / 2) & (step > T(0x1p-60)) & (step < T(0x1p60));
  }

  // The largest magnitude for which that holds with an exact product, or a negative number.
  GOSZ_DEVICE T largest_safe() const {
    if (!cannot_miss({0, 0})) return -1;
    const T exact = (kExactCounts - 1) * step, error = fabs(fma(inverse, step, T(-1)));
    return error ? lesser(exact, (limit - step / 2) / (error * T(1.02))) : exact;
  }

  // Without kCareful, no value is barred, and every code is known to be in reach.
  template <bool kCareful, u32 kOffset>
  GOSZ_DEVICE u32 code_block(B (&values)[kBlockLen], u32 barred, int origin) const {
    u32 missed = 0;
    GOSZ_UNROLL
    for (int i = 0; i < kBlockLen; i++) {
      const T x = bit_cast<T>(values[i]);
      const Nearest n = nearest(x);
      bool ok = fabs(x - n.value) <= limit;
      if constexpr (kCareful) ok &= is_in_reach(n.code, origin) & !(barred >> i & 1);
      if (ok) {
        values[i] = with_code<kOffset>(values[i], n.sum);
      } else {
        missed |= 1u << i;
      }
    }
    return missed;
  }

 public:
  // The offset that a code has by the way it is found.
  static constexpr u32 kFreeOffset = kZero;

  // The step for a bound, which is all that decoding needs.
  static GOSZ_DEVICE T step_for(double bound) {
    constexpr double kLeast = kWide ? 0x1p-1022 : 0x1p-126;
    const double step = lesser(2 * bound, 1 / kLeast);
    return step >= kLeast ? T(bit_cast<double>(bit_cast<u64>(step) >> 45 << 45)) : 0;
  }

  GOSZ_DEVICE explicit Quantizer(const Limits* l) : Quantizer(l, load_constant(&l->bound)) {}

  GOSZ_DEVICE Quantizer(const Limits* l, double bound) : limits(l) {
    step = step_for(bound);
    inverse = step == 0 ? 0 : 1 / step;
    limit = bound == 0 ? -1 : kWide ? T(bound) : T(__double2float_rd(bound));
    // These loads wait for none before them, and are done by the time that the values arrive.
    const u32 count = Fills::of(l).count;
    GOSZ_UNROLL
    for (u32 k = 0; k < 2; k++) {
      const T fill = T(load_constant(l->values + 32 * k + lane()));
      watched[k] = 32 * k + lane() < count ? fill : T(NAN);
    }
    watches_all = count <= 64;
  }

  // The multiple that is nearest to a value. The code means nothing unless it is in range.
  struct Rounded {
    std::conditional_t<kWide, i64, int> code;
    T value;
    bool in_range, is_close;
  };

  GOSZ_DEVICE Rounded round(T x) const {
    const Nearest n = nearest(x);
    const auto code = decltype(Rounded::code)(bit_cast<B>(n.sum) - bit_cast<B>(T(kRounder)));
    return {code, n.value, fabs(n.code) < kReach, n.ok};
  }

  GOSZ_DEVICE T value_of(decltype(Rounded::code) code) const { return T(code) * step; }

  // The value that x decodes to. Searching the fill values is slow, so say if none can be near.
  GOSZ_DEVICE B settle(B bits, bool may_meet_fills = true) const {
    const T x = bit_cast<T>(bits);
    const Nearest n = nearest(x);
    if (!n.ok) return bits;
    if (!may_meet_fills) return bit_cast<B>(n.value);
    const Fills fills = Fills::of(limits);
    if (fills.has(x)) return bits;
    if (!fills.has(n.value)) return bit_cast<B>(n.value);
    const T next = nudge(n.value);
    return fabs(x - next) < limit && !fills.has(next) ? bit_cast<B>(next) : bits;
  }

  // Replaces the low word of each value with its code plus kOffset, and sets the strip's note and the range of its
  // ordinary values. Returns the valid values that have no code, which keep their bits. The whole warp must call it.
  template <u32 kOffset>
  GOSZ_DEVICE u32 quantize(B (&values)[kBlockLen], u32 valid, int& note, Range<T>& range, bool& meets_fills) const {
    bool has_nan;
    range = range_of_warp<T>(values, has_nan);
    const bool all_fit = cannot_miss(range) & !has_nan;
    const T least_code = nearest(range.low).code, greatest_code = nearest(range.high).code;
    const Range<T> near = range.widened(greater(limit, T(0)));
    Touched touched = {};
    bool is_touched = false;
    if (any_lane(!all_fit | !watches_all | near.holds(watched[0]) | near.holds(watched[1]) | (valid != ~0u))) {
      touched = match_fills(values, valid, range);
      is_touched = any_lane(touched.fills | touched.unnudged | touched.nudged);
    }
    meets_fills = touched.is_near;
    int origin = 0;
    if constexpr (kWide) {
      const Nearest n = nearest(bit_cast<T>(values[0]));
      if (const u32 usable = ballot(n.ok && valid && !(touched.fills & 1))) {
        const i64 code = bit_cast<i64>(n.sum) - bit_cast<i64>(T(kRounder));
        origin = from_lane(int((code + (1 << (kOriginShift - 1))) >> kOriginShift), lowest_bit(usable));
      }
    }
    note = origin;
    const bool is_plain = is_in_reach(least_code, origin) & is_in_reach(greatest_code, origin) & !is_touched;
    // The lanes agree, but only a vote tells the compiler so.
    if (!any_lane(!(is_plain & all_fit))) {
      GOSZ_UNROLL
      for (int i = 0; i < kBlockLen; i++) {
        values[i] = with_code<kOffset>(values[i], fma(bit_cast<T>(values[i]), inverse, kRounder));
      }
      return 0;
    }
    if (any_lane(is_plain)) return valid & code_block<false, kOffset>(values, 0, origin);
    const u32 missed = valid & code_block<true, kOffset>(values, touched.fills | touched.unnudged, origin);
    if (any_lane(touched.nudged & valid & ~missed)) note ^= kNudgeBit;
    return missed;
  }

  static GOSZ_DEVICE bool is_nudged(int note) { return bool(note & kNudgeBit) != (note < 0); }
  static GOSZ_DEVICE int origin_of(int note) { return is_nudged(note) ? note ^ kNudgeBit : note; }

  // A code plus shift_for goes into the low bits of a large number, and large_for is then subtracted. That is far
  // quicker than a conversion.
  static GOSZ_DEVICE u32 shift_for(int origin) { return kWide ? (1u << 31) - (u32(origin) << kOriginShift) : kZero; }
  static GOSZ_DEVICE T sum_of(u32 low) { return bit_cast<T>(B(B(kWide ? 0x4330000000000000 : 0) | low)); }
  static GOSZ_DEVICE T large_for(int origin) {
    return kWide ? T(0x1p52 + 0x1p31) - T(origin) * (1 << kOriginShift) : kRounder;
  }

  // Ends the restoring of a strip whose note says that it is nudged. The whole warp must call it.
  static GOSZ_DEVICE void nudge_fills(B (&values)[kBlockLen], const Fills& fills, const Range<T>& range) {
    fills.each_within(range, [&](T fill, u32) {
      GOSZ_UNROLL
      for (int i = 0; i < kBlockLen; i++) {
        values[i] = bit_cast<T>(values[i]) == fill ? bit_cast<B>(nudge(fill)) : values[i];
      }
    });
  }

  // Sets each value from its code plus kOffset, and clamps it to the range. The whole warp must call it.
  template <u32 kOffset>
  static GOSZ_DEVICE void restore(B (&values)[kBlockLen], const u32 (&codes)[kBlockLen], T step, int note,
                                  const Range<T>& range) {
    const u32 shift = shift_for(origin_of(note)) - kOffset;
    const T large = large_for(origin_of(note));
    // The product of that number and the step is exact unless it overflows, so one fused operation rounds as two would.
    const T offset = -large * step;
    u32 lows[kBlockLen];
    GOSZ_UNROLL
    for (int i = 0; i < kBlockLen; i++) lows[i] = codes[i] + shift;
    // Few strips reach an end of the range. An overflow fails this test too.
    const Extremes<u32> ends(lows);
    const bool is_inside = range.holds(finite_or_nan(fma(sum_of(ends.low), step, offset))) &
                           range.holds(fma(sum_of(ends.high), step, offset));
    if (!any_lane(!is_inside)) {
      GOSZ_UNROLL
      for (int i = 0; i < kBlockLen; i++) values[i] = bit_cast<B>(fma(sum_of(lows[i]), step, offset));
      return;
    }
    GOSZ_UNROLL
    for (int i = 0; i < kBlockLen; i++) {
      values[i] = bit_cast<B>(least(greatest((sum_of(lows[i]) - large) * step, range.low), range.high));
    }
  }
};

}  // namespace gosz
